# Tiny encoders, for any test. Put this before the library in NAME_LDADD.
check_LTLIBRARIES += tests/encoder/libtiny.la
tests_encoder_libtiny_la_SOURCES = tests/encoder/tiny.c tests/encoder/tiny.h \
	tests/encoder/tiny_files.c tests/encoder/tiny_files.h
EXTRA_DIST += tests/encoder/tiny_encoders.py
