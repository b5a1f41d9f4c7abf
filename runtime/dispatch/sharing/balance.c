#include "runtime/dispatch/sharing/balance.h"

#include "runtime/base/support.h"
#include "runtime/devices/state.h"

#include <math.h>
#include <stdlib.h>

enum {
    BUCKETS = 32,
    MOST_TRIALS = 5,
    LEAST_TRIALS = 2,    /* the first also pays for cold caches and lazy set-up */
    LEAST_SHARE = 16,    /* a device that is this many times slower than the best is left out */
    GROWTH = 8,          /* a measured speed is trusted for up to this many times the rows */
    CREDIT_DIVISOR = 128 /* probes cost 1/128 of the running time */
};

/* A shorter subjob saves less time than passing it to another thread costs. */
#define LEAST_SUBJOB_NS 100e3
/* Multiply-adds that a device gets before its speed is known: a few milliseconds of one core. */
#define TRIAL_WORK 2e8
/* A trial that takes this long is not dominated by launch time. */
#define TRIAL_NS 300e3
/* One slow subjob may be a stall, so it raises the time per row by at most this factor. */
#define MOST_SLOWING 1.25

typedef struct timing {
    _Atomic(float) row_ns, rows; /* time per row; and the latest subjob's rows */
    _Atomic(float) credit_ns;    /* earned while the device is left out, and spent on probes */
    atomic_uint runs;            /* how many subjobs were timed, up to MOST_TRIALS */
} timing;

typedef struct bucket {
    atomic_uint key; /* 0 if empty */
    timing timings[TRIVET_MAX_DEVICES];
} bucket;

struct trivet_balance {
    atomic_size_t turn;
    bucket buckets[BUCKETS];
};

trivet_balance *trivet_balance_create(void) { return calloc(1, sizeof(trivet_balance)); }

/* A bucket covers an octave of rows by an octave of work per row. One host copy's batch sizes use
 * neighbouring buckets, so they do not evict each other. */
static timing *timings_for(trivet_balance *balance, trivet_size job) {
    const unsigned rows = (unsigned)ilogb((double)job.rows);
    const unsigned work = (unsigned)ilogb(job.row_work + 1);
    const unsigned key = (work << 8 | rows) + 1;
    bucket *found = &balance->buckets[(work * 13 + rows) % BUCKETS];
    if (found->key != key) {
        for (size_t slot = 0; slot < TRIVET_MAX_DEVICES; slot++) found->timings[slot].runs = 0;
        found->key = key;
    }
    return found->timings;
}

void trivet_balance_record(trivet_balance *balance, trivet_size job, size_t slot, size_t rows,
                           uint64_t ns) {
    timing *own = &timings_for(balance, job)[slot];
    const double before = own->row_ns;
    const unsigned runs = own->runs;
    double row_ns = (double)(ns + 1) / (double)rows;
    if (runs < MOST_TRIALS) own->runs = runs + 1;
    if (runs >= LEAST_TRIALS) {
        const bool starts_over = (double)rows >= 2 * own->rows || row_ns < before / 2;
        row_ns = fmin(starts_over ? row_ns : (before + row_ns) / 2, before * MOST_SLOWING);
    }
    atomic_store_explicit(&own->row_ns, (float)row_ns, memory_order_relaxed);
    atomic_store_explicit(&own->rows, (float)rows, memory_order_relaxed);
}

/* A small subjob hides a GPU's speed, so trials grow. Returns 0 once the speed is known. */
static size_t trial_rows(const timing *own, trivet_size job, size_t fair_rows) {
    if (own->runs < LEAST_TRIALS)
        return (size_t)fmin((double)fair_rows, ceil(TRIAL_WORK / (job.row_work + 1)));
    const size_t rows = (size_t)own->rows;
    if (own->runs >= MOST_TRIALS || 2 * rows > fair_rows || own->rows * own->row_ns > TRIAL_NS)
        return 0;
    return trivet_min(fair_rows, GROWTH * rows);
}

