/* Allocates a batch's results, for search and route. */
#ifndef TRIVET_CLI_COMMANDS_RESULTS_H
#define TRIVET_CLI_COMMANDS_RESULTS_H

#include "cli/base/arena.h"

#include <trivet/query.h>

/* Limits k to the number of candidates, so that a huge -k wastes no memory. Returns at least 1. */
static inline size_t slots_for(size_t k, size_t candidates) {
    if (!candidates) return 1;
    return k < candidates ? k : candidates;
}

/* `terms` is the number of terms for each slot, or 0. The caller adds `ids` or `identities`. */
static inline trivet_results results_take(arena *memory, size_t queries, size_t k, size_t terms) {
    trivet_results results;
    trivet_results_init(&results, sizeof results);
    results.scores = arena_take(memory, queries * k, sizeof *results.scores);
    results.counts = arena_take(memory, queries, sizeof *results.counts);
    results.outcomes = arena_take(memory, queries, sizeof *results.outcomes);
    results.verdicts = arena_take(memory, queries, sizeof *results.verdicts);
    if (terms) results.terms = arena_take(memory, queries * k * terms, sizeof *results.terms);
    return results;
}

#endif
