/* A request is sent as its struct, followed by all that its pointers reach. Both ends run the same
 * traversal: the sender appends each array, and the receiver sets the pointer to it. */
#include "mpi/request.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* An idle rank polls for this long, and then sleeps between polls. */
#define POLLING_SECONDS 0.01
enum { SLEEP_NS = 250000 };

typedef struct wire {
    bool receives;
    char *bytes;
    size_t end, room;
    trivet_error *error;
    trivet_status status;
} wire;

/* Reserves room for the next array, and returns its address, or NULL after a failure. */
static void *advance(wire *line, size_t count, size_t size) {
    if (line->status != TRIVET_OK) return NULL;
    if (size && count > (PTRDIFF_MAX / 4 - line->end) / size) {
        line->status =
            TRIVET_FAIL(line->error, TRIVET_ERROR_LIMIT, "the call is too large to send");
        return NULL;
    }
    const size_t start = line->end;
    line->end += trivet_round_up(count * size, alignof(uint64_t));
    if (line->receives) return line->bytes + start;
    if (line->end > line->room) {
        char *grown = realloc(line->bytes, line->room = line->end + line->end / 2);
        if (!grown) {
            line->status = trivet_out_of_memory(line->error);
            return NULL;
        }
        line->bytes = grown;
    }
    memset(line->bytes + start + count * size, 0, line->end - start - count * size);
    return line->bytes + start;
}

/* Transfers the array that `*pointer` points to. Returns how many elements the caller may visit.
 * A pointer arrives as NULL only if it was, even with no elements. */
static size_t carry(wire *line, const void *pointer, size_t count, size_t size) {
    const void *array;
    memcpy(&array, pointer, sizeof array);
    void *place = array ? advance(line, count, size) : NULL;
    if (!place) return 0;
    if (line->receives)
        memcpy((void *)pointer, &place, sizeof place);
    else
        memcpy(place, array, count * size);
    return count;
}

static void carry_text(wire *line, const char *const *text) {
    if (*text) carry(line, text, strlen(line->receives ? line->bytes + line->end : *text) + 1, 1);
}

static void carry_names(wire *line, const trivet_names *names) {
    const size_t count = carry(line, &names->items, names->count, sizeof *names->items);
    for (size_t at = 0; at < count; at++) carry_text(line, &names->items[at]);
}

static void carry_values(wire *line, const trivet_attribute *const *values, size_t count) {
    count = carry(line, values, count, sizeof **values);
    for (size_t at = 0; at < count; at++) carry_text(line, &(*values)[at].name);
}

static void carry_ids(wire *line, const trivet_given_id *const *ids, size_t count) {
    count = carry(line, ids, count, sizeof **ids);
    for (size_t at = 0; at < count; at++) {
        const trivet_given_id *id = &(*ids)[at];
        if (id->kind == TRIVET_ID_STRING || id->kind == TRIVET_ID_DECIMAL)
            carry(line, &id->text, id->length, 1);
    }
}

static void carry_filter(wire *line, const trivet_filter *filter) {
    carry_names(line, &filter->require);
    carry_names(line, &filter->any);
    carry_names(line, &filter->forbid);
    carry(line, &filter->excluded, filter->excluded_count, sizeof *filter->excluded);
    const size_t ranges = carry(line, &filter->ranges, filter->range_count, sizeof *filter->ranges);
    for (size_t at = 0; at < ranges; at++) carry_text(line, &filter->ranges[at].attribute);
    carry_ids(line, &filter->excluded_given, filter->excluded_given_count);
    carry(line, &filter->only, filter->only_count, sizeof *filter->only);
    carry_ids(line, &filter->only_given, filter->only_given_count);
    const size_t exact =
        carry(line, &filter->exact_ranges, filter->exact_range_count, sizeof *filter->exact_ranges);
    for (size_t at = 0; at < exact; at++) carry_text(line, &filter->exact_ranges[at].attribute);
}

