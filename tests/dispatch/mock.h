/* Made-up backends "alpha", "beta" and "cpu", in place of the real ones, on a made-up clock that
 * moves only when a job runs or a test moves it. A job squares its rows' numbers. */
#ifndef TRIVET_TESTS_DISPATCH_MOCK_H
#define TRIVET_TESTS_DISPATCH_MOCK_H

#include "runtime/dispatch/dispatch.h"

#include <check.h>
#include <stdatomic.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000000 };

/* An encode job fails the test unless it is cut only between texts, which have this many rows. */
enum { MOCK_TEXT_ROWS = 7 };

typedef enum mock_step {
    MOCK_DISCOVER,
    MOCK_OPEN,
    MOCK_COMPILE,
    MOCK_UPLOAD,
    MOCK_START,
    MOCK_WAIT,
    MOCK_DISCARD,
    MOCK_CLOSE,
    MOCK_STEPS
} mock_step;

typedef enum mock_arithmetic {
    MOCK_EXACT,
    MOCK_SCREENS,
    MOCK_WRONG,
    MOCK_WRONG_ENCODER
} mock_arithmetic;

typedef struct mock_backend {
    trivet_candidate candidates[3];
    size_t count;
    _Atomic(trivet_status) faults[MOCK_STEPS];
    /* A step that is held does not return until it is let go. One that hangs is also overdue. */
    atomic_bool holds[MOCK_STEPS], hangs[MOCK_STEPS];
    atomic_bool lost;
    _Atomic(mock_arithmetic) arithmetic;
    size_t most_rows;         /* that it has room for; 0 for any number */
    double launch_ns, row_ns; /* what a job adds to the clock */
    uint64_t stall_ns;        /* added by the next job only */

    atomic_uint calls[MOCK_STEPS]; /* not counting the known-answer test's replicas and jobs */
    atomic_uint held;
    atomic_int open_devices, replicas, tickets;
    atomic_size_t largest_job;
    atomic_bool screened; /* the last job had screen_only set */
} mock_backend;

/* A host copy. Replicas add their copy of `offset` to each answer, so a stale one shows. */
typedef struct mock_table {
    trivet_resident *resident;
    trivet_operation operation;
    double row_work;
    size_t offset;
    bool for_admission;
} mock_table;

extern mock_backend alpha, beta, cpu;
extern _Atomic(uint64_t) mock_clock_ns;
extern atomic_uint mock_tables_freed;

/* "alpha:0 ready" and so on, each followed by a comma; and the warnings that were logged. */
extern char mock_events[8192];
extern atomic_uint mock_warnings;

/* One card that alpha and beta both see. */
void mock_reset(void);

/* A fixture for each test: resets, and afterwards holds that nothing is left open. */
TCase *mock_case(Suite *suite, const char *name);

/* With the callbacks above. */
trivet_runtime_options mock_options(const char *backend);
trivet_runtime *mock_runtime(trivet_runtime_options options);

mock_table *mock_table_create(trivet_runtime *runtime, trivet_operation operation);
void mock_table_change(mock_table *table);
void mock_table_destroy(mock_table *table);

/* Runs a job and, if it succeeds, checks its answers. */
trivet_status mock_call(mock_table *table, size_t rows, trivet_report *out_report,
                        trivet_error *error);

/* The same, and must succeed. Returns such as "cpu warming", until this thread's next call. */
const char *mock_where(mock_table *table, size_t rows);

/* The trace of this thread's last call. */
extern _Thread_local trivet_trace mock_last_trace;

/* Waits until the devices' threads have finished, or are held. */
void mock_settle(trivet_runtime *runtime);

/* Lets every step go, and waits for the backends' devices to close. */
void mock_await_closed(void);

trivet_device_info mock_info(trivet_runtime *runtime, const char *name);

/* Such as "alpha:0 ready,beta missing,cpu ready,", until the next call. */
const char *mock_listing(trivet_runtime *runtime);

void mock_nap(void);

#define ck_assert_contains(text, part) \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

Suite *balance_suite(void);
Suite *choice_suite(void);
Suite *encoder_suite(void);
Suite *failover_suite(void);
Suite *lifetime_suite(void);
Suite *placement_suite(void);
Suite *sharing_suite(void);
Suite *stats_suite(void);

#endif
