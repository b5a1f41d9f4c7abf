/* Everything that differs between operating systems. */
#ifndef TRIVET_RUNTIME_OS_PLATFORM_H
#define TRIVET_RUNTIME_OS_PLATFORM_H

#include <trivet/status.h>

#include <limits.h>
#include <pthread.h>
#include <signal.h>

struct hwloc_bitmap_s;

/* A monotonic clock. */
uint64_t trivet_now_ns(void);

/* The same clock as of the kernel's last tick, some milliseconds ago. It is far quicker to read. */
uint64_t trivet_coarse_ns(void);

/* The processor's own counter, which takes half as long to read. It is for statistics only. */
static inline uint64_t trivet_ticks(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/* Nanoseconds per tick. The first call in a process takes 50 microseconds to measure it. */
double trivet_tick_ns(void);

/* A condition variable whose deadlines are times of trivet_now_ns. Waits may wake spuriously. */
void trivet_condition_init(pthread_cond_t *condition);
void trivet_condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                 uint64_t deadline_ns);

/* Blocks every signal for this thread, and so for those that it starts. Returns the old mask. */
sigset_t trivet_block_signals(void);

/* Starts a thread with every signal blocked, so that the host's handlers never run on it. It may
 * use all of trivet_allowed_cpus, even if the caller is pinned to one. */
trivet_status trivet_thread_start(const char *name, void *(*body)(void *), void *argument,
                                  pthread_t *out_thread, trivet_error *error);

/* Adds the CPUs that the main thread or the calling one may run on. False if that is not known. */
bool trivet_allowed_cpus(struct hwloc_bitmap_s *cpus);

/* The CPU that this thread is on, or -1. */
int trivet_current_cpu(void);

/* Moves this thread to another of its CPUs, if it has one. Its affinity ends as it was. */
void trivet_leave_cpu(int cpu);

size_t trivet_page_bytes(void);

/* Fresh pages, or NULL. `bytes` is a whole number of them. Large runs get huge pages if they can.
 */
void *trivet_pages_map(size_t bytes);
void trivet_pages_unmap(void *pages, size_t bytes);

/* Gives the memory of whole pages back to the system. They stay mapped, and lose their contents. */
void trivet_pages_discard(void *pages, size_t bytes);

/* Returns the heap's free pages to the system, which glibc does not do between blocks that are in
 * use. It may take tens of milliseconds. */
void trivet_heap_trim(void);

/* An environment variable; NULL if it is unset or empty, or if the program is set-user-ID. */
const char *trivet_environment(const char *name);

/* Whether `code` lies in a library that was loaded after the one that holds `earlier`. */
bool trivet_is_loaded_after(uintptr_t code, uintptr_t earlier);

/* Whether the PCI bus has a display controller of this vendor. `root` is a prefix for /sys. */
bool trivet_has_pci_display(const char *root, unsigned vendor);

/* Asks the system to let the whole process use AMX's registers. False if it will not. */
bool trivet_request_amx(void);

bool trivet_has_neon_dot_product(void);

void trivet_processor_name(char *out_name, size_t bytes);
uint64_t trivet_host_memory_bytes(void);

/* Registers `handler` to run when the main thread calls exit, before every atexit handler and
 * destructor. Returns false if called from another thread, or if the system has no such hook. */
bool trivet_before_exit_handlers(void (*handler)(void *));

/* Spins before it blocks. For a mutex that is usually held for less time than a sleep and wake. */
void trivet_lock_brief_mutex(pthread_mutex_t *mutex);

static inline void trivet_prefetch_to_write(const char *address) {
#if defined(__x86_64__)
    /* The builtin emits a prefetch for reading, unless the whole build targets newer processors. */
    __asm__ volatile("prefetchw %0" ::"m"(*address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* For the body of a spin loop. */
static inline void trivet_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

#endif
