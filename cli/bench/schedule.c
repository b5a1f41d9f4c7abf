/* Fits the sweeps into the time budget, on any machine. A survey first checks points, cheapest
 * first, while time remains to measure them too. Each round then gives every point a slice of time,
 * so that changes in the machine's load affect all points alike. */
#include "cli/bench/bench.h"

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/text.h"

#include <math.h>
#include <string.h>

enum { MIN_ROUNDS = 5, SHORT_ROUNDS = 10, LONG_ROUNDS = 20, TRIAL_CALLS = 5, MAX_SCALE = 4 };

/* Shares of the budget: setup time beyond which the run is extended, and time kept to finish. */
#define SETUP_SHARE 0.25
#define ENDING_SHARE 0.04
/* Shares of the time left that the survey may commit to points' minimum rounds. The higher one
 * applies when the CPU computes an untimed answer only as another device's reference. */
#define PROMISED_SHARE 0.6
#define REFERENCE_SHARE 0.85
#define NEGLIGIBLE_SHARE 0.0005 /* of the budget: a point that costs less is never left out */
#define WARMING_SHARE 0.25      /* of a slice */
#define SHORT_CALL_SECONDS 1e-3

#define EACH_SWEEP(each, run) for (sweep * (each) = (run)->sweeps; (each); (each) = (each)->next)
#define EACH_TIMED_POINT(at, of)                                                   \
    for (point * (at) = (of)->points; (at) < (of)->points + (of)->checked; (at)++) \
        if ((at)->status == POINT_OK && !(of)->device->failure)

static const char no_time[] = "it would take too long";

bool is_wanted(const bench *run, const char *group, const char *name) {
    const trivet_names only = run->only;
    const bool is_load = strcmp(name, "search") == 0 || strcmp(name, "matrix_product") == 0;
    return !only.count || text_find(group, only) < only.count ||
           text_find(name, only) < only.count ||
           (is_load && text_find("energy", only) < only.count);
}

sweep *sweep_add(bench *run, const sweep *draft) {
    sweep **link = &run->sweeps;
    while (*link) link = &(*link)->next;
    sweep *added = *link = arena_take(run->memory, 1, sizeof *added);
    *added = *draft;
    added->heading.device = draft->device->info.name;
    added->heading.unit = "s";
    added->affordable = added->count;
    return added;
}

static double seconds_left(const bench *run) {
    const double overrun = fmax(0, run->setup_seconds - SETUP_SHARE * run->budget);
    return run->start + (1 - ENDING_SHARE) * run->budget + overrun - run->energy_seconds -
           seconds_now();
}

/* Stops checking the sweep, and gives its unchecked points this status. */
static void close_sweep(sweep *self, point_status status, const char *reason) {
    if (self->is_closed) return;
    self->is_closed = true;
    for (point *at = self->points + self->checked; at < self->points + self->count; at++) {
        at->status = status;
        at->reason = reason;
    }
}

static point_status status_of(trivet_status failure) {
    switch (failure) {
    case TRIVET_ERROR_MEMORY:
    case TRIVET_ERROR_LIMIT:
        return POINT_SKIPPED;
    case TRIVET_ERROR_UNSUPPORTED:
    case TRIVET_ERROR_UNAVAILABLE:
        return POINT_UNAVAILABLE;
    default:
        return POINT_FAILED;
    }
}

/* Records a step's result in the point and its sweep. Returns whether the point can be timed. */
static bool record_outcome(bench *run, sweep *self, point *at, trivet_status status,
                           const trivet_error *error) {
    if (status != TRIVET_OK) {
        at->status = status_of(status);
        at->reason = arena_format(run->memory, "%s", error->message);
    }
    if (at->status == POINT_OK) return true;
    if (at->status == POINT_FAILED) self->device->failure = at->reason;
    if (at->status >= POINT_FAILED || (at == self->points && at->status > self->status)) {
        self->status = at->status;
        self->reason = at->reason;
    }
    if (at->status == POINT_WRONG)
        close_sweep(self, POINT_SKIPPED, "a smaller one was wrong");
    else
        close_sweep(self, at->status, at->reason);
    return false;
}

bool sweep_time(bench *run, sweep *self, point *at, size_t count, double *out_seconds) {
    trivet_error error;
    return record_outcome(run, self, at,
                          self->steps->time(run, self, at, count, out_seconds, &error), &error);
}

