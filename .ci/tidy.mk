# Read after a build's Makefile: `tidy` runs clang-tidy on FILES with the build's own flags, and its
# analyser on those that are also in ANALYSED. The analyser's default of 225,000 steps for each
# function would take many times as long.
analyser_flags = -Xclang -analyzer-config -Xclang max-nodes=40000 -Qunused-arguments
tidy_flags = $(analyser_flags) $(DEFS) $(DEFAULT_INCLUDES) $(mpi_cppflags) $(LIBEVENT_CFLAGS) \
	$(stand_in_paths)
tidy_with = clang-tidy-14 --quiet $(if $(filter $*,$(ANALYSED)),,'--checks=-clang-analyzer-*') \
	$(srcdir)/$* -- $(tidy_flags) $1

python_includes = import numpy, sysconfig; \
	print("-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include())
tidy/bindings/%: tidy_flags = $(analyser_flags) -I$(srcdir)/include $(shell $(TRIVET_TEST_PYTHON) -c '$(python_includes)')

# NEON needs aarch64's headers.
tidy: $(addprefix tidy/,$(filter-out %/neon.c,$(FILES)))

tidy/%: config.h onnx.pb-c.h
	$(call tidy_with,$(AM_CFLAGS))
	$(if $(filter $*,$(simd_sources)),$(call tidy_with,$(libavx2_la_CFLAGS)))
	$(if $(filter $*,$(simd_sources)),$(call tidy_with,$(libavx512_la_CFLAGS)))
