core_sources += \
	formats/arrays/array.c formats/arrays/array.h \
	formats/arrays/npy.c formats/arrays/npy.h \
	formats/arrays/safetensors.c formats/arrays/safetensors.h \
	formats/arrays/tensor_bytes.c \
	formats/arrays/tensor_rows.c formats/arrays/tensor_rows.h \
	formats/arrays/writer.c \
	formats/io/describe.c formats/io/describe.h \
	formats/io/key_option.c formats/io/key_option.h \
	formats/io/source.c formats/io/source.h \
	formats/io/support.c formats/io/support.h \
	formats/models/layer_order.c \
	formats/models/layers.c formats/models/layers.h \
	formats/models/load.c \
	formats/models/loaders.h \
	formats/models/state_dict.c \
	formats/saved/save.c \
	formats/saved/saved.c formats/saved/saved.h \
	formats/vectors/archive.c formats/vectors/archive.h \
	formats/vectors/fbin.c formats/vectors/fbin.h \
	formats/vectors/fvecs.c formats/vectors/fvecs.h \
	formats/vectors/npz.c formats/vectors/npz.h \
	formats/vectors/npz_labels.c \
	formats/vectors/reader.c

onnx_sources = \
	formats/models/onnx.c \
	formats/onnx/build.c \
	formats/onnx/external.c \
	formats/onnx/graph.c \
	formats/onnx/import.c \
	formats/onnx/tensor.c \
	formats/onnx/term.c \
	formats/onnx/value.c \
	formats/onnx/operators/activations.c \
	formats/onnx/operators/arithmetic.c \
	formats/onnx/operators/choices.c \
	formats/onnx/operators/combine.c \
	formats/onnx/operators/layers.c \
	formats/onnx/operators/normalisations.c \
	formats/onnx/operators/operator.c \
	formats/onnx/operators/reductions.c \
	formats/onnx/operators/selections.c \
	formats/onnx/operators/shapes.c \
	formats/onnx/patterns/guards.c \
	formats/onnx/patterns/norms.c \
	formats/onnx/patterns/product.c \
	formats/onnx/patterns/sides.c \
	formats/onnx/patterns/softmax.c \
	formats/onnx/patterns/sum.c \
	formats/onnx/patterns/whole_row.c
core_sources += $(onnx_sources) \
	formats/onnx/graph.h \
	formats/onnx/import.h \
	formats/onnx/operators/operator.h \
	formats/onnx/tensor.h \
	formats/onnx/term.h \
	formats/onnx/value.h \
	formats/onnx/patterns/matching.h \
	formats/onnx/patterns/patterns.h
EXTRA_DIST += formats/onnx/onnx.proto
CLEANFILES += onnx.pb-c.c onnx.pb-c.h

onnx.pb-c.c: formats/onnx/onnx.proto
	$(AM_V_GEN)$(PROTOC_C) --c_out=. --proto_path=$(srcdir)/formats/onnx $(srcdir)/formats/onnx/onnx.proto
onnx.pb-c.h: onnx.pb-c.c ;
$(onnx_sources:.c=.lo): onnx.pb-c.h

# The programs link this too, for their own text files: the library does not export it.
noinst_LTLIBRARIES += libsink.la
libcore_la_LIBADD += libsink.la
libsink_la_SOURCES = formats/io/errno_text.c formats/io/sink.c formats/io/sink.h
