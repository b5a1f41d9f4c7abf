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

void trivet_hits_write_positions(const uint64_t *positions, const trivet_hit *hits, size_t count,
                                 size_t k, uint64_t *out_positions) {
    for (size_t at = 0; at < count; at++)
        out_positions[at] = positions ? positions[hits[at].item] : hits[at].tie_key;
    for (size_t at = count; at < k; at++) out_positions[at] = TRIVET_NO_ID;
}

void trivet_results_write(const trivet_results *results, trivet_metric metric,
                          const uint64_t *positions, size_t k, size_t query, const trivet_hit *hits,
                          size_t count, trivet_outcome outcome) {
    if (results->ids)
        trivet_hits_write_positions(positions, hits, count, k, results->ids + query * k);
    if (results->identities)
        trivet_hits_write_positions(positions, hits, count, k,
                                    results->identities->positions + query * k);
    if (results->scores) {
        float *scores = results->scores + query * k;
        for (size_t at = 0; at < count; at++) scores[at] = hits[at].score;
        for (size_t at = count; at < k; at++) scores[at] = -INFINITY;
        if (metric == TRIVET_METRIC_EUCLIDEAN)
            for (size_t at = 0; at < k; at++) scores[at] = trivet_distance_at(scores[at]);
    }
    if (results->counts) results->counts[query] = count;
    if (results->outcomes) results->outcomes[query] = outcome;
}

void trivet_results_identify(const trivet_results *results, size_t slots,
                             const trivet_directory *directory) {
    if (results->identities) trivet_identities_look_up(results->identities, slots, directory);
    for (size_t at = 0; results->ids && directory->numbering.ids_differ && at < slots; at++)
        results->ids[at] = trivet_directory_plain_id(directory, results->ids[at]);
}
