check_PROGRAMS += tests/dispatch/policy
TESTS += tests/dispatch/policy
thread_programs += tests/dispatch/policy
tests_dispatch_policy_SOURCES = \
	tests/dispatch/balance_test.c \
	tests/dispatch/choice_test.c \
	tests/dispatch/encoder_test.c \
	tests/dispatch/failover_test.c \
	tests/dispatch/lifetime_test.c \
	tests/dispatch/mock.c tests/dispatch/mock.h tests/dispatch/mock_backends.c \
	tests/dispatch/placement_test.c \
	tests/dispatch/sharing_test.c \
	tests/dispatch/stats_test.c
tests_dispatch_policy_LDFLAGS = -Wl,--wrap=trivet_now_ns,--wrap=trivet_condition_wait_until
tests_dispatch_policy_LDADD = $(internal_test_libs)

# For a test that links allocations.c.
allocation_ldflags = -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=strdup \
	-Wl,--wrap=realloc,--wrap=reallocarray,--wrap=free,--wrap=mmap,--wrap=munmap,--wrap=pthread_create

check_PROGRAMS += tests/dispatch/test_ids_memory
TESTS += tests/dispatch/test_ids_memory
tests_dispatch_test_ids_memory_SOURCES = tests/dispatch/test_ids_memory.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_dispatch_test_ids_memory_LDADD = $(unit_test_libs)
tests_dispatch_test_ids_memory_LDFLAGS = $(allocation_ldflags)

# These run the real backends, behind the fault layer.
workload_tests = tests/dispatch/test_host_memory tests/dispatch/test_machines \
	tests/dispatch/test_shards tests/dispatch/test_stress tests/dispatch/test_write_memory
check_PROGRAMS += $(workload_tests)
TESTS += $(workload_tests)
thread_programs += tests/dispatch/test_stress
workload_sources = tests/dispatch/workload.c tests/dispatch/workload.h
workload_libs = tests/encoder/libtiny.la tests/unit/libunit.la $(fault_test_libs)

tests_dispatch_test_host_memory_SOURCES = tests/dispatch/test_host_memory.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h $(workload_sources)
tests_dispatch_test_host_memory_LDADD = $(workload_libs)
tests_dispatch_test_host_memory_LDFLAGS = $(fault_test_ldflags) $(allocation_ldflags)

tests_dispatch_test_write_memory_SOURCES = tests/dispatch/test_write_memory.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h $(workload_sources)
tests_dispatch_test_write_memory_LDADD = $(workload_libs)
tests_dispatch_test_write_memory_LDFLAGS = $(tests_dispatch_test_host_memory_LDFLAGS)

tests_dispatch_test_machines_SOURCES = tests/dispatch/test_machines.c $(workload_sources)
tests_dispatch_test_machines_LDADD = $(workload_libs)
tests_dispatch_test_machines_LDFLAGS = $(fault_test_ldflags)

tests_dispatch_test_shards_SOURCES = tests/dispatch/test_shards.c $(workload_sources)
tests_dispatch_test_shards_LDADD = $(workload_libs)
tests_dispatch_test_shards_LDFLAGS = $(fault_test_ldflags)

tests_dispatch_test_stress_SOURCES = tests/dispatch/test_stress.c $(workload_sources)
tests_dispatch_test_stress_LDADD = $(workload_libs)
tests_dispatch_test_stress_LDFLAGS = $(fault_test_ldflags)
