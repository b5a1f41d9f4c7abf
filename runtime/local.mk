core_sources += \
	runtime/backend.h \
	runtime/buffers.c \
	runtime/fork_guard.c runtime/fork_guard.h \
	runtime/options.c \
	runtime/runtime.c \
	runtime/stats.c \
	runtime/base/arena.c runtime/base/arena.h \
	runtime/base/float_bits.h \
	runtime/base/float_mode.h \
	runtime/base/locale.c runtime/base/locale.h \
	runtime/base/log.c runtime/base/log.h \
	runtime/base/matrix.c runtime/base/matrix.h \
	runtime/base/pin_notice.c runtime/base/pin_notice.h \
	runtime/base/shared.h \
	runtime/base/sized.c runtime/base/sized.h \
	runtime/base/status.c \
	runtime/base/suggest.c \
	runtime/base/support.h \
	runtime/cache/kernel_cache.c runtime/cache/kernel_cache.h \
	runtime/cache/kernel_files.c runtime/cache/kernel_files.h \
	runtime/devices/admission.c runtime/devices/admission.h \
	runtime/devices/choice.c runtime/devices/choice.h \
	runtime/devices/device.c runtime/devices/device.h \
	runtime/devices/device_thread.c runtime/devices/device_thread.h \
	runtime/devices/discovery.c runtime/devices/discovery.h \
	runtime/devices/events.c runtime/devices/events.h \
	runtime/devices/lifetime.c runtime/devices/lifetime.h \
	runtime/devices/listing.c \
	runtime/devices/replica.c runtime/devices/replica.h \
	runtime/devices/state.h \
	runtime/dispatch/dispatch.c runtime/dispatch/dispatch.h \
	runtime/dispatch/failover.c runtime/dispatch/failover.h \
	runtime/dispatch/placement.c runtime/dispatch/placement.h \
	runtime/dispatch/resident.c \
	runtime/dispatch/trace.c \
	runtime/dispatch/warm_up.c \
	runtime/dispatch/sharing/balance.c runtime/dispatch/sharing/balance.h \
	runtime/dispatch/sharing/group.c runtime/dispatch/sharing/group.h \
	runtime/dispatch/sharing/layout.c runtime/dispatch/sharing/layout.h \
	runtime/dispatch/sharing/merge.c runtime/dispatch/sharing/merge.h \
	runtime/dispatch/sharing/shards.c runtime/dispatch/sharing/shards.h \
	runtime/dispatch/sharing/share.c runtime/dispatch/sharing/share.h \
	runtime/dispatch/sharing/subjobs.c runtime/dispatch/sharing/subjobs.h \
	runtime/energy/meter.c \
	runtime/energy/nvml.c runtime/energy/nvml.h \
	runtime/energy/sensors.h \
	runtime/energy/sysfs.c \
	runtime/jobs/filter.c runtime/jobs/filter.h \
	runtime/jobs/grid_copy.c \
	runtime/jobs/grid_job.h \
	runtime/jobs/hits.c runtime/jobs/hits.h \
	runtime/jobs/host.h \
	runtime/jobs/job.h \
	runtime/jobs/nearness.h \
	runtime/jobs/network.h \
	runtime/jobs/operation.h \
	runtime/jobs/probe_data.c runtime/jobs/probe_data.h \
	runtime/jobs/probe_job.h \
	runtime/jobs/program.h \
	runtime/jobs/search_job.h \
	runtime/jobs/search_types.h \
	runtime/jobs/store.c runtime/jobs/store.h \
	runtime/json/strings.c runtime/json/strings.h \
	runtime/memory/pool.c runtime/memory/pool.h \
	runtime/memory/pool_internal.h \
	runtime/memory/pool_spaces.c \
	runtime/memory/slabs.c runtime/memory/slabs.h \
	runtime/os/cancel.c runtime/os/cancel.h \
	runtime/os/cpu_budget.c runtime/os/cpu_budget.h \
	runtime/os/fork.c runtime/os/fork.h \
	runtime/os/library.c runtime/os/library.h \
	runtime/os/machine.c \
	runtime/os/platform.c runtime/os/platform.h \
	runtime/os/process_lock.c runtime/os/process_lock.h \
	runtime/os/rwlock.c runtime/os/rwlock.h \
	runtime/os/workers.c runtime/os/workers.h \
	runtime/stats/count.c runtime/stats/count.h \
	runtime/stats/counters.h \
	runtime/stats/json.c \
	runtime/stats/prometheus.c \
	runtime/stats/stripes.c runtime/stats/stripes.h \
	runtime/stats/text.c runtime/stats/text.h

# The programs link this too, for their files of grids: the library does not export it.
noinst_LTLIBRARIES += libspan.la
libcore_la_LIBADD += libspan.la
libspan_la_SOURCES = runtime/json/span.c runtime/json/span.h
