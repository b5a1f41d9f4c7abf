/* The runtime's threads. They start on first use, spin briefly for more work, then sleep. */
#ifndef TRIVET_RUNTIME_OS_WORKERS_H
#define TRIVET_RUNTIME_OS_WORKERS_H

#include <trivet/status.h>

enum { TRIVET_MAX_THREADS = 1024 };

typedef struct trivet_workers trivet_workers;

/* `slot` is the same for all the pieces that one thread does in a run, and no other thread has it.
 * In runs that follow one another, a thread mostly has the same slot again. */
typedef void trivet_work(void *context, size_t piece, size_t slot);

/* `threads` counts the caller; 0 takes what the cores, affinity and quota allow. */
trivet_status trivet_workers_create(size_t threads, trivet_workers **out_workers,
                                    trivet_error *error);

/* No run may be under way. NULL is ignored. */
void trivet_workers_destroy(trivet_workers *workers);

/* The number of threads, including the caller. It never changes. */
size_t trivet_workers_threads(trivet_workers *workers);

/* Runs pieces 0 to `pieces` - 1, handed out in order, on the caller and on any idle workers. Every
 * slot is less than `slots`. Any number of threads may call this at once, even from within a piece.
 * It cannot fail: if no worker is available, the caller runs every piece. Workers compute in the
 * defined float mode. In a piece, trivet_is_cancelled speaks for the caller, whose check may also
 * run while it waits for the workers. */
void trivet_workers_run(trivet_workers *workers, size_t pieces, size_t slots, trivet_work *work,
                        void *context);

/* The same, for work that can be abandoned. Once the call is cancelled it skips the pieces that
 * have not begun, and fails. */
trivet_status trivet_workers_run_cancellable(trivet_workers *workers, size_t pieces, size_t slots,
                                             trivet_work *work, void *context, trivet_error *error);

/* For pthread_atfork. The child starts workers of its own when it first needs them. */
void trivet_workers_before_fork(trivet_workers *workers);
void trivet_workers_after_fork_in_parent(trivet_workers *workers);
void trivet_workers_after_fork_in_child(trivet_workers *workers);

#endif
