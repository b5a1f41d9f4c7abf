/* Reads the keys of a filter, which a task has too. */
#ifndef TRIVET_FORMATS_RECORDS_FILTER_H
#define TRIVET_FORMATS_RECORDS_FILTER_H

#include "formats/records/record.h"

#define TRIVET_FILTER_KEYS                                                    \
    (TRIVET_KEY_BIT(REQUIRE) | TRIVET_KEY_BIT(ANY) | TRIVET_KEY_BIT(FORBID) | \
     TRIVET_KEY_BIT(RANGES) | TRIVET_KEY_BIT(MIN_SCORE))

/* Reads those keys, and the lists of ids. With a roster the record is a task, whose lists are of
 * agents, and the ranges' names are checked. */
bool trivet_record_filter(trivet_json_reader *reader, const trivet_roster *roster,
                          trivet_filter *filter);

#endif
