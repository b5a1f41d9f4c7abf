cancel_tests = tests/cancel/test_calls tests/cancel/test_threads tests/cancel/test_waits
check_PROGRAMS += $(cancel_tests)
TESTS += $(cancel_tests)
thread_programs += tests/cancel/test_threads tests/cancel/test_waits

tests_cancel_test_calls_SOURCES = tests/cancel/test_calls.c tests/cancel/countdown.h \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_cancel_test_calls_LDADD = tests/encoder/libtiny.la $(unit_test_libs)
tests_cancel_test_calls_LDFLAGS = $(allocation_ldflags)
tests_cancel_test_threads_SOURCES = tests/cancel/test_threads.c tests/cancel/countdown.h
tests_cancel_test_threads_LDADD = $(unit_test_libs)
tests_cancel_test_waits_SOURCES = tests/cancel/test_waits.c tests/cancel/countdown.h
tests_cancel_test_waits_LDADD = $(unit_test_libs)
