core_sources +=
core_sources += \
	formats/encoders/architecture.c formats/encoders/architecture.h \
	formats/encoders/folder.c formats/encoders/folder.h \
	formats/encoders/load.c \
	formats/encoders/modules.c formats/encoders/modules.h \
	formats/encoders/weights.c formats/encoders/weights.h
