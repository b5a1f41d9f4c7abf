cli_tests = \
	tests/cli/test_devices.py \
	tests/cli/test_embed.py \
	tests/cli/test_grid.py \
	tests/cli/test_json_lines.py \
	tests/cli/test_manual.py \
	tests/cli/test_metrics.py \
	tests/cli/test_npy.py \
	tests/cli/test_onnx_exports.py \
	tests/cli/test_onnx_files.py \
	tests/cli/test_onnx_graphs.py \
	tests/cli/test_onnx_random.py \
	tests/cli/test_predict.py \
	tests/cli/test_report.py \
	tests/cli/test_report_files.py \
	tests/cli/test_route.py \
	tests/cli/test_save.py \
	tests/cli/test_search.py \
	tests/cli/test_usage.py \
	tests/cli/test_vector_formats.py \
	tests/cli/test_wrong_files.py
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests) tests/cli/conftest.py tests/cli/exports tests/cli/graphs.py \
	tests/cli/runs.py
