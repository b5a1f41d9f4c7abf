/* Asynchronous calls, for event loops. Submit requests, watch a descriptor, fetch completions and
 * recycle them.
 *
 * - An accepted request gets exactly one completion, and a refused one gets none. A wrong argument
 *   may be reported by either the submitting call or the completion.
 * - Answers are, bit for bit, those of direct calls made in the order of submission: assigns on a
 *   roster keep their order, and a request sees every earlier change from this queue and no later
 *   one. Completions come in any order, but a change completes after the earlier changes to its
 *   object and before the later requests on it.
 * - A change to a table or roster waits for an earlier search, score or save only until that has
 *   pinned the version that it reads. For functions, see trivet_function_kind.
 * - Requests that wait at the same time run as one batch where they can. An idle queue never delays
 *   a request to fill a batch.
 * - A request's table, roster, model and encoder must outlive it. Destroy them after its
 *   completion, or from trivet_queue_call. */
#ifndef TRIVET_QUEUE_H
#define TRIVET_QUEUE_H

#include <trivet/explanations.h>
#include <trivet/grid.h>
#include <trivet/holds.h>
#include <trivet/table.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_QUEUE_THREADS 64

typedef struct trivet_queue trivet_queue;

typedef struct trivet_queue_options {
    size_t size;
    /* The limit on requests that are submitted and not yet recycled. Further ones are refused with
     * TRIVET_ERROR_BUSY. Default: 1,024. */
    size_t capacity;
    /* The limit on those requests' copied inputs and kept results, in bytes. A request that exceeds
     * it alone fails with TRIVET_ERROR_LIMIT. Default: 1 GiB. */
    size_t capacity_bytes;
    /* The most rows that are gathered into one batch; 1 turns batching off. Default: 1,024. */
    size_t batch_rows;
    /* Batches that may run at once, each on the runtime's devices and workers. A save stops
     * counting once it has pinned its version. Default: 2. */
    size_t threads;
} trivet_queue_options;

/* What a function that is given to trivet_queue_call does with its table or roster. */
typedef enum trivet_function_kind {
    /* Anything, even destroying it. It runs once the earlier requests on the object have ended. */
    TRIVET_FUNCTION_EXCLUSIVE = 0,
    /* Changes it. Earlier searches, scores and saves may still be running, and do not see that. */
    TRIVET_FUNCTION_WRITES = 1,
    /* Reads it, last of all in one search or score, and makes no other such call. Later requests
     * wait only until that call has pinned its version. */
    TRIVET_FUNCTION_READS = 2,
    /* The same, with trivet_table_save or trivet_roster_save. An object's saves pin their versions
     * at once, but write their files in turn, so the last one's file is the one that stays. */
    TRIVET_FUNCTION_SAVES = 3
} trivet_function_kind;

/* Options for one request. Passing NULL for a request means the defaults. */
typedef struct trivet_request {
    size_t size;
    /* Identifies the request to trivet_queue_cancel. It need not be unique. With TRIVET_NO_ID, the
     * default, only closing the queue cancels the request. */
    trivet_id id;
    void *user_data; /* returned in the completion */
    /* By default, submission copies all inputs, including filters, names, policies and pipelines.
     * If true, matrix elements, texts' bytes and grid cells are not copied, and must stay unchanged
     * until completion. */
    bool borrow_inputs;
    bool keep_terms; /* results that the queue keeps include terms; default: false */
    /* For results that the queue keeps: the caller's list for their identities, or NULL. It must
     * not be touched until the completion is fetched. */
    trivet_identities *identities;
    trivet_explanations *explanations;  /* the same. A request that has any is not batched */
    trivet_function_kind function_kind; /* for trivet_queue_call; default: exclusive */
} trivet_request;

/* Owned by the queue. It and all that it points to are valid until recycled. It may gain fields. */
typedef struct trivet_completion {
    size_t size; /* set by the library */
    trivet_id id;
    void *user_data;
    trivet_status status;
    trivet_reason reason; /* as in trivet_report */
    const char *device;   /* as in trivet_report */
    const char *message;  /* the cause of a failure, or empty */
    size_t batch_size;    /* how many requests ran together, this one included; 0 if it never ran */

    /* The shape of the outputs: queries x k, tasks x k, rows x output width, texts x dimension,
     * rows x 1 for pairs, or rows of `a` x rows of `b`. After a release, `rows` is how many units
     * were freed, and after a renewal how many holds were renewed; after a pipeline, how many grids
     * there are. */
    size_t rows, columns;

    /* The results, if the queue kept them and the status is TRIVET_OK. Unused pointers are NULL. */
    const float *values; /* scores, cosines, a model's outputs or an encoder's vectors */
    const trivet_id *ids;
    const size_t *counts;
    const trivet_outcome *outcomes;
    const float *terms;
    /* After a successful assign: for each task, whether it already had a hold. */
    const bool *replayed;
    const trivet_grid *grids;            /* a pipeline's results, if they were kept */
    const trivet_text_verdict *verdicts; /* for each text, query or task, if there were texts */
    /* After a successful assign whose results were kept, or whose options asked for them. */
    const trivet_hold_token *tokens;
    const bool *better_busy;
    /* After a renewal, or a release by tokens: for each task, whether it had such a hold. */
    const bool *accepted;
} trivet_completion;

