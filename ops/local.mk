core_sources += \
	ops/known_answers.h \
	ops/operations.c \
	ops/collection/centre.c ops/collection/centre.h \
	ops/collection/collection.c ops/collection/collection.h \
	ops/collection/id_index.c ops/collection/id_index.h \
	ops/collection/insertion.c ops/collection/insertion.h \
	ops/collection/names.c ops/collection/names.h \
	ops/collection/quantiser.c ops/collection/quantiser.h \
	ops/collection/revision.c ops/collection/revision.h \
	ops/collection/rows.c ops/collection/rows.h \
	ops/collection/snapshot.c ops/collection/snapshot.h \
	ops/collection/tags.c ops/collection/tags.h \
	ops/cosine/cosine.c \
	ops/cosine/operation.c \
	ops/grid/grid.c ops/grid/grid.h \
	ops/grid/operation.c \
	ops/grid/pipeline.c \
	ops/grid/text.c \
	ops/model/model.c ops/model/model.h \
	ops/model/operation.c \
	ops/model/program.c ops/model/program.h \
	ops/model/snapshot.c \
	ops/model/step.c ops/model/step.h \
	ops/model/weights.c \
	ops/probe/operation.c \
	ops/probe/probe.c \
	ops/queue/batch.c ops/queue/batch.h \
	ops/queue/call.c ops/queue/call.h \
	ops/queue/doorbell.c ops/queue/doorbell.h \
	ops/queue/grid.c \
	ops/queue/order.c ops/queue/order.h \
	ops/queue/packing.c ops/queue/packing.h \
	ops/queue/queue.c ops/queue/queue.h \
	ops/queue/submit.c ops/queue/submit.h \
	ops/queue/threads.c \
	ops/roster/changes.c \
	ops/roster/holds.c ops/roster/holds.h \
	ops/roster/roster.c ops/roster/roster.h \
	ops/roster/snapshot.c \
	ops/routing/calls.c \
	ops/routing/picks.c ops/routing/picks.h \
	ops/routing/routing.c ops/routing/routing.h \
	ops/routing/shortlist.c ops/routing/shortlist.h \
	ops/routing/windows.c ops/routing/windows.h \
	ops/search/operation.c \
	ops/search/queries.c ops/search/queries.h \
	ops/shards/host.c \
	ops/shards/lists.c ops/shards/lists.h \
	ops/shards/offers.c ops/shards/offers.h \
	ops/shards/route.c \
	ops/shards/search.c \
	ops/shards/shards.h \
	ops/snapshot/parts.c ops/snapshot/parts.h \
	ops/snapshot/snapshot.c \
	ops/table/changes.c \
	ops/table/snapshot.c \
	ops/table/table.c ops/table/table.h
