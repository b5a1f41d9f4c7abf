/* Selects a query's exact best k from its summaries. A work-group takes one split of the groups.
 * Each thread takes a stripe of the split: every group whose index is its own, modulo the threads.
 *
 * A round sets a cutoff, and scores each group's best row that reaches it. If the second best does
 * too, the group is screened again row by row. The first rounds' cutoffs are guesses that a few
 * times k rows reach. Once there are k hits, the cutoff is the k-th score, and that round is the
 * last. Often the first guess is already below that score, and one round is enough.
 *
 * Everything is one loop in which no barrier can be skipped: every loop around a barrier runs at
 * least once. CPU compilers duplicate the code after a skippable barrier, which takes minutes. */

#define SCAN_UNROLL 8U
#define UNREACHABLE 0xFFFFFFFFU

typedef struct shared_work {
    shared_sums sums;
    uint4 buckets[TRIVET_GUESS_BUCKETS / 4]; /* the best key among each bucket's stripes */
    uint cutoff;
    /* Queues. A count may exceed the capacity; a thread that finds no room tries again. */
    uint rows[QUEUE], groups[QUEUE];
    uint row_count, group_count;
    uint stalled; /* some thread found no room before the end of its stripe */
    uint longest_item;
    shared_list list;
} shared_work;

/* Summary keys with their row bits cleared. Every thread holds the same values. */
typedef struct round_cutoffs {
    uint best;
    uint second;         /* for rows that are not their group's best */
    uint second_ceiling; /* such rows that reach this were handled in an earlier round */
} round_cutoffs;

/* Returns the best key that is left in this thread's stripe. */
TRIVET_INLINE uint fill_buckets(__local shared_work *shared, const selection *state) {
    uint best = 0;
    for (uint group = state->first_group + get_local_id(0); group < state->end_group;
         group += SCAN_UNROLL * get_local_size(0)) {
        TRIVET_UNROLL
        for (uint at = 0; at < SCAN_UNROLL; at++) {
            const uint next = group + at * get_local_size(0);
            best = max(best, next < state->end_group ? state->summaries[next].x : 0U);
        }
    }
    atomic_max((__local uint *)shared->buckets + get_local_id(0) % TRIVET_GUESS_BUCKETS, best);
    return best;
}

/* Raises shared->cutoff to the highest key that `rank` buckets reach. */
TRIVET_INLINE void guess_cutoff(__local shared_work *shared, uint rank) {
    const uint key = ((__local uint *)shared->buckets)[get_local_id(0)];
    uint reached = 0;
    TRIVET_UNROLL
    for (uint at = 0; at < TRIVET_GUESS_BUCKETS / 4; at++) {
        const uint4 four = shared->buckets[at];
        reached += (four.x >= key) + (four.y >= key) + (four.z >= key) + (four.w >= key);
    }
    if (reached >= rank) atomic_max(&shared->cutoff, key & ~LOW_BITS);
}

/* Whether a row with this bound could be its item's best, and reach the item's minimum score. */
TRIVET_INLINE bool matters_to_item(SEARCH_ARGUMENTS, __local shared_work *shared,
                                   const selection *state, uint row, float bound) {
    if (!p.many_rows && !p.use_min_scores) return true;
    const uint item = item_of(SEARCH_CONTEXT, row);
    if (p.use_min_scores &&
        bound < AT(const float, resident, p.segment.min_scores)[item - p.segment.origin])
        return false;
    for (uint at = 0; p.many_rows && at < min(state->best.count, (uint)LEADERS); at++)
        if (shared->list.leader_items[at] == item && bound < shared->list.leader_scores[at])
            return false;
    return true;
}

TRIVET_INLINE bool enqueue(__local uint *queue, __local uint *count, uint value) {
    const uint at = atomic_add(count, 1U);
    if (at < QUEUE) queue[at] = value;
    return at < QUEUE;
}

/* False if a queue has no room. */
TRIVET_INLINE bool queue_group(SEARCH_ARGUMENTS, __local shared_work *shared,
                               const selection *state, const round_cutoffs *cutoffs, uint group) {
    const uint2 keys = state->summaries[group];
    const uint best = trivet_summary_row(keys.x);
    if (keys.x >= cutoffs->best) {
        const uint row = first_row_of(p, group) + best;
        if (matters_to_item(SEARCH_CONTEXT, shared, state, row, trivet_summary_bound(keys.x)) &&
            !enqueue(shared->rows, &shared->row_count, row))
            return false;
        /* Marks the row as done: the key keeps its row number, but reaches no cutoff. */
        state->summaries[group].x = best;
    }
    return keys.y < cutoffs->second ||
           enqueue(shared->groups, &shared->group_count, group * TRIVET_GROUP_ROWS + best);
}

