core_sources += \
	ops/assign.c \
	ops/centre.c ops/centre.h \
	ops/collection.c ops/collection.h \
	ops/collection_parts.c ops/collection_parts.h \
	ops/cosine.c \
	ops/encoder.c ops/encoder.h \
	ops/grid.c ops/grid.h \
	ops/grid_pipeline.c \
	ops/grid_text.c \
	ops/holds.c ops/holds.h \
	ops/id_index.c ops/id_index.h \
	ops/insertion.c ops/insertion.h \
	ops/model.c ops/model.h \
	ops/model_program.c ops/model_program.h \
	ops/model_snapshot.c \
	ops/model_step.c ops/model_step.h \
	ops/model_weights.c \
	ops/names.c ops/names.h \
	ops/operations/cosine.c \
	ops/operations/grid.c \
	ops/operations/list.c \
	ops/operations/predict.c \
	ops/operations/probe.c \
	ops/operations/questions.h \
	ops/operations/search.c \
	ops/parts.c ops/parts.h \
	ops/picks.c ops/picks.h \
	ops/probe.c \
	ops/queries.c ops/queries.h \
	ops/revision.c ops/revision.h \
	ops/roster.c ops/roster.h \
	ops/roster_changes.c \
	ops/roster_snapshot.c \
	ops/routing.c ops/routing.h \
	ops/rows.c ops/rows.h \
	ops/score.c \
	ops/shortlist.c ops/shortlist.h \
	ops/snapshot.c \
	ops/table.c ops/table.h \
	ops/table_changes.c \
	ops/table_snapshot.c \
	ops/tags.c ops/tags.h
