#include "runtime/os/process_lock.h"

#include "runtime/os/platform.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;

void trivet_process_lock_init(void) { trivet_condition_init(&changed); }
void trivet_process_lock(void) { pthread_mutex_lock(&mutex); }
void trivet_process_unlock(void) { pthread_mutex_unlock(&mutex); }
void trivet_process_notify(void) { pthread_cond_broadcast(&changed); }

void trivet_process_wait(uint64_t ns) {
    trivet_condition_wait_until(&changed, &mutex, trivet_now_ns() + ns);
}
