#include "tests/conformance/oracle/optimum.h"

enum { MOST_TASKS = 8 };

typedef struct choices {
    pair best;
    pair *pairs;   /* best first */
    size_t *units; /* of each agent, that the task would accept */
    size_t count;  /* which as a choice is no agent */
} choices;

typedef struct trial {
    const request *asked;
    size_t count;
    choices tasks[MOST_TASKS];
    size_t chosen[MOST_TASKS];
} trial;

pair best_of(const mirror *copy, const task *work, pair *pairs) {
    request lenient = *work->asked;
    lenient.include_busy = true;
    task same = *work;
    same.asked = &lenient;
    size_t count = 0;
    rank(copy, &same, pairs, &count);
    return count ? pairs[0] : (pair){0};
}

static size_t count_units(const task *work, member *agent, float least) {
    const size_t held = agent->held;
    for (; agent->held < agent->agent.capacity && agent->held - held < MOST_TASKS; agent->held++) {
        pair scored = pair_of(work, agent);
        if (work->asked->model) add_model_term(work, &scored);
        if (!reaches_least_scores(work, &scored) || scored.score < least) break;
    }
    const size_t units = agent->held - held;
    agent->held = held;
    return units;
}

static float least_within_margin(const task *work, pair best) {
    const size_t capacity = best.member->agent.capacity;
    const size_t room = capacity > best.member->held ? capacity - best.member->held : 0;
    const size_t units = room < work->asked->tasks.count ? room : work->asked->tasks.count;
    return fmaf(-work->asked->policy.penalty, (float)units, best.score) - work->asked->margin;
}

static choices choices_of(const mirror *copy, const task *work) {
    choices made = {.pairs = NEW(pair, copy->count), .units = NEW(size_t, copy->count)};
    made.best = best_of(copy, work, made.pairs);
    rank(copy, work, made.pairs, &made.count);
    const float least = made.best.member ? least_within_margin(work, made.best) : -INFINITY;
    while (made.count && made.pairs[made.count - 1].score < least) made.count--;
    for (size_t at = 0; at < made.count; at++)
        made.units[at] = count_units(work, made.pairs[at].member, least);
    return made;
}

static member *member_of(const trial *now, size_t index) {
    const choices *open = &now->tasks[index];
    return now->chosen[index] < open->count ? open->pairs[now->chosen[index]].member : NULL;
}

static size_t count_taken(const trial *now, const member *agent) {
    size_t count = 0;
    for (size_t index = 0; index < now->count; index++) count += member_of(now, index) == agent;
    return count;
}

/* Tasks that accept fewer of the units go first, and then earlier tasks. */
static size_t unit_of(const trial *now, size_t index) {
    const size_t taken = count_taken(now, member_of(now, index));
    const size_t own = now->tasks[index].units[now->chosen[index]];
    size_t unit = 0;
    for (size_t other = 0; other < now->count; other++) {
        if (member_of(now, other) != member_of(now, index)) continue;
        const size_t theirs = now->tasks[other].units[now->chosen[other]];
        const bool are_alike = theirs == own || (theirs >= taken && own >= taken);
        unit += are_alike ? other < index : theirs < own;
    }
    return unit;
}

static int64_t whole(float score) { return (int64_t)((double)score * 0x1p48); }

/* How many are placed, or -1 if they cannot be. */
static int measure(const trial *now, int64_t *out_total) {
    int placed = 0;
    *out_total = 0;
    for (size_t index = 0; index < now->count; index++) {
        if (!member_of(now, index)) continue;
        const choices *open = &now->tasks[index];
        const size_t unit = unit_of(now, index);
        if (unit >= open->units[now->chosen[index]]) return -1;
        *out_total += whole(open->pairs[now->chosen[index]].score) -
                      (int64_t)unit * whole(now->asked->policy.penalty);
        placed++;
    }
    return placed;
}

/* Counts like an odometer, so the earlier tasks' better choices come first. */
static bool advance(trial *now) {
    for (size_t index = now->count; index--;) {
        if (now->chosen[index]++ < now->tasks[index].count) return true;
        now->chosen[index] = 0;
    }
    return false;
}

static bool is_better_busy(const trial *best, size_t index) {
    const choices *open = &best->tasks[index];
    const float own = member_of(best, index) ? open->pairs[best->chosen[index]].score : -INFINITY;
    const member *first = open->best.member;
    bool found = first && first->held >= first->agent.capacity && open->best.score > own;
    for (size_t at = 0; at < open->count && open->pairs[at].score > own; at++) {
        const member *agent = open->pairs[at].member;
        found = found || agent->held + count_taken(best, agent) >= agent->agent.capacity;
    }
    return found;
}

const placing *find_optimum(const mirror *copy, const request *asked) {
    trial now = {.asked = asked, .count = asked->tasks.count};
    EXPECT(now.count <= MOST_TASKS);
    for (size_t index = 0; index < now.count; index++) {
        const task work = task_at(copy, asked, index);
        now.tasks[index] = choices_of(copy, &work);
    }
    trial best = now;
    int most = -1;
    int64_t highest = 0;
    do {
        int64_t total = 0;
        const int placed = measure(&now, &total);
        if (placed < 0 || placed < most || (placed == most && total <= highest)) continue;
        best = now;
        most = placed;
        highest = total;
    } while (advance(&now));
    placing *placings = NEW(placing, now.count);
    for (size_t index = 0; index < now.count; index++) {
        member *agent = member_of(&best, index);
        placings[index] =
            (placing){agent, agent ? unit_of(&best, index) : 0, is_better_busy(&best, index)};
    }
    return placings;
}
