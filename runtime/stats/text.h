/* What the writers of statistics share. */
#ifndef TRIVET_RUNTIME_STATS_TEXT_H
#define TRIVET_RUNTIME_STATS_TEXT_H

#include <trivet/stats.h>

#include <stdio.h>

/* Each takes checked labels, and is false if memory ran out. */
bool trivet_stats_write_json(FILE *file, const trivet_stats *stats,
                             const trivet_stats_text_options *options);
bool trivet_stats_write_prometheus(FILE *file, const trivet_stats *stats,
                                   const trivet_stats_text_options *options);

/* Whether Trivet's metrics use this name for a label. */
bool trivet_is_own_label(const char *name);

/* If `text` is not valid UTF-8, as a driver's may not be, replaces its non-ASCII bytes with '?'. */
void trivet_make_utf8(char *text);

static inline bool trivet_reason_is_fallback(trivet_reason reason) {
    return reason != TRIVET_REASON_PREFERRED && reason != TRIVET_REASON_FASTER &&
           reason != TRIVET_REASON_MEASURING;
}

#endif
