EXTRA_DIST += mpi/libtrivet-mpi.map

if WITH_MPI
mpi_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/mpi/include $(MPI_CFLAGS)

lib_LTLIBRARIES += libtrivet-mpi.la
pkginclude_HEADERS += mpi/include/trivet/mpi.h
pkgconfig_DATA += mpi/trivet-mpi.pc
libtrivet_mpi_la_SOURCES = \
	mpi/calls.c \
	mpi/group.c mpi/group.h \
	mpi/place.c \
	mpi/request.c mpi/request.h \
	mpi/saved.c \
	mpi/work.c mpi/work.h
libtrivet_mpi_la_CPPFLAGS = $(mpi_cppflags)
libtrivet_mpi_la_LIBADD = libtrivet.la $(MPI_LIBS)
libtrivet_mpi_la_LDFLAGS = -version-info 0:0:0 -no-undefined
if HAVE_VERSION_SCRIPT
libtrivet_mpi_la_LDFLAGS += -Wl,--version-script=$(srcdir)/mpi/libtrivet-mpi.map
EXTRA_libtrivet_mpi_la_DEPENDENCIES = mpi/libtrivet-mpi.map
endif

# What needs MPI's flags is apart, so that the program links trivet's own objects.
noinst_LTLIBRARIES += mpi/program/libprogram.la
mpi_program_libprogram_la_CPPFLAGS = $(mpi_cppflags)
mpi_program_libprogram_la_SOURCES = \
	mpi/program/bench.c mpi/program/bench.h \
	mpi/program/bench_collectives.c \
	mpi/program/bench_scaling.c \
	mpi/program/ranks.c mpi/program/ranks.h \
	mpi/program/watch.c mpi/program/watch.h

bin_PROGRAMS += trivet-mpi
trivet_mpi_SOURCES = mpi/program/main.c $(cli_shared_sources)
mpi_libs = libtrivet-mpi.la $(trivet_LDADD) $(MPI_LIBS)
trivet_mpi_LDADD = mpi/program/libprogram.la $(mpi_libs)
endif
