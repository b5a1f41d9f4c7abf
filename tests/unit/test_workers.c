#include "runtime/os/platform.h"
#include "runtime/os/workers.h"
#include "tests/unit/unit.h"

#include <dirent.h>
#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 8, MAX_PIECES = 100 };

static trivet_workers *workers;

static void create(size_t threads) { ASSERT_OK(trivet_workers_create(threads, &workers, NULL)); }

static bool read_task_field(const char *task, const char *field, char out_line[256]) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "/proc/self/task/%s/status", task);
    FILE *file = fopen(path, "r");
    bool found = false;
    while (file && !found && fgets(out_line, 256, file))
        found = strstr(out_line, field) == out_line;
    if (file) (void)fclose(file);
    return found;
}

typedef struct census {
    size_t alive, asleep;
    long sleeps; /* how often they have blocked so far */
} census;

static census count_workers(void) {
    census found = {0};
    DIR *tasks = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(tasks);
    for (const struct dirent *task; (task = readdir(tasks));) {
        char line[256];
        if (!read_task_field(task->d_name, "Name:\ttrivet-worker", line)) continue;
        found.alive++;
        found.asleep += read_task_field(task->d_name, "State:\tS", line);
        if (read_task_field(task->d_name, "voluntary_ctxt_switches:", line))
            found.sleeps += strtol(strchr(line, ':') + 1, NULL, 10);
    }
    closedir(tasks);
    return found;
}

static census wait_until_all_sleep(void) {
    for (census before = {0};; sleep_ms(20)) {
        const census now = count_workers();
        if (now.asleep == now.alive && now.sleeps == before.sleeps) return now;
        before = now;
    }
}

/* Its fields are plain, so that ThreadSanitizer checks the ordering that a run promises. */
typedef struct tally {
    unsigned done[MAX_PIECES];
    size_t slot_of[MAX_PIECES];
    pthread_t thread_of[MAX_PIECES];
} tally;

static void note_piece(void *context, size_t piece, size_t slot) {
    tally *seen = context;
    seen->done[piece]++;
    seen->slot_of[piece] = slot;
    seen->thread_of[piece] = pthread_self();
    if (piece % 16 == 3) sched_yield();
}

static bool runs_rightly(size_t pieces, size_t slots) {
    tally seen = {0};
    trivet_workers_run(workers, pieces, slots, note_piece, &seen);
    bool right = true;
    for (size_t a = 0; a < MAX_PIECES; a++) right &= seen.done[a] == (a < pieces);
    for (size_t a = 0; a < pieces; a++) {
        right &= seen.slot_of[a] < slots;
        for (size_t b = 0; b < a; b++)
            right &=
                (seen.slot_of[a] == seen.slot_of[b]) == (seen.thread_of[a] == seen.thread_of[b]);
    }
    return right;
}

/* No piece ends until all have begun, so the run ends only if each has a thread of its own. */
static void meet(void *context, size_t piece, size_t slot) {
    (void)piece, (void)slot;
    pthread_barrier_wait(context);
}

static void run_together(size_t pieces, trivet_work *work) {
    pthread_barrier_t all;
    pthread_barrier_init(&all, NULL, (unsigned)pieces);
    trivet_workers_run(workers, pieces, SIZE_MAX, work, &all);
    pthread_barrier_destroy(&all);
}

START_TEST(each_piece_is_done_once_and_each_thread_has_one_slot) {
    for (size_t threads = 1; threads <= THREADS; threads *= 2) {
        create(threads);
        ck_assert_uint_eq(trivet_workers_threads(workers), threads);
        for (size_t pieces = 0; pieces <= MAX_PIECES; pieces++)
            for (size_t slots = 1; slots <= THREADS + 1; slots++)
                ck_assert(runs_rightly(pieces, slots));
        trivet_workers_destroy(workers);
    }
}

START_TEST(workers_start_only_as_pieces_need_them) {
    create(THREADS);
    ck_assert(runs_rightly(1, THREADS) && runs_rightly(MAX_PIECES, 1));
    ck_assert_uint_eq(wait_until_all_sleep().alive, 0);
    run_together(3, meet);
    ck_assert_uint_eq(wait_until_all_sleep().alive, 2);
    trivet_workers_destroy(workers);
}

START_TEST(idle_workers_sleep_and_all_wake_again) {
    create(20);
    for (int round = 0; round < 3; round++) {
        run_together(20, meet);
        ck_assert_uint_eq(wait_until_all_sleep().asleep, 19);
    }
    trivet_workers_destroy(workers);
}