/* A matrix is sent as float32, to which every call would convert it anyway. */
static void carry_matrix(wire *line, const trivet_matrix *matrix) {
    float *rows = advance(line, matrix->rows,
                          trivet_min(matrix->columns, PTRDIFF_MAX / sizeof *rows) * sizeof *rows);
    if (rows && line->receives)
        *(trivet_matrix *)matrix = trivet_matrix_of(rows, matrix->rows, matrix->columns);
    else if (rows && matrix->rows && matrix->columns)
        line->status = trivet_matrix_copy(matrix, rows, line->error);
}

static void carry_request(wire *line, const trivet_mpi_request *const *whole) {
    if (!carry(line, whole, 1, sizeof **whole)) return;
    const trivet_tasks *tasks = &(*whole)->call.tasks;
    const trivet_policy *policy = &(*whole)->call.policy;
    carry_names(line, &(*whole)->attributes);
    carry(line, &tasks->ids, tasks->count, sizeof *tasks->ids);
    carry_ids(line, &tasks->given_ids, tasks->count);
    carry(line, &(*whole)->tokens, tasks->count, sizeof(trivet_hold_token));
    const size_t names = carry(line, &tasks->names, tasks->count, sizeof *tasks->names);
    for (size_t at = 0; at < names; at++) carry_text(line, &tasks->names[at]);
    const size_t filters = carry(line, &tasks->filters, tasks->filter_count, sizeof(trivet_filter));
    for (size_t at = 0; at < filters; at++) carry_filter(line, &tasks->filters[at]);
    carry_values(line, &policy->weights, policy->weight_count);
    carry_values(line, &policy->defaults, policy->default_count);
    const size_t defaults = carry(line, &policy->exact_defaults, policy->exact_default_count,
                                  sizeof *policy->exact_defaults);
    for (size_t at = 0; at < defaults; at++) carry_text(line, &policy->exact_defaults[at].name);
    if (carry(line, &policy->model_attributes, 1, sizeof(trivet_names)))
        carry_names(line, policy->model_attributes);
    carry_matrix(line, &tasks->features);
    carry_matrix(line, &tasks->vectors);
}

/* Broadcasts the request's size. Polls, since MPI_Wait would spin while rank 0 is idle. */
static trivet_status announce(const trivet_mpi_group *group, uint64_t *bytes, trivet_error *error) {
    MPI_Request pending;
    int code = MPI_Ibcast(bytes, 1, MPI_UINT64_T, 0, group->all, &pending);
    const double start = MPI_Wtime();
    for (int done = 0; code == MPI_SUCCESS && !done;) {
        if (group->rank && MPI_Wtime() - start > POLLING_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
        code = MPI_Test(&pending, &done, MPI_STATUS_IGNORE);
    }
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test has ended the request */
    return trivet_mpi_check(code, error);
}

trivet_status trivet_mpi_request_send(trivet_mpi_group *group, const trivet_mpi_request *request,
                                      trivet_error *error) {
    if (group->rank)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "only rank 0 makes calls; rank %d takes part by trivet_mpi_serve",
                           group->rank);
    wire line = {.error = error};
    carry_request(&line, &request);
    trivet_status status = line.status;
    if (status == TRIVET_OK) status = announce(group, &(uint64_t){line.end}, error);
    if (status == TRIVET_OK) status = trivet_mpi_settle(group, TRIVET_OK, error);
    if (status == TRIVET_OK) status = trivet_mpi_broadcast(group, line.bytes, line.end, error);
    free(line.bytes);
    return status;
}

trivet_status trivet_mpi_request_receive(trivet_mpi_group *group, trivet_mpi_request **out_request,
                                         trivet_error *error) {
    *out_request = NULL;
    uint64_t bytes = 0;
    TRIVET_TRY(announce(group, &bytes, error));
    wire line = {.receives = true, .bytes = malloc(trivet_max(bytes, 1)), .error = error};
    trivet_status status =
        trivet_mpi_settle(group, line.bytes ? TRIVET_OK : trivet_out_of_memory(error), error);
    if (status == TRIVET_OK) status = trivet_mpi_broadcast(group, line.bytes, bytes, error);
    if (status != TRIVET_OK) {
        free(line.bytes);
        return status == TRIVET_ERROR_MEMORY ? TRIVET_OK : status;
    }
    *out_request = (void *)line.bytes;
    carry_request(&line, (const trivet_mpi_request *const *)out_request);
    return TRIVET_OK;
}
