trivet_SOURCES += cli/commands/evaluate.c cli/commands/fit.c \
	cli/evaluation/evaluation.h \
	cli/evaluation/page.c \
	cli/evaluation/tables.c \
	cli/evaluation/terminal.c \
	cli/input/labelled_tasks.c cli/input/labelled_tasks.h