static double next_warm(const sweep *self) {
    if (!self->checked) return 0;
    const point *last = &self->points[self->checked - 1];
    return last->warm * last[1].work / last->work;
}

static double next_check_seconds(const sweep *self) {
    return self->checked ? self->points[self->checked].check_seconds + 2 * next_warm(self) : 0;
}

static double next_cost(const sweep *self) {
    return next_check_seconds(self) + MIN_ROUNDS * next_warm(self);
}

/* Whether the sweep's next point can be checked now. Closes the sweep if it never can be. */
static bool can_go_on(sweep *self) {
    const sweep *reference = self->reference;
    if (self->device->failure) close_sweep(self, POINT_FAILED, self->device->failure);
    if (self->checked == self->affordable)
        close_sweep(self, POINT_SKIPPED, "it would take too much memory");
    if (self->is_closed || !reference) return !self->is_closed;
    const point *theirs = &reference->points[self->checked];
    if (theirs->has_answers && theirs->status != POINT_WRONG) return true;
    if (reference->is_closed)
        close_sweep(self, POINT_SKIPPED, "the CPU has no answer to check it against");
    return false;
}

static bool is_awaited(const bench *run, const sweep *reference, double spare_seconds) {
    EACH_SWEEP (other, run) {
        if (other->reference == reference && !other->is_closed &&
            other->checked == reference->checked && next_cost(other) <= spare_seconds)
            return true;
    }
    return false;
}

static bool measure_warm(bench *run, sweep *self, point *at) {
    double seconds[TRIAL_CALLS];
    if (!sweep_time(run, self, at, 1, &at->warm)) return false;
    if (at->warm > SHORT_CALL_SECONDS) return true;
    if (!sweep_time(run, self, at, TRIAL_CALLS, seconds)) return false;
    for (size_t call = 0; call < TRIAL_CALLS; call++) at->warm = fmin(at->warm, seconds[call]);
    at->warm = fmax(at->warm, 1e-9);
    return true;
}

static bool check_next(bench *run, sweep *self, bool will_be_timed) {
    const double start = seconds_now();
    const double expected = next_check_seconds(self);
    point *at = &self->points[self->checked++];
    trivet_error error;
    trivet_status status = at == self->points ? self->steps->prepare(run, self, &error) : TRIVET_OK;
    if (status == TRIVET_OK) status = self->steps->check(run, self, at, &error);
    /* Unexpected time on a GPU is an upload, a compilation or a time-out: count it as setup. */
    if (!self->device->is_cpu) run->setup_seconds += fmax(0, seconds_now() - start - expected);
    if (!record_outcome(run, self, at, status, &error)) return false;
    if (will_be_timed) return measure_warm(run, self, at);
    at->status = POINT_SKIPPED;
    at->reason = no_time;
    return false;
}

static void survey(bench *run) {
    for (double promised = 0;;) {
        sweep *next = NULL;
        EACH_SWEEP (each, run) {
            if (can_go_on(each) && (!next || next_cost(each) < next_cost(next))) next = each;
        }
        if (!next) return;
        progress_show_text(arena_format(run->memory, "checking %s on %s", next->heading.name,
                                        next->heading.device));
        const double left = seconds_left(run);
        const bool is_timed = next_cost(next) <= NEGLIGIBLE_SHARE * run->budget ||
                              promised + next_cost(next) <= PROMISED_SHARE * left;
        const double spare = REFERENCE_SHARE * left - promised - next_warm(next);
        if (!is_timed && !is_awaited(run, next, spare))
            close_sweep(next, POINT_SKIPPED, no_time);
        else if (check_next(run, next, is_timed))
            promised += MIN_ROUNDS * next->points[next->checked - 1].warm;
    }
}

/* Returns the seconds that the rounds from `round` on would take, as a function of `amount`. */
typedef double demand(bench *run, double amount, size_t round);

/* Bisects for the largest amount, up to `high`, whose demand fits in the time left. */
static double most_that_fits(bench *run, demand *seconds_for, double high, size_t round) {
    enum { HALVINGS = 30 };
    const double left = seconds_left(run);
    double low = 0;
    for (int step = 0; step < HALVINGS; step++) {
        const double middle = (low + high) / 2;
        *(seconds_for(run, middle, round) > left ? &high : &low) = middle;
    }
    return low;
}

