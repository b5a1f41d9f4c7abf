ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir) $(CUDA_CPPFLAGS) \
	$(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(PROTOBUF_C_CFLAGS) $(UTF8PROC_CFLAGS) $(XXHASH_CFLAGS) \
	$(YAML_CFLAGS) $(ZIP_CFLAGS) $(CHECK_CFLAGS)
# The defined arithmetic allows no fused operation that the source does not spell out.
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-fvisibility=hidden -ffp-contract=off -fno-math-errno $(WERROR_CFLAGS)
LIBRARY_LIBS = $(HWLOC_LIBS) $(JANSSON_LIBS) $(PROTOBUF_C_LIBS) $(UTF8PROC_LIBS) $(XXHASH_LIBS) \
	$(YAML_LIBS) $(ZIP_LIBS)

# Each folder's local.mk adds to these.
core_sources =
simd_sources =
kernel_texts =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
EXTRA_DIST = CHANGELOG.md LICENSE README.md build-aux/embed configure.generated docs libtrivet.abi \
	libtrivet.map scripts $(kernel_texts)
CLEANFILES = kernel_texts.c

pkginclude_HEADERS = include/trivet/base.h include/trivet/cancel.h include/trivet/cosine.h include/trivet/files.h \
	include/trivet/grid.h include/trivet/ids.h include/trivet/json.h include/trivet/meter.h \
	include/trivet/encoder.h include/trivet/fitting.h include/trivet/probe.h \
	include/trivet/matrix.h include/trivet/queue.h include/trivet/snapshot.h include/trivet/stats.h \
	include/trivet/explanations.h include/trivet/holds.h include/trivet/file_options.h include/trivet/libcsv.h \
	include/trivet/memory.h include/trivet/model.h include/trivet/query.h include/trivet/roster.h \
	include/trivet/runtime.h include/trivet/status.h include/trivet/table.h include/trivet/trivet.h

lib_LTLIBRARIES = libtrivet.la
libtrivet_la_SOURCES =
libtrivet_la_LIBADD = libcore.la
libtrivet_la_LDFLAGS = -version-info 0:0:0 -no-undefined
if HAVE_VERSION_SCRIPT
libtrivet_la_LDFLAGS += -Wl,--version-script=$(srcdir)/libtrivet.map
EXTRA_libtrivet_la_DEPENDENCIES = libtrivet.map
endif

# Both need a build with -g.
abi_arguments = .libs/libtrivet.so $(srcdir)/include/trivet $(srcdir)/libtrivet.abi
.PHONY: abi-check abi-baseline
abi-check: config.h libtrivet.la
	$(srcdir)/scripts/abi check $(abi_arguments)
abi-baseline: config.h libtrivet.la
	$(srcdir)/scripts/abi record $(abi_arguments)

uninstall-hook:
	-rmdir '$(DESTDIR)$(pkgincludedir)' '$(DESTDIR)$(monitoringdir)' '$(DESTDIR)$(pkgdatadir)'

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = trivet.pc

# Tests link this too, to reach what the shared library hides.
noinst_LTLIBRARIES = libcore.la libportable.la
libcore_la_SOURCES = $(core_sources)
nodist_libcore_la_SOURCES = kernel_texts.c onnx.pb-c.c
libcore_la_LIBADD = libportable.la $(LIBRARY_LIBS)

SIMD_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -fno-trapping-math
libportable_la_SOURCES = $(simd_sources)
libportable_la_CFLAGS = $(SIMD_CFLAGS)
if X86_64
noinst_LTLIBRARIES += libavx2.la libavx512.la
libcore_la_LIBADD += libavx2.la libavx512.la
libavx2_la_SOURCES = $(simd_sources)
libavx2_la_CFLAGS = $(SIMD_CFLAGS) -DTRIVET_BUILD_AVX2 -mavx2 -mfma -mf16c
libavx512_la_SOURCES = $(simd_sources)
libavx512_la_CFLAGS = $(SIMD_CFLAGS) -DTRIVET_BUILD_AVX512 -mavx2 -mfma -mavx512f -mavx512bw \
	-mavx512dq -mavx512vl -mprefer-vector-width=512
endif

kernel_texts.c: build-aux/embed $(kernel_texts) Makefile
	$(AM_V_GEN)$(SHELL) $(srcdir)/build-aux/embed $(srcdir) $(kernel_texts) >$@.tmp && mv $@.tmp $@

include runtime/local.mk
include ops/local.mk
include ops/text/local.mk
include backends/local.mk
include backends/gpu/encoder/local.mk
include formats/local.mk
include formats/encoders/local.mk
include formats/records/local.mk
include cli/local.mk
include cli/hub/local.mk
include cli/evaluation/local.mk
include cli/report/local.mk
include cli/bench/local.mk
include mpi/local.mk
include bench/local.mk
include bindings/python/local.mk
include tests/local.mk
include monitoring/local.mk
include examples/local.mk
