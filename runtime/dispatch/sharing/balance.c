#include "runtime/dispatch/sharing/balance.h"

#include "runtime/base/support.h"
#include "runtime/devices/state.h"

#include <math.h>
#include <stdlib.h>

enum {
    BUCKETS = 32,
    MOST_TASTES = 5,
    TRUSTED = 2,      /* parts timed, since the first pays for cold caches and lazy set-up */
    LEAST_SHARE = 16, /* a device that is so many times slower than the best is left out */
    GROWTH = 8,    /* from the rows that a device was timed on, to those that it is trusted with */
    PATIENCE = 128 /* probes waste one part in so many of the time */
};

/* A shorter part gains less than handing it to another thread costs. */
#define LEAST_PART_NS 100e3
/* Multiply-adds that a device gets before its speed is known: a few milliseconds of one core. */
#define TASTE_WORK 2e8
/* A part that takes this long is not mostly launches. */
#define TASTE_NS 300e3
/* One slow part, which may be a stall, counts for no more than this. */
#define MOST_SLOWING 1.25

typedef struct pace {
    _Atomic(float) row_ns, rows; /* the second, of the latest part */
    _Atomic(float) credit_ns;    /* earned while it is left out, and spent on probes */
    atomic_uint parts;           /* up to MOST_TASTES */
} pace;

typedef struct bucket {
    atomic_uint key; /* 0 if empty */
    pace paces[TRIVET_MAX_DEVICES];
} bucket;

struct trivet_balance {
    atomic_size_t turn;
    bucket buckets[BUCKETS];
};

trivet_balance *trivet_balance_create(void) { return calloc(1, sizeof(trivet_balance)); }

/* A bucket is an octave of rows by an octave of their work. One host copy's batch sizes take
 * neighbouring ones, so they do not evict each other. */
static pace *paces_for(trivet_balance *balance, trivet_size job) {
    const unsigned rows = (unsigned)ilogb((double)job.rows);
    const unsigned work = (unsigned)ilogb(job.row_work + 1);
    const unsigned key = (work << 8 | rows) + 1;
    bucket *found = &balance->buckets[(work * 13 + rows) % BUCKETS];
    if (found->key != key) {
        for (size_t slot = 0; slot < TRIVET_MAX_DEVICES; slot++) found->paces[slot].parts = 0;
        found->key = key;
    }
    return found->paces;
}

void trivet_balance_record(trivet_balance *balance, trivet_size job, size_t slot, size_t rows,
                           uint64_t ns) {
    pace *own = &paces_for(balance, job)[slot];
    const double before = own->row_ns;
    const unsigned parts = own->parts;
    double row_ns = (double)(ns + 1) / (double)rows;
    if (parts < MOST_TASTES) own->parts = parts + 1;
    if (parts >= TRUSTED) {
        const bool is_news = (double)rows >= 2 * own->rows || row_ns < before / 2;
        row_ns = fmin(is_news ? row_ns : (before + row_ns) / 2, before * MOST_SLOWING);
    }
    atomic_store_explicit(&own->row_ns, (float)row_ns, memory_order_relaxed);
    atomic_store_explicit(&own->rows, (float)rows, memory_order_relaxed);
}

/* A small part hides how fast a GPU is, so tastes grow until their time tells. 0 once it has. */
static size_t taste_for(const pace *own, trivet_size job, size_t fair_rows) {
    if (own->parts < TRUSTED)
        return (size_t)fmin((double)fair_rows, ceil(TASTE_WORK / (job.row_work + 1)));
    const size_t rows = (size_t)own->rows;
    if (own->parts >= MOST_TASTES || 2 * rows > fair_rows || own->rows * own->row_ns > TASTE_NS)
        return 0;
    return trivet_min(fair_rows, GROWTH * rows);
}

static bool deal_tastes(const pace *paces, trivet_size job, size_t rows, trivet_hand *hands,
                        size_t count) {
    const size_t fair_rows = trivet_divide_up(rows, count);
    size_t left = rows;
    for (size_t at = 0; at < count; at++) {
        hands[at].rows = trivet_min(taste_for(&paces[hands[at].slot], job, fair_rows), left);
        left -= hands[at].rows;
    }
    return left < rows;
}

