core_sources += \
	runtime/admission.c runtime/admission.h \
	runtime/backend.h \
	runtime/choice.c runtime/choice.h \
	runtime/chores.c runtime/chores.h \
	runtime/cpu_budget.c runtime/cpu_budget.h \
	runtime/device.c runtime/device.h \
	runtime/discovery.c runtime/discovery.h \
	runtime/dispatch.c runtime/dispatch.h \
	runtime/events.c runtime/events.h \
	runtime/filter.c runtime/filter.h \
	runtime/fleet.h \
	runtime/float_mode.h \
	runtime/grid_copy.c runtime/grid_job.h \
	runtime/hits.c runtime/hits.h \
	runtime/host.h \
	runtime/job.h \
	runtime/kernel_cache.c runtime/kernel_cache.h \
	runtime/kernel_files.c runtime/kernel_files.h \
	runtime/listing.c \
	runtime/log.c runtime/log.h \
	runtime/matrix.c runtime/matrix.h \
	runtime/memory.c \
	runtime/operation.h \
	runtime/options.c \
	runtime/placement.c runtime/placement.h \
	runtime/platform.c runtime/platform.h \
	runtime/platform_probe.c \
	runtime/pool.c runtime/pool.h \
	runtime/pool_internal.h \
	runtime/pool_spaces.c \
	runtime/probe_job.h \
	runtime/process.c runtime/process.h \
	runtime/program.h \
	runtime/reasons.h \
	runtime/replica.c \
	runtime/resident.c runtime/resident.h \
	runtime/runtime.c \
	runtime/rwlock.c runtime/rwlock.h \
	runtime/search_job.h \
	runtime/search_types.h \
	runtime/sized.c runtime/sized.h \
	runtime/status.c \
	runtime/stamps.h \
	runtime/store.h \
	runtime/support.h \
	runtime/warm_up.c \
	runtime/workers.c runtime/workers.h
