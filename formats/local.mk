core_sources += \
	formats/array.c formats/array.h \
	formats/describe.c formats/describe.h \
	formats/fvecs.c formats/fvecs.h \
	formats/layer_order.c \
	formats/layers.c formats/layers.h \
	formats/load.c \
	formats/npy.c formats/npy.h \
	formats/reader.c \
	formats/safetensors.c formats/safetensors.h \
	formats/save.c \
	formats/saved.c formats/saved.h \
	formats/source.c formats/source.h \
	formats/state_dict.c formats/state_dict.h \
	formats/support.c formats/support.h \
	formats/tensor_rows.c formats/tensor_rows.h \
	formats/writer.c

onnx_sources = \
	formats/onnx/activations.c \
	formats/onnx/arithmetic.c \
	formats/onnx/build.c \
	formats/onnx/choices.c \
	formats/onnx/external.c \
	formats/onnx/graph.c \
	formats/onnx/import.c \
	formats/onnx/layers.c \
	formats/onnx/load.c \
	formats/onnx/operator.c \
	formats/onnx/product.c \
	formats/onnx/reductions.c \
	formats/onnx/selections.c \
	formats/onnx/shapes.c \
	formats/onnx/sides.c \
	formats/onnx/sum.c \
	formats/onnx/tensor.c \
	formats/onnx/term.c \
	formats/onnx/value.c
core_sources += $(onnx_sources) \
	formats/onnx/graph.h \
	formats/onnx/import.h \
	formats/onnx/load.h \
	formats/onnx/operator.h \
	formats/onnx/tensor.h \
	formats/onnx/term.h \
	formats/onnx/value.h \
	formats/onnx/whole_row.c formats/onnx/whole_row.h
EXTRA_DIST += formats/onnx/onnx.proto
CLEANFILES += onnx.pb-c.c onnx.pb-c.h

onnx.pb-c.c: formats/onnx/onnx.proto
	$(AM_V_GEN)$(PROTOC_C) --c_out=. --proto_path=$(srcdir)/formats/onnx $(srcdir)/formats/onnx/onnx.proto
onnx.pb-c.h: onnx.pb-c.c ;
$(onnx_sources:.c=.lo): onnx.pb-c.h

# The programs link this too, for their own text files: the library does not export it.
noinst_LTLIBRARIES += libsink.la
libcore_la_LIBADD += libsink.la
libsink_la_SOURCES = formats/errno_text.c formats/sink.c formats/sink.h
