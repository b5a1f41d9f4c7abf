core_sources += \
	formats/encoders/tokeniser_file.h \
	ops/text/tokeniser.h
