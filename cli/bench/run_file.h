/* Writes a benchmark's results as the JSON that docs/bench.md specifies. */
#ifndef TRIVET_CLI_BENCH_RUN_FILE_H
#define TRIVET_CLI_BENCH_RUN_FILE_H

#include <trivet/runtime.h>

#include "cli/base/options.h"
#include "cli/bench/samples.h"

#include <stdio.h>

typedef enum point_status {
    POINT_OK,
    POINT_SKIPPED,
    POINT_UNAVAILABLE,
    POINT_FAILED,
    POINT_WRONG
} point_status;

extern const char *const point_status_words[];

/* The options that are recorded in a run's file. */
typedef struct run_settings {
    const char *label;
    float price;
    bool quick;
} run_settings;

#define RUN_OPTIONS(settings)                                                                \
    OPTION("--label", "TEXT", TEXT, &(settings)->label, "what a report calls this machine"), \
        OPTION("--price", "P", NUMBER, &(settings)->price,                                   \
               "what it costs an hour, in any currency")

/* Each field becomes the series' JSON member of that name, unless it is NULL. */
typedef struct series_heading {
    const char *name, *title, *group, *device, *variant;
    const char *x_name, *x_unit, *unit, *rate_unit;
    json_t *parameters;
    bool higher_is_better;
} series_heading;

/* Creates a run that starts now, owned by `memory`. Exits if the settings are invalid. */
json_t *run_create(arena *memory, const command *self, const char *program,
                   const run_settings *given);

/* Adding the CPU also fills in the run's "machine". */
void run_add_device(json_t *run, const trivet_device_info *device);

/* These two return the new object, whose status is ok. An `x` of 0 is left out. */
json_t *run_add_series(json_t *run, const series_heading *heading);
json_t *run_add_point(json_t *series, size_t x);

/* Sets a point's figures. `work` is the work of one sample, or 0 if there is no rate. */
void run_set_figures(json_t *point, summary figures, double work);

/* `object` is a series or a point. */
void run_set_status(json_t *object, point_status status, const char *reason);

/* These leave out text that is NULL or empty, and a number that is not finite. */
void run_set_text(json_t *object, const char *key, const char *text);
void run_set_number(json_t *object, const char *key, double number);
void run_set_count(json_t *object, const char *key, uint64_t count);
void run_set_checksum(json_t *object, const char *key, uint64_t checksum);

/* Prints a run, or a value within one, on one line. Check the stream for errors afterwards. */
void run_print(const json_t *value, FILE *stream);

#endif
