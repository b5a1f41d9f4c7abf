# A C test adds itself to check_PROGRAMS and TESTS, and sets NAME_LDADD to one of these.
internal_test_libs = libcore.la $(CHECK_LIBS)
public_test_libs = libtrivet.la $(CHECK_LIBS)

# A script or pytest file adds itself to TESTS and EXTRA_DIST. A test that skips exits with 77.
TEST_EXTENSIONS = .sh .py
SH_LOG_COMPILER = $(SHELL)
PY_LOG_COMPILER = $(SHELL) $(srcdir)/tests/run-pytest.sh
EXTRA_DIST += tests/run-pytest.sh tests/sample.h tests/sample.sh tests/skip.sh tests/count.awk

# The tests that CI also runs under ThreadSanitizer, and the programs that they need.
thread_tests = $(thread_programs) $(thread_scripts)
thread_programs =
thread_scripts =
thread_test_programs = $(thread_programs) $(thread_script_programs)
thread_script_programs =

# Tests keep their kernels, and PoCL's, out of the user's cache.
AM_TESTS_ENVIRONMENT = export TRIVET='$(abs_builddir)/trivet' TRIVET_SOURCE='$(abs_srcdir)' \
	TRIVET_BUILD='$(abs_builddir)' XDG_CACHE_HOME='$(abs_builddir)/tests/cache' \
	CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' MAKE='$(MAKE)'; \
	. '$(abs_srcdir)/tests/sample.sh';

clean-local:
	rm -rf tests/cache

if !HAVE_CHECK
# The variable keeps automake from taking this for a replacement of its own rule.
run_tests = check-am
$(run_tests): check-is-missing
check-is-missing:
	@echo 'The tests need the check framework: install check, then configure again.' >&2; exit 1
endif

check_LTLIBRARIES += tests/unit/libunit.la
tests_unit_libunit_la_SOURCES = tests/unit/unit.c tests/unit/unit.h \
	tests/unit/objects.c tests/unit/objects.h
unit_test_libs = tests/unit/libunit.la $(internal_test_libs)
runtime_part_tests = \
	tests/unit/test_cpu_budget \
	tests/unit/test_hits \
	tests/unit/test_kernel_cache \
	tests/unit/test_matrix \
	tests/unit/test_meter \
	tests/unit/test_pool \
	tests/unit/test_pool_spaces \
	tests/unit/test_probe_checks \
	tests/unit/test_search_threads \
	tests/unit/test_sized \
	tests/unit/test_workers
check_PROGRAMS += $(runtime_part_tests)
TESTS += $(runtime_part_tests)
thread_programs += tests/unit/test_kernel_cache tests/unit/test_pool_spaces \
	tests/unit/test_search_threads tests/unit/test_workers
tests_unit_test_cpu_budget_LDADD = $(unit_test_libs)
tests_unit_test_hits_LDADD = $(unit_test_libs)
tests_unit_test_kernel_cache_LDADD = $(unit_test_libs)
tests_unit_test_matrix_LDADD = $(unit_test_libs)
tests_unit_test_meter_LDADD = $(unit_test_libs)
tests_unit_test_probe_checks_LDADD = $(unit_test_libs)
tests_unit_test_pool_LDADD = $(unit_test_libs)
tests_unit_test_pool_spaces_LDADD = $(unit_test_libs)
tests_unit_test_search_threads_LDADD = $(unit_test_libs)
tests_unit_test_sized_LDADD = $(unit_test_libs)
tests_unit_test_workers_LDADD = $(unit_test_libs)

packaging_tests = tests/packaging/exports.sh tests/packaging/float_flags.sh \
	tests/packaging/installed.sh tests/packaging/manual.sh tests/packaging/old_program.sh
TESTS += $(packaging_tests)
EXTRA_DIST += $(packaging_tests) tests/packaging/route_demo.py tests/packaging/test_abi.py \
	tests/packaging/user.c tests/packaging/old_program.c tests/packaging/trivet-0.1.0.h
include tests/cancel/local.mk
include tests/conformance/local.mk
include tests/drivers/local.mk
include tests/dispatch/local.mk
include tests/fitting/local.mk
include tests/examples/local.mk
include tests/mpi/local.mk
include tests/stats/local.mk
include tests/queue/local.mk
include tests/text/local.mk
include tests/encoder/local.mk
include tests/unit/store/local.mk
include tests/unit/texts/local.mk

