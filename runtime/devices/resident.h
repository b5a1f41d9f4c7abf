/* Residents and their replicas, as the rest of the runtime uses them. */
#ifndef TRIVET_RUNTIME_DEVICES_RESIDENT_H
#define TRIVET_RUNTIME_DEVICES_RESIDENT_H

#include "runtime/devices/fleet.h"
#include "runtime/os/platform.h"

/* With the lock, which it lets go for a while if this was the last pin and the resident goes. */
void trivet_resident_unpin(trivet_resident *resident);

/* Whether jobs can run on the device's replica. Needs no lock. */
static inline bool trivet_resident_is_on(const trivet_resident *resident,
                                         const trivet_device *device) {
    const trivet_replica *replica = resident->replicas[device->slot];
    return replica && replica->version == resident->version;
}

/* With the lock: has a ready device's thread bring its replica up to date. */
trivet_status trivet_replica_request(trivet_device *device, trivet_resident *resident,
                                     trivet_error *error);

/* The same, and waits until it has, or has failed or timed out. */
trivet_status trivet_replica_await(trivet_device *device, trivet_resident *resident,
                                   trivet_error *error);

/* Only waits, for a request that was made when the replica had had so many attempts. */
trivet_status trivet_replica_await_after(trivet_device *device, const trivet_resident *resident,
                                         unsigned attempts, trivet_error *error);

/* Whether the device has lately had no room for a job of so much work. Needs no lock. */
static inline bool trivet_replica_shuns(const trivet_replica *replica, double work) {
    return replica->refusals && work >= replica->refused_work &&
           trivet_now_ns() < replica->refused_until_ns;
}

/* After a job of so much work has run: ends the back-offs that it disproves. Needs no lock. */
static inline void trivet_replica_succeed(trivet_device *device, trivet_replica *replica,
                                          double work) {
    if (device->failures && device->state == TRIVET_DEVICE_READY) device->failures = 0;
    if (replica->refusals && work >= replica->refused_work) replica->refusals = 0;
}

/* With the lock: after a refusal, keeps jobs of so much work away for a while; after any other
 * failure, fails the device. */
void trivet_replica_fail(trivet_device *device, trivet_replica *replica, double work,
                         trivet_status status, const char *cause);

/* With the lock. The replica is not built. */
void trivet_replica_free(trivet_replica *replica);

/* These call the driver: only on the device's thread, and without the lock. */
trivet_status trivet_replica_build(const trivet_device *device, const trivet_resident *resident,
                                   trivet_replica *replica, trivet_error *error);
trivet_status trivet_replica_upload(const trivet_device *device, const trivet_resident *resident,
                                    const trivet_replica *replica, trivet_interval rows,
                                    trivet_error *error);
/* Uploads all the rows, and lets jobs run on them. */
trivet_status trivet_replica_update(const trivet_device *device, const trivet_resident *resident,
                                    trivet_replica *replica, trivet_error *error);
void trivet_replica_unbuild(const trivet_device *device, trivet_replica *replica);

/* Those of the operations with no host copy. After a failure, destroy them all the same. */
trivet_status trivet_runtime_create_residents(trivet_runtime *runtime, trivet_error *error);
void trivet_runtime_destroy_residents(trivet_runtime *runtime);

#endif
