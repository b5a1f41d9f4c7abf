/* What select.cl and scored.cl share: a work-group's state, a row's hit and writing the answer. */

#define LOW_BITS (TRIVET_GROUP_ROWS - 1U)
/* Screening a group again reads as many bytes as scoring this many rows. */
#define GROUP_EFFORT (TRIVET_GROUP_ROWS / 4U)

/* A work-group's state for one split of one query. Every thread holds the same values. */
typedef struct selection {
    uint query;
    trivet_prepared_query prepared;
    __global uint2 *summaries;
    uint first_group, end_group;
    list best;
    uint effort;
} selection;

/* The lowest key whose bound reaches a score. Both zeros count as equal. */
TRIVET_INLINE uint cutoff_for(float score) {
    return trivet_order(score == 0 ? -0.0F : score) & ~LOW_BITS;
}

TRIVET_INLINE ulong answer_number(void) {
    return (ulong)get_group_id(0) * get_num_groups(1) + get_group_id(1);
}

/* Sets the list's floor in shared memory, so a barrier must follow. */
TRIVET_INLINE selection begin_selection(SEARCH_ARGUMENTS, __global char *output,
                                        __local shared_list *shared) {
    selection state;
    state.query = get_group_id(0);
    state.prepared = *prepared_query(SEARCH_CONTEXT, state.query);
    state.summaries = summaries_of(scratch, output, p, state.query);
    state.first_group = get_group_id(1) * p.split_groups;
    state.end_group = min(state.first_group + p.split_groups, p.tiles * TILE_GROUPS);
    state.best.halves = AT(trivet_hit, scratch, p.lists) + answer_number() * 2 * p.largest_k;
    state.best.turn = state.best.count = state.effort = 0;
    state.best.k = state.prepared.k;
    if (get_local_id(0) == 0)
        shared->floor = state.prepared.inverse_norm > 0 ? state.prepared.min_score : INFINITY;
    return state;
}

/* What a row's hit needs beside its similarity. */
typedef struct row_details {
    ulong id;
    uint item;
    float term;
    float least; /* the item's own minimum score */
} row_details;

TRIVET_INLINE row_details details_of(SEARCH_ARGUMENTS, uint row) {
    row_details found;
    found.item = item_of(SEARCH_CONTEXT, row);
    const uint place = found.item - p.segment.origin;
    found.id = AT(const ulong, resident, p.segment.ids)[place];
    found.term = row_term(SEARCH_CONTEXT, row);
    found.least = p.use_min_scores ? AT(const float, resident, p.segment.min_scores)[place]
                                   : TRIVET_LOWEST_SCORE;
    return found;
}

TRIVET_INLINE trivet_hit hit_of(const trivet_search_parameters p, const selection *state,
                                row_details found, float similarity) {
    const trivet_hit hit = {trivet_tie_key(found.id, p.seeded, state->prepared.tie_salt),
                            trivet_add_term(found.term, p.weight, similarity), similarity,
                            found.item, 0.0F};
    return hit;
}

/* Adjacent threads write adjacent words, so that the writes cross the bus together. */
TRIVET_INLINE void write_answer(const trivet_search_parameters p, __global char *output,
                                const selection *state) {
    const ulong answer_bytes = sizeof(trivet_answer_header) + p.largest_k * sizeof(trivet_hit);
    __global uint *words = AT(uint, output, p.answers + answer_number() * answer_bytes);
    const uint header_words = sizeof(trivet_answer_header) / 4;
    const uint count = state->prepared.inverse_norm > 0 ? state->best.count : TRIVET_BAD_COUNT;
    for (ulong at = get_local_id(0);
         at < header_words + state->best.count * (sizeof(trivet_hit) / 4); at += get_local_size(0))
        words[at] = at >= header_words
                        ? ((__global const uint *)listed_hits(&state->best))[at - header_words]
                    : at ? state->effort
                         : count;
}
