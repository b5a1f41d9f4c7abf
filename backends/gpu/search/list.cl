/* A work-group's best k hits, kept in order in scratch. New ("fresh") hits gather in shared memory.
 * Each is ranked by counting the hits that precede it, and then merged into the list. */

#define QUEUE THREADS /* the most rows that are scored between merges */
#define LEADERS 32

typedef struct shared_list {
    trivet_hit fresh[QUEUE], sorted[QUEUE];
    uint ranks[QUEUE];
    uint fresh_count;
    float floor; /* no lower score can be in the answer */

    /* Only where items have several rows. */
    uint is_beaten[QUEUE];
    uint displaces[QUEUE]; /* 1 + the place of the listed hit that a fresh hit replaces, or 0 */
    uint gone[QUEUE];      /* the places of all replaced hits */
    uint gone_count, beaten_count;
    /* The first hits of the list. A row whose bound is below its item's score here is skipped. */
    uint leader_items[LEADERS];
    float leader_scores[LEADERS];
} shared_list;

/* Every thread holds the same values. */
typedef struct list {
    __global trivet_hit *halves; /* two arrays of k hits; a merge goes from one to the other */
    uint turn, count, k;
} list;

TRIVET_INLINE __global const trivet_hit *listed_hits(const list *best) {
    return best->halves + (ulong)best->turn * best->k;
}

TRIVET_INLINE void add_fresh(__local shared_list *shared, trivet_hit hit) {
    const uint at = atomic_add(&shared->fresh_count, 1U);
    shared->fresh[at] = hit;
    shared->ranks[at] = shared->is_beaten[at] = shared->displaces[at] = 0;
}

TRIVET_INLINE bool precedes(trivet_hit a, trivet_hit b) {
    return (a.score > b.score) | ((a.score == b.score) & (a.tie_key < b.tie_key));
}

/* Counts the ordered `hits` that precede `hit`. A macro, as they may be in either address space. */
#define COUNT_PRECEDING(out, hits, count, hit)                \
    out = 0;                                                  \
    for (uint end = count; out < end;) {                      \
        const uint middle = (out + end) / 2;                  \
        const bool is_before = precedes((hits)[middle], hit); \
        out = is_before ? middle + 1 : out;                   \
        end = is_before ? end : middle;                       \
    }

/* There are more threads than fresh hits, so several share each one's comparisons. */
typedef struct assignment {
    uint hit, first, step;
} assignment;

TRIVET_INLINE assignment assignment_of(uint fresh_count) {
    const uint shift = fresh_count <= 32 ? 5 : fresh_count <= 64 ? 6 : 7;
    const assignment own = {get_local_id(0) & ((1U << shift) - 1), get_local_id(0) >> shift,
                            get_local_size(0) >> shift};
    return own;
}

/* Finds hits of the same item. Only the one with the highest similarity stays. */
TRIVET_INLINE void find_repeats(__local shared_list *shared, const list *best, uint fresh_count,
                                assignment own) {
    const trivet_hit hit = shared->fresh[own.hit];
    bool is_beaten = false;
    TRIVET_UNROLL_BY(4)
    for (uint at = own.first; at < fresh_count; at += own.step) {
        const float similarity = shared->fresh[at].similarity;
        is_beaten |=
            (shared->fresh[at].item == hit.item) &
            ((similarity > hit.similarity) | ((similarity == hit.similarity) & (at < own.hit)));
    }
    for (uint place = own.first; place < best->count; place += own.step) {
        if (listed_hits(best)[place].item != hit.item) continue;
        is_beaten |= listed_hits(best)[place].similarity >= hit.similarity;
        shared->displaces[own.hit] = place + 1;
    }
    if (is_beaten) atomic_or(&shared->is_beaten[own.hit], 1U);
}

TRIVET_INLINE void rank_fresh(__local shared_list *shared, uint fresh_count, assignment own,
                              bool many_rows) {
    const trivet_hit hit = shared->fresh[own.hit];
    uint rank = 0;
    TRIVET_UNROLL_BY(4)
    for (uint at = own.first; at < fresh_count; at += own.step)
        rank += precedes(shared->fresh[at], hit) && !(many_rows && shared->is_beaten[at]);
    atomic_add(&shared->ranks[own.hit], rank);
    if (!many_rows || own.first) return;
    if (shared->is_beaten[own.hit])
        atomic_add(&shared->beaten_count, 1U);
    else if (shared->displaces[own.hit])
        shared->gone[atomic_add(&shared->gone_count, 1U)] = shared->displaces[own.hit] - 1;
}

/* Writes a hit to the new list, after `fresh` fresh hits and the remaining first `listed` hits. */
TRIVET_INLINE void put(__local shared_list *shared, const list *best, trivet_hit hit, uint fresh,
                       uint listed, bool is_listed) {
    uint place = fresh + listed;
    for (uint at = 0; at < shared->gone_count; at++) {
        if (is_listed && shared->gone[at] == listed) return;
        place -= shared->gone[at] < listed;
    }
    if (place >= best->k) return;
    best->halves[(ulong)(best->turn ^ 1) * best->k + place] = hit;
    if (place == best->k - 1) shared->floor = hit.score;
    if (place >= LEADERS) return;
    shared->leader_items[place] = hit.item;
    shared->leader_scores[place] = hit.score;
}

/* Every thread must call this. It begins and ends with a barrier. Call clear_fresh after it. */
TRIVET_INLINE void merge_fresh(__local shared_list *shared, list *best, bool many_rows) {
    const uint thread = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint fresh_count = shared->fresh_count;
    const assignment own = assignment_of(fresh_count);
    if (many_rows && own.hit < fresh_count) find_repeats(shared, best, fresh_count, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own.hit < fresh_count) rank_fresh(shared, fresh_count, own, many_rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint staying = fresh_count - shared->beaten_count;
    if (thread < fresh_count && !shared->is_beaten[thread]) {
        const trivet_hit hit = shared->fresh[thread];
        uint listed;
        COUNT_PRECEDING(listed, listed_hits(best), best->count, hit)
        shared->sorted[shared->ranks[thread]] = hit;
        put(shared, best, hit, shared->ranks[thread], listed, false);
    }
    const uint count = min(best->k, best->count + staying - shared->gone_count);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint place = thread; staying && place < best->count; place += get_local_size(0)) {
        const trivet_hit hit = listed_hits(best)[place];
        uint fresh;
        COUNT_PRECEDING(fresh, shared->sorted, staying, hit)
        put(shared, best, hit, fresh, place, true);
    }
    best->count = count;
    best->turn ^= staying != 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

/* One thread calls it, before the first merge and after each. */
TRIVET_INLINE void clear_fresh(__local shared_list *shared) {
    shared->fresh_count = shared->gone_count = shared->beaten_count = 0;
}
