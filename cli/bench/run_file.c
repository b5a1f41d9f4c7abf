#include "cli/bench/run_file.h"

#include "cli/base/message.h"
#include "cli/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

enum { SCHEMA_VERSION = 1, DIGITS = 6 };

const char *const point_status_words[] = {[POINT_OK] = "ok",
                                          [POINT_SKIPPED] = "skipped",
                                          [POINT_UNAVAILABLE] = "unavailable",
                                          [POINT_FAILED] = "failed",
                                          [POINT_WRONG] = "wrong"};

static json_t *set(json_t *object, const char *key, json_t *value) {
    return allocated(json_object_set_new(object, key, value) == 0 ? value : NULL);
}

static json_t *append_object(json_t *parent, const char *key) {
    json_t *object = json_object();
    const bool added = json_array_append_new(json_object_get(parent, key), object) == 0;
    return allocated(added ? object : NULL);
}

/* Escapes the text, since a driver's may not be UTF-8. */
void run_set_text(json_t *object, const char *key, const char *text) {
    if (!text || !*text) return;
    char printable[MESSAGE_BYTES];
    text_make_printable(text, sizeof printable, printable, sizeof printable);
    set(object, key, json_string(printable));
}

void run_set_number(json_t *object, const char *key, double number) {
    if (isfinite(number)) set(object, key, json_real(number));
}

void run_set_count(json_t *object, const char *key, uint64_t count) {
    set(object, key, json_integer((json_int_t)count));
}

void run_set_checksum(json_t *object, const char *key, uint64_t checksum) {
    set(object, key, json_sprintf("%016" PRIx64, checksum));
}

void run_set_status(json_t *object, point_status status, const char *reason) {
    run_set_text(object, "status", point_status_words[status]);
    run_set_text(object, "reason", reason);
}

static void set_start(json_t *run) {
    const time_t now = time(NULL);
    struct tm utc;
    char text[32];
    if (gmtime_r(&now, &utc) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &utc))
        run_set_text(run, "started", text);
}

static void set_system(arena *memory, json_t *machine) {
    struct utsname system;
    if (uname(&system) != 0) return;
    run_set_text(machine, "system", arena_format(memory, "%s %s", system.sysname, system.release));
    run_set_text(machine, "architecture", system.machine);
}

json_t *run_create(arena *memory, const command *self, const char *program,
                   const run_settings *given) {
    if (given->price < 0) usage_error(self, "--price cannot be negative");
    json_t *run = arena_keep(memory, json_object());
    run_set_text(run, "schema", "trivet-bench");
    run_set_count(run, "version", SCHEMA_VERSION);
    run_set_text(run, "program", program);
    run_set_text(run, "trivet", trivet_version());
    if (given->label && *given->label &&
        json_object_set_new(run, "label", json_string(given->label)))
        usage_error(self, "--label is not UTF-8");
    if (given->price > 0) run_set_number(run, "price_per_hour", given->price);
    set_start(run);
    set(run, "quick", json_boolean(given->quick));
    set_system(memory, set(run, "machine", json_object()));
    set(run, "devices", json_array());
    set(run, "series", json_array());
    return run;
}

void run_add_device(json_t *run, const trivet_device_info *device) {
    json_t *entry = append_object(run, "devices");
    run_set_text(entry, "name", device->name);
    run_set_text(entry, "backend", device->backend);
    run_set_text(entry, "description", device->description);
    run_set_text(entry, "driver", device->driver);
    run_set_text(entry, "state", trivet_device_state_name(device->state));
    run_set_text(entry, "reason", device->reason);
    run_set_text(entry, "same_as", device->same_as);
    if (device->memory_bytes) run_set_count(entry, "memory_bytes", device->memory_bytes);
    if (device->compute_units) run_set_count(entry, "compute_units", device->compute_units);
    if (strcmp(device->backend, "cpu") != 0) return;
    json_t *machine = json_object_get(run, "machine");
    run_set_text(machine, "cpu", device->description);
    run_set_count(machine, "threads", device->compute_units);
    run_set_count(machine, "memory_bytes", device->memory_bytes);
}

json_t *run_add_series(json_t *run, const series_heading *heading) {
    json_t *series = append_object(run, "series");
    run_set_text(series, "name", heading->name);
    run_set_text(series, "title", heading->title);
    run_set_text(series, "group", heading->group);
    if (heading->parameters) set(series, "parameters", json_incref(heading->parameters));
    run_set_text(series, "device", heading->device);
    run_set_text(series, "variant", heading->variant);
    run_set_text(series, "x_name", heading->x_name);
    run_set_text(series, "x_unit", heading->x_unit);
    run_set_text(series, "unit", heading->unit);
    run_set_text(series, "better", heading->higher_is_better ? "higher" : "lower");
    run_set_text(series, "rate_unit", heading->rate_unit);
    run_set_status(series, POINT_OK, NULL);
    set(series, "points", json_array());
    return series;
}

json_t *run_add_point(json_t *series, size_t x) {
    json_t *point = append_object(series, "points");
    if (x) run_set_count(point, "x", x);
    run_set_status(point, POINT_OK, NULL);
    return point;
}

void run_set_figures(json_t *point, summary figures, double work) {
    run_set_number(point, "value", figures.median);
    if (figures.spread > 0) run_set_number(point, "spread", figures.spread);
    if (figures.p99 > 0) run_set_number(point, "p99", figures.p99);
    run_set_count(point, "samples", figures.count);
    if (work > 0) run_set_number(point, "rate", work / figures.median);
}

void run_print(const json_t *value, FILE *stream) {
    (void)json_dumpf(value, stream, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS));
    (void)fputc('\n', stream);
}
