#include "cli/report/run.h"

#include "cli/base/message.h"
#include "cli/base/text.h"
#include "cli/report/json_file.h"

#include <stdlib.h>
#include <string.h>

enum {
    SCHEMA_VERSION = 1,
    MAX_SERIES = 1000,
    MAX_POINTS = 200,
    MAX_DEVICES = 200,
    MAX_PARAMETERS = 32,
    TEXT_WIDTH = 400,
    LABEL_WIDTH = 60
};

/* Within these bounds, products and quotients of a few numbers stay finite. */
#define MIN_NUMBER 1e-30
#define MAX_NUMBER 1e30

const char *const group_names[GROUP_COUNT] = {"workload", "platform", "energy", "cluster"};

/* A position in the file: one object and its path. Only the file's first error is printed. */
typedef struct cursor {
    arena *memory;
    const char *file;
    bool *failed;
    json_t *object;
    const char *path; /* such as "series[3]." */
} cursor;

static void refuse(const cursor *at, const char *key, const char *cause) {
    if (!*at->failed) say("%s: %s%s %s", at->file, at->path, key, cause);
    *at->failed = true;
}

static const char *printable(arena *memory, const char *text, size_t width) {
    char spelled[MESSAGE_BYTES];
    text_make_printable(text, width, spelled, sizeof spelled);
    return arena_copy(memory, spelled, strlen(spelled));
}

/* Returns NULL if the member is absent or null. Refuses another type, saying `otherwise`. */
static json_t *member(const cursor *at, const char *key, json_type type, const char *otherwise) {
    json_t *value = json_object_get(at->object, key);
    if (!value || json_is_null(value)) return NULL;
    if (json_typeof(value) == type) return value;
    refuse(at, key, otherwise);
    return NULL;
}

static const char *text(const cursor *at, const char *key) {
    const json_t *value = member(at, key, JSON_STRING, "must be a string");
    return value ? printable(at->memory, json_string_value(value), TEXT_WIDTH) : "";
}

static const char *required_text(const cursor *at, const char *key) {
    const char *found = text(at, key);
    if (!*found) refuse(at, key, "is missing");
    return found;
}

static double number(const cursor *at, const char *key) {
    const json_t *value = member(at, key, JSON_REAL, "must be a number, without quotes");
    if (!value) return NAN;
    const double found = json_real_value(value);
    if (found != 0 && (found < MIN_NUMBER || found > MAX_NUMBER))
        refuse(at, key, arena_format(at->memory, "cannot be %g", found));
    return fabs(found);
}

static double required_number(const cursor *at, const char *key) {
    const double found = number(at, key);
    if (!known(found)) refuse(at, key, "is missing");
    return found;
}

static cursor inside(const cursor *at, const char *key) {
    cursor inner = *at;
    inner.object = member(at, key, JSON_OBJECT, "must be an object");
    inner.path = arena_format(at->memory, "%s%s.", at->path, key);
    return inner;
}

static size_t list_length(const cursor *at, const char *key, bool required, size_t limit) {
    const json_t *list = member(at, key, JSON_ARRAY, "must be a list");
    if (!list && required) refuse(at, key, "is missing");
    if (json_array_size(list) <= limit) return json_array_size(list);
    refuse(at, key, arena_format(at->memory, "has over %zu items", limit));
    return 0;
}

static cursor item(const cursor *at, const char *key, size_t index) {
    cursor inner = *at;
    inner.object = json_array_get(json_object_get(at->object, key), index);
    inner.path = arena_format(at->memory, "%s%s[%zu].", at->path, key, index);
    if (!json_is_object(inner.object)) refuse(at, key, "must hold objects");
    return inner;
}

