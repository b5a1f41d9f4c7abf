/* The interface between dispatch and a backend. Any thread may call any entry, and several threads
 * may call the entries of one open device at once. */
#ifndef TRIVET_RUNTIME_BACKEND_H
#define TRIVET_RUNTIME_BACKEND_H

#include "runtime/cache/kernel_cache.h"
#include "runtime/jobs/network.h"
#include "runtime/jobs/search_job.h"
#include "runtime/memory/pool.h"
#include "runtime/os/workers.h"
#include "runtime/stats/count.h"

enum {
    TRIVET_MAX_BACKEND_DEVICES = 16,
    TRIVET_COMPILE_TIMEOUTS = 12 /* how many time-outs a compilation may take */
};

/* The runtime's facilities for backends. They outlive every open device. */
typedef struct trivet_services {
    trivet_pool *pool;
    trivet_workers *workers;
    trivet_kernel_cache *kernel_cache;
    trivet_device_counters *host_counters; /* the CPU's */
    const struct trivet_backend *host;     /* the CPU's vtable */
    trivet_logger logger;
    const char *cpu_kernel; /* NULL for the fastest */
    bool use_amx;
    size_t device_memory_bytes; /* the most to take of each device; 0 for no limit */
} trivet_services;

/* A device that `discover` found. Its index in the backend's list is its device number. */
typedef struct trivet_candidate {
    char description[128];
    char driver[128];
    char hardware_id[64]; /* equal for one card seen twice, such as its PCI address; or empty */
    uint8_t uuid[16];  /* tells apart one backend's partitions of a card, as under MIG; or zeros */
    char refusal[512]; /* why it cannot serve; or empty */
    bool is_host;      /* it runs on the CPU, so it is used only if its backend is named */
    double merit;      /* orders the devices of one backend, highest first */
    uint64_t memory_bytes;
    size_t compute_units;
    uintptr_t handle;                 /* the backend's own */
    trivet_device_counters *counters; /* set by the runtime, before it opens the device */
} trivet_candidate;

typedef struct trivet_interval {
    size_t first, end;
} trivet_interval;

/* All the rows of a store, including those that are added later. */
#define TRIVET_WHOLE_STORE ((trivet_interval){0, SIZE_MAX})

static inline size_t trivet_interval_size(trivet_interval range) { return range.end - range.first; }

static inline bool trivet_intervals_are_equal(trivet_interval a, trivet_interval b) {
    return a.first == b.first && a.end == b.end;
}

/* A replica is what a device keeps for one host copy: its kernels and its copy of the data. */
typedef struct trivet_backend_operation {
    /* Optional, with destroy_replica. Compiles. Reads only the host copy's constant fields. */
    trivet_status (*create_replica)(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error);
    /* Optional. Uploads the data, which nothing writes meanwhile. No job runs on the replica then,
     * unless it has `follows`. After a failure the replica can be updated again or destroyed. */
    trivet_status (*update_replica)(void *device, void *replica, const void *host_copy,
                                    trivet_error *error);
    void (*destroy_replica)(void *device, void *replica);

    /* Only for a host copy with versions. `start` must bring the replica to the job's version,
     * while other jobs may be running on others. This tells whether that takes only a small patch;
     * if not, an update would help. It must return at once, without calling the driver. */
    bool (*follows)(const void *replica, const void *host_copy);

    /* Starts a job. If it gives no ticket, the job has finished. After a failure there is no
     * ticket, and nothing touches the caller's memory any more. */
    trivet_status (*start)(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error);

    /* Optional, with hold_rows, if the host copy is a trivet_store that can be sharded. Returns how
     * many rows fit on the device, or SIZE_MAX for all, counting the memory of `replica` (which may
     * be NULL) as free. It must return at once, without calling the driver. */
    size_t (*rows_that_fit)(void *device, const void *replica, const void *host_copy);
    /* Sets the rows for update_replica to upload. They are whole items, and jobs stay in them. */
    void (*hold_rows)(void *replica, trivet_interval rows);
} trivet_backend_operation;

/* After TRIVET_ERROR_MEMORY, _LIMIT, _UNSUPPORTED or _CANCELLED from any entry, the device is still
 * usable. After any other failure it is not. The CPU has every operation, and keeps no replicas. */
typedef struct trivet_backend {
    const char *name;

    /* Loads the driver and lists its devices. With none, it fails with TRIVET_ERROR_UNAVAILABLE and
     * a reason that says what to install. `named` is whether the caller asked for this backend. */
    trivet_status (*discover)(const trivet_services *services, bool named,
                              trivet_candidate out_candidates[TRIVET_MAX_BACKEND_DEVICES],
                              size_t *out_count, trivet_error *error);

    /* `timeout_ns` bounds each wait that the backend makes by itself, as in an upload. */
    trivet_status (*open)(const trivet_services *services, const trivet_candidate *candidate,
                          uint64_t timeout_ns, void **out_device, trivet_error *error);

    /* Called after its replicas are destroyed. On a failed device, either may block for ever. */
    void (*close)(void *device);

    /* Optional, with abandon, for a backend that gives tickets. Runs the job to its end and frees
     * the ticket. Fails with TRIVET_ERROR_TIMEOUT if the job makes no progress for `timeout_ns`.
     * After any failure the caller must abandon the ticket. */
    trivet_status (*wait)(void *ticket, uint64_t timeout_ns, trivet_error *error);

    /* Frees a ticket without blocking. Work that is still running writes only to memory that the
     * backend reserves until the device is closed. */
    void (*abandon)(void *ticket);

    /* Optional. Whether an error has put this backend out of use until the process restarts. */
    bool (*is_lost)(void);

    /* Only the CPU has these three. The first gives the defined arithmetic for work on the host, in
     * the instruction set of the CPU kernel that the caller named, or else in the fastest. */
    const struct trivet_host_arithmetic *(*arithmetic)(const trivet_services *services);
    /* Tells how to round an encoder's weights for that kernel. */
    struct trivet_row_coder (*coder)(const trivet_services *services);
    /* Finishes `count` queries for a device that only screens. Each query has `stride` words of
     * `summaries`: two for each 32 rows, from the first tile of the job's range (see
     * backends/arithmetic/bound.h). */
    trivet_status (*rescore)(const trivet_services *services, const trivet_search_job *job,
                             size_t first, size_t count, const uint32_t *summaries, size_t stride,
                             trivet_error *error);

    const trivet_backend_operation *operations[TRIVET_OPERATION_COUNT];
} trivet_backend;

/* In order of preference, at most four, up to a NULL; the last is the CPU. Defined in
 * backends/list.c. */
extern const trivet_backend *const trivet_backends[];

#endif
