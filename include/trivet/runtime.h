/* The runtime: devices, workers, the memory pool and the kernel cache. One is enough for a process,
 * and each further one has its own workers and pool. */
#ifndef TRIVET_RUNTIME_H
#define TRIVET_RUNTIME_H

#include <trivet/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trivet_runtime trivet_runtime;

typedef enum trivet_log_level {
    TRIVET_LOG_WARNING = 0,
    TRIVET_LOG_INFO = 1,
    TRIVET_LOG_DEBUG = 2
} trivet_log_level;

typedef enum trivet_device_state {
    TRIVET_DEVICE_MISSING = 0,   /* no driver, no device, or one that cannot serve */
    TRIVET_DEVICE_IDLE = 1,      /* found, and not started yet */
    TRIVET_DEVICE_STARTING = 2,  /* its driver is starting, or it is being tested */
    TRIVET_DEVICE_READY = 3,     /* it passed the known-answer test */
    TRIVET_DEVICE_SET_ASIDE = 4, /* it failed, and is tried again later */
    TRIVET_DEVICE_LOST = 5,      /* it failed, and stays out until the process restarts */
    TRIVET_DEVICE_UNUSED = 6     /* the options exclude it */
} trivet_device_state;

/* Describes one device, or a backend that has no device. */
typedef struct trivet_device_info {
    size_t size;
    char name[32];    /* "cuda:0", "opencl:1" or "cpu"; the backend's name if it has no device */
    char backend[16]; /* "cuda", "opencl" or "cpu" */
    char description[128]; /* the vendor's name for it */
    char driver[128];      /* the driver's version; for the CPU, the kernel in use */
    char reason[512];      /* the cause of `state` or `screens_only`; may be empty */
    char same_as[32];      /* an earlier entry that is the same hardware, or empty */
    trivet_device_state state;
    bool screens_only; /* inexact: it only narrows searches; the CPU rescores and predicts */
    uint64_t memory_bytes;
    size_t compute_units;
} trivet_device_info;

/* Callbacks come from any thread, several at once, and must not call into the runtime. */
typedef void trivet_log_callback(void *user_data, trivet_log_level level, const char *message);
typedef void trivet_event_callback(void *user_data, const trivet_device_info *device);

typedef struct trivet_runtime_options {
    size_t size;
    /* "auto" (or NULL) takes CUDA, then OpenCL, then the CPU, and moves a call to the CPU while a
     * GPU starts or where the CPU is measured to be faster. One name ("cuda", "opencl", "cpu")
     * means that backend or an error. A list ("cuda,cpu") is a strict order of fallback. */
    const char *backend;
    /* A device's name ("cuda:1"), or its number ("1") within the first backend named. Other GPUs
     * are then not used. NULL selects the best.
     *
     * Several devices ("cuda:0,opencl:1,cpu") share the work. "all" means every device that
     * `backend` allows, each card once. A table or roster is copied to each device that has room,
     * or else sharded. If `backend` allows the CPU, it runs what no other device can, even if
     * unnamed. */
    const char *device;
    /* If false, a call fails when its device fails. Default: true. */
    bool fallback;
    /* Threads that compute one call, the caller's included. 0, the default, counts the cores that
     * the affinity mask and the container's quota allow. */
    size_t threads;
    /* One of the names from trivet_cpu_kernel_name. NULL takes the fastest. */
    const char *cpu_kernel;
    /* Asks Linux to let this process use AMX, which enlarges its signal frames. Default: false. */
    bool use_amx;
    /* How long a device may go without progress before it counts as failed; at least 1. Compiling
     * gets 12 times as long, and at least a minute. Default: 10,000. */
    uint32_t timeout_ms;
    /* How long a failed device is set aside before it is tried again. The time doubles with each
     * failure in a row, up to five minutes. Default: 1,000. */
    uint32_t retry_ms;
    /* Free memory that the pool keeps for reuse. Default: 512 MiB. */
    size_t pool_bytes;
    /* Where compiled kernels are kept. NULL means trivet under XDG_CACHE_HOME or ~/.cache. */
    const char *cache_directory;
    /* The kernel cache's limit on disk; 0 keeps kernels in memory only. Default: 256 MiB. */
    size_t cache_bytes;
    trivet_log_callback *on_log;
    trivet_event_callback *on_event; /* called each time a device changes state */
    void *user_data;                 /* given to both callbacks until the runtime is destroyed */
    /* With several devices: shards even tables and rosters that would fit. Default: false. */
    bool always_shard;
    /* With several devices: gives each an equal share of every call, whatever its speed and the
     * call's size. Default: false. */
    bool even_shares;
    /* The most memory to allocate on each GPU, besides its driver's own. An eighth is reserved for
     * scratch space. 0, the default, sets no limit. */
    size_t device_memory_bytes;
} trivet_runtime_options;

