store_tests = \
	tests/unit/store/test_assignments \
	tests/unit/store/test_failures \
	tests/unit/store/test_long_writes \
	tests/unit/store/test_samples \
	tests/unit/store/test_slabs \
	tests/unit/store/test_threads \
	tests/unit/store/test_tree
check_PROGRAMS += $(store_tests)
TESTS += $(store_tests)
thread_programs += tests/unit/store/test_slabs tests/unit/store/test_threads

check_LTLIBRARIES += tests/unit/store/libstores.la
tests_unit_store_libstores_la_SOURCES = tests/unit/store/stores.c tests/unit/store/stores.h
store_test_libs = tests/unit/store/libstores.la $(unit_test_libs)

tests_unit_store_test_assignments_LDADD = $(store_test_libs)
tests_unit_store_test_assignments_LDFLAGS = -Wl,--wrap=trivet_picks_commit
tests_unit_store_test_failures_SOURCES = tests/unit/store/test_failures.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_unit_store_test_failures_LDADD = $(store_test_libs)
tests_unit_store_test_failures_LDFLAGS = $(allocation_ldflags)
tests_unit_store_test_long_writes_LDADD = $(store_test_libs)
tests_unit_store_test_long_writes_LDFLAGS = -Wl,--wrap=trivet_check_cancelled_now
tests_unit_store_test_samples_LDADD = $(unit_test_libs)
tests_unit_store_test_slabs_LDADD = $(store_test_libs)
tests_unit_store_test_slabs_LDFLAGS = -Wl,--wrap=trivet_pool_acquire
tests_unit_store_test_threads_LDADD = $(store_test_libs)
tests_unit_store_test_tree_SOURCES = tests/unit/store/test_tree.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_unit_store_test_tree_LDADD = $(store_test_libs)
tests_unit_store_test_tree_LDFLAGS = $(allocation_ldflags)
