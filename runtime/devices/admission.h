/* The known-answer test that a device passes before it serves: the real kernels must give the CPU's
 * bits. It decides, not the flags that a driver reports. */
#ifndef TRIVET_RUNTIME_DEVICES_ADMISSION_H
#define TRIVET_RUNTIME_DEVICES_ADMISSION_H

#include "runtime/devices/state.h"

typedef struct trivet_admission {
    bool screens_only;
    char reason[128]; /* why; or empty */
} trivet_admission;

/* On the thread of a device that has just opened, without the lock. Fails unless the device can
 * serve or at least screen. `error` is not NULL. */
trivet_status trivet_admit(trivet_device *device, trivet_admission *out_admission,
                           trivet_error *error);

#endif
