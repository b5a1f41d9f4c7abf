/* The stand-in's NVML. Its card always draws 120 W, and updates its energy counter ten times a
 * second. With TRIVET_STAND_IN_NO_COUNTER set, it is an older card that reports only power. */
#include "runtime/energy/nvml.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, WATTS = 120, TICK_MS = 100 };

int nvmlInit_v2(void) { return TRIVET_NVML_SUCCESS; }

const char *nvmlErrorString(int result) {
    return result == NOT_FOUND ? "Not Found" : "Not Supported";
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **out_card) {
    static char card;
    *out_card = &card;
    return strcmp(address, "0000:fa:00.0") ? NOT_FOUND : TRIVET_NVML_SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(void *card, unsigned long long *out_millijoules) {
    struct timespec now;
    if (!card || getenv("TRIVET_STAND_IN_NO_COUNTER") || clock_gettime(CLOCK_MONOTONIC, &now))
        return NOT_SUPPORTED;
    const long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
    *out_millijoules = (unsigned long long)(ms / TICK_MS * TICK_MS * WATTS);
    return TRIVET_NVML_SUCCESS;
}

int nvmlDeviceGetPowerUsage(void *card, unsigned *out_milliwatts) {
    *out_milliwatts = WATTS * 1000;
    return card ? TRIVET_NVML_SUCCESS : NOT_SUPPORTED;
}
