#include "runtime/dispatch/placement.h"

#include "runtime/base/support.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 128,
    WINDOW = 5,      /* samples kept for each side; the median is used */
    MIN_SAMPLES = 2, /* the first sample includes cold caches and lazy set-up */
    BURST = 3,       /* consecutive probes, so that the probed side is timed warm */
    /* Threads and clocks take longer than a burst to ramp up, so a close race gets extra probes. */
    MOST_EXTRA_PROBES = 12,
    REWARMING_CALLS = 8, /* the leader's calls after a burst, whose times are ignored */
    /* Probes may waste 1/divisor of the time. The divisor doubles from the first to the last. */
    FIRST_DIVISOR = 16,
    LAST_DIVISOR = 512
};

/* A settled bucket is written at most this often, so threads can share its cache line. */
#define QUIET_NS 100000U
/* A probe that is expected to take no longer than this needs no credit. */
#define SMALL_PROBE_NS 200e3
/* No probe is made if a single row would take longer than this and 8 times the leader's time. */
#define HUGE_PROBE_NS 20e6
/* The size, in CPU time, of a device's first jobs. */
#define TRIAL_NS 2e6
/* Assumed multiply-adds per nanosecond, to size a probe of a side with too few samples. */
#define GUESSED_RATE 50.0

typedef struct series {
    float ns[WINDOW];
    unsigned char count, next;
} series;

typedef struct bucket {
    /* Read without the lock. */
    atomic_uint key; /* 0 if empty */
    atomic_bool placed, probe_due;
    _Atomic(trivet_side) leader;
    _Atomic(uint64_t) quiet_until_ns;

    trivet_size size;
    series sides[2];
    double credit_ns, price_ns;
    unsigned credit_divisor, burst, extra_probes, rewarming;
} bucket;

struct trivet_placement {
    atomic_size_t device;
    bucket buckets[BUCKETS];
    /* A try-lock: planning and recording skip their update if another thread holds it. */
    atomic_bool locked;
    unsigned samples[2]; /* of each side, up to TRUSTED */
};

trivet_placement *trivet_placement_create(void) { return calloc(1, sizeof(trivet_placement)); }
void trivet_placement_reset(trivet_placement *placement) {
    memset(placement, 0, sizeof *placement);
}

static bool try_lock(trivet_placement *placement) {
    return !atomic_load(&placement->locked) && !atomic_exchange(&placement->locked, true);
}

static trivet_side other_side(trivet_side side) {
    return side == TRIVET_SIDE_CPU ? TRIVET_SIDE_DEVICE : TRIVET_SIDE_CPU;
}

/* A float's exponent and first two fraction bits. */
static unsigned quarter_octave(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 21;
}

static unsigned key_of(trivet_size size) {
    return quarter_octave((float)size.row_work) << 16 | quarter_octave((float)size.rows);
}

/* Batch sizes on one host copy take neighbouring slots, so they do not evict each other. */
static bucket *slot_of(trivet_placement *placement, unsigned key) {
    return &placement->buckets[((key >> 16) * 53 + key) % BUCKETS];
}

static bucket *claim(trivet_placement *placement, trivet_size size) {
    bucket *slot = slot_of(placement, key_of(size));
    if (slot->key != key_of(size)) {
        slot->placed = false;
        memset(slot->sides, 0, sizeof slot->sides);
        slot->key = key_of(size);
    }
    slot->size = size;
    return slot;
}

static void add_sample(series *times, double ns) {
    times->ns[times->next] = (float)ns;
    times->next = (times->next + 1) % WINDOW;
    if (times->count < WINDOW) times->count++;
}

/* The lower median, or infinity with no samples. */
static double typical_ns(const series *times) {
    float median = INFINITY;
    for (size_t at = 0; at < times->count; at++) {
        size_t no_slower = 0;
        for (size_t rival = 0; rival < times->count; rival++)
            no_slower += times->ns[rival] <= times->ns[at];
        if (2 * no_slower >= times->count) median = fminf(median, times->ns[at]);
    }
    return median;
}

/* Estimates a job's time on one side; infinity if nothing was measured. Time grows at most in
 * proportion to size, so each measured bucket gives an upper bound, and the lowest bound ignores
 * buckets spoilt by a stall. Below the smallest measured job, time falls as the square root. */
static double ceiling_ns(const trivet_placement *placement, trivet_side side, trivet_size size) {
    double lowest = INFINITY;
    double fewest_rows = INFINITY;
    for (const bucket *known = placement->buckets; known < placement->buckets + BUCKETS; known++) {
        if (!known->sides[side].count) continue;
        const double growth = fmax(1, (double)size.rows / (double)known->size.rows) *
                              fmax(1, size.row_work / known->size.row_work);
        lowest = fmin(lowest, typical_ns(&known->sides[side]) * growth);
        fewest_rows = fmin(fewest_rows, (double)known->size.rows);
    }
    return isfinite(lowest) ? lowest * sqrt(fmin(1, (double)size.rows / fewest_rows)) : lowest;
}

