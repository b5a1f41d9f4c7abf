/* A phase-fair reader-writer lock: a reader waits for at most one writer, and writers go in turn,
 * each after the readers that came before it. With no writer about, reading costs one atomic
 * addition each way. Waits spin briefly, then block. It is not recursive. */
#ifndef TRIVET_RUNTIME_OS_RWLOCK_H
#define TRIVET_RUNTIME_OS_RWLOCK_H

#include <pthread.h>
#include <stdatomic.h>

enum { TRIVET_RWLOCK_QUEUES = 8 };

typedef struct trivet_rwlock_queue {
    atomic_uint sleepers;
    pthread_cond_t woken;
} trivet_rwlock_queue;

typedef struct trivet_rwlock {
    atomic_uint readers_in, readers_out;
    atomic_uint writers_in, writers_out;
    trivet_rwlock_queue draining;                    /* the writer whose turn it is */
    trivet_rwlock_queue blocked;                     /* the readers behind it */
    trivet_rwlock_queue turns[TRIVET_RWLOCK_QUEUES]; /* by ticket, so few writers wake at once */
    pthread_mutex_t mutex;
} trivet_rwlock;

/* In the child of a fork, this also resets a lock that the parent's other threads held. */
void trivet_rwlock_init(trivet_rwlock *lock);

void trivet_rwlock_begin_read(trivet_rwlock *lock);
void trivet_rwlock_end_read(trivet_rwlock *lock);
void trivet_rwlock_begin_write(trivet_rwlock *lock);
void trivet_rwlock_end_write(trivet_rwlock *lock);

#endif
