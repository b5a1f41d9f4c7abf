fitting_tests = tests/fitting/test_calls tests/fitting/test_memory
check_PROGRAMS += $(fitting_tests)
TESTS += $(fitting_tests)
tests_fitting_test_calls_SOURCES = tests/fitting/test_calls.c tests/fitting/rig.h
tests_fitting_test_calls_LDADD = $(unit_test_libs)
tests_fitting_test_memory_SOURCES = tests/fitting/test_memory.c tests/fitting/rig.h \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_fitting_test_memory_LDADD = $(unit_test_libs)
tests_fitting_test_memory_LDFLAGS = $(allocation_ldflags)
