/* The NVML functions that Trivet calls, declared here since not every toolkit has the header. */
#ifndef TRIVET_RUNTIME_ENERGY_NVML_H
#define TRIVET_RUNTIME_ENERGY_NVML_H

enum { TRIVET_NVML_SUCCESS = 0 };

int nvmlInit_v2(void);
const char *nvmlErrorString(int result);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **out_card);
int nvmlDeviceGetTotalEnergyConsumption(void *card, unsigned long long *out_millijoules);
int nvmlDeviceGetPowerUsage(void *card, unsigned *out_milliwatts);

#define TRIVET_NVML_FUNCTIONS(X)        \
    X(nvmlInit_v2)                      \
    X(nvmlErrorString)                  \
    X(nvmlDeviceGetHandleByPciBusId_v2) \
    X(nvmlDeviceGetTotalEnergyConsumption) X(nvmlDeviceGetPowerUsage)

#endif
