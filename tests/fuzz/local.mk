# A target is NAME.c, and NAME_seeds.py, which writes its first inputs into the current folder.
fuzz_targets = tests/fuzz/text_records \
	tests/fuzz/encoders \
	tests/fuzz/csv tests/fuzz/words tests/fuzz/wrappers tests/fuzz/yaml \
	tests/fuzz/grids tests/fuzz/lines tests/fuzz/meta tests/fuzz/models \
	tests/fuzz/report tests/fuzz/route tests/fuzz/saved tests/fuzz/tokeniser tests/fuzz/vectors
fuzz_libs = tests/fuzz/libfuzz.la libcore.la $(CSV_LIBS)
fuzz_ldflags = -fsanitize=fuzzer

tests_fuzz_encoders_LDADD = $(fuzz_libs)
tests_fuzz_encoders_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_grids_SOURCES = tests/fuzz/grids.c $(cli_sources)
tests_fuzz_grids_LDADD = $(fuzz_libs)
tests_fuzz_grids_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_lines_SOURCES = tests/fuzz/lines.c $(cli_sources)
tests_fuzz_lines_LDADD = $(fuzz_libs)
tests_fuzz_lines_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_meta_SOURCES = tests/fuzz/meta.c $(cli_sources)
tests_fuzz_meta_LDADD = $(fuzz_libs)
tests_fuzz_meta_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_models_LDADD = $(fuzz_libs)
tests_fuzz_models_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_report_SOURCES = tests/fuzz/report.c $(report_sources) $(cli_sources)
nodist_tests_fuzz_report_SOURCES = report_style.c
tests_fuzz_report_LDADD = $(fuzz_libs)
tests_fuzz_report_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_route_SOURCES = tests/fuzz/route.c $(cli_sources)
tests_fuzz_route_LDADD = $(fuzz_libs)
tests_fuzz_route_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_saved_SOURCES = tests/fuzz/saved.c $(cli_sources)
tests_fuzz_saved_LDADD = $(fuzz_libs)
tests_fuzz_saved_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_text_records_LDADD = tests/encoder/libtiny.la $(fuzz_libs)
tests_fuzz_text_records_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_tokeniser_LDADD = $(fuzz_libs)
tests_fuzz_tokeniser_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_csv_LDADD = $(fuzz_libs)
tests_fuzz_csv_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_words_LDADD = $(fuzz_libs)
tests_fuzz_words_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_yaml_LDADD = $(fuzz_libs)
tests_fuzz_yaml_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_wrappers_LDADD = $(fuzz_libs)
tests_fuzz_wrappers_LDFLAGS = $(fuzz_ldflags)

tests_fuzz_vectors_LDADD = $(fuzz_libs)
tests_fuzz_vectors_LDFLAGS = $(fuzz_ldflags)

check_LTLIBRARIES += tests/fuzz/libfuzz.la
tests_fuzz_libfuzz_la_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/user_file.c \
	tests/fuzz/user_file.h
EXTRA_DIST += tests/fuzz/run $(fuzz_targets:=_seeds.py)

# Only Clang can link them, as tests/fuzz/run does. Every build of the tests compiles them.
EXTRA_PROGRAMS = $(fuzz_targets)
CLEANFILES += $(fuzz_targets)
check-local: $(fuzz_targets:=.$(OBJEXT))

.PHONY: fuzz-kernels
fuzz-kernels: $(noinst_LTLIBRARIES:libcore.la=)
