core_sources += \
	backends/common/activations.h \
	backends/common/arithmetic.h \
	backends/common/bound.h \
	backends/common/cosine_parameters.h \
	backends/common/gpu.h \
	backends/common/gpu_cosine.c \
	backends/common/gpu_device.c \
	backends/common/gpu_driver.h \
	backends/common/gpu_grid.c \
	backends/common/gpu_lane.c \
	backends/common/gpu_library.c backends/common/gpu_library.h \
	backends/common/gpu_model.c backends/common/gpu_model.h \
	backends/common/gpu_model_fused.c \
	backends/common/gpu_model_steps.c \
	backends/common/gpu_module.c \
	backends/common/gpu_operations.h \
	backends/common/gpu_piece.c \
	backends/common/gpu_pipeline.c \
	backends/common/gpu_predict.c \
	backends/common/gpu_probe.c backends/common/gpu_probe.h \
	backends/common/gpu_probe_task.c \
	backends/common/gpu_screen.h \
	backends/common/gpu_search.c backends/common/gpu_search.h \
	backends/common/gpu_search_collect.c \
	backends/common/gpu_search_plan.c \
	backends/common/gpu_state.h \
	backends/common/gpu_store.c backends/common/gpu_store.h \
	backends/common/gpu_store_patch.c \
	backends/common/gpu_store_upload.c \
	backends/common/gpu_teams.c \
	backends/common/gpu_upload.c \
	backends/common/grid_parameters.h \
	backends/common/metric.h \
	backends/common/model_step.h \
	backends/common/probe_data.c backends/common/probe_data.h \
	backends/common/search_parameters.h \
	backends/cpu/backend.c \
	backends/cpu/blas.c backends/cpu/blas.h \
	backends/cpu/candidates_simd.h \
	backends/cpu/codes_simd.h \
	backends/cpu/collector.h \
	backends/cpu/cosine.c \
	backends/cpu/cpu.h \
	backends/cpu/dot_simd.h \
	backends/cpu/grid.c backends/cpu/grid.h \
	backends/cpu/operations.h \
	backends/cpu/predict.c backends/cpu/predict.h \
	backends/cpu/probe.c \
	backends/cpu/query_block.c backends/cpu/query_block.h \
	backends/cpu/rescore.c \
	backends/cpu/rows_simd.h \
	backends/cpu/scan.c backends/cpu/scan.h \
	backends/cpu/scores_simd.h \
	backends/cpu/screen.h \
	backends/cpu/screen_openblas.c \
	backends/cpu/screen_portable.c \
	backends/cpu/search.c \
	backends/cpu/simd.h \
	backends/cpu/vectors.h \
	backends/cuda/screen.c \
	backends/list.c backends/list.h \
	backends/opencl/screen.c

simd_sources += \
	backends/cpu/collector_simd.c \
	backends/cpu/dense_simd.c \
	backends/cpu/grid_simd.c \
	backends/cpu/rowwise_simd.c \
	backends/cpu/vectors_simd.c

kernel_texts += \
	backends/common/activations.h \
	backends/common/arithmetic.h \
	backends/common/bound.h \
	backends/common/cosine.cl \
	backends/common/cosine_parameters.h \
	backends/common/grid.cl \
	backends/common/grid_parameters.h \
	backends/common/metric.h \
	backends/common/model_dense.cl \
	backends/common/model_fused.cl \
	backends/common/model_rows.cl \
	backends/common/model_step.h \
	backends/common/model_steps.cl \
	backends/common/probe.cl \
	backends/common/search_answer.cl \
	backends/common/search_common.cl \
	backends/common/search_dense.cl \
	backends/common/search_list.cl \
	backends/common/search_parameters.h \
	backends/common/search_patch.cl \
	backends/common/search_prepare.cl \
	backends/common/search_score.cl \
	backends/common/search_scored.cl \
	backends/common/search_select.cl \
	backends/common/teams.cl \
	backends/cuda/dialect.cuh \
	backends/cuda/hopper.cuh \
	backends/cuda/screen.cu \
	backends/cuda/screen_hopper.cu \
	backends/opencl/dialect.cl \
	backends/opencl/screen.cl \
	runtime/search_types.h

if X86_64
core_sources += \
	backends/cpu/screen_amx.c \
	backends/cpu/screen_avx2.c \
	backends/cpu/screen_vnni.c
else !X86_64
core_sources += \
	backends/cpu/screen_neon.c
endif !X86_64

if WITH_CUDA
core_sources += \
	backends/cuda/api.c backends/cuda/api.h \
	backends/cuda/backend.c \
	backends/cuda/blas.c backends/cuda/blas.h \
	backends/cuda/compile.c \
	backends/cuda/device.h \
	backends/cuda/discover.c \
	backends/cuda/driver.c
endif WITH_CUDA

if WITH_OPENCL
core_sources += \
	backends/opencl/advice.c \
	backends/opencl/api.c backends/opencl/api.h \
	backends/opencl/backend.c \
	backends/opencl/device.h \
	backends/opencl/discover.c \
	backends/opencl/driver.c \
	backends/opencl/program.c \
	backends/opencl/signals.c \
	backends/opencl/traits.c
endif WITH_OPENCL
