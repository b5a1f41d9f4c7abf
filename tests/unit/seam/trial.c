#include "tests/unit/seam/trial.h"

#include "backends/arithmetic/bound.h"
#include "backends/cpu/operations.h"
#include "backends/gpu/search/search.h"
#include "ops/collection/change.h"

static void deliver(void *context, size_t query, const trivet_hit *hits, size_t count) {
    trial *run = context;
    run->counts[query] = count;
    if (count && count <= run->job.largest_k)
        memcpy(run->hits + query * run->job.largest_k, hits, count * sizeof *hits);
}

/* Returns the job's trial. NULL for admission's jobs. */
static trial *trial_behind(const trivet_job *job) {
    const trivet_search_job *search = (const trivet_search_job *)job;
    const bool is_ours = job->operation == TRIVET_OPERATION_SEARCH && search->deliver == deliver;
    return is_ours ? search->context : NULL;
}

/* The linker's --wrap sends the library's calls to these two functions. */
__typeof__(trivet_gpu_run_to_end) real_run __asm__("__real_trivet_gpu_run_to_end");
__typeof__(trivet_gpu_run_to_end) watch_run __asm__("__wrap_trivet_gpu_run_to_end");
__typeof__(trivet_cpu_rescore) real_rescore __asm__("__real_trivet_cpu_rescore");
__typeof__(trivet_cpu_rescore) keep_summaries __asm__("__wrap_trivet_cpu_rescore");

atomic_size_t patch_transfers;

trivet_status watch_run(trivet_gpu *gpu, const trivet_gpu_steps *steps, void *context,
                        const trivet_job *job, trivet_error *error) {
    const bool is_search = steps->collect == trivet_gpu_search_collect;
    patch_transfers += job && !is_search;
    const trial *run = is_search ? trial_behind(job) : NULL;
    /* This is the backend's own copy of the job. */
    if (run) ((trivet_job *)job)->screen_only |= run->screen_only;
    return real_run(gpu, steps, context, job, error);
}

trivet_status keep_summaries(const trivet_services *services, const trivet_search_job *job,
                             size_t first, size_t count, const uint32_t *summaries, size_t stride,
                             trivet_error *error) {
    trial *run = trial_behind(&job->job);
    for (size_t at = 0; run && job->first_row < job->end_row && at < count; at++) {
        memcpy(run->summaries + (first + at) * run->summary_words, summaries + at * stride,
               stride * sizeof *summaries);
        run->summarised = true;
    }
    return real_rescore(services, job, first, count, summaries, stride, error);
}

/* The collection is a table's first member. */
trivet_collection *collection_of(const table *rows) { return (trivet_collection *)rows->handle; }

static void close_trial(void *object) {
    trial *run = object;
    trivet_query_list_close(&run->list, run->collection);
    trivet_release(run->version);
}

trial *trial_on(trivet_collection *collection, trivet_matrix vectors, size_t k,
                const trivet_filter *filters) {
    const trivet_query_request asked = {.count = vectors.rows,
                                        .filters = filters,
                                        .filter_count = filters ? vectors.rows : 0,
                                        .k = k,
                                        .min_score = -INFINITY,
                                        .separate = true};
    trial *run = NEW(trial, 1);
    run->collection = collection;
    run->version = trivet_collection_pin(collection);
    defer(close_trial, run);
    OK(trivet_query_list_open(&run->list, collection, run->version, &asked, &run->job, &why));
    run->job.vectors = vectors;
    run->job.deliver = deliver;
    run->job.context = run;
    run->queries = run->list.queries;
    run->counts = NEW(size_t, vectors.rows);
    run->hits = NEW(trivet_hit, vectors.rows * run->job.largest_k);
    run->summary_words =
        2 * trivet_tiles_of(run->version->store.row_count) * TRIVET_TILE_ROWS / TRIVET_GROUP_ROWS;
    run->summaries = NEW(uint32_t, vectors.rows * run->summary_words);
    return run;
}

void run_trial(trial *run, size_t first, size_t count) {
    for (size_t query = 0; query < run->job.vectors.rows; query++)
        run->counts[query] = NOT_DELIVERED;
    run->summarised = false;
    trivet_trace trace = {0};
    OK(trivet_search_run(run->collection, &run->job, first, count, &trace, &why));
    DEFAULT(trivet_report, report);
    trivet_trace_report(&trace, &report);
    expect_ran_here(&report, true);
    for (size_t query = 0; query < run->job.vectors.rows; query++)
        EXPECT_THAT((run->counts[query] != NOT_DELIVERED) == (query - first < count),
                    "query %zu, in a job on %zu from %zu", query, count, first);
}

float *new_terms(const trivet_store *store) {
    return NEW(float, trivet_tiles_of(store->row_count) * TRIVET_TILE_ROWS);
}

static trivet_status tamper_with_each_row(trivet_write *write, void *context, trivet_error *error) {
    const float *factors = context;
    for (size_t row = 0; row < write->version->store.row_count; row++) {
        /* Asking for an entry that devices hold stamps the row. */
        float *inverse_norm = trivet_write_entry(write, TRIVET_ARRAY_INVERSE_NORMS, 0, row);
        trivet_tile *tile = trivet_write_tile(write, row / TRIVET_TILE_ROWS, 0);
        EXPECT(inverse_norm && trivet_write_page(write, tile, TRIVET_PAGE_OF_CODES));
        *inverse_norm *= factors[0];
        ((trivet_tile_bounds *)trivet_tile_bounds_of(tile))->residual[row % TRIVET_TILE_ROWS] *=
            factors[1];
    }
    return trivet_write_status(write, error);
}

void tamper(trivet_collection *collection, float inverse_norm_factor, float residual_factor) {
    float factors[] = {inverse_norm_factor, residual_factor};
    const trivet_change change = {.apply = tamper_with_each_row, .context = factors};
    OK(trivet_collection_change(collection, &change, &why));
}

bool on_gpu(void) { return strcmp(here->device.name, "cpu") != 0; }
