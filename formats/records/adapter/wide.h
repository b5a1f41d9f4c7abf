/* Records that have a key for each number of their vector, such as "dim_0" and "dim_1", as a data
 * frame's rows do. */
#ifndef TRIVET_FORMATS_RECORDS_ADAPTER_WIDE_H
#define TRIVET_FORMATS_RECORDS_ADAPTER_WIDE_H

#include "formats/records/keys/survey.h"
#include "formats/records/syntax/json_text.h"

/* Zeroed, the records are not wide. */
typedef struct trivet_wide {
    char stem[TRIVET_PATH_BYTES];
    size_t first, count; /* of the numbers after the stem */
    trivet_span *numbers;
    trivet_json_text built;
} trivet_wide;

/* Starts on such records, if the current one is and has no other vector. */
bool trivet_wide_start(trivet_wide *wide, trivet_json_reader *reader,
                       const trivet_read_request *request);

/* Replaces the current record with one that has an "embedding". */
bool trivet_wide_gather(trivet_wide *wide, trivet_json_reader *reader);

void trivet_wide_clear(trivet_wide *wide);

#endif
