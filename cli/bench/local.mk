cli_sources += \
	cli/bench/inputs.c cli/bench/inputs.h \
	cli/bench/run_file.c cli/bench/run_file.h \
	cli/bench/samples.c cli/bench/samples.h
