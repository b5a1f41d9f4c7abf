/* Residents and their replicas, as the rest of the runtime uses them. */
#ifndef TRIVET_RUNTIME_DEVICES_REPLICA_H
#define TRIVET_RUNTIME_DEVICES_REPLICA_H

#include "runtime/base/shared.h"
#include "runtime/devices/state.h"
#include "runtime/os/platform.h"

/* Also for the child of a fork. */
void trivet_resident_init_locks(trivet_resident *resident);

/* Without the lock: gives the host copy or, if it has versions, pins the latest. */
const void *trivet_resident_take_host_copy(trivet_resident *resident);

static inline void trivet_resident_return_host_copy(const trivet_resident *resident,
                                                    const void *host_copy) {
    if (resident->is_versioned) trivet_release(host_copy);
}

/* With the lock: drops a reference. The last frees the resident, releasing the lock meanwhile. */
void trivet_resident_unpin(trivet_resident *resident);

/* Frees a resident that is not listed, and releases its host copy. */
void trivet_resident_free(trivet_resident *resident);

/* Whether jobs can run on the device's replica. Needs no lock. */
static inline bool trivet_resident_is_on(const trivet_resident *resident,
                                         const trivet_device *device) {
    const trivet_replica *replica = resident->replicas[device->slot];
    return replica && replica->version == resident->version;
}

/* Whether they can start at once on this version, with at most a small patch. NULL stands for the
 * latest, which that is never known of. The device is ready, and the caller has the lock or has
 * entered it. */
static inline bool trivet_resident_is_near(const trivet_resident *resident,
                                           const trivet_device *device, const void *version) {
    if (!trivet_resident_is_on(resident, device)) return false;
    const trivet_replica *replica = resident->replicas[device->slot];
    const trivet_backend_operation *operation = replica->built;
    if (!resident->is_versioned || !operation->follows) return true;
    return version && operation->follows(replica->handle, version);
}

/* The same, for a caller that has neither. */
bool trivet_resident_serves(const trivet_resident *resident, trivet_device *device,
                            const void *version);

/* With the lock: asks a ready device's thread to bring its replica up to date, unless it is near
 * `version`. */
trivet_status trivet_replica_request(trivet_device *device, trivet_resident *resident,
                                     const void *version, trivet_error *error);

/* The same, and waits until the update has finished, failed or timed out, or the call is cancelled.
 */
trivet_status trivet_replica_await(trivet_device *device, trivet_resident *resident,
                                   const void *version, trivet_error *error);

/* Waits for an earlier request. `attempts` is the replica's count when the request was made. */
trivet_status trivet_replica_await_after(trivet_device *device, const trivet_resident *resident,
                                         unsigned attempts, trivet_error *error);

/* Whether the device recently ran out of memory on a job no larger than `work`. Needs no lock. */
static inline bool trivet_resident_was_refused(const trivet_resident *resident,
                                               const trivet_device *device, double work) {
    const trivet_replica *replica =
        device->role == TRIVET_ROLE_DEVICE ? resident->replicas[device->slot] : NULL;
    return replica && replica->refusals && work >= replica->refused_work &&
           trivet_now_ns() < replica->refused_until_ns;
}

/* After a job succeeds: clears the failures, and any refusal that covers `work`. Needs no lock. */
static inline void trivet_replica_succeed(trivet_device *device, trivet_replica *replica,
                                          double work) {
    if (device->failures && device->state == TRIVET_DEVICE_READY) device->failures = 0;
    if (replica->refusals && work >= replica->refused_work) replica->refusals = 0;
}

/* With the lock: after a refusal, makes jobs of `work` or more skip the device for a while. After
 * any other failure, fails the device. */
void trivet_replica_fail(trivet_device *device, trivet_replica *replica, double work,
                         trivet_status status, const char *cause);

/* With the lock: unlists and frees a replica that is not built. */
void trivet_replica_free(trivet_replica *replica);

/* These call the driver: only on the device's thread, and without the lock. */
trivet_status trivet_replica_build(const trivet_device *device, trivet_operation operation,
                                   const void *host_copy, trivet_replica *replica,
                                   trivet_error *error);
trivet_status trivet_replica_upload(const trivet_device *device, const trivet_replica *replica,
                                    const void *host_copy, trivet_interval rows,
                                    trivet_error *error);
void trivet_replica_unbuild(const trivet_device *device, trivet_replica *replica);

#endif
