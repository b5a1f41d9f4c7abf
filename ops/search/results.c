#include "ops/search/results.h"

#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/jobs/nearness.h"

#include <math.h>
#include <stdio.h>

TRIVET_DEFINE_INIT(trivet_results, .ids = NULL)

const char *trivet_outcome_name(trivet_outcome outcome) {
    static const char *const names[] = {
        [TRIVET_OUTCOME_OK] = "ok",
        [TRIVET_OUTCOME_BAD_INPUT] = "bad_input",
        [TRIVET_OUTCOME_NONE_ELIGIBLE] = "none_eligible",
        [TRIVET_OUTCOME_ALL_BUSY] = "all_busy",
        [TRIVET_OUTCOME_BELOW_THRESHOLD] = "below_threshold",
        [TRIVET_OUTCOME_ALREADY_HELD] = "already_held",
    };
    return (size_t)outcome < TRIVET_COUNT(names) ? names[outcome] : "unknown";
}

const char *trivet_describe_zero_vectors(size_t zeros, size_t total,
                                         char out_text[TRIVET_MESSAGE_BYTES]) {
    if (!out_text) return "";
    (void)snprintf(out_text, TRIVET_MESSAGE_BYTES,
                   "%zu of %zu vectors %s all zeros, and so %s 0 against everything", zeros, total,
                   zeros == 1 ? "is" : "are", zeros == 1 ? "scores" : "score");
    return out_text;
}

trivet_status trivet_results_read(trivet_results *known, const trivet_results *given, size_t count,
                                  size_t k, trivet_error *error) {
    if (!given) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "out_results is NULL");
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_results, known, given, error));
    if (!k) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "k is 0, where at least 1 is needed");
    if (count && k > PTRDIFF_MAX / 256 / count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "k = %zu for %zu queries is too large to address", k, count);
    return TRIVET_OK;
}

void trivet_hits_write_positions(const trivet_store_version *version, trivet_hit_form form,
                                 const trivet_hit *hits, size_t count, size_t k,
                                 uint64_t *out_positions) {
    for (size_t at = 0; at < count; at++)
        out_positions[at] = form == TRIVET_HITS_SEEDED
                                ? trivet_store_position(&version->store, hits[at].item)
                                : hits[at].tie_key;
    for (size_t at = count; at < k; at++) out_positions[at] = TRIVET_NO_ID;
}

static void write_identities(const trivet_results *results, const trivet_store_version *version,
                             trivet_hit_form form, size_t first_slot, size_t k,
                             const trivet_hit *hits, size_t count) {
    const bool changes_ids = results->ids && version->numbering.ids_differ;
    for (size_t at = 0; (changes_ids || results->identities) && at < k; at++) {
        trivet_stored_identity *stored = NULL;
        if (at < count)
            stored = form == TRIVET_HITS_OF_OTHERS
                         ? trivet_stored_identity_at(version, hits[at].tie_key)
                         : trivet_stored_identity_of(version, hits[at].item);
        const size_t slot = first_slot + at;
        if (results->identities) results->identities->stored[slot] = stored;
        if (changes_ids) results->ids[slot] = trivet_plain_id(stored, results->ids[slot], true);
    }
}

void trivet_results_write(const trivet_results *results, const trivet_store_version *version,
                          trivet_hit_form form, size_t k, size_t query, const trivet_hit *hits,
                          size_t count, trivet_outcome outcome) {
    if (results->ids)
        trivet_hits_write_positions(version, form, hits, count, k, results->ids + query * k);
    if (results->identities)
        trivet_hits_write_positions(version, form, hits, count, k,
                                    results->identities->positions + query * k);
    if (version->identity_count)
        write_identities(results, version, form, query * k, k, hits, count);
    if (results->scores) {
        float *scores = results->scores + query * k;
        for (size_t at = 0; at < count; at++) scores[at] = hits[at].score;
        for (size_t at = count; at < k; at++) scores[at] = -INFINITY;
        if (version->store.shape->metric == TRIVET_METRIC_EUCLIDEAN)
            for (size_t at = 0; at < k; at++) scores[at] = trivet_distance_at(scores[at]);
    }
    if (results->counts) results->counts[query] = count;
    if (results->outcomes) results->outcomes[query] = outcome;
}

void trivet_results_identify(const trivet_results *results, size_t slots,
                             const trivet_store_version *version) {
    if (results->identities)
        trivet_identities_keep(results->identities, slots, trivet_version_traits(version));
}
