/* The known-answer test that a device passes before it serves: the real kernels must give the CPU's
 * bits. It decides, not the flags that a driver reports. */
#ifndef TRIVET_RUNTIME_DEVICES_ADMISSION_H
#define TRIVET_RUNTIME_DEVICES_ADMISSION_H

#include "runtime/devices/fleet.h"

typedef struct trivet_admission {
    bool screens_only;
    char reason[128]; /* why; or empty */
} trivet_admission;

/* On the thread of a device that has just opened, without the lock. Fails unless the device can
 * serve or at least screen. */
trivet_status trivet_admit(trivet_device *device, trivet_admission *out_admission,
                           trivet_error *error);

/* For the test's own residents: compiles, uploads and runs on the device aimed at, on this thread.
 */
trivet_status trivet_admission_run(trivet_resident *resident, trivet_job *job, trivet_error *error);
void trivet_admission_discard(trivet_resident *resident);

#endif
