/* The sensors that Linux shows as files: RAPL's, under powercap, and hwmon's. */
#include "runtime/energy/sensors.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 64 };

static trivet_status read_line(const char *path, char out_line[LINE_BYTES], trivet_error *error) {
    errno = ENODATA;
    FILE *file = fopen(path, "re");
    const bool is_read = file && fgets(out_line, LINE_BYTES, file);
    const int cause = errno;
    if (file) (void)fclose(file);
    if (is_read) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s: %s%s", path, strerror(cause),
                       cause == EACCES ? " (run as root, or allow it to be read)" : "");
}

static trivet_status read_number(const char *path, uint64_t *out_number, trivet_error *error) {
    char line[LINE_BYTES];
    TRIVET_TRY(read_line(path, line, error));
    if (*line < '0' || *line > '9')
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s: holds no number", path);
    *out_number = strtoull(line, NULL, 10);
    return TRIVET_OK;
}

static trivet_status read_sensor(const trivet_sensor *sensor, uint64_t *out_value,
                                 trivet_error *error) {
    return read_number(sensor->path, out_value, error);
}

/* A kind of sensor. Its files are the glob pattern `stem` plus `value`, `label` or `range`. */
typedef struct sensor_kind {
    const char *source;
    const char *stem, *value;
    const char *label, *wanted; /* optional: the label file, and the prefix that it must hold */
    const char *range;
    bool gives_power;
} sensor_kind;

static const char *beside(const char *value_path, const sensor_kind *kind, const char *name,
                          char out_path[PATH_MAX]) {
    const int stem = (int)(strlen(value_path) - strlen(kind->value));
    (void)snprintf(out_path, PATH_MAX, "%.*s%s", stem, value_path, name);
    return out_path;
}

static void add_if_wanted(const char *path, const sensor_kind *kind, trivet_sensors *sensors) {
    char other[PATH_MAX];
    char label[LINE_BYTES];
    if (kind->label && (read_line(beside(path, kind, kind->label, other), label, NULL) ||
                        strncmp(label, kind->wanted, strlen(kind->wanted)) != 0))
        return;
    if (sensors->count++ >= TRIVET_MAX_SENSORS) return;
    trivet_sensor *sensor = &sensors->items[sensors->count - 1];
    *sensor = (trivet_sensor){.read = read_sensor, .gives_power = kind->gives_power, .unit = 1e-6};
    (void)snprintf(sensor->path, sizeof sensor->path, "%s", path);
    if (kind->range)
        (void)read_number(beside(path, kind, kind->range, other), &sensor->range, NULL);
}

/* Uses the first kind whose sensors can all be read. The caller presets `error` for no match. */
static trivet_status find(const char *folder, const sensor_kind *kinds, size_t kind_count,
                          trivet_sensors *sensors, trivet_error *error) {
    for (const sensor_kind *kind = kinds; kind < kinds + kind_count; kind++) {
        char pattern[2 * PATH_MAX];
        (void)snprintf(pattern, sizeof pattern, "%s/%s%s", folder, kind->stem, kind->value);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) != 0) continue;
        sensors->source = kind->source;
        sensors->count = 0;
        for (size_t at = 0; at < found.gl_pathc; at++)
            add_if_wanted(found.gl_pathv[at], kind, sensors);
        globfree(&found);
        bool is_usable = sensors->count && sensors->count <= TRIVET_MAX_SENSORS;
        uint64_t value = 0;
        for (size_t at = 0; is_usable && at < sensors->count; at++)
            is_usable = read_sensor(&sensors->items[at], &value, error) == TRIVET_OK;
        if (is_usable) return TRIVET_OK;
    }
    sensors->count = 0;
    return TRIVET_ERROR_UNAVAILABLE;
}

/* Only whole packages count: other zones are parts of one, or repeat it, or are not the CPU. */
trivet_status trivet_find_cpu_sensors(const char *root, trivet_sensors *out_sensors,
                                      trivet_error *error) {
    static const sensor_kind kinds[] = {
        {"rapl", "powercap/intel-rapl:*/", "energy_uj", "name", "package", "max_energy_range_uj",
         false},
        {"hwmon", "hwmon/hwmon*/energy*_", "input", "label", "Esocket", NULL, false}};
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/sys/class", root);
    trivet_error_set(error, TRIVET_ERROR_UNAVAILABLE,
                     "sysfs has no RAPL or hwmon counter for the CPU");
    return find(folder, kinds, TRIVET_COUNT(kinds), out_sensors, error);
}

trivet_status trivet_find_card_sensor(const char *root, const char *address,
                                      trivet_sensors *out_sensors, trivet_error *error) {
    static const sensor_kind kinds[] = {
        {.source = "hwmon", .stem = "hwmon*/energy1_", .value = "input"},
        {.source = "hwmon", .stem = "hwmon*/power1_", .value = "input", .gives_power = true},
        {.source = "hwmon", .stem = "hwmon*/power1_", .value = "average", .gives_power = true}};
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/sys/bus/pci/devices/%s.0/hwmon", root, address);
    trivet_error_set(error, TRIVET_ERROR_UNAVAILABLE, "sysfs has no hwmon sensor for the card");
    return find(folder, kinds, TRIVET_COUNT(kinds), out_sensors, error);
}
