/* Numbers the labels of a file's rows, in the order in which they first come. */
#ifndef TRIVET_FORMATS_RECORDS_CATALOGUES_GROUPS_H
#define TRIVET_FORMATS_RECORDS_CATALOGUES_GROUPS_H

#include "formats/records/reader.h"

/* Zeroed, it has none. */
typedef struct trivet_groups {
    struct json_t *numbers; /* of the labels */
    struct json_t *folded;  /* from a label without its case and the like, to the label */
} trivet_groups;

/* Gives a label's number, which for a new one is the count of those before it. `label` is JSON.
 * Warns of a label that may be another's misspelling. */
bool trivet_groups_find(trivet_groups *groups, trivet_json_reader *reader, trivet_span label,
                        size_t *out_number);

void trivet_groups_clear(trivet_groups *groups);

#endif