static double expected_ns(const trivet_placement *placement, trivet_side side, trivet_size size) {
    const double ceiling = ceiling_ns(placement, side, size);
    if (isfinite(ceiling) && placement->samples[side] >= MIN_SAMPLES) return ceiling;
    return fmin(ceiling, (double)size.rows * size.row_work / GUESSED_RATE);
}

/* Estimates a probe's time. An untried size is costed at half its rows, or else a side whose time
 * is mostly fixed overhead would never be tried on more rows. */
static double probe_ns(trivet_placement *placement, trivet_side side, trivet_size size) {
    const bucket *slot = slot_of(placement, key_of(size));
    const bool was_tried = slot->key == key_of(size) && slot->sides[side].count;
    const bool is_doubled = !was_tried && size.rows > 1 && placement->samples[side] >= MIN_SAMPLES;
    size.rows -= is_doubled ? size.rows / 2 : 0;
    return expected_ns(placement, side, size);
}

static void set_leader(bucket *slot, trivet_side side, double credit_ns) {
    slot->leader = side;
    slot->credit_ns = credit_ns;
    slot->price_ns = 0;
    slot->credit_divisor = FIRST_DIVISOR;
    slot->burst = slot->extra_probes = slot->rewarming = 0;
    slot->probe_due = false;
}

static void adopt_device(trivet_placement *placement, size_t device) {
    if (placement->device == device) return;
    for (bucket *slot = placement->buckets; slot < placement->buckets + BUCKETS; slot++) {
        slot->placed = false;
        slot->sides[TRIVET_SIDE_DEVICE] = (series){0};
    }
    placement->samples[TRIVET_SIDE_DEVICE] = 0;
    placement->device = device;
}

/* A device that was never timed gets small jobs first, in case it is far slower than the CPU. */
static trivet_plan plan_trial(const trivet_placement *placement, trivet_size job) {
    trivet_plan plan = {TRIVET_SIDE_DEVICE, TRIVET_PURPOSE_MEASURE, job.rows, 0};
    const double cpu_ns = ceiling_ns(placement, TRIVET_SIDE_CPU, job);
    if (isfinite(cpu_ns) && cpu_ns > 2 * TRIAL_NS)
        plan.rows = (size_t)ceil((double)job.rows * TRIAL_NS / cpu_ns);
    return plan;
}

/* Leaves the plan as it is if the probe has to wait for more credit. */
static void plan_probe(trivet_placement *placement, bucket *slot, trivet_plan *plan) {
    const trivet_side side = other_side(slot->leader);
    const double leader_ns = typical_ns(&slot->sides[slot->leader]);
    const double allowed_ns = fmax(2 * leader_ns, SMALL_PROBE_NS);
    trivet_size probe = slot->size;
    double cost_ns = probe_ns(placement, side, probe);
    while (probe.rows > 1 && cost_ns > allowed_ns && !slot->burst) {
        probe.rows /= 2;
        cost_ns = probe_ns(placement, side, probe);
    }
    slot->probe_due = false;
    if (cost_ns > allowed_ns && !slot->burst) {
        slot->price_ns = BURST * cost_ns;
        if (cost_ns > fmax(HUGE_PROBE_NS, 8 * leader_ns)) slot->credit_ns = 0;
        if (slot->credit_ns < slot->price_ns) return;
    }
    if (probe.rows == slot->size.rows && !slot->burst) {
        slot->sides[side] = (series){0};
        slot->burst = BURST;
        slot->extra_probes = MOST_EXTRA_PROBES;
        slot->rewarming = REWARMING_CALLS;
    }
    if (slot->burst) slot->burst--;
    /* Paid in advance, so that other threads do not all probe at once. */
    slot->price_ns = 0;
    slot->credit_ns -= allowed_ns;
    *plan = (trivet_plan){side, TRIVET_PURPOSE_PROBE, probe.rows, allowed_ns};
}

static trivet_plan plan_locked(trivet_placement *placement, trivet_size job, bool may_probe) {
    if (placement->samples[TRIVET_SIDE_DEVICE] < MIN_SAMPLES) return plan_trial(placement, job);
    bucket *slot = claim(placement, job);
    if (!slot->placed) {
        const bool cpu_wins = ceiling_ns(placement, TRIVET_SIDE_CPU, job) <
                              ceiling_ns(placement, TRIVET_SIDE_DEVICE, job);
        set_leader(slot, cpu_wins ? TRIVET_SIDE_CPU : TRIVET_SIDE_DEVICE, 0);
        slot->placed = true;
    }
    trivet_plan plan = {slot->leader, TRIVET_PURPOSE_MEASURE, job.rows, 0};
    if (may_probe && slot->probe_due) plan_probe(placement, slot, &plan);
    return plan;
}

