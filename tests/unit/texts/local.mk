text_collection_tests = \
	tests/unit/texts/test_memory \
	tests/unit/texts/test_records \
	tests/unit/texts/test_rosters \
	tests/unit/texts/test_saving \
	tests/unit/texts/test_tables \
	tests/unit/texts/test_threads
check_PROGRAMS += $(text_collection_tests)
TESTS += $(text_collection_tests)
thread_programs += tests/unit/texts/test_threads

check_LTLIBRARIES += tests/unit/texts/librig.la
tests_unit_texts_librig_la_SOURCES = tests/unit/texts/rig.c tests/unit/texts/rig.h
text_rig_libs = tests/unit/texts/librig.la tests/encoder/libtiny.la $(unit_test_libs)

tests_unit_texts_test_records_LDADD = $(text_rig_libs)
tests_unit_texts_test_rosters_LDADD = $(text_rig_libs)
tests_unit_texts_test_saving_LDADD = $(text_rig_libs)
tests_unit_texts_test_tables_LDADD = $(text_rig_libs)
tests_unit_texts_test_threads_LDADD = $(text_rig_libs)

tests_unit_texts_test_memory_SOURCES = tests/unit/texts/test_memory.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_unit_texts_test_memory_LDADD = $(text_rig_libs)
tests_unit_texts_test_memory_LDFLAGS = $(allocation_ldflags)