/* Runs on one of the queue's threads. It may make any direct call and submit requests, but not wait
 * for this queue or destroy it. `error` is never NULL. */
typedef trivet_status trivet_queue_function(void *argument, trivet_error *error);

TRIVET_API void trivet_queue_options_init(trivet_queue_options *options, size_t size);
TRIVET_API void trivet_request_init(trivet_request *request, size_t size);

/* Creates a queue for one runtime's objects. Destroy it before the runtime. `options` may be NULL.
 *
 * After a fork, the child's queue works, with a separate descriptor of the same number. In the
 * child, waiting requests complete with TRIVET_ERROR_CANCELLED. Running requests complete with
 * TRIVET_ERROR_UNAVAILABLE, and each of their calls took full effect or none. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_create(trivet_runtime *runtime,
                                                             const trivet_queue_options *options,
                                                             trivet_queue **out_queue,
                                                             trivet_error *error);

/* Cancels what is waiting, waits for what is running, and frees every completion, fetched or not.
 * NULL is ignored. */
TRIVET_API void trivet_queue_destroy(trivet_queue *queue);

/* Each of these submits the call of the same name, with that call's arguments after `request`, and
 * never waits for a computation. Outputs, including those that options point to, are written to the
 * caller's memory, which must not be touched until the completion is fetched. Pass NULL for the
 * `out_` argument to have the queue keep the results; by default it then holds no pointer to your
 * memory. */

TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_predict(trivet_queue *queue, const trivet_request *request, trivet_model *model,
                     const trivet_matrix *inputs, const trivet_predict_options *options,
                     float *out_outputs, trivet_error *error);

/* If the queue keeps the vectors it keeps the verdicts too, so a bad text does not fail the
 * request. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_encode(trivet_queue *queue, const trivet_request *request, trivet_encoder *encoder,
                    const trivet_text *texts, size_t count, const trivet_encode_options *options,
                    float *out_vectors, trivet_error *error);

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

TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_release_given(
    trivet_queue *queue, const trivet_request *request, trivet_roster *roster,
    const trivet_given_id *task_ids, size_t count, trivet_error *error);

/* The completion's `accepted` has the results of these two. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_release_tokens(trivet_queue *queue, const trivet_request *request,
                            trivet_roster *roster, const trivet_given_id *task_ids,
                            const trivet_hold_token *tokens, size_t count, trivet_error *error);

TRIVET_API TRIVET_MUST_USE trivet_status
trivet_queue_renew(trivet_queue *queue, const trivet_request *request, trivet_roster *roster,
                   const trivet_given_id *task_ids, const trivet_hold_token *tokens, size_t count,
                   double lease, trivet_error *error);

/* Submits anything else that an event loop must not wait for: an insert, update or removal, new
 * weights, a save, a destroy. `object` is the table, roster or model that `function` uses, or any
 * other pointer to order requests by; it is never dereferenced. The function runs after all earlier
 * requests on that object and before all later ones, unless the request's `function_kind` allows
 * more. With NULL it runs alone on the whole queue, whatever its kind. A score or assign also
 * counts as a request on its policy's model, but not on an encoder. The function gets `argument`,
 * and its return value becomes the completion's status. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_queue_call(trivet_queue *queue,
                                                           const trivet_request *request,
                                                           const void *object,
                                                           trivet_queue_function *function,
                                                           void *argument, trivet_error *error);

/* Returns a descriptor for poll, epoll or libevent that is readable exactly while a completion can
 * be fetched. Do not read, write or close it. If edge-triggered, fetch until fewer than `most`
 * arrive. */
TRIVET_API int trivet_queue_descriptor(trivet_queue *queue);

/* Takes up to `most` completions, oldest first, and returns how many. If there is none it waits up
 * to `timeout_ms` for one, or without limit if that is negative; but it returns 0 at once when the
 * queue is closed and nothing is outstanding, or when the thread's cancel check says so. */
TRIVET_API size_t trivet_queue_fetch(trivet_queue *queue, const trivet_completion **out_completions,
                                     size_t most, int timeout_ms);

/* Frees fetched completions, making room for requests. Recycle each once, from any thread. */
TRIVET_API void trivet_queue_recycle(trivet_queue *queue,
                                     const trivet_completion *const *completions, size_t count);

/* Cancels the requests with this id that have not begun to run, and returns how many. They complete
 * at once with TRIVET_ERROR_CANCELLED, having changed nothing. A request that has begun is not
 * counted. If it is long, is not a function, and all of its batch has been cancelled, it ends early
 * in the same way; otherwise it completes as usual. To undo such an assign, release by token its
 * tasks that are not `replayed`, except those that a later assign has also named. */
TRIVET_API size_t trivet_queue_cancel(trivet_queue *queue, trivet_id id);

/* Refuses later requests with TRIVET_ERROR_CLOSED. Waiting requests still run, unless
 * `cancel_waiting`. Returns at once, so fetch until nothing is outstanding. May be called again. */
TRIVET_API void trivet_queue_close(trivet_queue *queue, bool cancel_waiting);

/* Returns the number of requests that are submitted and not yet fetched. */
TRIVET_API size_t trivet_queue_outstanding(trivet_queue *queue);

#ifdef __cplusplus
}
#endif

#endif