/* Queues what reaches the cutoffs in the thread's stripe from `group`. Returns where it stops. */
TRIVET_INLINE uint queue_stripe(SEARCH_ARGUMENTS, __local shared_work *shared,
                                const selection *state, const round_cutoffs *cutoffs, uint group) {
    for (; group < state->end_group; group += SCAN_UNROLL * get_local_size(0)) {
        uint reached = 0;
        TRIVET_UNROLL
        for (uint at = 0; at < SCAN_UNROLL; at++) {
            const uint next = group + at * get_local_size(0);
            const uint2 keys =
                next < state->end_group ? state->summaries[next] : make_uint2(0U, 0U);
            reached |= (uint)((keys.x >= cutoffs->best) | (keys.y >= cutoffs->second)) << at;
        }
        for (; reached; reached &= reached - 1) {
            const uint next = group + (31 - clz(reached & -reached)) * get_local_size(0);
            if (!queue_group(SEARCH_CONTEXT, shared, state, cutoffs, next)) return next;
        }
    }
    return group;
}

/* How far the queued groups have been screened again. */
typedef struct second_screen {
    uint next, count;
    bool overflowed; /* the rows that found the queue full wait in their threads */
    bool waits;
    uint row;
} second_screen;

/* Whether this thread's row of a queued group reaches the cutoff by its own bound. */
TRIVET_INLINE bool screen_again(SEARCH_ARGUMENTS, __local shared_work *shared,
                                const selection *state, const round_cutoffs *cutoffs, uint entry,
                                uint *out_row) {
    const uint group = entry / TRIVET_GROUP_ROWS;
    const uint place = get_local_id(0) % TRIVET_GROUP_ROWS;
    const uint row = first_row_of(p, group) + place;
    const row_numbers numbers = numbers_of(SEARCH_CONTEXT, row);
    const uint mask = group_mask(SEARCH_CONTEXT, state->query, group);
    const float bound =
        row_bound(numbers, multiply_row(SEARCH_CONTEXT, state->query, row), state->prepared.bounds);
    *out_row = row;
    return place != entry % TRIVET_GROUP_ROWS && mask >> place & 1 &&
           trivet_order(bound) >= cutoffs->second &&
           trivet_order(bound) < cutoffs->second_ceiling &&
           matters_to_item(SEARCH_CONTEXT, shared, state, row, bound);
}

