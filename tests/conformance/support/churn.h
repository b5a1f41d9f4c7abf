/* A table and a roster under random writes, for cases that read them at the same time. Some writes
 * are long ones, and some move the centre or bring about compaction. */
#ifndef CONFORMANCE_CHURN_H
#define CONFORMANCE_CHURN_H

#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

typedef struct churn {
    table *rows;
    roster *staff;
    size_t most; /* rows or agents that a short write touches */
} churn;

/* Each has about three times `most` items at first. It lasts until the run ends. */
churn *new_churn(size_t most);

/* Each makes exactly one call that writes. The roster's may take or release holds. */
void churn_table(churn *in);
void churn_roster(churn *in);

/* Queries with a filter each, of tags, ranges and lists of ids. */
request queries_for(const churn *in, size_t count);

#endif
