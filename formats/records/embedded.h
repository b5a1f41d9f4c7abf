/* What trivet_json_read_texts keeps of each record, so that it can be written with its vectors. */
#ifndef TRIVET_FORMATS_RECORDS_EMBEDDED_H
#define TRIVET_FORMATS_RECORDS_EMBEDDED_H

#include <trivet/json.h>

typedef struct trivet_text_record {
    const char *before, *after; /* the record on one line, around its "embedding"'s value */
    bool lacks_key;             /* so `before` ends with the last member, and the key must follow */
    bool is_list;               /* of its "text" */
} trivet_text_record;

typedef struct trivet_text_records {
    trivet_json_texts shown; /* first, so that what the caller has is this */
    const trivet_text_record *records;
} trivet_text_records;

#endif
