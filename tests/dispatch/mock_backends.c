/* These definitions come before the library's own, which the linker then leaves out. */
#include "tests/dispatch/mock.h"

#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <string.h>

#define FOR_EVER_NS UINT64_C(1000000000000)

typedef struct mock_job {
    trivet_job job;
    size_t *answers;
} mock_job;

/* Stands for the host copy that the runtime's own resident lacks, and is not counted either. */
static const mock_table no_table = {.for_admission = true};

mock_backend alpha, beta, cpu;
_Atomic(uint64_t) mock_clock_ns;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
uint64_t __wrap_trivet_now_ns(void);
uint64_t __wrap_trivet_now_ns(void) { return mock_clock_ns; }

/* The system would hold a deadline against its own clock, which soon after a boot is behind the
 * mock's. So every timed wait ends at once, and its caller looks again. */
__typeof__(trivet_condition_wait_until) __real_trivet_condition_wait_until,
    __wrap_trivet_condition_wait_until;
void __wrap_trivet_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                        uint64_t deadline_ns) {
    (void)deadline_ns;
    __real_trivet_condition_wait_until(condition, mutex, 0);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static trivet_status take_step(mock_backend *backend, mock_step step, bool counts,
                               trivet_error *error) {
    backend->calls[step] += counts;
    if (backend->hangs[step]) mock_clock_ns += FOR_EVER_NS;
    if (backend->hangs[step] || backend->holds[step]) {
        backend->held++;
        while (backend->hangs[step] || backend->holds[step]) mock_nap();
        backend->held--;
    }
    const trivet_status fault = backend->faults[step];
    return fault == TRIVET_OK ? fault : TRIVET_FAIL(error, fault, "made-up fault %d", (int)step);
}

static trivet_status discover(mock_backend *backend, trivet_candidate *out_candidates,
                              size_t *out_count, trivet_error *error) {
    TRIVET_TRY(take_step(backend, MOCK_DISCOVER, true, error));
    if (!backend->count) return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "install a driver");
    memcpy(out_candidates, backend->candidates, sizeof backend->candidates);
    for (size_t at = 0; at < backend->count; at++) out_candidates[at].handle = (uintptr_t)backend;
    *out_count = backend->count;
    return TRIVET_OK;
}

static trivet_status open_device(const trivet_services *services, const trivet_candidate *candidate,
                                 uint64_t timeout_ns, void **out_device, trivet_error *error) {
    (void)services, (void)timeout_ns;
    mock_backend *backend = (mock_backend *)candidate->handle;
    TRIVET_TRY(take_step(backend, MOCK_OPEN, true, error));
    backend->open_devices++;
    *out_device = backend;
    return TRIVET_OK;
}

static void close_device(void *device) {
    mock_backend *backend = device;
    (void)take_step(backend, MOCK_CLOSE, true, NULL);
    backend->open_devices--;
}

/* Both of these read the host copy last, so that a sanitizer sees one that was freed too soon. */
static trivet_status create_replica(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error) {
    mock_backend *backend = device;
    const mock_table *table = host_copy ? host_copy : &no_table;
    TRIVET_TRY(take_step(backend, MOCK_COMPILE, !table->for_admission, error));
    mock_table *replica = calloc(1, sizeof *replica);
    if (!replica) return trivet_out_of_memory(error);
    replica->for_admission = table->for_admission;
    backend->replicas++;
    *out_replica = replica;
    return TRIVET_OK;
}

static trivet_status update_replica(void *device, void *replica, const void *host_copy,
                                    trivet_error *error) {
    const mock_table *table = host_copy ? host_copy : &no_table;
    TRIVET_TRY(take_step(device, MOCK_UPLOAD, !table->for_admission, error));
    ((mock_table *)replica)->offset = table->offset;
    return TRIVET_OK;
}

static void destroy_replica(void *device, void *replica) {
    mock_backend *backend = device;
    (void)take_step(backend, MOCK_DISCARD, !((mock_table *)replica)->for_admission, NULL);
    free(replica);
    backend->replicas--;
}

static void pass_time(mock_backend *backend, size_t rows) {
    if (rows > backend->largest_job) backend->largest_job = rows;
    mock_clock_ns += (uint64_t)(backend->launch_ns + backend->row_ns * (double)rows);
    if (!backend->stall_ns) return;
    mock_clock_ns += backend->stall_ns;
    backend->stall_ns = 0;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    mock_backend *backend = device;
    const mock_table *table = replica ? replica : job->host_copy;
    TRIVET_TRY(take_step(backend, MOCK_START, !table->for_admission, error));
    if (backend->most_rows && job->count > backend->most_rows)
        return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY, "too many rows");
    const bool is_encoder = job->operation == TRIVET_OPERATION_ENCODE;
    if (is_encoder && (job->first % MOCK_TEXT_ROWS || job->count % MOCK_TEXT_ROWS))
        ck_abort_msg("%zu rows from row %zu are not whole texts", job->count, job->first);
    const bool right = backend->arithmetic == MOCK_EXACT ||
                       (backend->arithmetic == MOCK_SCREENS && job->screen_only) ||
                       (backend->arithmetic == MOCK_WRONG_ENCODER && !is_encoder);
    for (size_t row = job->first; row < job->first + job->count; row++)
        ((const mock_job *)job)->answers[row] = row * row + table->offset + !right;
    if (!table->for_admission) pass_time(backend, job->count);
    backend->screened = job->screen_only;
    if (!replica) return TRIVET_OK;
    backend->tickets++;
    *out_ticket = backend;
    return TRIVET_OK;
}

