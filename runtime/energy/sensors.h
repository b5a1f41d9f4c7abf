/* Finds the power and energy sensors that a meter reads. */
#ifndef TRIVET_RUNTIME_ENERGY_SENSORS_H
#define TRIVET_RUNTIME_ENERGY_SENSORS_H

#include <trivet/meter.h>

#include <limits.h>

enum { TRIVET_MAX_SENSORS = 16 };

typedef struct trivet_sensor {
    trivet_status (*read)(const struct trivet_sensor *self, uint64_t *out_value,
                          trivet_error *error);
    bool gives_power; /* otherwise it is an energy counter */
    double unit;      /* in watts or joules */
    uint64_t range;   /* where the counter wraps; 0 if unknown */
    void *card;
    char path[PATH_MAX];
} trivet_sensor;

/* The sensors whose sum is one device's consumption. */
typedef struct trivet_sensors {
    const char *source;
    size_t count;
    trivet_sensor items[TRIVET_MAX_SENSORS];
} trivet_sensors;

/* Each fills zeroed sensors, or fails with TRIVET_ERROR_UNAVAILABLE and the reason. `address` is a
 * card's PCI address, such as "0000:3b:00". `root` is a prefix for the path /sys. */
trivet_status trivet_find_nvml_sensor(const char *address, trivet_sensors *out_sensors,
                                      trivet_error *error);
trivet_status trivet_find_card_sensor(const char *root, const char *address,
                                      trivet_sensors *out_sensors, trivet_error *error);
trivet_status trivet_find_cpu_sensors(const char *root, trivet_sensors *out_sensors,
                                      trivet_error *error);

/* The meter of the card at `address` or, given NULL, of the CPU. */
trivet_status trivet_meter_open(const char *root, const char *address, trivet_meter **out_meter,
                                trivet_error *error);

#endif
