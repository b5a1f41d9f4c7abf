conformance_sources = $(conformance_harness) \
	tests/conformance/oracle/encoder.c tests/conformance/oracle/encoder.h \
	tests/conformance/support/encoder.c tests/conformance/support/encoder.h \
	tests/conformance/cases/cosine.c \
	tests/conformance/cases/encoder/encoder_batches.c \
	tests/conformance/cases/encoder/encoder_shapes.c \
	tests/conformance/cases/encoder/encoder_values.c \
	tests/conformance/cases/float_mode.c \
	tests/conformance/cases/given_ids.c \
	tests/conformance/cases/grids.c \
	tests/conformance/cases/histories.c \
	tests/conformance/cases/inputs.c \
	tests/conformance/cases/model/model_branches.c \
	tests/conformance/cases/model/model_shapes.c \
	tests/conformance/cases/model/model_steps.c \
	tests/conformance/cases/model/model_weights.c \
	tests/conformance/cases/many_tags.c \
	tests/conformance/cases/only_ids.c \
	tests/conformance/cases/outputs.c \
	tests/conformance/cases/pinned.c \
	tests/conformance/cases/random.c \
	tests/conformance/cases/refusals/refusals_grid.c \
	tests/conformance/cases/refusals/refusals_model.c \
	tests/conformance/cases/refusals/refusals_roster.c \
	tests/conformance/cases/refusals/refusals_runtime.c \
	tests/conformance/cases/refusals/refusals_table.c \
	tests/conformance/cases/roster/roster_assign.c \
	tests/conformance/cases/roster/roster_blends.c \
	tests/conformance/cases/roster/roster_changes.c \
	tests/conformance/cases/roster/roster_fitting.c \
	tests/conformance/cases/roster/roster_margins.c \
	tests/conformance/cases/roster/roster_models.c \
	tests/conformance/cases/roster/roster_optimal.c \
	tests/conformance/cases/roster/roster_ranges.c \
	tests/conformance/cases/roster/roster_scores.c \
	tests/conformance/cases/saving.c \
	tests/conformance/cases/search/search_answers.c \
	tests/conformance/cases/search/search_changes.c \
	tests/conformance/cases/search/search_crowded.c \
	tests/conformance/cases/search/search_filters.c \
	tests/conformance/cases/search/search_inserts.c \
	tests/conformance/cases/search/search_metrics.c \
	tests/conformance/cases/search/search_ranges.c \
	tests/conformance/cases/search/search_shapes.c \
	tests/conformance/cases/search/search_trickle.c \
	tests/conformance/cases/search/search_values.c \
	tests/conformance/cases/struct_sizes.c \
	tests/conformance/cases/threads.c \
	tests/conformance/cases/threads_versions.c \
	tests/conformance/cases/threads_writing.c \
	tests/conformance/cases/upserts.c
conformance_harness = \
	tests/conformance/main.c \
	tests/conformance/oracle/arithmetic.c tests/conformance/oracle/arithmetic.h \
	tests/conformance/oracle/assignment.c \
	tests/conformance/oracle/grid.c tests/conformance/oracle/grid.h \
	tests/conformance/oracle/network.c tests/conformance/oracle/network.h \
	tests/conformance/oracle/optimum.c tests/conformance/oracle/optimum.h \
	tests/conformance/oracle/pair.c tests/conformance/oracle/pair.h \
	tests/conformance/oracle/ranking.c tests/conformance/oracle/ranking.h \
	tests/conformance/support/answer.c tests/conformance/support/answer.h \
	tests/conformance/support/case.c tests/conformance/support/case.h \
	tests/conformance/support/churn.c tests/conformance/support/churn.h \
	tests/conformance/support/cosine.c tests/conformance/support/cosine.h \
	tests/conformance/support/data.c tests/conformance/support/data.h \
	tests/conformance/support/history.c tests/conformance/support/history.h \
	tests/conformance/support/identities.c tests/conformance/support/identities.h \
	tests/conformance/support/model.c tests/conformance/support/model.h \
	tests/conformance/support/roster.c tests/conformance/support/roster.h \
	tests/conformance/support/sharing.c tests/conformance/support/sharing.h \
	tests/conformance/support/table.c tests/conformance/support/table.h \
	tests/conformance/support/target.c tests/conformance/support/target.h \
	tests/conformance/support/together.c tests/conformance/support/together.h

check_PROGRAMS += tests/conformance/test_conformance
TESTS += tests/conformance/test_conformance
tests_conformance_test_conformance_SOURCES = $(conformance_sources)
tests_conformance_test_conformance_LDADD = tests/encoder/libtiny.la $(public_test_libs)

check_PROGRAMS += tests/conformance/test_altered_drivers
TESTS += tests/conformance/altered_drivers.sh tests/conformance/shared_devices.sh
tests_conformance_test_altered_drivers_SOURCES = $(conformance_sources) \
	tests/conformance/altered_drivers.c
tests_conformance_test_altered_drivers_LDADD = tests/encoder/libtiny.la $(fault_test_libs)
tests_conformance_test_altered_drivers_LDFLAGS = $(fault_test_ldflags)

thread_scripts += tests/conformance/threads.sh
thread_script_programs += tests/conformance/test_conformance
EXTRA_DIST += tests/conformance/README.md tests/conformance/altered_drivers.sh \
	tests/conformance/shared_devices.sh tests/conformance/threads.sh
