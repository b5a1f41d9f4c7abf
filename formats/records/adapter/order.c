#include "formats/records/adapter/order.h"

#include "formats/records/adapter/adapter.h"
#include "formats/records/record.h"
#include "formats/records/syntax/input.h"

#include <stdlib.h>

/* Far more than a service takes in one request. */
enum { MOST_AHEAD = 1 << 16, PATIENCE_MS = 1000 };

typedef struct early_item {
    char *json; /* NULL if that index has not come */
    size_t line;
} early_item;

/* Returns SIZE_MAX for a record that is no service's item, whose "index" may mean anything. */
static size_t index_of(const trivet_json_reader *reader) {
    const char *object = reader->record.json.begin;
    const trivet_span index = trivet_value_at(object, "index");
    if (!index.begin || strspn(index.begin, "0123456789") != trivet_span_length(index))
        return SIZE_MAX;
    const bool is_wrapped = reader->record.is_item && reader->adapter->is_converted;
    return is_wrapped || trivet_span_is(trivet_value_at(object, "object"), "\"embedding\"")
               ? strtoull(index.begin, NULL, 10)
               : SIZE_MAX;
}

static bool hold_back(trivet_order *order, trivet_json_reader *reader, size_t index) {
    const size_t had = order->early.count;
    const size_t more = trivet_max(index - order->first + 1, had) - had;
    early_item *added =
        trivet_read_allocated(reader, trivet_list_reserve(&order->early, more, sizeof *added));
    if (!added) return false;
    memset(added, 0, more * sizeof *added);
    order->early.count += more;
    early_item *item = (early_item *)order->early.items + (index - order->first);
    if (item->json)
        return TRIVET_READ_STOP(
            reader, VALUE, "the \"index\" %zu is repeated, and the items are out of order", index);
    const size_t bytes = trivet_span_length(reader->record.json);
    *item = (early_item){trivet_read_allocated(reader, strndup(reader->record.json.begin, bytes)),
                         trivet_record_here(reader).line};
    order->held += item->json != NULL;
    order->held_bytes += bytes;
    reader->stream.count--;
    return item->json;
}

/* Gives the item whose turn it is or, once the wait for missing ones is over, the next there is. */
static bool give_held(trivet_order *order, trivet_json_reader *reader) {
    early_item *items = order->early.items;
    while (order->held && order->has_given_up && !items[order->given].json) order->given++;
    if (!order->held || !items[order->given].json) return false;
    early_item *item = &items[order->given++];
    order->current = item->json;
    item->json = NULL;
    order->held--;
    reader->record = (trivet_record){.json = trivet_span_of(order->current), .line = item->line};
    reader->stream.count++;
    return true;
}

bool trivet_order_next(trivet_order *order, trivet_json_reader *reader,
                       const trivet_read_request *request) {
    free(order->current);
    order->current = NULL;
    while (!give_held(order, reader)) {
        if (!order->held) {
            order->first = reader->stream.count;
            order->given = order->early.count = order->held_bytes = 0;
        }
        const bool is_silent = order->held && !trivet_record_is_ready(reader) &&
                               !trivet_input_poll(reader, PATIENCE_MS);
        if (is_silent || order->held_bytes > TRIVET_MAX_WRAPPER_BYTES ||
            !trivet_adapter_next_object(reader, request)) {
            if (!order->held || reader->error.status != TRIVET_OK) return false;
            order->has_given_up = true;
            continue;
        }
        const size_t turn = order->first + order->given;
        const size_t index = order->has_given_up ? SIZE_MAX : index_of(reader);
        if (index > turn && index - turn < MOST_AHEAD) {
            if (!hold_back(order, reader, index)) return false;
            continue;
        }
        order->given += order->held && index == turn;
        return true;
    }
    return true;
}

void trivet_order_clear(trivet_order *order) {
    for (size_t at = 0; at < order->early.count; at++)
        free(((early_item *)order->early.items)[at].json);
    free(order->early.items);
    free(order->current);
}
