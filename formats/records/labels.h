/* Reads the ids, names and tags of rows or agents, and checks them against those of the same read.
 */
#ifndef TRIVET_FORMATS_RECORDS_LABELS_H
#define TRIVET_FORMATS_RECORDS_LABELS_H

#include "formats/records/record.h"
#include "ops/ids/id_index.h"

/* The reader's lists that this file fills. Other lists are numbered from TRIVET_LABEL_LISTS. */
enum {
    TRIVET_LIST_IDS,
    TRIVET_LIST_HASHES,
    TRIVET_LIST_DISTINCT_TAGS,
    TRIVET_LIST_TAG_HASHES,
    TRIVET_LABEL_LISTS
};

/* Zeroed, it has seen nothing. */
typedef struct trivet_labels {
    trivet_id_index index;     /* of the ids' hashes */
    trivet_id_index tag_index; /* of the distinct tags' hashes */
    bool are_agents;
} trivet_labels;

/* Appends the record's id to TRIVET_LIST_IDS: its "id", or else its "index", or else its place or,
 * unless `numbers`, no id. */
bool trivet_labels_read(trivet_labels *labels, trivet_json_reader *reader, bool numbers,
                        const char **out_name, trivet_names *out_tags);

/* Frees the labels, and returns every distinct tag in the read's memory. */
trivet_names trivet_labels_close(trivet_labels *labels, trivet_json_reader *reader);

#endif
