/* A safetensors file does not keep the order of its layers. Names that differ only in their numbers
 * (0, 2, 10, or fc1, fc2) are a family, which runs in numeric order. Several families must fit
 * together, width to width, in exactly one way. */
#include "formats/models/layers.h"

#include <trivet/model.h>

#include "formats/io/support.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MAX_TRIALS = 1 << 22 };

typedef struct order_search {
    bool follows[TRIVET_MAX_STEPS]; /* the layer before it is of its family */
    bool used[TRIVET_MAX_STEPS];
    size_t path[TRIVET_MAX_STEPS];
    trivet_layer found[TRIVET_MAX_STEPS];
} order_search;

/* Compares two names as if all their numbers were equal. `*out_numbers` compares the numbers. */
static int compare_families(const char *a, const char *b, int *out_numbers) {
    *out_numbers = 0;
    for (;;) {
        const size_t a_digits = strspn(a, DIGITS);
        const size_t b_digits = strspn(b, DIGITS);
        if (a_digits && b_digits) {
            const unsigned long long first = strtoull(a, NULL, 10);
            const unsigned long long second = strtoull(b, NULL, 10);
            if (!*out_numbers) *out_numbers = (first > second) - (first < second);
            a += a_digits;
            b += b_digits;
        }
        if (*a != *b || !*a) return (unsigned char)*a - (unsigned char)*b;
        a++;
        b++;
    }
}

static int compare_layers(const void *a, const void *b) {
    int numbers;
    const int families = compare_families(((const trivet_layer *)a)->name,
                                          ((const trivet_layer *)b)->name, &numbers);
    return families ? families : numbers;
}

static bool may_come_next(const trivet_layers *layers, const order_search *search, size_t depth,
                          size_t layer) {
    return !search->used[layer] && (!search->follows[layer] || search->used[layer - 1]) &&
           (!depth ||
            layers->items[search->path[depth - 1]].outputs == layers->items[layer].inputs);
}

/* Counts valid orders by backtracking: 0, 1, or 2 if there are more or the search gives up. */
static int count_orders(const trivet_layers *layers, order_search *search) {
    int orders = 0;
    size_t depth = 0;
    size_t next = 0;
    for (size_t trial = 0; trial < MAX_TRIALS; trial++) {
        if (next == layers->count) {
            if (!depth) return orders;
            next = search->path[--depth];
            search->used[next++] = false;
        } else if (!may_come_next(layers, search, depth, next)) {
            next++;
        } else {
            search->used[next] = true;
            search->path[depth++] = next;
            next = 0;
            if (depth < layers->count) continue;
            if (++orders > 1) break;
            for (size_t i = 0; i < depth; i++) search->found[i] = layers->items[search->path[i]];
        }
    }
    return 2;
}

static trivet_status refuse_order(const trivet_layers *layers, int orders, trivet_error *error) {
    char list[400];
    trivet_layers_list(layers, list, sizeof list);
    return REFUSE(error, FORMAT, "its layers (%s) %s: name the layers to run, in order", list,
                  orders ? "could run in several orders" : "do not form one chain");
}

trivet_status trivet_layers_order(trivet_layers *layers, trivet_error *error) {
    qsort(layers->items, layers->count, sizeof *layers->items, compare_layers);
    order_search *search = calloc(1, sizeof *search);
    if (!search) return NO_MEMORY(error);
    bool one_family = true;
    for (size_t i = 1; i < layers->count; i++) {
        int numbers;
        search->follows[i] =
            compare_families(layers->items[i - 1].name, layers->items[i].name, &numbers) == 0 &&
            numbers != 0;
        one_family = one_family && search->follows[i];
    }
    const int orders = one_family ? 1 : count_orders(layers, search);
    if (orders == 1 && !one_family)
        memcpy(layers->items, search->found, layers->count * sizeof *layers->items);
    free(search);
    return orders == 1 ? TRIVET_OK : refuse_order(layers, orders, error);
}
