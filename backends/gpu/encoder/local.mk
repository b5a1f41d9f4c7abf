core_sources += \
	backends/gpu/encoder/encode.c \
	backends/gpu/encoder/encoder.h \
	backends/gpu/encoder/kernels.c \
	backends/gpu/encoder/parameters.h \
	backends/gpu/encoder/steps.c \
	backends/gpu/encoder/weights.c

kernel_texts += \
	backends/gpu/encoder/attention.cl \
	backends/gpu/encoder/cuda/attention.cu \
	backends/gpu/encoder/cuda/blocks.cu \
	backends/gpu/encoder/cuda/dense.cu \
	backends/gpu/encoder/cuda/dense_norm.cu \
	backends/gpu/encoder/cuda/expand.cu \
	backends/gpu/encoder/cuda/layers.cu \
	backends/gpu/encoder/cuda/project.cu \
	backends/gpu/encoder/cuda/ring.cu \
	backends/gpu/encoder/dense.cl \
	backends/gpu/encoder/ends.cl \
	backends/gpu/encoder/finite.cl \
	backends/gpu/encoder/parameters.h \
	backends/gpu/encoder/rows.cl
