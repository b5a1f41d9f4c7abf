cli_tests = \
	tests/cli/test_devices.py \
	tests/cli/test_evaluate.py \
	tests/cli/test_filters.py \
	tests/cli/test_fit.py \
	tests/cli/test_grid.py \
	tests/cli/test_ids.py \
	tests/cli/test_json_lines.py \
	tests/cli/test_metrics.py \
	tests/cli/test_npy.py \
	tests/cli/test_optimal.py \
	tests/cli/test_output_option.py \
	tests/cli/test_predict.py \
	tests/cli/test_reasons.py \
	tests/cli/test_route.py \
	tests/cli/test_save.py \
	tests/cli/test_search.py \
	tests/cli/test_task_streams.py \
	tests/cli/test_usage.py \
	tests/cli/test_vector_formats.py \
	tests/cli/test_wrong_files.py \
	tests/cli/benchmarks/test_bench_command.py \
	tests/cli/benchmarks/test_report.py \
	tests/cli/benchmarks/test_report_files.py \
	tests/cli/files/test_binary.py \
	tests/cli/files/test_catalogues.py \
	tests/cli/files/test_choices.py \
	tests/cli/files/test_json_rows.py \
	tests/cli/files/test_limits.py \
	tests/cli/files/test_own_format.py \
	tests/cli/files/test_tables.py \
	tests/cli/files/test_task_files.py \
	tests/cli/models/test_manual.py \
	tests/cli/models/test_onnx_exports.py \
	tests/cli/models/test_onnx_files.py \
	tests/cli/models/test_onnx_functions.py \
	tests/cli/models/test_onnx_graphs.py \
	tests/cli/models/test_onnx_layers.py \
	tests/cli/models/test_onnx_random.py \
	tests/cli/texts/test_embed.py \
	tests/cli/texts/test_fit_from_text.py \
	tests/cli/texts/test_from_text.py \
	tests/cli/texts/test_hub.py
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests) tests/conftest.py tests/cli/conftest.py tests/cli/models/exports \
	tests/cli/models/graphs.py tests/cli/benchmarks/runs.py \
	tests/cli/files/conftest.py tests/cli/files/samples.py \
	tests/cli/texts/conftest.py tests/cli/texts/mock_hub.py

check_PROGRAMS += tests/cli/failing_disk_trivet
tests_cli_failing_disk_trivet_SOURCES = $(trivet_SOURCES) tests/unit/failing_disk.c
nodist_tests_cli_failing_disk_trivet_SOURCES = $(nodist_trivet_SOURCES)
tests_cli_failing_disk_trivet_LDADD = cli/hub/libclient.la libcore.la $(CSV_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS)
tests_cli_failing_disk_trivet_LDFLAGS = $(failing_disk_ldflags)

if WITH_CUDA
check_PROGRAMS += tests/cli/faulty_trivet
tests_cli_faulty_trivet_SOURCES = $(trivet_SOURCES) tests/cli/benchmarks/bench_faults.c
nodist_tests_cli_faulty_trivet_SOURCES = $(nodist_trivet_SOURCES)
tests_cli_faulty_trivet_LDADD = cli/hub/libclient.la $(CSV_LIBS) $(fault_test_libs)
tests_cli_faulty_trivet_LDFLAGS = $(fault_test_ldflags) -Wl,--wrap=trivet_runtime_warm_up \
	-Wl,--wrap=progress_show_text
endif WITH_CUDA
