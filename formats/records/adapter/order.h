/* An embedding service may give its items in any order, each with its "index". Where only a
 * vector's place says which it is, this puts them back in order. */
#ifndef TRIVET_FORMATS_RECORDS_ADAPTER_ORDER_H
#define TRIVET_FORMATS_RECORDS_ADAPTER_ORDER_H

#include "formats/records/reader.h"

/* Zeroed, it holds no item back. */
typedef struct trivet_order {
    trivet_list early;   /* the items that came before their turn, by their indices from `first` */
    size_t first, given; /* `given` counts the entries that are done with */
    size_t held, held_bytes;
    char *current; /* the one that was given last */
    bool has_given_up;
} trivet_order;

/* As trivet_adapter_next_object. */
bool trivet_order_next(trivet_order *order, trivet_json_reader *reader,
                       const trivet_read_request *request);

void trivet_order_clear(trivet_order *order);

#endif
