/* Encodes a call's texts on the rank that makes it, so that the other ranks get only vectors. */
#include "ops/collection/texts.h"

#include "ops/routing/routing.h"
#include "ops/shards/shards.h"
#include "ops/table/table.h"
#include "runtime/base/float_mode.h"

#include <stdlib.h>

trivet_status trivet_shards_encode(trivet_table *table, trivet_roster *roster,
                                   trivet_shards_call *call, trivet_error *error) {
    const trivet_collection *collection = table ? &table->collection : &roster->collection;
    trivet_tasks *tasks = &call->tasks;
    call->encoded = calloc(1, sizeof *call->encoded);
    if (!call->encoded) return trivet_out_of_memory(error);
    if (table) {
        trivet_inputs queries;
        TRIVET_TRY(trivet_inputs_read(&queries, collection, &tasks->vectors, tasks->texts,
                                      "queries", error));
        TRIVET_TRY(trivet_encode_queries(call->encoded, collection, &queries,
                                         call->results.verdicts, error));
        tasks->count = call->encoded->vectors.rows;
    } else {
        trivet_routing routing = {.roster = roster, .k = call->k};
        const trivet_float_mode mode = trivet_float_mode_enter();
        const trivet_status status =
            trivet_routing_check(&routing, tasks, &call->policy, &call->results, error);
        trivet_float_mode_leave(mode);
        TRIVET_TRY(status);
        TRIVET_TRY(trivet_routing_encode(&routing, call->encoded, error));
    }
    tasks->vectors = call->encoded->vectors;
    tasks->texts = (trivet_texts){0};
    return TRIVET_OK;
}

void trivet_shards_free_encoded(trivet_shards_call *call) {
    if (call->encoded) trivet_encoded_close(call->encoded);
    free(call->encoded);
}
