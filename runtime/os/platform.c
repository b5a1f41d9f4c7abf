#include "runtime/os/platform.h"

#include "runtime/base/support.h"

#include <hwloc.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(__linux__)
#include <sys/auxv.h>
#include <sys/syscall.h>
#endif

enum { HUGE_PAGE_BYTES = 2 << 20, MAX_CPUS = 8192 };

const char *trivet_environment(const char *name) {
#ifdef HAVE_SECURE_GETENV
    const char *value = secure_getenv(name);
#else
    const char *value = getuid() == geteuid() ? getenv(name) : NULL;
#endif
    return value && *value ? value : NULL;
}

sigset_t trivet_block_signals(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t trivet_now_ns(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t trivet_coarse_ns(void) { return read_clock(CLOCK_MONOTONIC_COARSE); }

static double tick_ns;

/* Reads both clocks together. Of several tries, it keeps the one that took the least time. */
static uint64_t ticks_and_ns(uint64_t *out_ns) {
    uint64_t ticks = 0;
    uint64_t least_gap = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        const uint64_t before = trivet_ticks();
        const uint64_t ns = trivet_now_ns();
        const uint64_t gap = trivet_ticks() - before;
        if (gap >= least_gap) continue;
        least_gap = gap;
        ticks = before + gap / 2;
        *out_ns = ns;
    }
    return ticks;
}

static void measure_tick(void) {
    uint64_t first_ns = 0;
    uint64_t last_ns = 0;
    const uint64_t first = ticks_and_ns(&first_ns);
    uint64_t last = first;
    while (last == first || last_ns < first_ns + 50000) last = ticks_and_ns(&last_ns);
    tick_ns = (double)(last_ns - first_ns) / (double)(last - first);
}

double trivet_tick_ns(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_tick);
    return tick_ns;
}

void trivet_lock_brief_mutex(pthread_mutex_t *mutex) {
    enum { TRIES = 512 };
    for (int tries = 0; tries < TRIES; tries++) {
        if (pthread_mutex_trylock(mutex) == 0) return;
        trivet_pause();
        trivet_pause();
    }
    pthread_mutex_lock(mutex);
}

void trivet_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void trivet_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                 uint64_t deadline_ns) {
    const struct timespec until = {.tv_sec = (time_t)(deadline_ns / 1000000000U),
                                   .tv_nsec = (long)(deadline_ns % 1000000000U)};
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c): callers loop. */
    pthread_cond_timedwait(condition, mutex, &until);
}

#if defined(HAVE_SCHED_GETAFFINITY) && defined(HAVE_PTHREAD_SETAFFINITY_NP)

typedef struct cpu_mask {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
} cpu_mask;

static bool read_allowed_mask(cpu_mask *mask) {
    cpu_mask of_main_thread;
    if (sched_getaffinity(0, sizeof *mask, mask->sets) != 0) return false;
    if (sched_getaffinity(getpid(), sizeof *mask, of_main_thread.sets) == 0)
        CPU_OR_S(sizeof *mask, mask->sets, mask->sets, of_main_thread.sets);
    return true;
}

bool trivet_allowed_cpus(hwloc_bitmap_t cpus) {
    cpu_mask mask;
    if (!read_allowed_mask(&mask)) return false;
    for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof mask, mask.sets) && hwloc_bitmap_set(cpus, cpu) != 0)
            return false;
    return true;
}

int trivet_current_cpu(void) { return sched_getcpu(); }

void trivet_leave_cpu(int cpu) {
    cpu_mask own;
    if (sched_getaffinity(0, sizeof own, own.sets) != 0) return;
    cpu_mask others = own;
    CPU_CLR_S((size_t)cpu, sizeof others, others.sets);
    if (sched_setaffinity(0, sizeof others, others.sets) == 0)
        sched_setaffinity(0, sizeof own, own.sets);
}

