/* Formats numbers and lists for people to read. NaN becomes "". */
#ifndef TRIVET_CLI_REPORT_WORDING_H
#define TRIVET_CLI_REPORT_WORDING_H

#include "cli/base/arena.h"

/* In full: "62,423", "0.25". */
const char *words_exact(arena *memory, double number);

/* To `digits` significant digits, and never with an exponent: "0.000056". */
const char *words_rounded(arena *memory, double number, int digits);

/* To three digits, with a prefix that suits the unit: "41.2 µs", "1.5 MiB", "25k queries/s". */
const char *words_quantity(arena *memory, double number, const char *unit);

/* As words_quantity, but omits a long unit, which the axis's caption shows. */
const char *words_tick(arena *memory, double number, const char *unit);

/* "2.8×", or "1.04×". */
const char *words_factor(arena *memory, double number);

/* "3 runs", or "1 run". */
const char *words_count(arena *memory, double count, const char *noun);

/* Joins two texts, with `separator` between them unless either is empty. */
const char *words_join(arena *memory, const char *first, const char *separator, const char *second);

/* Puts `text` between `before` and `after`. Returns "" if `text` is empty. */
const char *words_around(arena *memory, const char *before, const char *text, const char *after);

/* A list that names its first few items and counts the rest. A zeroed list is empty. */
typedef struct word_list {
    const char *items[6];
    size_t count;
} word_list;

void word_list_add(word_list *list, const char *item);

/* "a, b and c", with semicolons if the items have commas. */
const char *word_list_text(arena *memory, const word_list *list);

const char *words_capital(arena *memory, const char *text);

bool unit_is_bytes(const char *unit);

#endif
