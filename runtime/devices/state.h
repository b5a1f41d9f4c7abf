/* The state behind a runtime: its devices, its residents, and their replicas.
 *
 * The process lock ("the lock") guards all of it. Atomic fields are changed under it too, unless
 * they say otherwise. Dispatch reads only those, so a call that changes nothing takes no lock. */
#ifndef TRIVET_RUNTIME_DEVICES_STATE_H
#define TRIVET_RUNTIME_DEVICES_STATE_H

#include "runtime/devices/choice.h"
#include "runtime/os/fork.h"
#include "runtime/os/process_lock.h"
#include "runtime/os/rwlock.h"
#include "runtime/stats/counters.h"

#include <sys/queue.h>

enum {
    TRIVET_MAX_DEVICES = TRIVET_MAX_BACKENDS * TRIVET_MAX_BACKEND_DEVICES,
    TRIVET_MAX_EVENTS = 32,
    TRIVET_TICK_SCALE_BITS = 20
};

typedef struct trivet_resident trivet_resident;
typedef struct trivet_device trivet_device;

/* A bit for each slot. */
typedef uint64_t trivet_device_set;
_Static_assert(TRIVET_MAX_DEVICES <= 64, "a set must hold every device");

/* A device's copy of one resident. The device owns it, since it may outlive the resident. */
typedef struct trivet_replica {
    LIST_ENTRY(trivet_replica) link;
    trivet_resident *resident; /* NULL once the resident is destroyed */
    void *handle;
    _Atomic(const trivet_backend_operation *) built; /* what made `handle`; or NULL */
    _Atomic(uint64_t) version; /* the resident's version that it matches; 0 for none */
    atomic_bool wanted;        /* an update was requested, and has not been tried yet */
    unsigned attempts;         /* how many updates have been tried */

    /* After the device ran out of memory: jobs of this much work or more skip it for a while. */
    _Atomic(double) refused_work;
    _Atomic(uint64_t) refused_until_ns;
    atomic_uint refusals;
    trivet_error outcome; /* of the last attempt, or of a job that failed since */
} trivet_replica;

typedef enum trivet_role {
    TRIVET_ROLE_HOST,   /* the CPU, which is always open and keeps no replicas */
    TRIVET_ROLE_DRIVER, /* a backend's placeholder; starting it finds the backend's devices */
    TRIVET_ROLE_DEVICE
} trivet_role;

typedef enum trivet_device_action {
    TRIVET_ACTION_NONE,
    TRIVET_ACTION_START,   /* discover, or open and test */
    TRIVET_ACTION_PREPARE, /* compile and upload a replica */
    TRIVET_ACTION_DISCARD, /* destroy a replica */
    TRIVET_ACTION_CLOSE
} trivet_device_action;

struct trivet_device {
    trivet_runtime *runtime;
    const trivet_backend *backend;
    _Atomic(trivet_device *) next; /* in order of preference; entries are only ever added */
    trivet_role role;
    size_t slot;   /* in trivet_resident.replicas; the CPU has the last */
    bool replaced; /* a placeholder whose devices have been found, and follow it in the list */
    trivet_candidate candidate;
    _Atomic(trivet_device *) twin; /* the first entry for the same hardware, if it is another */

    trivet_device_info info;
    _Atomic(trivet_device_state) state;
    atomic_bool screens_only;
    atomic_uint inexact_operations; /* a bit for each whose replica failed its known-answer test */
    atomic_uint failures; /* consecutive; a job that succeeds clears it, without the lock */
    _Atomic(uint64_t) retry_at_ns;
    bool start_wanted;
    unsigned starts;

    void *handle;
    atomic_bool opened;
    LIST_HEAD(, trivet_replica) replicas;

    /* Driver calls that may hang run on this thread, which exists only while it has actions. */
    pthread_t thread;
    bool running, joinable;
    _Atomic(trivet_device_action) action;
    _Atomic(uint64_t) deadline_ns; /* of the current step; the thread sets it without the lock */
    _Atomic(const char *) step;    /* the step's name, such as "compiling"; set the same way */

    atomic_size_t users; /* jobs in flight, counted without the lock */

    uint64_t outages;                  /* how often it was set aside or lost */
    trivet_device_counters counters[]; /* one set; none for a placeholder */
};

