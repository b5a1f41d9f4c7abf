/* When faults come, and what the drivers have given out. */
#include "tests/drivers/faults_internal.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { MOST_RECORDS = 1 << 14, CUDA_UNKNOWN_ERROR = 999, OPENCL_OUT_OF_RESOURCES = -5 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct state {
    faults setting;
    size_t calls;
    const char *fired;
} states[FAULTS_DRIVERS];
typedef struct blocked_call {
    LIST_ENTRY(blocked_call) link;
    const struct state *state;
    pthread_t thread;
} blocked_call;
static LIST_HEAD(, blocked_call) blocked_calls;
static faults_record records[MOST_RECORDS];
static size_t record_count, swept;

/* Reads `value` under the lock. */
#define RETURN_LOCKED(type, value) \
    pthread_mutex_lock(&lock);     \
    type result = (value);         \
    pthread_mutex_unlock(&lock);   \
    return result

static void require(bool holds, const char *rule) {
    if (holds) return;
    (void)fprintf(stderr, "fault layer: broken rule: %s\n", rule);
    abort();
}

void faults_set(faults_driver driver, faults setting) {
    pthread_mutex_lock(&lock);
    if (!setting.code)
        setting.code = driver == FAULTS_CUDA ? CUDA_UNKNOWN_ERROR : OPENCL_OUT_OF_RESOURCES;
    states[driver] = (struct state){.setting = setting};
    if (driver == FAULTS_CUDA) swept = 0;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

faults faults_get(faults_driver driver) { RETURN_LOCKED(const faults, states[driver].setting); }

size_t faults_calls(faults_driver driver) { RETURN_LOCKED(const size_t, states[driver].calls); }

const char *faults_fired(faults_driver driver) {
    RETURN_LOCKED(const char *, states[driver].fired);
}

/* With NULL, those of all threads. */
static size_t count_blocked(faults_driver driver, const pthread_t *thread) {
    size_t count = 0;
    const blocked_call *call;
    LIST_FOREACH (call, &blocked_calls, link)
        count +=
            call->state == &states[driver] && (!thread || pthread_equal(call->thread, *thread));
    return count;
}

size_t faults_blocked(faults_driver driver) {
    RETURN_LOCKED(const size_t, count_blocked(driver, NULL));
}

bool faults_is_blocking(faults_driver driver, pthread_t thread) {
    RETURN_LOCKED(const bool, count_blocked(driver, &thread));
}

size_t faults_swept(void) { RETURN_LOCKED(const size_t, swept); }

static bool is_in(const struct state *state, faults_kind kind) {
    return state->fired && state->setting.kind == kind;
}

bool faults_is_stalled(faults_driver driver) {
    RETURN_LOCKED(const bool, is_in(&states[driver], FAULTS_STALL));
}

static int count(struct state *state, const char *name, bool waits) {
    const faults *setting = &state->setting;
    const bool counts =
        !setting->function || !strncmp(name, setting->function, strlen(setting->function));
    const bool fires = counts && state->calls++ == setting->after && setting->kind != FAULTS_NONE;
    if (fires) state->fired = name;
    if ((fires && setting->kind == FAULTS_ONCE) || is_in(state, FAULTS_FOR_GOOD))
        return setting->code;
    blocked_call call = {.state = state, .thread = pthread_self()};
    LIST_INSERT_HEAD(&blocked_calls, &call, link);
    while (is_in(state, FAULTS_BLOCK) || (waits && is_in(state, FAULTS_STALL)))
        pthread_cond_wait(&changed, &lock);
    LIST_REMOVE(&call, link);
    return 0;
}

int faults_count(faults_driver driver, const char *name) {
    RETURN_LOCKED(const int, count(&states[driver], name, false));
}

int faults_count_waiting(faults_driver driver, const char *name) {
    RETURN_LOCKED(const int, count(&states[driver], name, true));
}

void faults_remember(faults_record record) {
    pthread_mutex_lock(&lock);
    require(record_count < MOST_RECORDS, "few objects are alive at once");
    records[record_count++] = record;
    pthread_mutex_unlock(&lock);
}

static faults_record *find(faults_driver driver, uintptr_t handle) {
    for (faults_record *each = records; each < records + record_count; each++)
        if (each->driver == driver && each->handle == handle && each->use != FAULTS_OUTPUT)
            return each;
    return NULL;
}

void faults_forget(faults_driver driver, uintptr_t handle) {
    pthread_mutex_lock(&lock);
    faults_record *record = find(driver, handle);
    require(record != NULL, "only what is alive is freed");
    *record = records[--record_count];
    pthread_mutex_unlock(&lock);
}

void faults_sweep(uintptr_t context) {
    pthread_mutex_lock(&lock);
    for (size_t i = record_count; i-- > 0;) {
        if (records[i].owner != context) continue;
        records[i] = records[--record_count];
        swept++;
    }
    pthread_mutex_unlock(&lock);
}

static size_t count_alive(faults_driver driver) {
    size_t alive = 0;
    for (size_t i = 0; i < record_count; i++)
        alive += records[i].driver == driver && records[i].use != FAULTS_OUTPUT;
    return alive;
}

size_t faults_alive(faults_driver driver) { RETURN_LOCKED(const size_t, count_alive(driver)); }

static bool has_room(faults_driver driver, size_t bytes) {
    for (size_t i = 0; i < record_count; i++)
        if (records[i].driver == driver && records[i].use == FAULTS_DEVICE_MEMORY)
            bytes += records[i].bytes;
    return !states[driver].setting.memory_bytes || bytes <= states[driver].setting.memory_bytes;
}

bool faults_has_room(faults_driver driver, size_t bytes) {
    RETURN_LOCKED(const bool, has_room(driver, bytes));
}

static size_t locked_bytes(const faults_record *record) {
    return record && record->use == FAULTS_LOCKED_MEMORY ? record->bytes : 0;
}

size_t faults_locked_bytes(uintptr_t address) {
    RETURN_LOCKED(const size_t, locked_bytes(find(FAULTS_CUDA, address)));
}

void faults_note_output(faults_driver driver, const void *stream, void *host, size_t bytes) {
    if (!bytes || !faults_get(driver).corrupts) return;
    faults_end_work(stream, false);
    faults_remember(
        (faults_record){driver, FAULTS_OUTPUT, (uintptr_t)host, (uintptr_t)stream, bytes});
}

/* Mapped output is known only by its whole pages, which reach past what the pool lends. */
__attribute__((no_sanitize("address"))) static void corrupt(uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) words[i] ^= 1;
}

void faults_end_work(const void *stream, bool is_read) {
    pthread_mutex_lock(&lock);
    for (size_t i = record_count; i-- > 0;) {
        if (records[i].use != FAULTS_OUTPUT || records[i].owner != (uintptr_t)stream) continue;
        if (is_read) corrupt((uint32_t *)records[i].handle, records[i].bytes / sizeof(uint32_t));
        records[i] = records[--record_count];
    }
    pthread_mutex_unlock(&lock);
}