check_PROGRAMS += tests/unit/test_files tests/unit/test_saved
TESTS += tests/unit/test_files tests/unit/test_saved
EXTRA_DIST += tests/saved
tests_unit_test_saved_LDADD = $(unit_test_libs)
tests_unit_test_files_SOURCES = tests/unit/test_files.c tests/unit/failing_disk.c
tests_unit_test_files_LDADD = $(unit_test_libs)
failing_disk_ldflags = -Wl,--wrap=fsync,--wrap=syncfs,--wrap=fclose,--wrap=linkat,--wrap=renameat
tests_unit_test_files_LDFLAGS = $(failing_disk_ldflags)
include tests/cli/local.mk
include tests/fuzz/local.mk

model_tests = tests/unit/test_activations tests/unit/test_model_bits tests/unit/test_model_program
check_PROGRAMS += $(model_tests)
TESTS += $(model_tests)
tests_unit_test_activations_LDADD = $(unit_test_libs)
tests_unit_test_model_bits_LDADD = $(unit_test_libs)
tests_unit_test_model_program_LDADD = $(unit_test_libs)

check_PROGRAMS += tests/unit/test_metric
TESTS += tests/unit/test_metric
tests_unit_test_metric_LDADD = $(unit_test_libs)

check_PROGRAMS += tests/unit/test_ids tests/unit/test_seam
TESTS += tests/unit/test_ids tests/unit/seam/run.sh
EXTRA_DIST += tests/unit/seam/run.sh
tests_unit_test_ids_LDADD = $(unit_test_libs)
tests_unit_test_seam_SOURCES = $(conformance_harness) tests/conformance/altered_drivers.c \
	tests/unit/seam/bound.c tests/unit/seam/faults.c tests/unit/seam/patches.c \
	tests/unit/seam/pins.c tests/unit/seam/pins.h \
	tests/unit/seam/ranges.c tests/unit/seam/survivors.c \
	tests/unit/seam/trial.c tests/unit/seam/trial.h
tests_unit_test_seam_LDADD = $(fault_test_libs)
tests_unit_test_seam_LDFLAGS = $(fault_test_ldflags) \
	-Wl,--wrap=trivet_cpu_rescore -Wl,--wrap=trivet_gpu_run_to_end -Wl,--wrap=trivet_gpu_upload

id_tests = \
	tests/unit/ids/test_given_ids \
	tests/unit/ids/test_holds \
	tests/unit/ids/test_lookups \
	tests/unit/ids/test_saving \
	tests/unit/ids/test_threads
check_PROGRAMS += $(id_tests)
TESTS += $(id_tests)
tests_unit_ids_test_given_ids_LDADD = $(unit_test_libs)
tests_unit_ids_test_holds_LDADD = $(unit_test_libs)
tests_unit_ids_test_lookups_LDADD = $(unit_test_libs)
tests_unit_ids_test_saving_LDADD = $(unit_test_libs)
tests_unit_ids_test_threads_LDADD = $(unit_test_libs)
thread_programs += tests/unit/ids/test_threads

routing_tests = \
	tests/unit/routing/test_lease_model \
	tests/unit/routing/test_leases \
	tests/unit/routing/test_market \
	tests/unit/routing/test_skills
check_PROGRAMS += $(routing_tests)
TESTS += $(routing_tests)
tests_unit_routing_test_lease_model_LDADD = $(unit_test_libs)
tests_unit_routing_test_leases_LDADD = $(unit_test_libs)
tests_unit_routing_test_market_SOURCES = tests/unit/routing/test_market.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_unit_routing_test_market_LDFLAGS = $(allocation_ldflags)
tests_unit_routing_test_market_LDADD = $(unit_test_libs)
tests_unit_routing_test_skills_LDADD = $(unit_test_libs)
thread_programs += tests/unit/routing/test_lease_model

json_tests = \
	tests/unit/json/test_faults \
	tests/unit/json/test_locale \
	tests/unit/json/test_read \
	tests/unit/json/test_streams \
	tests/unit/json/test_user_files \
	tests/unit/json/test_write
check_PROGRAMS += $(json_tests)
TESTS += $(json_tests)
tests_unit_json_test_faults_LDADD = $(unit_test_libs)
tests_unit_json_test_locale_LDADD = $(unit_test_libs)
tests_unit_json_test_read_LDADD = $(unit_test_libs)
tests_unit_json_test_streams_LDADD = $(unit_test_libs)
tests_unit_json_test_user_files_SOURCES = tests/unit/json/test_user_files.c \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_unit_json_test_user_files_LDADD = $(unit_test_libs) $(CSV_LIBS)
tests_unit_json_test_user_files_LDFLAGS = $(allocation_ldflags)
tests_unit_json_test_write_LDADD = $(unit_test_libs)
tests_unit_json_test_streams_LDFLAGS = -Wl,--wrap=read