/* Why a call ran where it did. "Earlier" means earlier in the order of preference. */
typedef enum trivet_reason {
    TRIVET_REASON_PREFERRED = 0, /* the first usable device in the order */
    TRIVET_REASON_FASTER = 1,    /* the CPU is faster at this size, or than starting a GPU */
    TRIVET_REASON_WARMING = 2,   /* an earlier device is still starting, compiling or uploading */
    TRIVET_REASON_SET_ASIDE = 3, /* an earlier device is set aside or lost */
    TRIVET_REASON_FAILED = 4,    /* an earlier device failed during this call */
    TRIVET_REASON_NO_MEMORY = 5, /* an earlier device had no room for this call */
    TRIVET_REASON_TIMEOUT = 6,   /* an earlier device timed out during this call */
    TRIVET_REASON_INEXACT = 7,   /* an earlier device failed this call's known-answer test */
    TRIVET_REASON_MEASURING = 8  /* the call was used to learn which device is faster */
} trivet_reason;

/* Where a call ran. Pass one in a call's options to have it filled. A call made of several jobs
 * reports the one that fell back furthest. */
typedef struct trivet_report {
    size_t size;
    /* The device's name, valid as long as the runtime. Empty if the call had nothing to compute. If
     * devices shared the work, it lists those that took part, such as "cuda:0,cuda:1". */
    const char *device;
    trivet_reason reason;
} trivet_report;

TRIVET_API void trivet_runtime_options_init(trivet_runtime_options *options, size_t size);
TRIVET_API void trivet_device_info_init(trivet_device_info *info, size_t size);
TRIVET_API void trivet_report_init(trivet_report *report, size_t size);

/* Creates a runtime; `options` may be NULL. Under "auto" this starts no driver or thread, unless it
 * must find `device`. If backends are named, it starts the first that works, or fails with
 * TRIVET_ERROR_UNAVAILABLE and each one's reason. Devices that share the work are all started. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_runtime_create(
    const trivet_runtime_options *options, trivet_runtime **out_runtime, trivet_error *error);

/* Destroy the runtime's queues, models, tables, rosters and buffers first. NULL is ignored. */
TRIVET_API void trivet_runtime_destroy(trivet_runtime *runtime);

/* Starts and tests every allowed device. Uploads each model, table and roster to the first device
 * with room, or to all that share the work, and compiles their kernels. Blocks until that is done,
 * and fails only where a normal call would. Warming up is optional. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_runtime_warm_up(trivet_runtime *runtime,
                                                                trivet_error *error);

/* Loads the drivers, if need be, and counts the entries that trivet_runtime_device lists: every
 * device in order of preference, and one entry for each backend that has none. */
TRIVET_API size_t trivet_runtime_device_count(trivet_runtime *runtime);

TRIVET_API TRIVET_MUST_USE trivet_status trivet_runtime_device(trivet_runtime *runtime,
                                                               size_t index,
                                                               trivet_device_info *out_info,
                                                               trivet_error *error);

/* Names the CPU kernels that this machine can run, fastest first; NULL past the last. All give the
 * same answers. */
TRIVET_API const char *trivet_cpu_kernel_name(size_t index);

/* Each returns a static lower-case name, such as "set_aside". */
TRIVET_API const char *trivet_device_state_name(trivet_device_state state);
TRIVET_API const char *trivet_reason_name(trivet_reason reason);

#ifdef __cplusplus
}
#endif

#endif
