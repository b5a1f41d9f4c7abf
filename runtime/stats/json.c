/* Writes statistics as JSON. Jansson takes ownership of each value, and propagates a NULL. */
#include "runtime/stats/text.h"

#include <jansson.h>
#include <math.h>

/* For the format "sI". */
#define NUMBER(record, field) #field, (json_int_t)(record)->field

static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

static json_t *put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

static json_t *histogram_of(const trivet_histogram *histogram) {
    json_t *bounds = json_array();
    json_t *counts = json_array();
    for (size_t at = 0; at < histogram->bucket_count; at++) {
        const double bound = histogram->bounds[at];
        bounds = append(bounds, isfinite(bound) ? json_real(bound) : json_null());
        counts = append(counts, json_integer((json_int_t)histogram->counts[at]));
    }
    return json_pack("{sI sf so so}", NUMBER(histogram, count), "sum", histogram->sum, "bounds",
                     bounds, "counts", counts);
}

static json_t *info_of(const trivet_device_info *info) {
    return json_pack("{ss ss ss ss ss ss ss sb sI sI}", "name", info->name, "backend",
                     info->backend, "description", info->description, "driver", info->driver,
                     "reason", info->reason, "same_as", info->same_as, "state",
                     trivet_device_state_name(info->state), "screens_only", info->screens_only,
                     NUMBER(info, memory_bytes), NUMBER(info, compute_units));
}

static json_t *device_of(const trivet_device_stats *device) {
    return json_pack("{so sI sI sI sI sI sI sI sI sf}", "info", info_of(device->info),
                     NUMBER(device, failures), NUMBER(device, uploads),
                     NUMBER(device, upload_bytes), NUMBER(device, downloads),
                     NUMBER(device, download_bytes), NUMBER(device, screened_queries),
                     NUMBER(device, rescored_rows), NUMBER(device, shares), "share_seconds",
                     device->share_seconds);
}

static json_t *usage_of(const trivet_usage_stats *usage) {
    return json_pack("{ss sI sI so}", "device", usage->device->name, NUMBER(usage, calls),
                     NUMBER(usage, rows), "seconds", histogram_of(usage->seconds));
}

static json_t *speedup_of(const trivet_speedup_stats *speedup) {
    return json_pack("{ss sI sf}", "device", speedup->device->name, NUMBER(speedup, rows),
                     "speedup", speedup->speedup);
}

static json_t *operation_of(const trivet_operation_stats *operation) {
    json_t *reasons = json_object();
    json_t *usage = json_array();
    json_t *speedups = json_array();
    for (size_t at = 0; at < operation->reason_count; at++)
        reasons = put(reasons, trivet_reason_name((trivet_reason)at),
                      json_integer((json_int_t)operation->reasons[at]));
    for (size_t at = 0; at < operation->usage_count; at++)
        usage = append(usage, usage_of(operation->usage[at]));
    for (size_t at = 0; at < operation->speedup_count; at++)
        speedups = append(speedups, speedup_of(operation->speedups[at]));
    return json_pack("{ss sI sI sI sI so so so}", "name", operation->name, NUMBER(operation, calls),
                     NUMBER(operation, rows), NUMBER(operation, failures),
                     NUMBER(operation, fallbacks), "reasons", reasons, "usage", usage, "speedups",
                     speedups);
}

static json_t *queue_of(const trivet_queue_stats *queue) {
    return json_pack("{sI sI sI sI sI sI sI so so}", NUMBER(queue, capacity),
                     NUMBER(queue, waiting), NUMBER(queue, running), NUMBER(queue, completed),
                     NUMBER(queue, submitted), NUMBER(queue, cancelled), NUMBER(queue, refused),
                     "batch_requests", histogram_of(queue->batch_requests), "wait_seconds",
                     histogram_of(queue->wait_seconds));
}

static json_t *pool_of(const trivet_pool_stats *pool) {
    return json_pack("{sI sI sI sI sI sI sI sI sI}", NUMBER(pool, requests), NUMBER(pool, reused),
                     NUMBER(pool, used_bytes), NUMBER(pool, kept_bytes), NUMBER(pool, peak_bytes),
                     NUMBER(pool, locked_bytes), NUMBER(pool, device_bytes),
                     NUMBER(pool, resident_host_bytes), NUMBER(pool, resident_device_bytes));
}

static json_t *cache_of(const trivet_kernel_cache_stats *cache) {
    return json_pack("{sI sI sI}", NUMBER(cache, memory_hits), NUMBER(cache, disk_hits),
                     NUMBER(cache, misses));
}

bool trivet_stats_write_json(FILE *file, const trivet_stats *stats,
                             const trivet_stats_text_options *options) {
    json_t *labels = json_object();
    json_t *devices = json_array();
    json_t *operations = json_array();
    for (size_t at = 0; at < options->label_count; at++)
        labels = put(labels, options->labels[at].name, json_string(options->labels[at].value));
    for (size_t at = 0; at < stats->device_count; at++)
        devices = append(devices, device_of(stats->devices[at]));
    for (size_t at = 0; at < stats->operation_count; at++)
        operations = append(operations, operation_of(stats->operations[at]));
    json_t *all = json_pack("{ss so sf so so so so so}", "version", trivet_version(), "labels",
                            labels, "uptime_seconds", stats->uptime_seconds, "devices", devices,
                            "operations", operations, "queue", queue_of(stats->queue), "pool",
                            pool_of(stats->pool), "kernel_cache", cache_of(stats->kernel_cache));
    const bool written = all && json_dumpf(all, file, JSON_COMPACT | JSON_REAL_PRECISION(15)) == 0;
    json_decref(all);
    return written && fputc('\n', file) != EOF;
}