struct trivet_resident {
    trivet_runtime *runtime;
    trivet_operation operation;
    const void *host_copy; /* if it has versions, only what none of them changes */
    bool is_versioned;
    /* The only thread that has called on it; 0 for none, and UINTPTR_MAX for several. */
    atomic_uintptr_t caller;
    void *latest; /* a reference; the resident's own lock guards the pointer */
    /* Counts the changes to a host copy that has no versions. */
    _Atomic(uint64_t) version;
    /* Dispatch's own state. Each is NULL or one block from malloc. */
    struct trivet_placement *placement; /* under "auto" */
    struct trivet_layout *layout;       /* these two where devices share the work */
    struct trivet_balance *balance;
    const trivet_interval *shards; /* the rows that each slot must upload; NULL for all */
    _Atomic(trivet_replica *) replicas[TRIVET_MAX_DEVICES];

    LIST_ENTRY(trivet_resident) link;
    unsigned pins; /* references: the owner's, and one for each other user */
    bool retired;  /* its owner has destroyed it */
    void (*release)(void *owner);
    void *owner;
    unsigned uploads;
    bool changing;

    /* CPU time that a replica could have saved since the last upload, added without the lock. */
    _Atomic(uint64_t) demand_ns;
    _Atomic(uint64_t) upload_ns; /* how long that upload took */
    trivet_rwlock lock;
    trivet_rwlock turn, long_turn; /* only ever taken to write */
};

/* Such as "cuda:0,cuda:1,cpu". Callers' reports point to it, so it lasts as long as the runtime. */
typedef struct trivet_set_name {
    struct trivet_set_name *next;
    trivet_device_set devices;
    char text[];
} trivet_set_name;

struct trivet_runtime {
    trivet_services services;
    trivet_choice choice;
    bool fallback, always_shard, even_shares;
    uint64_t timeout_ns, retry_ns;
    trivet_device *devices;
    trivet_device *host;
    trivet_device *picked; /* the device that the options name, once it has been found */
    atomic_bool host_only; /* no other device can ever serve */
    atomic_bool awake;     /* under "auto": devices are worth starting; set without the lock */
    char cpu_kernel[64];

    /* Where devices share the work. */
    trivet_workers *subjob_threads; /* one for each device, to wait for its subjob */
    _Atomic(trivet_set_name *) set_names;
    _Atomic(uint64_t) discards; /* counts freed replicas, whose memory others can now use */

    LIST_ENTRY(trivet_runtime) link;
    trivet_fork_guard fork_guard;
    LIST_HEAD(, trivet_resident) residents;
    trivet_resident *own_residents[TRIVET_OPERATION_COUNT]; /* of operations with no host copy */
    size_t slots;
    unsigned references; /* the caller's, and one for each running device thread */
    atomic_bool closing;

    trivet_log_callback *on_log;
    trivet_event_callback *on_event;
    void *user_data;
    atomic_bool muted;     /* changed without the lock */
    atomic_uint callbacks; /* how many are running, counted without the lock */
    trivet_device_info events[TRIVET_MAX_EVENTS];
    size_t events_queued, events_taken;
    bool announcing;

    /* CPU time that a device could have saved before `awake` was set, added without the lock. */
    _Atomic(uint64_t) demand_ns;

    uint64_t created_ns;
    uint64_t tick_scale; /* nanoseconds in 2^TRIVET_TICK_SCALE_BITS ticks */
    trivet_queue_counters queue_counters;
};

#define TRIVET_EACH_DEVICE(device, runtime) \
    for (trivet_device * (device) = (runtime)->devices; (device); (device) = (device)->next)

static inline trivet_device_set trivet_device_bit(const trivet_device *device) {
    return (trivet_device_set)(device->role != TRIVET_ROLE_DRIVER) << device->slot;
}

#define TRIVET_EACH_DEVICE_OF(device, runtime, set) \
    TRIVET_EACH_DEVICE (device, runtime)            \
        if (trivet_device_bit(device) & (set))

/* With the lock: fails with TRIVET_ERROR_UNAVAILABLE and the reason for each device. */
trivet_status trivet_runtime_explain(trivet_runtime *runtime, trivet_error *error);

#endif
