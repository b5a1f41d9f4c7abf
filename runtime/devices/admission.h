/* The known-answer test that a device must pass before it runs jobs: its kernels must give the
 * CPU's bits. The capability flags that a driver reports are not trusted for this. */
#ifndef TRIVET_RUNTIME_DEVICES_ADMISSION_H
#define TRIVET_RUNTIME_DEVICES_ADMISSION_H

#include "runtime/devices/state.h"

typedef struct trivet_admission {
    bool screens_only;
    char reason[128]; /* which test it failed; or empty */
} trivet_admission;

/* Call on the thread of a newly opened device, without the lock. Fails unless the device gives
 * exact answers or can at least screen. `error` must not be NULL. */
trivet_status trivet_admit(trivet_device *device, trivet_admission *out_admission,
                           trivet_error *error);

/* The same after an upload, for an operation that is tested on each of its host copies. If the
 * answers differ, it succeeds and gives a reason: the device is still good for other operations. */
trivet_status trivet_admit_replica(trivet_device *device, const trivet_resident *resident,
                                   trivet_admission *out_admission, trivet_error *error);

#endif
