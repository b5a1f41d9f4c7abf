#include "runtime/energy/sensors.h"

#include "runtime/base/support.h"
#include "runtime/devices/state.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <string.h>

struct trivet_meter {
    trivet_sensors sensors;
    pthread_mutex_t mutex; /* guards what follows */
    uint64_t values[TRIVET_MAX_SENSORS];
    uint64_t read_ns; /* 0 before the first read */
    double joules;
};

static trivet_status add_use(const trivet_sensor *sensor, uint64_t before, uint64_t now,
                             double seconds, double *joules, trivet_error *error) {
    if (sensor->gives_power) {
        *joules += ((double)before + (double)now) / 2 * seconds * sensor->unit;
        return TRIVET_OK;
    }
    if (now < before && sensor->range < before)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "the energy counter went backwards");
    *joules += (double)(now - before + (now < before ? sensor->range : 0)) * sensor->unit;
    return TRIVET_OK;
}

static trivet_status advance(trivet_meter *meter, trivet_error *error) {
    const uint64_t now_ns = trivet_now_ns();
    uint64_t values[TRIVET_MAX_SENSORS] = {0};
    double joules = meter->joules;
    for (size_t at = 0; at < meter->sensors.count; at++) {
        const trivet_sensor *sensor = &meter->sensors.items[at];
        TRIVET_TRY(sensor->read(sensor, &values[at], error));
        if (meter->read_ns)
            TRIVET_TRY(add_use(sensor, meter->values[at], values[at],
                               (double)(now_ns - meter->read_ns) * 1e-9, &joules, error));
    }
    memcpy(meter->values, values, sizeof values);
    meter->read_ns = now_ns;
    meter->joules = joules;
    return TRIVET_OK;
}

trivet_status trivet_meter_read(trivet_meter *meter, double *out_joules, trivet_error *error) {
    TRIVET_REQUIRE(meter, error);
    TRIVET_REQUIRE(out_joules, error);
    pthread_mutex_lock(&meter->mutex);
    const trivet_status status = advance(meter, error);
    *out_joules = meter->joules;
    pthread_mutex_unlock(&meter->mutex);
    return status;
}

static trivet_status find_sensors(const char *root, const char *address, trivet_sensors *sensors,
                                  trivet_error *error) {
    if (!address) return trivet_find_cpu_sensors(root, sensors, error);
    trivet_error of_sysfs;
    trivet_error of_nvml;
    if (trivet_find_card_sensor(root, address, sensors, &of_sysfs) == TRIVET_OK ||
        trivet_find_nvml_sensor(address, sensors, &of_nvml) == TRIVET_OK)
        return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s; %s", of_sysfs.message,
                       of_nvml.message);
}

trivet_status trivet_meter_open(const char *root, const char *address, trivet_meter **out_meter,
                                trivet_error *error) {
    trivet_meter *meter = calloc(1, sizeof *meter);
    if (!meter) return trivet_out_of_memory(error);
    meter->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    trivet_status status = find_sensors(root, address, &meter->sensors, error);
    if (status == TRIVET_OK) status = advance(meter, error);
    if (status == TRIVET_OK)
        *out_meter = meter;
    else
        trivet_meter_destroy(meter);
    return status;
}

static bool find_device(trivet_runtime *runtime, const char *name, trivet_candidate *out_found) {
    (void)trivet_runtime_device_count(runtime); /* which loads the drivers */
    bool is_found = false;
    trivet_process_lock();
    TRIVET_EACH_DEVICE (device, runtime) {
        if (device->role == TRIVET_ROLE_DRIVER || strcmp(device->info.name, name) != 0) continue;
        *out_found = device->candidate;
        is_found = true;
    }
    trivet_process_unlock();
    return is_found;
}

trivet_status trivet_meter_create(trivet_runtime *runtime, const char *device,
                                  trivet_meter **out_meter, trivet_error *error) {
    static const char on_bus[] = "pci:";
    TRIVET_REQUIRE(out_meter, error);
    *out_meter = NULL;
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(device, error);
    trivet_candidate found;
    if (!find_device(runtime, device, &found))
        return TRIVET_FAIL(error, TRIVET_ERROR_NOT_FOUND, "there is no device \"%s\"", device);
    if (found.is_host) return trivet_meter_open("", NULL, out_meter, error);
    if (strncmp(found.hardware_id, on_bus, strlen(on_bus)) != 0)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,
                           "its driver does not say which card it is");
    return trivet_meter_open("", found.hardware_id + strlen(on_bus), out_meter, error);
}

void trivet_meter_destroy(trivet_meter *meter) {
    if (!meter) return;
    pthread_mutex_destroy(&meter->mutex);
    free(meter);
}

const char *trivet_meter_source(const trivet_meter *meter) {
    return meter ? meter->sensors.source : "";
}
