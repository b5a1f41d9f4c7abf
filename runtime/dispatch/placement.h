/* Learns, for one resident, at which job sizes the CPU is faster than the first usable device.
 *
 * The CPU and the device are the two sides. Sizes fall into buckets a quarter of an octave wide. In
 * each bucket the faster side, the leader, gets the jobs. Its running time earns credit, at a
 * falling rate, which pays for probes: timed runs on the other side. A probe gets at most twice the
 * rows that the other side is known to do in about twice the leader's time.
 *
 * Every call is thread-safe. Planning and recording never read a clock, allocate or wait. */
#ifndef TRIVET_RUNTIME_DISPATCH_PLACEMENT_H
#define TRIVET_RUNTIME_DISPATCH_PLACEMENT_H

#include <trivet/base.h>

/* Multiply-adds that any CPU does in less time than a GPU takes to launch a kernel and answer. */
#define TRIVET_TINY_WORK 16384.0

typedef struct trivet_placement trivet_placement;

typedef enum trivet_side { TRIVET_SIDE_DEVICE, TRIVET_SIDE_CPU } trivet_side;

typedef struct trivet_size {
    size_t rows;
    double row_work;
} trivet_size;

typedef enum trivet_purpose {
    TRIVET_PURPOSE_SERVE,   /* the leader runs, and need not be timed */
    TRIVET_PURPOSE_MEASURE, /* the leader runs, and is timed */
    TRIVET_PURPOSE_PROBE    /* the other side runs, and is timed */
} trivet_purpose;

typedef struct trivet_plan {
    trivet_side side;
    trivet_purpose purpose;
    size_t rows; /* how many leading rows to run; plan again for the rest */
    double deposit_ns;
} trivet_plan;

/* NULL if there is no memory. The caller frees it. */
trivet_placement *trivet_placement_create(void);

/* For the child of a fork. */
void trivet_placement_reset(trivet_placement *placement);

/* Chooses a side for the job. If `device` has changed, the old device's times are dropped. */
trivet_plan trivet_placement_plan(trivet_placement *placement, size_t device, trivet_size job,
                                  bool may_probe, uint64_t now_ns);

/* Records how long the plan's rows of `job` took. The caller may have made the plan itself. */
void trivet_placement_record(trivet_placement *placement, const trivet_plan *plan, trivet_size job,
                             uint64_t start_ns, uint64_t end_ns);

enum { TRIVET_OCTAVES = 40 };

/* Typical times, by trivet_side, of jobs with 2^octave rows or more. */
typedef struct trivet_contests {
    double ns[TRIVET_OCTAVES][2];
} trivet_contests;

/* Adds the times of each size that was measured on both the CPU and `device`. Unlike the other
 * calls, this one may wait briefly for the lock. */
void trivet_placement_add_contests(trivet_placement *placement, size_t device,
                                   trivet_contests *contests);

#endif
