TESTS += tests/examples/test_orchestrator.py
thread_scripts += tests/examples/test_orchestrator.py
EXTRA_DIST += tests/examples/soak tests/examples/test_orchestrator.py

if HAVE_LIBEVENT
if WITH_CUDA
check_PROGRAMS += tests/examples/faulty_orchestrator
thread_script_programs += examples/orchestrator/orchestrator tests/examples/faulty_orchestrator
tests_examples_faulty_orchestrator_SOURCES = $(orchestrator_sources) tests/examples/fault_switch.c
tests_examples_faulty_orchestrator_CPPFLAGS = $(AM_CPPFLAGS) $(LIBEVENT_CFLAGS)
tests_examples_faulty_orchestrator_LDADD = $(fault_test_libs) $(LIBEVENT_LIBS)
tests_examples_faulty_orchestrator_LDFLAGS = $(fault_test_ldflags)
endif WITH_CUDA
endif HAVE_LIBEVENT
