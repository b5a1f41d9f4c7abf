/* The energy that a device uses, as its own sensors tell it. Nothing is estimated. */
#ifndef TRIVET_METER_H
#define TRIVET_METER_H

#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trivet_meter trivet_meter;

/* `device` is a name that trivet_runtime_device lists. The meter takes in a GPU's whole card, or
 * all the CPU's packages, whichever program is using them. It may outlive the runtime. Where there
 * is no sensor, or it may not be read, this fails with TRIVET_ERROR_UNAVAILABLE and the reason. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_meter_create(trivet_runtime *runtime,
                                                             const char *device,
                                                             trivet_meter **out_meter,
                                                             trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_meter_destroy(trivet_meter *meter);

/* A fixed lower-case word: "nvml", "rapl" or "hwmon". */
TRIVET_API const char *trivet_meter_source(const trivet_meter *meter);

/* Joules since the meter was made. Some counters move only ten times a second, so measure over
 * seconds. Read at least that often meanwhile: a sensor that gives only watts is summed from one
 * read to the next. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_meter_read(trivet_meter *meter, double *out_joules,
                                                           trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