static point read_point(const cursor *at, bool swept) {
    point found = {.x = swept ? required_number(at, "x") : 1};
    if (found.x == 0) refuse(at, "x", "must be above 0");
    found.status = required_text(at, "status");
    found.ok = strcmp(found.status, "ok") == 0;
    found.reason = text(at, "reason");
    found.inputs = text(at, "inputs");
    found.answers = text(at, "answers");
    /* The time of a wrong answer must never count. */
    cursor figures = *at;
    if (!found.ok) figures.object = NULL;
    found.value = found.ok ? required_number(at, "value") : NAN;
    found.spread = number(&figures, "spread");
    found.p99 = number(&figures, "p99");
    found.cold = number(&figures, "cold");
    found.samples = number(&figures, "samples");
    found.rate = number(&figures, "rate");
    found.speedup = number(&figures, "speedup");
    found.efficiency = number(&figures, "efficiency");
    found.peak_bytes = number(&figures, "peak_bytes");
    found.peak_device_bytes = number(&figures, "peak_device_bytes");
    return found;
}

static int by_x(const void *a, const void *b) {
    const double first = ((const point *)a)->x;
    const double second = ((const point *)b)->x;
    return (first > second) - (first < second);
}

const point *series_point_at(const series *measured, double x) {
    return bsearch(&(point){.x = x}, measured->points, measured->point_count, sizeof(point), by_x);
}

static void read_points(const cursor *at, series *measured) {
    const size_t count = list_length(at, "points", true, MAX_POINTS);
    point *points = arena_take(at->memory, count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        const cursor each = item(at, "points", i);
        points[i] = read_point(&each, *measured->x_name);
    }
    if (*at->failed) return;
    qsort(points, count, sizeof *points, by_x);
    for (size_t i = 1; i < count; i++)
        if (points[i].x == points[i - 1].x)
            refuse(at, "points",
                   *measured->x_name ? "has an x twice" : "are several, with no x_name");
    measured->points = points;
    measured->point_count = count;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const parameter *)a)->name, ((const parameter *)b)->name);
}

static void read_parameters(const cursor *at, series *measured) {
    json_t *object = inside(at, "parameters").object;
    if (json_object_size(object) > MAX_PARAMETERS) {
        refuse(at, "parameters", arena_format(at->memory, "has over %d items", MAX_PARAMETERS));
        return;
    }
    const trivet_names keys = text_keys(at->memory, object);
    measured->parameters = arena_take(at->memory, keys.count, sizeof(parameter));
    for (size_t i = 0; i < keys.count; i++) {
        const json_t *value = json_object_get(object, keys.items[i]);
        if (json_is_null(value)) continue;
        parameter *next = &measured->parameters[measured->parameter_count++];
        next->name = printable(at->memory, keys.items[i], TEXT_WIDTH);
        next->number = json_real_value(value);
        if (json_is_real(value)) continue;
        char *dumped = allocated(json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS));
        next->text = printable(
            at->memory, json_is_string(value) ? json_string_value(value) : dumped, TEXT_WIDTH);
        free(dumped);
    }
    qsort(measured->parameters, measured->parameter_count, sizeof(parameter), by_name);
}

/* Returns false for a kind of series that a later release has added. */
static bool read_series(const cursor *at, series *out_series) {
    series found = {.name = required_text(at, "name")};
    const char *group = required_text(at, "group");
    const char *better = required_text(at, "better");
    found.group = (series_group)text_find(group, (trivet_names){group_names, GROUP_COUNT});
    found.higher_wins = strcmp(better, "higher") == 0;
    if (found.group == GROUP_COUNT || (!found.higher_wins && strcmp(better, "lower") != 0))
        return false;
    found.title = text(at, "title");
    if (!*found.title) found.title = found.name;
    found.device = text(at, "device");
    found.variant = text(at, "variant");
    found.x_name = text(at, "x_name");
    found.x_unit = text(at, "x_unit");
    found.unit = required_text(at, "unit");
    found.rate_unit = text(at, "rate_unit");
    found.status = required_text(at, "status");
    found.reason = text(at, "reason");
    found.source = text(at, "source");
    found.cold = number(at, "cold");
    found.overtakes_at = number(at, "overtakes_at");
    read_parameters(at, &found);
    read_points(at, &found);
    *out_series = found;
    return true;
}

static void warn_of_unknown_status(const run *found) {
    static const char *const words[] = {"ok", "wrong", "failed", "skipped", "unavailable"};
    const trivet_names statuses = {words, sizeof words / sizeof *words};
    for (size_t i = 0; i < found->series_count; i++)
        for (size_t j = 0; j < found->series[i].point_count; j++) {
            const char *status = found->series[i].points[j].status;
            if (text_find(status, statuses) < statuses.count) continue;
            say("%s: left out the figures of points with an unknown status, such as \"%s\"",
                found->file, status);
            return;
        }
}

