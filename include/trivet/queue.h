/* Asynchronous calls, for event loops. Submit requests, watch a descriptor, fetch completions and
 * recycle them.
 *
 * - Every request that is accepted gets exactly one completion; one that is refused gets none. A
 *   wrong argument may show in either place.
 * - Answers are, bit for bit, those of direct calls made in the order of submission: assigns on a
 *   roster keep their order, and a request sees every earlier change from this queue and no later
 *   one. Completions come in any order, but a change completes after the earlier requests on its
 *   object and before the later ones.
 * - Requests that wait at the same time run as one batch where they can. On an idle queue, none
 *   waits for company.
 * - A request's table, roster and model must outlive it. Destroy them after its completion, or from
 *   trivet_queue_call. */
#ifndef TRIVET_QUEUE_H
#define TRIVET_QUEUE_H

#include <trivet/grid.h>
#include <trivet/roster.h>
#include <trivet/table.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_QUEUE_THREADS 64

typedef struct trivet_queue trivet_queue;

typedef struct trivet_queue_options {
    size_t size;
    /* The most requests that are submitted and not yet recycled. One more is refused with
     * TRIVET_ERROR_BUSY. Default: 1,024. */
    size_t capacity;
    /* The same for the bytes of their copied inputs and kept results. A request that is larger by
     * itself is TRIVET_ERROR_LIMIT. Default: 1 GiB. */
    size_t capacity_bytes;
    /* The most rows that are gathered into one batch; 1 turns batching off. Default: 1,024. */
    size_t batch_rows;
    /* Batches that may run at once, each on the runtime's devices and workers. Default: 2. */
    size_t threads;
} trivet_queue_options;

/* How to submit. NULL, in its place, means the defaults. */
typedef struct trivet_request {
    size_t size;
    /* What trivet_queue_cancel goes by. It need not be unique. With TRIVET_NO_ID, the default, only
     * closing the queue cancels the request. */
    trivet_id id;
    void *user_data; /* only handed back */
    /* Submission copies all inputs, down to filters, names, policies and pipelines. This leaves the
     * numbers of matrices and the cells of grids where they are, and they must then stay unchanged
     * until completion. Default: false. */
    bool borrow_inputs;
    bool keep_terms; /* the results that are kept include terms; default: false */
} trivet_request;

/* The queue's own, and valid with all that it points to until it is recycled. It may grow. */
typedef struct trivet_completion {
    size_t size; /* set by the library */
    trivet_id id;
    void *user_data;
    trivet_status status;
    trivet_reason reason; /* as in trivet_report */
    const char *device;   /* likewise */
    const char *message;  /* the cause of a failure, or empty */
    size_t batch_size;    /* how many requests ran together, this one included; 0 if it never ran */

    /* The shape of the outputs: queries x k, tasks x k, rows x output width, rows x 1 for pairs, or
     * rows of `a` x rows of `b`. After a release, `rows` is how many units were freed; after a
     * pipeline, how many grids there are. */
    size_t rows, columns;

    /* The results, if the queue kept them and the status is TRIVET_OK. The others are NULL. */
    const float *values; /* scores, cosines or a model's outputs */
    const trivet_id *ids;
    const size_t *counts;
    const trivet_outcome *outcomes;
    const float *terms;
    /* After any assign that succeeded, for each task: it had its hold already. */
    const bool *replayed;
    const trivet_grid *grids; /* a pipeline's results, if they were kept */
} trivet_completion;

/* Runs on one of the queue's threads. It may make any direct call and submit requests, but not wait
 * for this queue or destroy it. `error` is never NULL. */
typedef trivet_status trivet_queue_function(void *argument, trivet_error *error);

TRIVET_API void trivet_queue_options_init(trivet_queue_options *options, size_t size);
TRIVET_API void trivet_request_init(trivet_request *request, size_t size);

/* A queue for the objects of one runtime, to be destroyed before it. `options` may be NULL.
 *
 * After a fork the child's queue works, and its descriptor has the same number but is its own. The
 * requests that were waiting complete there with TRIVET_ERROR_CANCELLED, and those that were
 * running with TRIVET_ERROR_UNAVAILABLE: each call of theirs was made whole or not at all. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_create(trivet_runtime *runtime,
                                                             const trivet_queue_options *options,
                                                             trivet_queue **out_queue,
                                                             trivet_error *error);

/* Cancels what is waiting, waits for what is running, and frees every completion, fetched or not.
 * NULL is ignored. */