static void configure_thread(const char *name) {
    cpu_mask mask;
    if (read_allowed_mask(&mask)) pthread_setaffinity_np(pthread_self(), sizeof mask, mask.sets);
    pthread_setname_np(pthread_self(), name);
}

#else

bool trivet_allowed_cpus(hwloc_bitmap_t cpus) {
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 && hwloc_bitmap_set_range(cpus, 0, (int)online - 1) == 0;
}

int trivet_current_cpu(void) { return -1; }

void trivet_leave_cpu(int cpu) { (void)cpu; }

static void configure_thread(const char *name) { (void)name; }

#endif

typedef struct thread_start {
    void *(*body)(void *);
    void *argument;
    char name[16]; /* all that the kernel keeps */
} thread_start;

static void *run_thread(void *argument) {
    const thread_start start = *(thread_start *)argument;
    free(argument);
    configure_thread(start.name);
    return start.body(start.argument);
}

trivet_status trivet_thread_start(const char *name, void *(*body)(void *), void *argument,
                                  pthread_t *out_thread, trivet_error *error) {
    thread_start *start = malloc(sizeof *start);
    if (!start) return trivet_out_of_memory(error);
    *start = (thread_start){.body = body, .argument = argument};
    memcpy(start->name, name, strnlen(name, sizeof start->name - 1));
    const sigset_t signals = trivet_block_signals();
    const int failure = pthread_create(out_thread, NULL, run_thread, start);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    if (!failure) return TRIVET_OK;
    free(start);
    return TRIVET_FAIL(error, TRIVET_ERROR_MEMORY, "cannot start the thread %s: %s", name,
                       strerror(failure));
}

#if defined(HAVE___CXA_THREAD_ATEXIT_IMPL) && defined(HAVE_GETTID)

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): in no header. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *in_library);

/* exit() begins with the calling thread's thread_local destructors. */
bool trivet_before_exit_handlers(void (*handler)(void *)) {
    static char in_library;
    return gettid() == getpid() && __cxa_thread_atexit_impl(handler, NULL, &in_library) == 0;
}

#else

bool trivet_before_exit_handlers(void (*handler)(void *)) {
    (void)handler;
    return false;
}

#endif

size_t trivet_page_bytes(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void *trivet_pages_map(size_t bytes) {
    /* A huge page must be aligned to its size, so map more and cut off both ends. */
    const size_t spare = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    char *mapped =
        mmap(NULL, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    if (!spare) return mapped;
    const size_t head = -(uintptr_t)mapped % HUGE_PAGE_BYTES;
    if (head) munmap(mapped, head);
    munmap(mapped + head + bytes, spare - head);
#ifdef MADV_HUGEPAGE
    madvise(mapped + head, bytes, MADV_HUGEPAGE);
#endif
    return mapped + head;
}

void trivet_pages_unmap(void *pages, size_t bytes) { munmap(pages, bytes); }

void trivet_heap_trim(void) {
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}

void trivet_pages_discard(void *pages, size_t bytes) { madvise(pages, bytes, MADV_DONTNEED); }

bool trivet_request_amx(void) {
#if defined(__linux__) && defined(__x86_64__)
    /* ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older headers lack. */
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
    return false;
#endif
}

bool trivet_has_neon_dot_product(void) {
#if defined(__linux__) && defined(__aarch64__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

void trivet_processor_name(char *out_name, size_t bytes) {
#if defined(__x86_64__)
    unsigned words[13] = {0};
    for (size_t leaf = 0; leaf < 3; leaf++) {
        unsigned *out = words + 4 * leaf;
        __get_cpuid(0x80000002U + (unsigned)leaf, &out[0], &out[1], &out[2], &out[3]);
    }
    const char *name = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(name);
    while (length && name[length - 1] == ' ') length--;
    (void)snprintf(out_name, bytes, "%.*s", length, name);
#else
    (void)snprintf(out_name, bytes, "aarch64");
#endif
}

uint64_t trivet_host_memory_bytes(void) {
    const long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (uint64_t)pages * trivet_page_bytes() : 0;
}