static void read_all_series(const cursor *at, run *found) {
    const size_t count = list_length(at, "series", true, MAX_SERIES);
    found->series = arena_take(at->memory, count, sizeof(series));
    for (size_t i = 0; i < count && !*at->failed; i++) {
        const cursor each = item(at, "series", i);
        found->series_count += read_series(&each, &found->series[found->series_count]);
    }
    if (*at->failed) return;
    warn_of_unknown_status(found);
    if (found->series_count < count)
        say("%s: left out %zu series of a kind that this release does not know", at->file,
            count - found->series_count);
}

static void read_devices(const cursor *at, run *found) {
    found->device_count = list_length(at, "devices", false, MAX_DEVICES);
    found->devices = arena_take(at->memory, found->device_count, sizeof(run_device));
    for (size_t i = 0; i < found->device_count; i++) {
        const cursor each = item(at, "devices", i);
        run_device *device = &found->devices[i];
        device->name = required_text(&each, "name");
        device->backend = text(&each, "backend");
        device->description = text(&each, "description");
        device->driver = text(&each, "driver");
        device->state = text(&each, "state");
        device->reason = text(&each, "reason");
        device->same_as = text(&each, "same_as");
        device->memory_bytes = number(&each, "memory_bytes");
    }
}

static void read_machine(const cursor *at, run *found) {
    const cursor machine = inside(at, "machine");
    found->system = text(&machine, "system");
    found->architecture = text(&machine, "architecture");
    found->cpu = text(&machine, "cpu");
    found->mpi = text(&machine, "mpi");
    found->threads = number(&machine, "threads");
    found->memory_bytes = number(&machine, "memory_bytes");
    found->ranks = number(&machine, "ranks");
    found->hosts = number(&machine, "hosts");
}

/* A run with no label is named after its file. */
static const char *read_label(const cursor *at) {
    const char *label = text(at, "label");
    size_t length = strlen(label);
    if (strspn(label, " ") == length) {
        const char *slash = strrchr(at->file, '/');
        label = slash ? slash + 1 : at->file;
        const char *dot = strrchr(label, '.');
        length = dot ? (size_t)(dot - label) : strlen(label);
    }
    while (length && label[length - 1] == ' ') length--;
    if (!length) return "run";
    label = arena_copy(at->memory, label, length);
    return printable(at->memory, label + strspn(label, " "), LABEL_WIDTH);
}

static bool check_schema(const cursor *at) {
    if (json_is_array(at->object))
        return FAIL("%s: is a JSON list, not one run of trivet bench", at->file);
    const char *schema = json_string_value(json_object_get(at->object, "schema"));
    if (!schema || strcmp(schema, "trivet-bench") != 0)
        return FAIL("%s: is not a run of trivet bench: it lacks \"schema\": \"trivet-bench\"",
                    at->file);
    const double version = required_number(at, "version");
    if (*at->failed) return false;
    if (version > SCHEMA_VERSION)
        return FAIL("%s: has schema version %g, and this release reads only %d: use a newer trivet",
                    at->file, version, SCHEMA_VERSION);
    return version == SCHEMA_VERSION || FAIL("%s: version cannot be %g", at->file, version);
}

bool run_read(arena *memory, const char *path, run *out_run) {
    run found = {0};
    bool failed = false;
    found.json = json_file_read(memory, path, &found.file);
    const cursor top = {memory, found.file, &failed, found.json, ""};
    if (!found.json || !check_schema(&top)) return false;
    found.label = read_label(&top);
    found.program = text(&top, "program");
    found.trivet = text(&top, "trivet");
    found.started = text(&top, "started");
    found.price_per_hour = number(&top, "price_per_hour");
    found.seconds = number(&top, "seconds");
    found.quick = json_is_true(json_object_get(found.json, "quick"));
    read_machine(&top, &found);
    read_devices(&top, &found);
    read_all_series(&top, &found);
    *out_run = found;
    return !failed;
}
