/* The devices that share a runtime's work, and their state during one call. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_GROUP_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_GROUP_H

#include "runtime/dispatch/failover.h"

typedef struct trivet_device_group {
    trivet_resident *resident;
    const void *host_copy;     /* the job's */
    trivet_device_set ready;   /* the GPUs that can run the operation now */
    trivet_device_set failed;  /* in this call */
    trivet_device_set updated; /* in this call */
    trivet_device_set barred;  /* failed devices whose shards must go to other devices */
    trivet_reason reason;      /* the furthest so far */
    trivet_failure failure;
} trivet_device_group;

/* With the lock: loads the drivers, starts all the devices at once, and waits. Fails if a named
 * device does not exist, or if a call would fail on the devices that started. */
trivet_status trivet_device_group_start(trivet_runtime *runtime, trivet_error *error);

/* Whether the CPU gets a share. If not, it may still take what no device can. */
bool trivet_device_group_has_host(const trivet_runtime *runtime);

/* Finds the ready devices, and wakes those whose back-off is over. Waits for them only if the call
 * would otherwise fail. */
void trivet_device_group_find_ready(trivet_device_group *group);

#endif
