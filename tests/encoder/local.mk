# Tiny encoders, for any test. Put this before the library in NAME_LDADD.
check_LTLIBRARIES += tests/encoder/libtiny.la
tests_encoder_libtiny_la_SOURCES = tests/encoder/tiny.c tests/encoder/tiny.h \
	tests/encoder/tiny_files.c tests/encoder/tiny_files.h
EXTRA_DIST += tests/encoder/tiny_encoders.py

encoder_folder_tests = tests/encoder/test_architectures.py tests/encoder/test_refusals.py \
	tests/encoder/test_settings.py
TESTS += $(encoder_folder_tests)
EXTRA_DIST += $(encoder_folder_tests) tests/encoder/conftest.py tests/encoder/folders.py
check_PROGRAMS += tests/encoder/show
tests_encoder_show_LDADD = libtrivet.la

check_PROGRAMS += tests/encoder/test_calls tests/encoder/test_memory
TESTS += tests/encoder/test_calls tests/encoder/test_memory
thread_programs += tests/encoder/test_calls
tests_encoder_test_calls_LDADD = tests/encoder/libtiny.la $(unit_test_libs)
tests_encoder_test_memory_SOURCES = tests/encoder/test_memory.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_encoder_test_memory_LDADD = tests/encoder/libtiny.la $(unit_test_libs)
tests_encoder_test_memory_LDFLAGS = $(allocation_ldflags)
