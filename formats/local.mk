core_sources += \
	formats/arrays/array.c formats/arrays/array.h \
	formats/arrays/fvecs.c formats/arrays/fvecs.h \
	formats/arrays/npy.c formats/arrays/npy.h \
	formats/arrays/reader.c \
	formats/arrays/safetensors.c formats/arrays/safetensors.h \
	formats/arrays/tensor_rows.c formats/arrays/tensor_rows.h \
	formats/arrays/writer.c \
	formats/io/describe.c formats/io/describe.h \
	formats/io/source.c formats/io/source.h \
	formats/io/support.c formats/io/support.h \
	formats/models/layer_order.c \
	formats/models/layers.c formats/models/layers.h \
	formats/models/load.c \
	formats/models/loaders.h \
	formats/models/state_dict.c \
	formats/records/agents.c \
	formats/records/embedded.c formats/records/embedded.h \
	formats/records/fields.c formats/records/fields.h \
	formats/records/filter.c formats/records/filter.h \
	formats/records/labels.c formats/records/labels.h \
	formats/records/number.c formats/records/number.h \
	formats/records/policy.c \
	formats/records/reader.c formats/records/reader.h \
	formats/records/record.c formats/records/record.h \
	formats/records/rows.c \
	formats/records/skills.c formats/records/skills.h \
	formats/records/stream.c formats/records/stream.h \
	formats/records/tasks.c \
	formats/records/texts.c formats/records/texts.h \
	formats/records/vectors.c formats/records/vectors.h \
	formats/records/write.c \
	formats/records/write_fitting.c \
	formats/records/writer.h \
	formats/saved/save.c \
	formats/saved/saved.c formats/saved/saved.h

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
	formats/onnx/operators/layers.c \
	formats/onnx/operators/operator.c \
	formats/onnx/operators/reductions.c \
	formats/onnx/operators/selections.c \
	formats/onnx/operators/shapes.c \
	formats/onnx/patterns/product.c \
	formats/onnx/patterns/sides.c \
	formats/onnx/patterns/sum.c \
	formats/onnx/patterns/whole_row.c
core_sources += $(onnx_sources) \
	formats/onnx/graph.h \
	formats/onnx/import.h \
	formats/onnx/operators/operator.h \
	formats/onnx/tensor.h \
	formats/onnx/term.h \
	formats/onnx/value.h \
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