trivet_plan trivet_placement_plan(trivet_placement *placement, size_t device, trivet_size job,
                                  bool may_probe, uint64_t now_ns) {
    const unsigned key = key_of(job);
    const bucket *slot = slot_of(placement, key);
    const bool placed = placement->device == device && slot->key == key && slot->placed;
    trivet_plan plan = {placed ? slot->leader : TRIVET_SIDE_DEVICE, TRIVET_PURPOSE_SERVE, job.rows,
                        0};
    if (placed && !slot->probe_due) {
        if (now_ns >= slot->quiet_until_ns) plan.purpose = TRIVET_PURPOSE_MEASURE;
    } else if (try_lock(placement)) {
        adopt_device(placement, device);
        plan = plan_locked(placement, job, may_probe);
        placement->locked = false;
    }
    return plan;
}

/* Charges the job's bucket for the time that the probe lost against the leader. A first sample is
 * free: it is atypical, and charging it would delay a side that is being tried on growing sizes. */
static void charge_probe(bucket *slot, const trivet_plan *plan, const series *probed) {
    const double leader_ns = typical_ns(&slot->sides[slot->leader]);
    const double share = (double)plan->rows / (double)slot->size.rows;
    slot->credit_ns += plan->deposit_ns;
    if (probed->count < MIN_SAMPLES || !isfinite(leader_ns)) return;
    slot->credit_ns -= fmax(typical_ns(probed) - leader_ns * share, leader_ns / 8);
    if (!slot->burst && slot->extra_probes) {
        const float latest_ns = probed->ns[(probed->next + WINDOW - 1) % WINDOW];
        slot->burst = latest_ns < 2 * leader_ns;
        slot->extra_probes = slot->burst ? slot->extra_probes - 1 : 0;
    }
    if (!slot->burst && slot->credit_divisor < LAST_DIVISOR) slot->credit_divisor *= 2;
}

static void update_leader(bucket *slot) {
    const series *leader = &slot->sides[slot->leader];
    const series *other = &slot->sides[other_side(slot->leader)];
    if (leader->count < MIN_SAMPLES) return;
    /* The debt is small, so the old leader is soon probed again in case it had only stalled. */
    if (other->count >= MIN_SAMPLES && typical_ns(other) < typical_ns(leader))
        set_leader(slot, other_side(slot->leader), -typical_ns(other));
    else
        slot->probe_due = slot->burst || slot->credit_ns >= slot->price_ns;
}

void trivet_placement_record(trivet_placement *placement, const trivet_plan *plan, trivet_size job,
                             uint64_t start_ns, uint64_t end_ns) {
    if (!try_lock(placement)) return;
    const double ns = (double)(end_ns - start_ns);
    bucket *measured = claim(placement, (trivet_size){plan->rows, job.row_work});
    series *times = &measured->sides[plan->side];
    const bool rewarms = measured->placed && measured->rewarming &&
                         plan->side == measured->leader && times->count >= MIN_SAMPLES;
    if (rewarms)
        measured->rewarming--;
    else
        add_sample(times, ns);
    if (placement->samples[plan->side] < MIN_SAMPLES) placement->samples[plan->side]++;

    bucket *slot = slot_of(placement, key_of(job));
    if (slot->key == key_of(job) && slot->placed) {
        if (plan->purpose == TRIVET_PURPOSE_PROBE)
            charge_probe(slot, plan, times);
        else
            slot->credit_ns += ns / slot->credit_divisor;
        slot->quiet_until_ns = times->count == WINDOW && !rewarms ? start_ns + QUIET_NS : 0;
        update_leader(slot);
    }
    placement->locked = false;
}

void trivet_placement_add_contests(trivet_placement *placement, size_t device,
                                   trivet_contests *contests) {
    if (placement->device != device) return;
    while (!try_lock(placement)) sched_yield();
    for (const bucket *slot = placement->buckets; slot < placement->buckets + BUCKETS; slot++) {
        if (placement->device != device || slot->sides[TRIVET_SIDE_DEVICE].count < MIN_SAMPLES ||
            slot->sides[TRIVET_SIDE_CPU].count < MIN_SAMPLES)
            continue;
        const size_t octave =
            trivet_min((size_t)ilogb((double)slot->size.rows), TRIVET_OCTAVES - 1);
        for (size_t side = 0; side < 2; side++)
            contests->ns[octave][side] += typical_ns(&slot->sides[side]);
    }
    placement->locked = false;
}
