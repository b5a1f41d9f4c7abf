bin_PROGRAMS += trivet
dist_man1_MANS = cli/trivet.1
trivet_LDADD = libsink.la libtrivet.la $(JANSSON_LIBS) $(XXHASH_LIBS)
trivet_SOURCES = cli/main.c $(cli_sources)
cli_sources = \
	cli/agents.c cli/agents.h \
	cli/arena.c cli/arena.h \
	cli/catalogue.c cli/catalogue.h \
	cli/commands.h \
	cli/cosine.c \
	cli/devices.c \
	cli/fields.c cli/fields.h \
	cli/grid.c \
	cli/grid_file.c cli/grid_file.h \
	cli/id_set.c cli/id_set.h \
	cli/message.c cli/message.h \
	cli/number.c cli/number.h \
	cli/options.c cli/options.h \
	cli/output_file.c cli/output_file.h \
	cli/picks.c cli/picks.h \
	cli/predict.c \
	cli/program.c cli/program.h \
	cli/progress.c cli/progress.h \
	cli/records.c cli/records.h \
	cli/results.h \
	cli/route.c \
	cli/row_names.c cli/row_names.h \
	cli/row_output.c cli/row_output.h \
	cli/save.c \
	cli/saved.c cli/saved.h \
	cli/search.c \
	cli/session.c cli/session.h \
	cli/span.c cli/span.h \
	cli/table_file.c cli/table_file.h \
	cli/tasks.c cli/tasks.h \
	cli/team.c cli/team.h \
	cli/text.c cli/text.h \
	cli/text_table.c cli/text_table.h \
	cli/vector_lines.c cli/vector_lines.h \
	cli/vectors.c cli/vectors.h

EXTRA_DIST += examples/demo/README.md examples/demo/agents.jsonl examples/demo/run \
	examples/demo/tasks.jsonl bench/clinc150.py
