/* Grid requests for the queue. Requests with equal pipelines run as one batch. */
#include "ops/grid/grid.h"

#include "ops/queue/packing.h"
#include "ops/queue/queue.h"
#include "ops/queue/submit.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <string.h>

/* Larger grids gain nothing from batching, and a batch of them would take much memory. */
enum { MOST_SHARING_CELLS = 64 * 64 };

typedef struct grid_call {
    trivet_grid_pipeline pipeline;
    const trivet_grid *grids;
    size_t cell_count;
    uint8_t *cells;
    const trivet_grid *results; /* views of the cells, if the queue keeps them */
} grid_call;

static const grid_call *arguments_of(const trivet_call *call) { return call->argument; }

static trivet_status make(trivet_call *call, trivet_report *report, trivet_error *error) {
    const grid_call *own = arguments_of(call);
    const trivet_grid_options options = {sizeof options, report};
    return trivet_grid_run(call->object, &own->pipeline, own->grids, call->rows, &options,
                           own->cells, error);
}

/* Views of grids that follow one another in `cells`. */
static void lay_out(const trivet_grid *grids, size_t count, bool transposed, const uint8_t *cells,
                    trivet_grid *out_views) {
    for (size_t at = 0; at < count; at++) {
        const size_t rows = grids[at].rows;
        const size_t columns = grids[at].columns;
        out_views[at] =
            trivet_grid_of(cells, transposed ? columns : rows, transposed ? rows : columns);
        cells += rows * columns;
    }
}

static void pack(trivet_packer *packer, trivet_call *call, bool borrows_inputs,
                 bool keeps_results) {
    const grid_call *given = arguments_of(call);
    const size_t count = call->rows;
    grid_call *own = trivet_pack(packer, 1, 1, sizeof *own);
    trivet_grid *grids = trivet_pack(packer, count, 1, sizeof *grids);
    uint8_t *inputs = trivet_pack(packer, !borrows_inputs, given->cell_count, 1);
    trivet_grid *results = trivet_pack(packer, keeps_results, count, sizeof *results);
    uint8_t *outputs = trivet_pack(packer, keeps_results, given->cell_count, 1);
    if (!trivet_packer_has_all(packer)) return;
    *own = *given;
    own->grids = grids;
    call->argument = own;
    lay_out(given->grids, borrows_inputs ? 0 : count, false, inputs, grids);
    for (size_t at = 0; at < count; at++) {
        if (borrows_inputs)
            grids[at] = given->grids[at];
        else
            trivet_grid_copy(&given->grids[at], (uint8_t *)grids[at].cells);
    }
    if (!keeps_results) return;
    own->cells = outputs;
    own->results = results;
    lay_out(grids, count, own->pipeline.transposes, outputs, results);
}

static bool can_share(const trivet_call *call) {
    const size_t cells = arguments_of(call)->cell_count;
    return cells && cells <= call->rows * MOST_SHARING_CELLS;
}

static bool agree(const trivet_call *a, const trivet_call *b) {
    return memcmp(&arguments_of(a)->pipeline, &arguments_of(b)->pipeline,
                  sizeof(trivet_grid_pipeline)) == 0;
}

static trivet_status run_joined(trivet_pool *pool, trivet_entry *first, size_t count,
                                trivet_report *report, trivet_error *error) {
    trivet_call all = {.object = first->call.object};
    grid_call joined = {.pipeline = arguments_of(&first->call)->pipeline};
    const trivet_entry *end = first;
    for (; count--; end = TAILQ_NEXT(end, link)) {
        all.rows += end->call.rows;
        joined.cell_count += arguments_of(&end->call)->cell_count;
    }
    trivet_block *block = NULL;
    TRIVET_TRY(trivet_pool_acquire(pool, NULL, all.rows * sizeof(trivet_grid) + joined.cell_count,
                                   TRIVET_USE_SCRATCH, &block, error));
    trivet_grid *grids = block->host;
    joined.grids = grids;
    for (const trivet_entry *entry = first; entry != end; entry = TAILQ_NEXT(entry, link)) {
        memcpy(grids, arguments_of(&entry->call)->grids, entry->call.rows * sizeof *grids);
        grids += entry->call.rows;
    }
    const uint8_t *cells = joined.cells = (uint8_t *)grids;
    all.argument = &joined;
    const trivet_status status = make(&all, report, error);
    for (const trivet_entry *entry = first; status == TRIVET_OK && entry != end;
         entry = TAILQ_NEXT(entry, link)) {
        const grid_call *own = arguments_of(&entry->call);
        memcpy(own->cells, cells, own->cell_count);
        cells += own->cell_count;
    }
    trivet_pool_release(pool, block);
    return status;
}

static void show(const trivet_call *call, trivet_completion *done) {
    done->grids = arguments_of(call)->results;
}

trivet_status trivet_queue_grid_run(trivet_queue *queue, const trivet_request *request,
                                    const trivet_grid_pipeline *pipeline, const trivet_grid *grids,
                                    size_t count, const trivet_grid_options *options,
                                    uint8_t *out_cells, trivet_error *error) {
    static const trivet_own_arguments own_arguments = {pack, agree, run_joined, show};
    static const trivet_verb verb = {.make = make, .can_share = can_share, .own = &own_arguments};
    TRIVET_REQUIRE(queue, error);
    TRIVET_REQUIRE(pipeline, error);
    trivet_grid_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_grid_options, &known, options, error));
    TRIVET_TRY(trivet_grids_check(grids, count, error));
    grid_call own = {.pipeline = *pipeline, .grids = grids};
    own.cells = out_cells;
    for (size_t at = 0; at < count; at++) own.cell_count += grids[at].rows * grids[at].columns;
    const trivet_draft given = {
        .call = {.verb = &verb, .object = queue->runtime, .rows = count, .argument = &own},
        .report = known.report,
        .keeps_results = !out_cells};
    return trivet_queue_submit(queue, request, &given, error);
}
