/* Measures a device's energy use with its own sensors. Nothing is estimated. */
#ifndef TRIVET_METER_H
#define TRIVET_METER_H

#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trivet_meter trivet_meter;

/* `device` is a name that trivet_runtime_device lists. The meter covers a GPU's whole card, or all
 * CPU packages, including use by other programs. It may outlive the runtime. If there is no sensor,
 * or no permission to read it, the call fails with TRIVET_ERROR_UNAVAILABLE and the reason. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_meter_create(trivet_runtime *runtime,
                                                             const char *device,
                                                             trivet_meter **out_meter,
                                                             trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_meter_destroy(trivet_meter *meter);

/* Returns the kind of sensor: "nvml", "rapl" or "hwmon". */
TRIVET_API const char *trivet_meter_source(const trivet_meter *meter);

/* Gives the joules used since the meter was created. Some counters update only ten times a second,
 * so measure over seconds. Call this at least ten times a second meanwhile, because a sensor that
 * reports only watts is integrated between reads. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_meter_read(trivet_meter *meter, double *out_joules,
                                                           trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