TRIVET_API void trivet_queue_destroy(trivet_queue *queue);

/* Each of these submits the call of the same name, with that call's arguments after `request`, and
 * never waits for a computation. Outputs, and any that options point to, are written where they are
 * given, and must be left alone until the completion is fetched. Give NULL for the `out_` argument
 * to have the queue keep the results; then, by default, it holds no pointer to your memory. */

TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_predict(trivet_queue *queue, const trivet_request *request, trivet_model *model,
                     const trivet_matrix *inputs, const trivet_predict_options *options,
                     float *out_outputs, trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_cosine_pairs(
    trivet_queue *queue, const trivet_request *request, const trivet_matrix *a,
    const trivet_matrix *b, const trivet_cosine_options *options, float *out_scores,
    trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_cosine_all_pairs(
    trivet_queue *queue, const trivet_request *request, const trivet_matrix *a,
    const trivet_matrix *b, const trivet_cosine_options *options, float *out_scores,
    trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_search(trivet_queue *queue, const trivet_request *request, trivet_table *table,
                    const trivet_matrix *queries, size_t k, const trivet_search_options *options,
                    const trivet_results *out_results, trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_score(
    trivet_queue *queue, const trivet_request *request, trivet_roster *roster,
    const trivet_tasks *tasks, const trivet_policy *policy, size_t k,
    const trivet_score_options *options, const trivet_results *out_results, trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_assign(
    trivet_queue *queue, const trivet_request *request, trivet_roster *roster,
    const trivet_tasks *tasks, const trivet_policy *policy, const trivet_assign_options *options,
    const trivet_results *out_results, trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_grid_run(trivet_queue *queue, const trivet_request *request,
                      const trivet_grid_pipeline *pipeline, const trivet_grid *grids, size_t count,
                      const trivet_grid_options *options, uint8_t *out_cells, trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_release(trivet_queue *queue,
                                                              const trivet_request *request,
                                                              trivet_roster *roster,
                                                              const trivet_id *task_ids,
                                                              size_t count, trivet_error *error);

/* Submits anything else that an event loop must not wait for: an insert, update or removal, new
 * weights, a save, a destroy. `object` is the table, roster or model that `function` uses, or any
 * other pointer to keep order by; it is never followed. The function runs after every earlier
 * request on that object and before every later one; with NULL, on any object. A score or assign is
 * on its policy's model too. What the function returns becomes the completion's status. `argument`
 * is passed as it is. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_call(trivet_queue *queue,
                                                           const trivet_request *request,
                                                           const void *object,
                                                           trivet_queue_function *function,
                                                           void *argument, trivet_error *error);

/* Readable, for poll, epoll or libevent, exactly while there is a completion to fetch. Do not read,
 * write or close it. If you watch for edges, fetch until fewer come than you asked for. */
TRIVET_API int trivet_queue_descriptor(trivet_queue *queue);

/* Takes up to `most` completions, oldest first, and returns how many. If there is none it waits up
 * to `timeout_ms` for one, or without limit if that is negative; but it returns 0 at once when the
 * queue is closed and nothing is outstanding. */
TRIVET_API size_t trivet_queue_fetch(trivet_queue *queue, const trivet_completion **out_completions,
                                     size_t most, int timeout_ms);

/* Gives fetched completions back, each once, from any thread. That makes room for more requests. */
TRIVET_API void trivet_queue_recycle(trivet_queue *queue,
                                     const trivet_completion *const *completions, size_t count);

/* Cancels the requests with this id that have not begun to run, and returns how many. They complete
 * at once with TRIVET_ERROR_CANCELLED, having changed nothing. One that has begun completes as
 * usual; to undo an assign then, release those of its tasks that are not `replayed`, unless a later
 * assign has named them too. */
TRIVET_API size_t trivet_queue_cancel(trivet_queue *queue, trivet_id id);

/* Refuses later requests with TRIVET_ERROR_CLOSED. Those that are waiting are cancelled, or else
 * still run. It does not wait: fetch until nothing is outstanding. It may be called again. */
TRIVET_API void trivet_queue_close(trivet_queue *queue, bool cancel_waiting);

/* Requests that are submitted and not yet fetched. */
TRIVET_API size_t trivet_queue_outstanding(trivet_queue *queue);

#ifdef __cplusplus
}
#endif

#endif
