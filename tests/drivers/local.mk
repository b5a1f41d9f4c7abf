# The fault layer; see faults.h.
check_LTLIBRARIES += tests/drivers/libfaults.la
tests_drivers_libfaults_la_SOURCES = tests/drivers/faults.c tests/drivers/faults.h \
	tests/drivers/faults_internal.h tests/drivers/faults_loader.c
tests_drivers_libfaults_la_CPPFLAGS = $(AM_CPPFLAGS) $(stand_in_paths)
fault_test_libs = tests/drivers/libfaults.la $(internal_test_libs)
fault_test_ldflags = -Wl,--wrap=dlopen -Wl,--wrap=dlsym

if WITH_OPENCL
tests_drivers_libfaults_la_SOURCES += tests/drivers/faults_opencl.c
endif WITH_OPENCL

# The stand-in for CUDA; see stand_in/stand_in.h. It is one shared object under four libraries'
# names, and is built by hand because libtool may have been told to make no shared objects.
stand_in_paths = -DSTAND_IN_SOURCE='"$(abs_srcdir)/tests/drivers/stand_in"' \
	-DSTAND_IN_BUILD='"$(abs_builddir)/tests/drivers/cuda"'
stand_in_files = tests/drivers/stand_in/context.c tests/drivers/stand_in/cublas.c \
	tests/drivers/stand_in/memory.c tests/drivers/stand_in/nvml.c \
	tests/drivers/stand_in/nvrtc.c tests/drivers/stand_in/stream.c
stand_in_headers = tests/drivers/stand_in/device.hh tests/drivers/stand_in/launch.h \
	tests/drivers/stand_in/stand_in.h tests/drivers/stand_in/threads.hh
EXTRA_DIST += $(stand_in_files) $(stand_in_headers)

if WITH_CUDA
tests_drivers_libfaults_la_SOURCES += tests/drivers/faults_cuda.c
EXTRA_tests_drivers_libfaults_la_DEPENDENCIES = tests/drivers/cuda/libcuda.so.1

tests/drivers/cuda/libcuda.so.1: $(stand_in_files) $(stand_in_headers)
	@$(MKDIR_P) $(@D) && cd $(@D) && \
		for name in libnvrtc.so.13 libcublas.so.13 libnvidia-ml.so.1; do ln -sf libcuda.so.1 $$name; done
	$(AM_V_CCLD)$(COMPILE) $(stand_in_paths) -fvisibility=default -fPIC -shared -Wl,-Bsymbolic \
		$(LDFLAGS) -o $@ $(stand_in_files:%=$(srcdir)/%) $(XXHASH_LIBS) $(LIBS)
endif WITH_CUDA

clean-local: clean-stand-in
clean-stand-in:
	rm -rf tests/drivers/cuda

check_LTLIBRARIES += tests/drivers/libsupport.la
tests_drivers_libsupport_la_SOURCES = tests/drivers/rig.c tests/drivers/rig.h \
	tests/drivers/target.c tests/drivers/target.h tests/drivers/workload.c tests/drivers/workload.h
driver_test_libs = tests/drivers/libsupport.la tests/encoder/libtiny.la tests/unit/libunit.la \
	$(fault_test_libs)
driver_tests = tests/drivers/test_encoders tests/drivers/test_gpu_faults tests/drivers/test_gpu_layer \
	tests/drivers/test_probes tests/drivers/test_sweeps
if WITH_CUDA
driver_tests += tests/drivers/test_cuda tests/drivers/test_cuda_installations \
	tests/drivers/test_nvrtc
endif WITH_CUDA
if WITH_OPENCL
driver_tests += tests/drivers/test_admission tests/drivers/test_opencl tests/drivers/test_oclgrind
endif WITH_OPENCL
check_PROGRAMS += $(driver_tests)
TESTS += $(driver_tests)
thread_programs += tests/drivers/test_gpu_layer

# .ci/opencl-compilers runs it.
if WITH_OPENCL
check_PROGRAMS += tests/drivers/opencl_sources
endif WITH_OPENCL
tests_drivers_opencl_sources_LDADD = $(driver_test_libs)
tests_drivers_opencl_sources_LDFLAGS = $(fault_test_ldflags)

tests_drivers_test_admission_LDADD = $(driver_test_libs)
tests_drivers_test_admission_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_cuda_LDADD = $(driver_test_libs)
tests_drivers_test_cuda_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_cuda_installations_LDADD = $(driver_test_libs)
tests_drivers_test_cuda_installations_LDFLAGS = $(fault_test_ldflags) -Wl,--wrap=dladdr
tests_drivers_test_encoders_LDADD = $(driver_test_libs)
tests_drivers_test_encoders_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_gpu_faults_LDADD = $(driver_test_libs)
tests_drivers_test_gpu_faults_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_gpu_layer_LDADD = $(driver_test_libs)
tests_drivers_test_gpu_layer_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_opencl_LDADD = $(driver_test_libs)
tests_drivers_test_opencl_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_nvrtc_LDADD = $(driver_test_libs)
tests_drivers_test_nvrtc_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_oclgrind_LDADD = $(driver_test_libs)
tests_drivers_test_oclgrind_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_probes_LDADD = $(driver_test_libs)
tests_drivers_test_probes_LDFLAGS = $(fault_test_ldflags)
tests_drivers_test_sweeps_LDADD = $(driver_test_libs)
tests_drivers_test_sweeps_LDFLAGS = $(fault_test_ldflags) -Wl,--wrap=trivet_long_timeout_ns
