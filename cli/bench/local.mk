# Any program that writes a benchmark's file needs these.
cli_shared_sources += \
	cli/bench/inputs.c cli/bench/inputs.h \
	cli/bench/run_file.c cli/bench/run_file.h \
	cli/bench/samples.c cli/bench/samples.h

trivet_SOURCES += cli/commands/bench.c \
	cli/bench/bench.h \
	cli/bench/dataset.c cli/bench/dataset.h \
	cli/bench/devices.c \
	cli/bench/energy.c \
	cli/bench/fixtures.c \
	cli/bench/platform.c \
	cli/bench/results.c \
	cli/bench/schedule.c \
	cli/bench/summary.c \
	cli/bench/workloads.c
