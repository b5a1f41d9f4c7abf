/* Brandenburg and Anderson's phase-fair ticket lock, with waits that can sleep. */
#include "runtime/os/rwlock.h"

#include "runtime/os/platform.h"

/* The low bits of readers_in: PRESENT marks a writer, and PHASE tells it from the next writer. */
enum { PHASE = 1, PRESENT = 2, WRITER = PHASE | PRESENT, READER = 4 };
enum { SPINS = 200 };

typedef bool condition(trivet_rwlock *lock, unsigned value);

static bool writer_has_gone(trivet_rwlock *lock, unsigned writer) {
    return (atomic_load(&lock->readers_in) & WRITER) != writer;
}

static bool turn_has_come(trivet_rwlock *lock, unsigned ticket) {
    return atomic_load(&lock->writers_out) == ticket;
}

static bool readers_have_left(trivet_rwlock *lock, unsigned readers) {
    return atomic_load(&lock->readers_out) == readers;
}

static void await(trivet_rwlock *lock, trivet_rwlock_queue *queue, condition *met, unsigned value) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (met(lock, value)) return;
        trivet_pause();
    }
    pthread_mutex_lock(&lock->mutex);
    atomic_fetch_add(&queue->sleepers, 1);
    while (!met(lock, value)) pthread_cond_wait(&queue->woken, &lock->mutex);
    atomic_fetch_sub(&queue->sleepers, 1);
    pthread_mutex_unlock(&lock->mutex);
}

static void wake(trivet_rwlock *lock, trivet_rwlock_queue *queue) {
    if (!atomic_load(&queue->sleepers)) return;
    pthread_mutex_lock(&lock->mutex);
    pthread_cond_broadcast(&queue->woken);
    pthread_mutex_unlock(&lock->mutex);
}

void trivet_rwlock_init(trivet_rwlock *lock) {
    *lock = (trivet_rwlock){.draining.woken = PTHREAD_COND_INITIALIZER,
                            .blocked.woken = PTHREAD_COND_INITIALIZER,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    for (size_t at = 0; at < TRIVET_RWLOCK_QUEUES; at++)
        lock->turns[at].woken = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

void trivet_rwlock_begin_read(trivet_rwlock *lock) {
    const unsigned writer = atomic_fetch_add(&lock->readers_in, READER) & WRITER;
    if (writer) await(lock, &lock->blocked, writer_has_gone, writer);
}

void trivet_rwlock_end_read(trivet_rwlock *lock) {
    atomic_fetch_add(&lock->readers_out, READER);
    wake(lock, &lock->draining);
}

void trivet_rwlock_begin_write(trivet_rwlock *lock) {
    const unsigned ticket = atomic_fetch_add(&lock->writers_in, 1);
    await(lock, &lock->turns[ticket % TRIVET_RWLOCK_QUEUES], turn_has_come, ticket);
    const unsigned readers = atomic_fetch_add(&lock->readers_in, PRESENT | (ticket & PHASE));
    await(lock, &lock->draining, readers_have_left, readers);
}

void trivet_rwlock_end_write(trivet_rwlock *lock) {
    atomic_fetch_and(&lock->readers_in, ~(unsigned)WRITER);
    const unsigned next = atomic_fetch_add(&lock->writers_out, 1) + 1;
    wake(lock, &lock->blocked);
    wake(lock, &lock->turns[next % TRIVET_RWLOCK_QUEUES]);
}
