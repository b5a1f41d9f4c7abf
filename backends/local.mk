core_sources += \
	backends/list.c backends/list.h \
	backends/arithmetic/activations.h \
	backends/arithmetic/arithmetic.h \
	backends/arithmetic/bound.h \
	backends/arithmetic/encoding.h \
	backends/arithmetic/metric.h \
	backends/cpu/backend.c \
	backends/cpu/blas.c backends/cpu/blas.h \
	backends/cpu/cpu.h \
	backends/cpu/operations.h \
	backends/cpu/simd.h \
	backends/cpu/cosine/cosine.c \
	backends/cpu/encoder/batch.c backends/cpu/encoder/batch.h \
	backends/cpu/encoder/chunk.c backends/cpu/encoder/chunk.h \
	backends/cpu/encoder/encode.c \
	backends/cpu/encoder/kernels.h \
	backends/cpu/grid/grid.c backends/cpu/grid/grid.h \
	backends/cpu/model/predict.c backends/cpu/model/predict.h \
	backends/cpu/probe/probe.c \
	backends/cpu/products/portable.c \
	backends/cpu/products/product.h \
	backends/cpu/screens/choice.c \
	backends/cpu/screens/openblas.c \
	backends/cpu/screens/portable.c \
	backends/cpu/screens/screen.h \
	backends/cpu/search/candidates_simd.h \
	backends/cpu/search/collector.h \
	backends/cpu/search/query_block.c backends/cpu/search/query_block.h \
	backends/cpu/search/rescore.c \
	backends/cpu/search/scan.c backends/cpu/search/scan.h \
	backends/cpu/search/search.c \
	backends/cpu/vectors/codes_simd.h \
	backends/cpu/vectors/dot_simd.h \
	backends/cpu/vectors/rows_simd.h \
	backends/cpu/vectors/scores_simd.h \
	backends/cpu/vectors/vectors.h \
	backends/cuda/screen.c \
	backends/gpu/device.c \
	backends/gpu/driver.h \
	backends/gpu/gpu.h \
	backends/gpu/library.c backends/gpu/library.h \
	backends/gpu/module.c \
	backends/gpu/operations.h \
	backends/gpu/piece.c \
	backends/gpu/pipeline.c \
	backends/gpu/state.h \
	backends/gpu/stream.c \
	backends/gpu/upload.c \
	backends/gpu/cosine/cosine.c \
	backends/gpu/cosine/parameters.h \
	backends/gpu/grid/grid.c \
	backends/gpu/grid/parameters.h \
	backends/gpu/model/fused.c \
	backends/gpu/model/model.c backends/gpu/model/model.h \
	backends/gpu/model/parameters.h \
	backends/gpu/model/predict.c \
	backends/gpu/model/steps.c \
	backends/gpu/probe/probe.c backends/gpu/probe/probe.h \
	backends/gpu/probe/task.c \
	backends/gpu/search/collect.c \
	backends/gpu/search/parameters.h \
	backends/gpu/search/plan.c \
	backends/gpu/search/replica.c \
	backends/gpu/search/screen.h \
	backends/gpu/search/search.c backends/gpu/search/search.h \
	backends/gpu/store/layout.h \
	backends/gpu/store/patch.c \
	backends/gpu/store/contents.c backends/gpu/store/contents.h \
	backends/gpu/store/store.c backends/gpu/store/store.h \
	backends/gpu/store/upload.c \
	backends/opencl/screen.c

simd_sources += \
	backends/cpu/encoder/attention_simd.c \
	backends/cpu/encoder/tokens_simd.c \
	backends/cpu/grid/grid_simd.c \
	backends/cpu/model/dense_simd.c \
	backends/cpu/model/rowwise_simd.c \
	backends/cpu/search/collector_simd.c \
	backends/cpu/vectors/vectors_simd.c

kernel_texts += \
	backends/arithmetic/activations.h \
	backends/arithmetic/arithmetic.h \
	backends/arithmetic/bound.h \
	backends/arithmetic/encoding.h \
	backends/arithmetic/metric.h \
	backends/cuda/dialect.cuh \
	backends/cuda/hopper.cuh \
	backends/cuda/screen.cu \
	backends/cuda/screen_hopper.cu \
	backends/gpu/teams.cl \
	backends/gpu/cosine/cosine.cl \
	backends/gpu/cosine/parameters.h \
	backends/gpu/grid/grid.cl \
	backends/gpu/grid/parameters.h \
	backends/gpu/model/dense.cl \
	backends/gpu/model/fused.cl \
	backends/gpu/model/parameters.h \
	backends/gpu/model/rows.cl \
	backends/gpu/model/steps.cl \
	backends/gpu/probe/probe.cl \
	backends/gpu/search/answer.cl \
	backends/gpu/search/common.cl \
	backends/gpu/search/dense.cl \
	backends/gpu/search/list.cl \
	backends/gpu/search/parameters.h \
	backends/gpu/search/prepare.cl \
	backends/gpu/search/score.cl \
	backends/gpu/search/scored.cl \
	backends/gpu/search/select.cl \
	backends/gpu/store/layout.h \
	backends/gpu/store/patch.cl \
	backends/opencl/dialect.cl \
	backends/opencl/screen.cl \
	runtime/jobs/nearness.h \
	runtime/jobs/search_types.h

if X86_64
core_sources += \
	backends/cpu/amx.h \
	backends/cpu/products/amx.c \
	backends/cpu/products/avx2.c \
	backends/cpu/products/vnni.c \
	backends/cpu/screens/amx.c \
	backends/cpu/screens/avx2.c \
	backends/cpu/screens/vnni.c
else !X86_64
core_sources += \
	backends/cpu/products/neon.c \
	backends/cpu/screens/neon.c
endif !X86_64

if WITH_CUDA
core_sources += \
	backends/cuda/api.c backends/cuda/api.h \
	backends/cuda/backend.c \
	backends/cuda/blas.c backends/cuda/blas.h \
	backends/cuda/compile.c \
	backends/cuda/device.h \
	backends/cuda/discover.c \
	backends/cuda/driver.c \
	backends/cuda/target.c backends/cuda/target.h
endif WITH_CUDA

if WITH_OPENCL
core_sources += \
	backends/opencl/advice.c \
	backends/opencl/api.c backends/opencl/api.h \
	backends/opencl/backend.c \
	backends/opencl/device.h \
	backends/opencl/discover.c \
	backends/opencl/driver.c \
	backends/opencl/pocl.c \
	backends/opencl/program.c \
	backends/opencl/signals.c \
	backends/opencl/traits.c
endif WITH_OPENCL
