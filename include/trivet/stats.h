/* A runtime's status and statistics, as structs, JSON and Prometheus text. Counting is always on,
 * and counts run from the runtime's creation.
 *
 * The library allocates the `_stats` structs and histograms, and sets their `size`. They may gain
 * fields, so lists hold pointers. Find an operation or a device by name, not by index, because a
 * later release may have more. */
#ifndef TRIVET_STATS_H
#define TRIVET_STATS_H

#include <trivet/memory.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_LABELS 32

typedef struct trivet_histogram {
    size_t size;
    uint64_t count;
    double sum;
    size_t bucket_count;
    const double *bounds;   /* ascending; the last is infinity */
    const uint64_t *counts; /* of the values up to each bound, and above the one before */
} trivet_histogram;

typedef struct trivet_device_stats {
    size_t size;
    const trivet_device_info *info;
    uint64_t failures;                  /* how often it was set aside or lost */
    uint64_t uploads, upload_bytes;     /* from the host to the device */
    uint64_t downloads, download_bytes; /* from the device to the host */
    uint64_t screened_queries;
    uint64_t rescored_rows; /* rows that screening those queries could not rule out */
    uint64_t shares;        /* its shares of calls that were split between devices */
    double share_seconds;   /* the time spent on those shares */
} trivet_device_stats;

/* One operation on one device. A call belongs to the first device that its trivet_report names.
 */
typedef struct trivet_usage_stats {
    size_t size;
    const trivet_device_info *device;
    uint64_t calls;
    uint64_t rows; /* queries, tasks, texts, input rows or grids */
    const trivet_histogram *seconds;
} trivet_usage_stats;

/* Compares calls of one size that "auto" has timed on both the CPU and the device, summed over all
 * objects. Searches and model terms inside scores and assigns count as search and predict. */
typedef struct trivet_speedup_stats {
    size_t size;
    const trivet_device_info *device;
    size_t rows;    /* the calls had at least this many rows, and fewer than twice as many */
    double speedup; /* the CPU's time over the device's */
} trivet_speedup_stats;

typedef struct trivet_operation_stats {
    size_t size;
    const char *name;     /* "search", "score", "assign", "encode", "predict", "cosine" or "grid" */
    uint64_t calls, rows; /* on all devices */
    uint64_t failures;    /* calls that failed for lack of a device or memory; not in `calls` */
    uint64_t fallbacks;   /* calls with any reason but preferred, faster and measuring */
    const uint64_t *reasons; /* calls, by trivet_reason */
    size_t reason_count;
    const trivet_usage_stats *const *usage;
    size_t usage_count;
    const trivet_speedup_stats *const *speedups;
    size_t speedup_count;
} trivet_operation_stats;

/* Sums over the runtime's queues. */
typedef struct trivet_queue_stats {
    size_t size;
    uint64_t capacity;
    uint64_t waiting, running, completed; /* current requests; `completed` are not yet recycled */
    uint64_t submitted, cancelled;
    uint64_t refused; /* with TRIVET_ERROR_BUSY */
    const trivet_histogram *batch_requests;
    const trivet_histogram *wait_seconds; /* of each batch's oldest request, until it ran */
} trivet_queue_stats;

typedef struct trivet_kernel_cache_stats {
    size_t size;
    uint64_t memory_hits, disk_hits, misses;
} trivet_kernel_cache_stats;

typedef struct trivet_stats {
    size_t size;
    double uptime_seconds;
    /* As trivet_runtime_device lists them, but a backend that is not loaded has one entry. */
    const trivet_device_stats *const *devices;
    size_t device_count;
    const trivet_operation_stats *const *operations;
    size_t operation_count;
    const trivet_queue_stats *queue;
    const trivet_pool_stats *pool;
    const trivet_kernel_cache_stats *kernel_cache;
} trivet_stats;

typedef enum trivet_stats_format {
    TRIVET_STATS_PROMETHEUS = 0, /* serve it as TRIVET_PROMETHEUS_CONTENT_TYPE */
    TRIVET_STATS_JSON = 1        /* one object on one line, with the structs' field names */
} trivet_stats_format;

#define TRIVET_PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The name is ASCII letters, digits and "_", begins with neither a digit nor "__", and is not one
 * that Trivet's metrics use. The value is any UTF-8. Each has up to TRIVET_MAX_NAME_BYTES. */
typedef struct trivet_label {
    const char *name;
    const char *value;
} trivet_label;

typedef struct trivet_stats_text_options {
    size_t size;
    const trivet_label *labels; /* put on every sample; in JSON, under "labels" */
    size_t label_count;
} trivet_stats_text_options;

TRIVET_API void trivet_stats_text_options_init(trivet_stats_text_options *options, size_t size);

/* Copies the current figures. The copy may outlive the runtime. It counts every call that has
 * returned, and may partly count one that is ending. This loads no driver and waits for no device
 * or call, so an event loop may call it. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_stats_create(trivet_runtime *runtime,
                                                             trivet_stats **out_stats,
                                                             trivet_error *error);

/* Frees the statistics and all that they point to. NULL is ignored. */
TRIVET_API void trivet_stats_destroy(trivet_stats *stats);

/* Formats the statistics as UTF-8 that ends with a newline and a NUL. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_stats_text_create(
    const trivet_stats *stats, trivet_stats_format format, const trivet_stats_text_options *options,
    char **out_text, trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_stats_text_destroy(char *text);

#ifdef __cplusplus
}
#endif

#endif
