/* A cancel check that does not depend on time. */
#ifndef TRIVET_TESTS_CANCEL_COUNTDOWN_H
#define TRIVET_TESTS_CANCEL_COUNTDOWN_H

#include "runtime/os/cancel.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct countdown {
    size_t spared; /* how many times it says no */
    size_t runs;
    pthread_t thread;
} countdown;

static inline bool counts_down(void *user_data) {
    countdown *own = user_data;
    if (!pthread_equal(own->thread, pthread_self())) abort();
    return own->runs++ >= own->spared;
}

/* From now on this thread's check runs whenever the library asks. */
static inline void cancel_after(countdown *own, size_t spared) {
    *own = (countdown){.spared = spared, .thread = pthread_self()};
    trivet_cancel_ignore_clock();
    trivet_set_cancel_check((trivet_cancel_check){counts_down, own});
}

static inline void stop_cancelling(void) { trivet_set_cancel_check((trivet_cancel_check){0}); }

#endif
