core_sources += \
	ops/known_answers.h \
	ops/operations.c \
	ops/collection/attributes.c ops/collection/attributes.h \
	ops/collection/change.c ops/collection/change.h \
	ops/collection/collection.c ops/collection/collection.h \
	ops/collection/lookup.c ops/collection/lookup.h \
	ops/collection/names.c ops/collection/names.h \
	ops/collection/origin.c ops/collection/origin.h \
	ops/collection/rows.c ops/collection/rows.h \
	ops/collection/texts.c ops/collection/texts.h \
	ops/collection/saving/feed.c ops/collection/saving/feed.h \
	ops/collection/saving/saved_ids.c ops/collection/saving/saved_ids.h \
	ops/collection/saving/saved_tags.c ops/collection/saving/saved_tags.h \
	ops/collection/saving/snapshot.c ops/collection/saving/snapshot.h \
	ops/collection/version/journal.c ops/collection/version/journal.h \
	ops/collection/version/tags.c ops/collection/version/tags.h \
	ops/collection/version/tree.c ops/collection/version/tree.h \
	ops/collection/version/version.c ops/collection/version/version.h \
	ops/collection/write/centre.c ops/collection/write/centre.h \
	ops/collection/write/draft.c ops/collection/write/draft.h \
	ops/collection/write/items.c ops/collection/write/items.h \
	ops/collection/write/long_write.c ops/collection/write/long_write.h \
	ops/collection/write/merge.c ops/collection/write/merge.h \
	ops/collection/write/tagging.c ops/collection/write/tagging.h \
	ops/collection/write/upkeep.c ops/collection/write/upkeep.h \
	ops/collection/write/vectors.c ops/collection/write/vectors.h \
	ops/collection/write/write.c ops/collection/write/write.h \
	ops/cosine/cosine.c \
	ops/cosine/operation.c \
	ops/encoder/batch.c ops/encoder/batch.h \
	ops/encoder/encode.c \
	ops/encoder/encoder.c ops/encoder/encoder.h \
	ops/encoder/network.c ops/encoder/network.h \
	ops/encoder/operation.c \
	ops/encoder/weights.c ops/encoder/weights.h \
	ops/fitting/evaluation/evaluate.c \
	ops/fitting/evaluation/figures.c ops/fitting/evaluation/figures.h \
	ops/fitting/evaluation/left_out.c ops/fitting/evaluation/left_out.h \
	ops/fitting/evaluation/own_similarity.c ops/fitting/evaluation/own_similarity.h \
	ops/fitting/evaluation/trade_offs.c \
	ops/fitting/fit/choice.c ops/fitting/fit/choice.h \
	ops/fitting/fit/examples.c ops/fitting/fit/examples.h \
	ops/fitting/fit/fit.c \
	ops/fitting/fit/fitted.c ops/fitting/fit/fitted.h \
	ops/fitting/fit/folds.c \
	ops/fitting/fit/min_scores.c ops/fitting/fit/min_scores.h \
	ops/fitting/fit/validation.c ops/fitting/fit/validation.h \
	ops/fitting/head/head.c ops/fitting/head/head.h \
	ops/fitting/head/minimise.c ops/fitting/head/minimise.h \
	ops/fitting/head/regression.c ops/fitting/head/regression.h \
	ops/fitting/subject.c ops/fitting/subject.h \
	ops/fitting/trials.c ops/fitting/trials.h \
	ops/fitting/vectors.h \
	ops/grid/grid.c ops/grid/grid.h \
	ops/grid/operation.c \
	ops/grid/pipeline.c \
	ops/grid/text.c \
	ops/ids/given_id.c ops/ids/given_id.h \
	ops/ids/id_index.c ops/ids/id_index.h \
	ops/ids/identities.c ops/ids/identities.h \
	ops/ids/stored_identity.c ops/ids/stored_identity.h \
	ops/ids/unknown_agent.c ops/ids/unknown_agent.h \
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
	ops/queue/encode.c \
	ops/queue/grid.c \
	ops/queue/order.c ops/queue/order.h \
	ops/queue/packing.c ops/queue/packing.h \
	ops/queue/queue.c ops/queue/queue.h \
	ops/queue/submit.c ops/queue/submit.h \
	ops/queue/threads.c \
	ops/roster/attributes.c ops/roster/attributes.h \
	ops/roster/changes.c ops/roster/changes.h \
	ops/roster/describe.c \
	ops/roster/fields.c ops/roster/fields.h \
	ops/roster/remove.c \
	ops/roster/roster.c ops/roster/roster.h \
	ops/roster/snapshot.c \
	ops/roster/holds/calls.c \
	ops/roster/holds/expired.c ops/roster/holds/expired.h \
	ops/roster/holds/holds.c ops/roster/holds/holds.h \
	ops/roster/holds/leases.c ops/roster/holds/leases.h \
	ops/roster/holds/lists.c \
	ops/roster/holds/loads.c ops/roster/holds/loads.h \
	ops/roster/holds/saved_holds.c ops/roster/holds/saved_holds.h \
	ops/roster/skills/blend.c ops/roster/skills/blend.h \
	ops/roster/skills/head.c ops/roster/skills/head.h \
	ops/roster/skills/saved_skills.c ops/roster/skills/saved_skills.h \
	ops/roster/skills/skill_set.c ops/roster/skills/skill_set.h \
	ops/roster/skills/texts.c ops/roster/skills/texts.h \
	ops/routing/calls.c \
	ops/routing/checks.c \
	ops/routing/picks.c ops/routing/picks.h \
	ops/routing/replays.c ops/routing/replays.h \
	ops/routing/routing.c ops/routing/routing.h \
	ops/routing/row_terms.c ops/routing/row_terms.h \
	ops/routing/shortlist.c ops/routing/shortlist.h \
	ops/routing/windows.c ops/routing/windows.h \
	ops/routing/explain/explanations.c ops/routing/explain/explanations.h \
	ops/routing/explain/nearest.c ops/routing/explain/nearest.h \
	ops/routing/optimal/auction.c ops/routing/optimal/auction.h \
	ops/routing/optimal/bids.c ops/routing/optimal/bids.h \
	ops/routing/optimal/market.c ops/routing/optimal/market.h \
	ops/routing/optimal/min_tree.c ops/routing/optimal/min_tree.h \
	ops/routing/optimal/optimal.c ops/routing/optimal/optimal.h \
	ops/routing/optimal/restart.c \
	ops/routing/optimal/seating.c \
	ops/routing/optimal/ties.c \
	ops/search/filters.c ops/search/filters.h \
	ops/search/operation.c \
	ops/search/queries.c ops/search/queries.h \
	ops/search/results.c ops/search/results.h \
	ops/search/row_sets.c ops/search/row_sets.h \
	ops/shards/explanations.c ops/shards/explanations.h \
	ops/shards/host.c \
	ops/shards/identities.c ops/shards/identities.h \
	ops/shards/lists.c ops/shards/lists.h \
	ops/shards/offers.c ops/shards/offers.h \
	ops/shards/route.c \
	ops/shards/saved_ids.c \
	ops/shards/search.c \
	ops/shards/shards.h \
	ops/shards/texts.c \
	ops/snapshot/parts.c ops/snapshot/parts.h \
	ops/snapshot/snapshot.c ops/snapshot/snapshot.h \
	ops/snapshot/stream.h \
	ops/table/changes.c \
	ops/table/labels.c ops/table/labels.h \
	ops/table/insert.c \
	ops/table/snapshot.c \
	ops/table/table.c ops/table/table.h