static bool give_trials(const timing *timings, trivet_size job, size_t rows, trivet_quota *quotas,
                        size_t count) {
    const size_t fair_rows = trivet_divide_up(rows, count);
    size_t left = rows;
    for (size_t at = 0; at < count; at++) {
        quotas[at].rows = trivet_min(trial_rows(&timings[quotas[at].slot], job, fair_rows), left);
        left -= quotas[at].rows;
    }
    return left < rows;
}

typedef struct ranking {
    size_t order[TRIVET_MAX_DEVICES];  /* indices of the quotas, fastest first */
    double speeds[TRIVET_MAX_DEVICES]; /* in that order, in rows a nanosecond */
    size_t used;                       /* how many of the first are worth a subjob */
    double speed;                      /* the sum of their speeds */
} ranking;

static void sort_by_speed(const timing *timings, size_t rows, const trivet_quota *quotas,
                          size_t count, ranking *out) {
    for (size_t next = 0; next < count; next++) {
        /* A racing call may have emptied the bucket. */
        const double row_ns = fmax(timings[quotas[next].slot].row_ns, 1e-3);
        const double speed = 1 / (row_ns * (double)(1 + quotas[next].load));
        size_t at = next;
        for (; at && out->speeds[at - 1] < speed; at--) {
            out->order[at] = out->order[at - 1];
            out->speeds[at] = out->speeds[at - 1];
        }
        out->order[at] = next;
        out->speeds[at] = speed;
    }
    out->speed = 0;
    for (out->used = 0; out->used < count; out->used++) {
        const double speed = out->speeds[out->used];
        const double ns = (double)rows / (out->speed + speed);
        if (out->used &&
            (speed * LEAST_SHARE < out->speeds[0] || ns < LEAST_SUBJOB_NS || ns * speed < 0.5))
            break;
        out->speed += speed;
    }
}

/* A probe gets the rows that the device should do in twice the job's time, once it has the credit.
 * If that is most rows it gets all, since a small remainder would make the others look slow. */
static size_t give_probe(timing *own, size_t rows, double job_ns) {
    double probe_rows = fmax(1, floor(2 * job_ns / own->row_ns));
    if (2 * probe_rows >= (double)rows) probe_rows = (double)rows;
    const double credit_ns = own->credit_ns + job_ns / CREDIT_DIVISOR;
    const bool is_due = credit_ns >= probe_rows * own->row_ns;
    atomic_store_explicit(&own->credit_ns, is_due ? 0 : (float)credit_ns, memory_order_relaxed);
    return is_due ? (size_t)probe_rows : 0;
}

void trivet_balance_split(trivet_balance *balance, trivet_size job, size_t rows,
                          trivet_quota *quotas, size_t count) {
    timing *timings = timings_for(balance, job);
    quotas->rows = rows;
    if (count <= 1 || give_trials(timings, job, rows, quotas, count)) return;
    ranking ranked;
    sort_by_speed(timings, rows, quotas, count, &ranked);

    /* Speeds change with the size of the subjobs, so a large job is split in several rounds. */
    double ns = (double)rows / ranked.speed;
    const double sure_ns = GROWTH * timings[quotas[ranked.order[0]].slot].rows / ranked.speeds[0];
    if (ranked.used > 1 && ns > 2 * sure_ns) {
        ns = sure_ns;
        rows = trivet_max(1, (size_t)(ns * ranked.speed));
    }
    size_t left = rows;
    for (size_t place = count; place-- > ranked.used;) {
        trivet_quota *quota = &quotas[ranked.order[place]];
        quota->rows = give_probe(&timings[quota->slot], left, ns);
        left -= quota->rows;
    }
    const double row_share = (double)left / ranked.speed;
    for (size_t place = ranked.used; place-- > 1;) {
        trivet_quota *quota = &quotas[ranked.order[place]];
        quota->rows = trivet_min(left, (size_t)(row_share * ranked.speeds[place] + 0.5));
        left -= quota->rows;
    }
    quotas[ranked.order[0]].rows = left;
}

void trivet_balance_split_evenly(trivet_balance *balance, size_t rows, trivet_quota *quotas,
                                 size_t count) {
    const size_t turn = atomic_fetch_add(&balance->turn, rows % count);
    for (size_t at = 0; at < count; at++)
        quotas[(turn + at) % count].rows = rows / count + (at < rows % count);
}
