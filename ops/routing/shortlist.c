#include "ops/routing/shortlist.h"

#include "ops/model/model.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <math.h>
#include <string.h>

enum { MOST_HITS = 1 << 18, MODEL_BATCH_BYTES = 8 << 20 };

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    const trivet_shortlist *list = context;
    const size_t at = query - list->first;
    list->hit_counts[at] = count;
    if (count != TRIVET_BAD_QUERY)
        memcpy(list->hits + at * list->depth, hits, count * sizeof *hits);
}

/* Pairs of a task and an agent, gathered for the model. */
typedef struct pairs {
    size_t count, room;
    size_t input_width, output_width;
    float *features, *inputs, *outputs;
    trivet_hit **hits;
} pairs;

static trivet_status run_pairs(trivet_routing *routing, pairs *batch, trivet_error *error) {
    if (!batch->count) return TRIVET_OK;
    const trivet_matrix inputs = trivet_matrix_of(batch->inputs, batch->count, batch->input_width);
    TRIVET_TRY(
        trivet_model_run(routing->policy.model, &inputs, batch->outputs, &routing->trace, error));
    for (size_t at = 0; at < batch->count; at++)
        batch->hits[at]->model_output =
            batch->outputs[at * batch->output_width + routing->policy.model_output];
    batch->count = 0;
    return TRIVET_OK;
}

static trivet_status gather_pairs(const trivet_shortlist *list, trivet_routing *routing,
                                  pairs *batch, trivet_error *error) {
    const size_t features = routing->feature_count;
    for (size_t at = 0; at < list->count; at++) {
        if (features)
            trivet_matrix_read(&routing->tasks.features, list->first + at, 1, features,
                               batch->features);
        for (size_t feature = 0; feature < features; feature++)
            if (!isfinite(batch->features[feature])) list->hit_counts[at] = TRIVET_BAD_QUERY;
        if (list->hit_counts[at] == TRIVET_BAD_QUERY) continue;
        for (size_t place = 0; place < list->hit_counts[at]; place++) {
            trivet_hit *hit = &list->hits[at * list->depth + place];
            float *input = batch->inputs + batch->count * batch->input_width;
            memcpy(input, batch->features, features * sizeof(float));
            for (size_t next = 0; next < routing->model_attribute_count; next++)
                input[features + next] =
                    trivet_routing_attribute(routing, hit->item, routing->model_attributes[next]);
            batch->hits[batch->count++] = hit;
            if (batch->count == batch->room) TRIVET_TRY(run_pairs(routing, batch, error));
        }
    }
    return run_pairs(routing, batch, error);
}

static trivet_status run_model(const trivet_shortlist *list, trivet_routing *routing,
                               trivet_error *error) {
    pairs batch = {.input_width = trivet_model_input_width(routing->policy.model),
                   .output_width = trivet_model_output_width(routing->policy.model)};
    batch.room =
        trivet_min(list->count * list->depth,
                   MODEL_BATCH_BYTES / sizeof(float) / (batch.input_width + batch.output_width));
    size_t bytes = batch.room * batch.input_width * sizeof(float);
    const size_t outputs = trivet_place(&bytes, batch.room * batch.output_width * sizeof(float));
    const size_t features = trivet_place(&bytes, routing->feature_count * sizeof(float));
    const size_t hits = trivet_place(&bytes, batch.room * sizeof(trivet_hit *));
    trivet_pool *pool = routing->roster->collection.services->pool;
    trivet_block *memory = NULL;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, bytes, TRIVET_USE_SCRATCH, &memory, error));
    char *base = memory->host;
    batch.inputs = (void *)base;
    batch.outputs = (void *)(base + outputs);
    batch.features = (void *)(base + features);
    batch.hits = (void *)(base + hits);
    const trivet_status status = gather_pairs(list, routing, &batch, error);
    trivet_pool_release(pool, memory);
    return status;
}

trivet_status trivet_shortlist_make(trivet_shortlist *list, trivet_routing *routing,
                                    trivet_view view, size_t first, size_t count, size_t depth,
                                    trivet_error *error) {
    const trivet_collection *collection = &routing->roster->collection;
    trivet_shortlist_close(list, routing);
    depth = trivet_max(trivet_min(depth, routing->version->store.item_count), 1);
    *list = (trivet_shortlist){.first = first,
                               .count = trivet_min(count, trivet_max(MOST_HITS / depth, 1)),
                               .depth = depth};
    const size_t hits = (list->count + 2) * depth;
    TRIVET_TRY(trivet_pool_acquire(collection->services->pool, NULL,
                                   hits * sizeof(trivet_hit) + list->count * sizeof(size_t),
                                   TRIVET_USE_SCRATCH, &list->memory, error));
    list->spare = list->memory->host;
    list->hits = list->spare + 2 * depth;
    list->hit_counts = (void *)(list->spare + hits);
    routing->job.deliver = deliver;
    routing->job.context = list;
    TRIVET_TRY(trivet_routing_search(routing, view, first, list->count, depth, error));
    const bool needs_model = routing->policy.model && view != TRIVET_VIEW_SKILLED;
    return needs_model ? run_model(list, routing, error) : TRIVET_OK;
}

void trivet_shortlist_close(trivet_shortlist *list, const trivet_routing *routing) {
    trivet_pool_release(routing->roster->collection.services->pool, list->memory);
    list->memory = NULL;
}