START_TEST(a_run_seats_more_workers_than_a_word_has_bits) {
    create(130);
    const size_t sizes[] = {130, 64, 65, 66, 3, 129};
    for (size_t at = 0; at < TRIVET_COUNT(sizes); at++) {
        run_together(sizes[at], meet);
        ck_assert(runs_rightly(MAX_PIECES, sizes[at]));
    }
    trivet_workers_destroy(workers);
}

START_TEST(a_small_run_leaves_the_other_workers_asleep) {
    create(20);
    run_together(20, meet);
    const census before = wait_until_all_sleep();
    run_together(2, meet);
    /* The one helper may block for the lock, at the barrier, and when it is done. */
    ck_assert_int_le(wait_until_all_sleep().sleeps - before.sleeps, 5);
    trivet_workers_destroy(workers);
}

static atomic_bool went_wrong, calling, stop;

static void *call_often(void *argument) {
    for (size_t round = 0; round < 200; round++)
        if (!runs_rightly(round % 40, 1 + round % THREADS)) went_wrong = true;
    return argument;
}

START_TEST(many_callers_share_the_budget) {
    create(4);
    run_on_threads(64, call_often, NULL);
    ck_assert(!went_wrong);
    ck_assert_uint_le(count_workers().alive, 3);
    trivet_workers_destroy(workers);
}

static void descend(void *context, size_t piece, size_t slot) {
    (void)piece, (void)slot;
    int depth = *(int *)context - 1;
    if (depth)
        trivet_workers_run(workers, 5, THREADS, descend, &depth);
    else if (!runs_rightly(20, THREADS))
        went_wrong = true;
}

START_TEST(runs_nest) {
    create(THREADS);
    descend(&(int){5}, 0, 0);
    ck_assert(!went_wrong);
    trivet_workers_destroy(workers);
}

static void outlast_the_caller(void *context, size_t piece, size_t slot) {
    meet(context, piece, slot);
    if (slot == 0) return;
    sleep_ms(50);
    stop = true;
}

START_TEST(the_caller_waits_for_a_slow_helper) {
    create(2);
    run_together(2, outlast_the_caller);
    ck_assert(stop);
    trivet_workers_destroy(workers);
}

static void inspect_thread(void *context, size_t piece, size_t slot) {
    meet(context, piece, slot);
    if (slot == 0) return;
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    volatile float one = 1;
    ck_assert_float_eq(one + 0x1p-30F, 1);
    ck_assert(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGTERM));
}

START_TEST(workers_round_to_nearest_and_take_no_signals) {
    create(3);
    fesetround(FE_UPWARD);
    run_together(3, inspect_thread);
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    trivet_workers_destroy(workers);
}

static void *call_until_stopped(void *argument) {
    for (; !stop; calling = true)
        if (!runs_rightly(30, THREADS)) went_wrong = true;
    return argument;
}

START_TEST(the_child_of_a_fork_starts_its_own_workers) {
    create(4);
    run_together(4, meet);
    const pthread_t caller = start_thread(call_until_stopped, NULL);
    /* A starting thread allocates, and AddressSanitizer's allocator does not survive a fork then.
     */
    while (!calling) sleep_ms(1);
    for (int round = 0; round < 20; round++) {
        trivet_workers_before_fork(workers);
        const pid_t child = fork();
        if (child == 0) {
            trivet_workers_after_fork_in_child(workers);
#ifndef __SANITIZE_THREAD__ /* which cannot follow new threads in such a child */
            run_together(4, meet);
#endif
            trivet_workers_destroy(workers);
            _exit(0);
        }
        trivet_workers_after_fork_in_parent(workers);
        assert_exits_cleanly(child);
    }
    stop = true;
    pthread_join(caller, NULL);
    ck_assert(!went_wrong);
    trivet_workers_destroy(workers);
}

START_TEST(the_default_follows_the_affinity_mask) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    create(0);
    ck_assert_uint_eq(trivet_workers_threads(workers), 1);
    trivet_workers_destroy(workers);
}

START_TEST(too_many_threads_are_refused) {
    trivet_error error;
    ck_assert_int_eq(trivet_workers_create(TRIVET_MAX_THREADS + 1, &workers, &error),
                     TRIVET_ERROR_LIMIT);
    ck_assert_ptr_nonnull(strstr(error.message, "1024"));
}

UNIT_MAIN("workers", each_piece_is_done_once_and_each_thread_has_one_slot,
          workers_start_only_as_pieces_need_them, idle_workers_sleep_and_all_wake_again,
          a_small_run_leaves_the_other_workers_asleep, many_callers_share_the_budget, runs_nest,
          a_run_seats_more_workers_than_a_word_has_bits, the_caller_waits_for_a_slow_helper,
          workers_round_to_nearest_and_take_no_signals, the_child_of_a_fork_starts_its_own_workers,
          the_default_follows_the_affinity_mask, too_many_threads_are_refused)
