check_LTLIBRARIES += tests/text/librig.la
tests_text_librig_la_SOURCES = tests/text/open_texts.h tests/text/rig.c tests/text/rig.h
tokeniser_test_libs = tests/text/librig.la $(unit_test_libs)

tokeniser_tests = tests/text/test_cases tests/text/test_file tests/text/test_memory \
	tests/text/test_texts
check_PROGRAMS += $(tokeniser_tests) tests/text/print_ids
TESTS += $(tokeniser_tests)
thread_programs += tests/text/test_texts
EXTRA_DIST += tests/text/cases.jsonl tests/text/compare tests/text/small_tokenisers.py \
	tests/text/varied_texts.py

tests_text_print_ids_LDADD = libcore.la
tests_text_test_cases_LDADD = $(tokeniser_test_libs)
tests_text_test_file_LDADD = $(tokeniser_test_libs)
tests_text_test_texts_LDADD = $(tokeniser_test_libs)
tests_text_test_memory_SOURCES = tests/text/test_memory.c tests/dispatch/allocations.c \
	tests/dispatch/allocations.h
tests_text_test_memory_LDADD = $(tokeniser_test_libs)
tests_text_test_memory_LDFLAGS = $(allocation_ldflags)
