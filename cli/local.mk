bin_PROGRAMS += trivet
dist_man1_MANS = cli/trivet.1
trivet_LDADD = cli/hub/libclient.la libsink.la libspan.la libtrivet.la $(CSV_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS)
trivet_SOURCES = cli/main.c cli/base/single_rank.c $(cli_shared_sources)
# For the fuzz targets, which must never use the network.
cli_sources = cli/base/single_rank.c cli/hub/no_client.c $(cli_shared_sources)
# trivet-mpi links these too, with its own implementation of ranks.h.
cli_shared_sources = \
	cli/program.c cli/program.h \
	cli/base/arena.c cli/base/arena.h \
	cli/base/message.c cli/base/message.h \
	cli/base/options.c cli/base/options.h \
	cli/base/progress.c cli/base/progress.h \
	cli/base/ranks.h \
	cli/base/session.c cli/base/session.h \
	cli/base/text.c cli/base/text.h \
	cli/base/text_table.c cli/base/text_table.h \
	cli/base/values.c cli/base/values.h \
	cli/commands/commands.h \
	cli/commands/cosine.c \
	cli/commands/devices.c \
	cli/commands/embed.c \
	cli/commands/grid.c \
	cli/commands/predict.c \
	cli/commands/results.h \
	cli/commands/route.c \
	cli/commands/save.c \
	cli/commands/search.c \
	cli/input/agents.c cli/input/agents.h \
	cli/input/encoder_source.c cli/input/encoder_source.h \
	cli/input/keys.c cli/input/keys.h \
	cli/input/grid_file.c cli/input/grid_file.h \
	cli/input/notes.c cli/input/notes.h \
	cli/input/policy.c cli/input/policy.h \
	cli/input/records.c cli/input/records.h \
	cli/input/row_lookup.c cli/input/row_lookup.h \
	cli/input/row_names.c cli/input/row_names.h \
	cli/input/saved.c cli/input/saved.h \
	cli/input/table_file.c cli/input/table_file.h \
	cli/input/table_fill.c \
	cli/input/vectors.c cli/input/vectors.h \
	cli/output/output_file.c cli/output/output_file.h \
	cli/output/picks.c cli/output/picks.h \
	cli/output/row_output.c cli/output/row_output.h

EXTRA_DIST += examples/demo/README.md examples/demo/agents.jsonl examples/demo/run \
	examples/demo/tasks.jsonl examples/demo/vectors bench/clinc150.py
