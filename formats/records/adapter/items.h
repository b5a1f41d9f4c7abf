/* Gives a JSON file's records as objects, from within whatever wraps them. */
#ifndef TRIVET_FORMATS_RECORDS_ADAPTER_ITEMS_H
#define TRIVET_FORMATS_RECORDS_ADAPTER_ITEMS_H

#include "formats/records/reader.h"

struct trivet_items;

bool trivet_items_next(trivet_json_reader *reader, const trivet_read_request *request);

/* Whether a wrapper has more records. NULL has none. */
bool trivet_items_are_left(const struct trivet_items *items);

#endif
