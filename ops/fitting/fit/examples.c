#include "ops/fitting/fit/examples.h"

#include "ops/fitting/vectors.h"
#include "ops/routing/routing.h"
#include "runtime/base/sized.h"
#include "runtime/os/cancel.h"

#include <stdlib.h>
#include <xxhash.h>

/* Returns NULL for a vector that cannot be scored. */
static trivet_example *add(trivet_examples *examples, const float *vector, size_t dimension,
                           size_t agent) {
    if (trivet_inverse_norm64(vector, dimension) == 0) return NULL;
    trivet_example *example = &examples->items[examples->count];
    *example = (trivet_example){.vector = vector,
                                .hash = XXH3_64bits(vector, dimension * sizeof *vector),
                                .agent = agent,
                                .order = examples->count++,
                                .fold = TRIVET_NO_FOLD};
    return example;
}

/* Checks the tasks as scoring would, and writes their vectors. A bad text's is NaN. */
static trivet_status encode(trivet_subject *subject, const trivet_tasks *tasks,
                            trivet_text_verdict *out_verdicts, float **out_vectors,
                            trivet_error *error) {
    trivet_routing routing = {.roster = subject->roster, .k = 1};
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.verdicts = out_verdicts;
    TRIVET_TRY(trivet_routing_check(&routing, tasks, NULL, &results, error));
    if (tasks->filter_count > 1 && tasks->filter_count != tasks->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%zu filters for %zu tasks",
                           tasks->filter_count, tasks->count);
    if (tasks->filter_count) TRIVET_REQUIRE(tasks->filters, error);
    *out_vectors =
        trivet_arena_take(&subject->memory, tasks->count, subject->dimension * sizeof(float));
    if (!*out_vectors) return trivet_out_of_memory(error);
    trivet_encoded encoded = {0};
    trivet_status status = trivet_routing_encode(&routing, &encoded, error);
    if (status == TRIVET_OK) status = trivet_matrix_copy(&encoded.vectors, *out_vectors, error);
    trivet_encoded_close(&encoded);
    return status;
}

/* A filter's least score is for the roster's present scale, which a fit may change. */
static trivet_status read_filters(trivet_subject *subject, const trivet_tasks *tasks,
                                  trivet_filter **out_filters, trivet_error *error) {
    trivet_filter *filters =
        trivet_arena_take(&subject->memory, tasks->filter_count, sizeof *filters);
    if (!filters) return trivet_out_of_memory(error);
    for (size_t at = 0; at < tasks->filter_count; at++) {
        TRIVET_TRY(TRIVET_READ_SIZED_AT(trivet_filter, &filters[at], tasks->filters, at, error));
        filters[at].min_score = -INFINITY;
    }
    *out_filters = filters;
    return TRIVET_OK;
}

static trivet_status add_tasks(trivet_examples *examples, trivet_subject *subject,
                               const trivet_tasks *tasks, const size_t *labels,
                               trivet_text_verdict *out_verdicts, trivet_error *error) {
    const trivet_collection *collection = &subject->roster->collection;
    const size_t dimension = subject->dimension;
    float *vectors;
    trivet_filter *filters;
    TRIVET_TRY(encode(subject, tasks, out_verdicts, &vectors, error));
    TRIVET_TRY(read_filters(subject, tasks, &filters, error));
    uint16_t *halves = trivet_arena_take(&subject->memory, dimension, sizeof *halves);
    if (!halves) return trivet_out_of_memory(error);
    for (size_t task = 0; task < tasks->count; task++) {
        TRIVET_TRY(trivet_check_cancelled(error));
        float *vector = vectors + task * dimension;
        const bool fits = collection->shape.storage != TRIVET_FLOAT16 ||
                          collection->host->narrow(vector, dimension, halves);
        trivet_example *example = fits ? add(examples, vector, dimension, labels[task]) : NULL;
        examples->bad_inputs += !example;
        if (!example) continue;
        example->is_task = true;
        if (tasks->texts.count && tasks->texts.items[task].data)
            example->text = &tasks->texts.items[task];
        if (tasks->filter_count) example->filter = &filters[tasks->filter_count > 1 ? task : 0];
    }
    return TRIVET_OK;
}

static int compare_examples(const void *left, const void *right) {
    const trivet_example *a = left;
    const trivet_example *b = right;
    if (a->agent != b->agent) return a->agent < b->agent ? -1 : 1;
    if (a->hash != b->hash) return a->hash < b->hash ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static void arrange(trivet_examples *examples, size_t agent_count) {
    trivet_example *items = examples->items;
    qsort(items, examples->count, sizeof *items, compare_examples);
    size_t at = 0;
    for (size_t agent = 0; agent < agent_count; agent++) {
        const size_t first = examples->starts[agent] = at;
        for (; at < examples->count && items[at].agent == agent; at++) {
            items[at].is_new =
                items[at].is_task && (at == first || items[at].hash != items[at - 1].hash);
            examples->added_count += items[at].is_new;
        }
    }
    examples->starts[agent_count] = at;
    examples->null_count = examples->count - at;
}

trivet_status trivet_examples_gather(trivet_examples *examples, trivet_subject *subject,
                                     const trivet_tasks *tasks, const size_t *labels,
                                     trivet_text_verdict *out_verdicts, trivet_error *error) {
    for (size_t agent = 0; agent < subject->count; agent++)
        examples->skill_count += trivet_subject_agent(subject, agent)->vectors.rows;
    examples->items = trivet_arena_take(&subject->memory, examples->skill_count + tasks->count,
                                        sizeof *examples->items);
    examples->starts = trivet_arena_take(&subject->memory, subject->count + 1, sizeof(size_t));
    if (!examples->items || !examples->starts) return trivet_out_of_memory(error);
    for (size_t agent = 0; agent < subject->count; agent++) {
        const trivet_matrix *skills = &trivet_subject_agent(subject, agent)->vectors;
        for (size_t row = 0; row < skills->rows; row++) {
            TRIVET_TRY(trivet_check_cancelled(error));
            (void)add(examples, trivet_row_of(skills, row), subject->dimension, agent);
        }
    }
    if (tasks->count) TRIVET_TRY(add_tasks(examples, subject, tasks, labels, out_verdicts, error));
    arrange(examples, subject->count);
    return TRIVET_OK;
}