/* Screens queued groups until none is left or the row queue is full. Returns the rows queued. */
TRIVET_INLINE uint screen_groups(SEARCH_ARGUMENTS, __local shared_work *shared,
                                 const selection *state, const round_cutoffs *cutoffs,
                                 second_screen *groups) {
    uint queued = 0;
    do {
        const uint at = groups->next + get_local_id(0) / TRIVET_GROUP_ROWS;
        if (!groups->overflowed && at < groups->count)
            groups->waits = screen_again(SEARCH_CONTEXT, shared, state, cutoffs, shared->groups[at],
                                         &groups->row);
        groups->waits = groups->waits && !enqueue(shared->rows, &shared->row_count, groups->row);
        barrier(CLK_LOCAL_MEM_FENCE);
        queued = shared->row_count;
        groups->next += groups->overflowed ? 0 : get_local_size(0) / TRIVET_GROUP_ROWS;
        groups->overflowed = queued > QUEUE;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (queued < QUEUE && groups->next < groups->count);
    return min(queued, (uint)QUEUE);
}

/* Scores the first `queued` rows of the queue, and adds the good ones as fresh hits. */
TRIVET_INLINE void score_rows(SEARCH_ARGUMENTS, __local shared_work *shared, const selection *state,
                              __global const char *rows, uint queued) {
    uint first = 0;
    do {
        const uint at = first + get_local_id(0) / ROW_THREADS;
        row_details found;
        found.id = found.item = 0;
        found.term = found.least = 0.0F;
        uint row = 0;
        uint count = 0;
        if (at < queued) {
            row = shared->rows[at];
            found = details_of(SEARCH_CONTEXT, row);
            count = p.weight != 0;
            /* Under a negative weight an item's first row stands for all of its rows. */
            if (p.many_rows && p.weight < 0)
                count = AT(const uint, resident, p.segment.end_rows)[row] - p.segment.origin - row;
        }
        const float similarity =
            best_similarity(SEARCH_CONTEXT, &shared->sums, &shared->longest_item, rows,
                            state->query, state->prepared.inverse_norm, row, count);
        if (at < queued && get_local_id(0) % ROW_THREADS == 0) {
            const trivet_hit hit = hit_of(p, state, found, similarity);
            if (hit.score >= shared->list.floor && hit.score >= found.least)
                add_fresh(&shared->list, hit);
        }
        first += get_local_size(0) / ROW_THREADS;
    } while (first < queued);
}

/* Readies shared memory for a turn of the loop. */
TRIVET_INLINE void clear_turn(__local shared_work *shared) {
    if (get_local_id(0) < TRIVET_GUESS_BUCKETS)
        ((__local uint *)shared->buckets)[get_local_id(0)] = 0;
    if (get_local_id(0) == 0) {
        shared->cutoff = shared->row_count = shared->group_count = shared->stalled =
            shared->longest_item = 0;
        clear_fresh(&shared->list);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Second-best rows wait for the last round, unless the first guess may end the search. */
TRIVET_INLINE void set_cutoffs(const trivet_search_parameters p, round_cutoffs *cutoffs, uint guess,
                               uint floor_cutoff, bool is_first) {
    cutoffs->best = max(guess, floor_cutoff);
    cutoffs->second_ceiling = min(cutoffs->second_ceiling, cutoffs->second);
    cutoffs->second = cutoffs->best == floor_cutoff || (is_first && p.guess_settles) ? cutoffs->best
                                                                                     : UNREACHABLE;
}

TRIVET_INLINE void find_best(SEARCH_ARGUMENTS, __local shared_work *shared, selection *state,
                             __global const char *rows) {
    round_cutoffs cutoffs = {UNREACHABLE, UNREACHABLE, UNREACHABLE};
    bool is_first = true;
    bool begins_round = true;
    bool guesses = true;
    bool scans = true;
    bool is_done = false;
    bool stalled = false;
    uint had = 0;
    uint best_key = 0;
    uint next_group = 0;
    second_screen groups;
    groups.next = groups.count = groups.row = 0;
    groups.overflowed = groups.waits = false;
    do {
        clear_turn(shared);
        const uint floor_cutoff = cutoff_for(shared->list.floor);
        if (begins_round && guesses) best_key = max(best_key, fill_buckets(shared, state));
        barrier(CLK_LOCAL_MEM_FENCE);
        if (begins_round && guesses && get_local_id(0) < TRIVET_GUESS_BUCKETS)
            guess_cutoff(shared, p.guess_rank);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (begins_round) {
            set_cutoffs(p, &cutoffs, shared->cutoff, floor_cutoff, is_first);
            next_group = state->first_group + get_local_id(0);
            had = state->best.count;
        }
        /* The floor may rise within a round. */
        cutoffs.best = max(cutoffs.best, floor_cutoff);
        cutoffs.second = max(cutoffs.second, floor_cutoff);
        if (scans && best_key >= cutoffs.best) {
            next_group = queue_stripe(SEARCH_CONTEXT, shared, state, &cutoffs, next_group);
            if (next_group < state->end_group) atomic_or(&shared->stalled, 1U);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        /* If good rows are adjacent, many second-best rows reach a guess but not the floor. */
        const bool defers = is_first && shared->group_count > p.most_guessed_groups;
        if (defers) cutoffs.second = UNREACHABLE;
        is_first = false;
        if (scans) {
            groups.next = 0;
            groups.count = defers ? 0U : min(shared->group_count, (uint)QUEUE);
            state->effort += groups.count * GROUP_EFFORT;
            stalled = shared->stalled;
        }
        const uint queued = screen_groups(SEARCH_CONTEXT, shared, state, &cutoffs, &groups);
        score_rows(SEARCH_CONTEXT, shared, state, rows, queued);
        merge_fresh(&shared->list, &state->best, p.many_rows);
        state->effort += queued;

        scans = !groups.overflowed && groups.next >= groups.count;
        begins_round = scans && !stalled;
        is_done = begins_round && cutoffs.second <= cutoff_for(shared->list.floor);
        /* Guessing goes on until there is a floor, or it stops finding new items. */
        guesses = state->best.count > had && state->best.count < state->best.k;
    } while (!is_done);
}

TRIVET_INLINE void answer_query(SEARCH_ARGUMENTS, __global const char *restrict input,
                                __global char *output, __local shared_work *shared) {
    selection state = begin_selection(SEARCH_CONTEXT, output, &shared->list);
    find_best(SEARCH_CONTEXT, shared, &state, stored_rows(SEARCH_CONTEXT));
    write_answer(p, output, &state);
}

SEARCH_KERNEL(select_hits, THREADS) {
    TRIVET_SHARED shared_work work[1];
    answer_query(SEARCH_CONTEXT, input, output, work);
}

#if SELECT_THREADS > THREADS
SEARCH_KERNEL(select_hits_few, SELECT_THREADS) {
    TRIVET_SHARED shared_work work[1];
    answer_query(SEARCH_CONTEXT, input, output, work);
}
#endif