static size_t rounds_of(const bench *run) {
    return run->budget >= LONG_RUN_SECONDS ? LONG_ROUNDS : SHORT_ROUNDS;
}

/* Gives each point `share` seconds, or enough for its minimum rounds. Returns the total. */
static double allot(bench *run, double share, size_t round) {
    (void)round;
    double sum = 0;
    size_t phase = 0;
    EACH_SWEEP (each, run) {
        EACH_TIMED_POINT (at, each) {
            const double allowance = fmax(share, MIN_ROUNDS * at->warm);
            at->rounds =
                (size_t)fmin(fmax(allowance / (2 * at->warm), MIN_ROUNDS), (double)rounds_of(run));
            at->slice = allowance / (double)at->rounds;
            at->phase = phase++ % rounds_of(run);
            sum += allowance;
        }
    }
    return sum;
}

static size_t calls_in(double seconds, const point *at) {
    return (size_t)fmin(fmax(seconds / at->warm, 0), MAX_SAMPLES);
}

/* The first calls only warm the caches, the threads and the clocks. */
static void take_slice(bench *run, sweep *self, point *at, double slice) {
    double seconds[MAX_SAMPLES];
    slice = fmax(slice, fmin(TRIAL_CALLS * at->warm, SHORT_CALL_SECONDS));
    const double end = seconds_now() + slice;
    size_t count = calls_in((1 - WARMING_SHARE) * slice, at);
    if (!count) count = 1;
    for (size_t spare; (spare = calls_in(end - seconds_now() - (double)count * at->warm, at));)
        if (!sweep_time(run, self, at, (spare + 1) / 2, seconds)) return;
    if (!sweep_time(run, self, at, count, seconds)) return;
    samples_add_round(run->memory, &at->taken, seconds, count);
    at->warm = fmax(seconds[count / 2], 1e-9);
}

/* A point with fewer rounds than the run has them evenly spaced, and staggered by its phase. */
static size_t turns_before(const bench *run, const point *at, size_t round) {
    return (round * at->rounds + at->phase) / rounds_of(run);
}

static double scaled_slices(bench *run, double scale, size_t round) {
    double sum = 0;
    EACH_SWEEP (each, run) {
        EACH_TIMED_POINT (at, each) {
            const size_t turns = at->rounds - turns_before(run, at, round);
            sum += (double)turns * fmax(scale * at->slice, at->warm);
        }
    }
    return sum;
}

/* Slices shrink or grow so that the run ends on time. */
static void run_round(bench *run, size_t round) {
    const double scale = most_that_fits(run, scaled_slices, MAX_SCALE, round);
    EACH_SWEEP (each, run) {
        EACH_TIMED_POINT (at, each) {
            const bool has_turn = turns_before(run, at, round + 1) > turns_before(run, at, round);
            /* A spread needs two rounds, however late it is. */
            const bool has_time = at->taken.round_count < 2 || at->warm < SHORT_CALL_SECONDS ||
                                  at->warm < seconds_left(run);
            if (has_turn && has_time) take_slice(run, each, at, scale * at->slice);
        }
    }
}

/* Returns the clock's resolution, which bounds the precision of every sample. */
static double clock_step(void) {
    enum { TRIES = 100 };
    double least = 1;
    for (int tried = 0; tried < TRIES; tried++) {
        const double before = seconds_now();
        double after = before;
        while (after == before) after = seconds_now();
        least = fmin(least, after - before);
    }
    return least;
}

static void summarise(bench *run) {
    const double step = clock_step();
    EACH_SWEEP (each, run) {
        EACH_TIMED_POINT (at, each) {
            at->figures = samples_summarise(&at->taken);
            at->figures.median = fmax(at->figures.median, step);
            at->figures.p99 = fmax(at->figures.p99, step);
            at->figures.spread += step / at->figures.median;
        }
    }
}

void schedule_run(bench *run) {
    if (!run->sweeps) return;
    say("checking answers");
    survey(run);
    (void)allot(run, most_that_fits(run, allot, run->budget, 0), 0);
    say("timing, for about %.0f s", fmax(1, seconds_left(run)));
    for (size_t round = 0; round < rounds_of(run); round++) {
        progress_show_text(
            arena_format(run->memory, "round %zu of %zu", round + 1, rounds_of(run)));
        run_round(run, round);
    }
    summarise(run);
}
