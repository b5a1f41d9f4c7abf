check_PROGRAMS += tests/stats/cost tests/stats/expose tests/stats/test_counts
TESTS += tests/stats/test_counts
thread_tests += tests/stats/test_counts
tests_stats_cost_LDADD = libcore.la
tests_stats_expose_LDADD = libtrivet.la
tests_stats_test_counts_SOURCES = tests/stats/test_counts.c $(workload_sources)
tests_stats_test_counts_LDADD = $(workload_libs)
tests_stats_test_counts_LDFLAGS = $(fault_test_ldflags)
