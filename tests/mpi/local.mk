# These start many processes, so they have a target of their own.
mpi_tests = tests/mpi/test_bench.py tests/mpi/test_failures.py tests/mpi/test_library.py \
	tests/mpi/test_placement.py tests/mpi/test_same_bytes.py tests/mpi/test_texts.py
EXTRA_DIST += $(mpi_tests) tests/mpi/conftest.py

.PHONY: check-mpi
if WITH_MPI
check_PROGRAMS += tests/mpi/test_shards
tests_mpi_test_shards_SOURCES = \
	tests/mpi/library/refusals.c \
	tests/mpi/library/rig.c tests/mpi/library/rig.h \
	tests/mpi/library/routing.c \
	tests/mpi/library/search.c \
	tests/mpi/library/texts.c \
	tests/mpi/library/traffic.c
# The program's own objects, for memory and for random numbers.
mpi_helpers = cli/base/arena.o cli/base/message.o cli/base/progress.o cli/base/single_rank.o \
	cli/base/text.o cli/bench/inputs.o
tests_mpi_test_shards_CPPFLAGS = $(mpi_cppflags)
tests_mpi_test_shards_LDADD = $(mpi_helpers) tests/encoder/libtiny.la $(mpi_libs)

check-mpi: all
	$(MAKE) $(AM_MAKEFLAGS) tests/mpi/test_shards
	$(AM_TESTS_ENVIRONMENT) $(PY_LOG_COMPILER) $(srcdir)/tests/mpi
else
check-mpi:
	@echo 'This build has no MPI.' >&2; exit 1
endif