static void abandon(void *ticket) { ((mock_backend *)ticket)->tickets--; }

static trivet_status wait_for(void *ticket, uint64_t patience_ns, trivet_error *error) {
    (void)patience_ns;
    TRIVET_TRY(take_step(ticket, MOCK_WAIT, true, error));
    abandon(ticket);
    return TRIVET_OK;
}

static const trivet_backend_operation on_device = {.create_replica = create_replica,
                                                   .update_replica = update_replica,
                                                   .destroy_replica = destroy_replica,
                                                   .start = start};
static const trivet_backend_operation on_host = {.start = start};

#define DEFINE_BACKEND(mock, operation)                                                    \
    static trivet_status discover_##mock(const trivet_services *services, bool named,      \
                                         trivet_candidate out[TRIVET_MAX_BACKEND_DEVICES], \
                                         size_t *out_count, trivet_error *error) {         \
        (void)services, (void)named;                                                       \
        return discover(&(mock), out, out_count, error);                                   \
    }                                                                                      \
    static bool is_lost_##mock(void) { return (mock).lost; }                               \
    static const trivet_backend backend_##mock = {                                         \
        .name = #mock,                                                                     \
        .discover = discover_##mock,                                                       \
        .open = open_device,                                                               \
        .close = close_device,                                                             \
        .wait = wait_for,                                                                  \
        .abandon = abandon,                                                                \
        .is_lost = is_lost_##mock,                                                         \
        .operations = {&(operation), &(operation),                                         \
                       &(operation), [TRIVET_OPERATION_ENCODE] = &(operation)}}

DEFINE_BACKEND(alpha, on_device);
DEFINE_BACKEND(beta, on_device);
DEFINE_BACKEND(cpu, on_host);

const trivet_backend *const trivet_backends[] = {&backend_alpha, &backend_beta, &backend_cpu, NULL};

static mock_job job_of(const mock_table *table, size_t rows, size_t *answers) {
    return (mock_job){{.operation = table->operation,
                       .host_copy = table,
                       .count = rows,
                       .work = table->row_work * (double)rows},
                      answers};
}

static trivet_status ask(trivet_tester *tester, trivet_operation operation,
                         trivet_answers *out_answers, trivet_error *error) {
    const mock_table table = {.operation = operation, .for_admission = true};
    size_t answer = 0;
    mock_job job = job_of(&table, 1, &answer);
    const trivet_status status = tester->run(tester, &job.job, error);
    tester->drop_replica(tester);
    out_answers->ids[0] = answer;
    return status;
}

static trivet_status ask_about(trivet_tester *tester, const void *host_copy,
                               trivet_answers *out_answers, trivet_error *error) {
    size_t answers[MOCK_TEXT_ROWS] = {0};
    mock_job job = job_of(host_copy, MOCK_TEXT_ROWS, answers);
    const trivet_status status = tester->run(tester, &job.job, error);
    out_answers->ids[0] = answers[0];
    return status;
}

static size_t next_cut(const trivet_job *job, size_t row) {
    (void)job;
    return trivet_round_up(row, MOCK_TEXT_ROWS);
}

#define IS_ENCODE(slot) (TRIVET_OPERATION_##slot == TRIVET_OPERATION_ENCODE)
#define DESCRIBE(slot, word)                                                            \
    static trivet_status ask_##word(trivet_tester *tester, trivet_answers *out_answers, \
                                    trivet_error *error) {                              \
        return ask(tester, TRIVET_OPERATION_##slot, out_answers, error);                \
    }                                                                                   \
    static const trivet_operation_descriptor mock_##word = {                            \
        .name = #word,                                                                  \
        .job_bytes = sizeof(mock_job),                                                  \
        .has_host_copy = TRIVET_OPERATION_##slot != TRIVET_OPERATION_COSINE,            \
        .can_screen = TRIVET_OPERATION_##slot == TRIVET_OPERATION_SEARCH,               \
        .ask = IS_ENCODE(slot) ? NULL : ask_##word,                                     \
        .ask_about = IS_ENCODE(slot) ? ask_about : NULL,                                \
        .next_cut = IS_ENCODE(slot) ? next_cut : NULL};
TRIVET_OPERATIONS(DESCRIBE)

#define LIST(slot, word) &mock_##word,
const trivet_operation_descriptor *const trivet_operations[TRIVET_OPERATION_COUNT] = {
    TRIVET_OPERATIONS(LIST)};

_Thread_local trivet_trace mock_last_trace;

trivet_status mock_call(mock_table *table, size_t rows, trivet_report *out_report,
                        trivet_error *error) {
    size_t *answers = malloc(rows * sizeof *answers);
    if (!answers) return trivet_out_of_memory(error);
    memset(answers, 0xFF, rows * sizeof *answers);
    trivet_report_init(out_report, sizeof *out_report);
    trivet_resident_begin_read(table->resident);
    mock_job job = job_of(table, rows, answers);
    trivet_trace trace = {0};
    const trivet_status status = trivet_dispatch(table->resident, &job.job, &trace, error);
    trivet_trace_report(&trace, out_report);
    mock_last_trace = trace;
    for (size_t row = 0; status == TRIVET_OK && row < rows; row++)
        if (answers[row] != row * row + table->offset)
            ck_abort_msg("%s gave a wrong answer for row %zu", out_report->device, row);
    trivet_resident_end_read(table->resident);
    free(answers);
    return status;
}