typedef struct ranking {
    size_t order[TRIVET_MAX_DEVICES];  /* of the hands, fastest first */
    double speeds[TRIVET_MAX_DEVICES]; /* in that order, in rows a nanosecond */
    size_t takers;                     /* the first so many are worth a part */
    double speed;                      /* theirs together */
} ranking;

static void rank(const pace *paces, size_t rows, const trivet_hand *hands, size_t count,
                 ranking *out) {
    for (size_t next = 0; next < count; next++) {
        /* A racing call may have emptied the bucket. */
        const double row_ns = fmax(paces[hands[next].slot].row_ns, 1e-3);
        const double speed = 1 / (row_ns * (double)(1 + hands[next].load));
        size_t at = next;
        for (; at && out->speeds[at - 1] < speed; at--) {
            out->order[at] = out->order[at - 1];
            out->speeds[at] = out->speeds[at - 1];
        }
        out->order[at] = next;
        out->speeds[at] = speed;
    }
    out->speed = 0;
    for (out->takers = 0; out->takers < count; out->takers++) {
        const double speed = out->speeds[out->takers];
        const double ns = (double)rows / (out->speed + speed);
        if (out->takers &&
            (speed * LEAST_SHARE < out->speeds[0] || ns < LEAST_PART_NS || ns * speed < 0.5))
            break;
        out->speed += speed;
    }
}

/* A probe gets the rows that it should do in twice the job's time, once it has earned that time. If
 * those are most of them it gets all, since a small rest would make the others look slow. */
static size_t deal_probe(pace *own, size_t rows, double job_ns) {
    double probe_rows = fmax(1, floor(2 * job_ns / own->row_ns));
    if (2 * probe_rows >= (double)rows) probe_rows = (double)rows;
    const double credit_ns = own->credit_ns + job_ns / PATIENCE;
    const bool is_due = credit_ns >= probe_rows * own->row_ns;
    atomic_store_explicit(&own->credit_ns, is_due ? 0 : (float)credit_ns, memory_order_relaxed);
    return is_due ? (size_t)probe_rows : 0;
}

void trivet_balance_deal(trivet_balance *balance, trivet_size job, size_t rows, trivet_hand *hands,
                         size_t count) {
    pace *paces = paces_for(balance, job);
    hands->rows = rows;
    if (count <= 1 || deal_tastes(paces, job, rows, hands, count)) return;
    ranking ranks;
    rank(paces, rows, hands, count, &ranks);

    /* Speeds change with the size of the parts, so a large job's shares are found in steps. */
    double ns = (double)rows / ranks.speed;
    const double sure_ns = GROWTH * paces[hands[ranks.order[0]].slot].rows / ranks.speeds[0];
    if (ranks.takers > 1 && ns > 2 * sure_ns) {
        ns = sure_ns;
        rows = trivet_max(1, (size_t)(ns * ranks.speed));
    }
    size_t left = rows;
    for (size_t place = count; place-- > ranks.takers;) {
        trivet_hand *hand = &hands[ranks.order[place]];
        hand->rows = deal_probe(&paces[hand->slot], left, ns);
        left -= hand->rows;
    }
    const double row_share = (double)left / ranks.speed;
    for (size_t place = ranks.takers; place-- > 1;) {
        trivet_hand *hand = &hands[ranks.order[place]];
        hand->rows = trivet_min(left, (size_t)(row_share * ranks.speeds[place] + 0.5));
        left -= hand->rows;
    }
    hands[ranks.order[0]].rows = left;
}

void trivet_balance_deal_evenly(trivet_balance *balance, size_t rows, trivet_hand *hands,
                                size_t count) {
    const size_t turn = atomic_fetch_add(&balance->turn, rows % count);
    for (size_t at = 0; at < count; at++)
        hands[(turn + at) % count].rows = rows / count + (at < rows % count);
}
