#include "cli/report/wording.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 3, MAX_MULTIPLES = 6 };

const char *words_exact(arena *memory, double number) {
    if (isnan(number)) return "";
    const char *plain = arena_format(memory, "%.15g", number);
    const size_t whole = strspn(plain, "0123456789");
    char *grouped = arena_take(memory, 2 * strlen(plain) + 1, 1);
    for (size_t i = 0, used = 0; plain[i]; i++) {
        if (i && i < whole && (whole - i) % 3 == 0) grouped[used++] = ',';
        grouped[used++] = plain[i];
    }
    return grouped;
}

static double round_to(double number, int digits) {
    char text[32];
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, number);
    return strtod(text, NULL);
}

const char *words_rounded(arena *memory, double number, int digits) {
    const double rounded = round_to(number, digits);
    if (!(rounded > 0 && rounded < 1e-4)) return words_exact(memory, rounded);
    return arena_format(memory, "%.*f", digits - 1 - (int)floor(log10(rounded)), rounded);
}

bool unit_is_bytes(const char *unit) {
    return strcmp(unit, "B") == 0 || strcmp(unit, "bytes") == 0;
}

/* Each multiple is `step` times the last. */
static const char *scaled(arena *memory, double number, double step,
                          const char *const multiples[MAX_MULTIPLES], const char *unit) {
    size_t i = 0;
    for (; round_to(number, DIGITS) >= 1000 && i + 1 < MAX_MULTIPLES && multiples[i + 1]; i++)
        number /= step;
    return arena_format(memory, "%s%s%s", words_rounded(memory, number, DIGITS), multiples[i],
                        unit);
}

static const char *quantity(arena *memory, double number, const char *unit, bool names_any_unit) {
    static const char *const times[MAX_MULTIPLES] = {" n", " µ", " m", " "};
    static const char *const binary[MAX_MULTIPLES] = {" ", " Ki", " Mi", " Gi", " Ti", " Pi"};
    static const char *const decimal[MAX_MULTIPLES] = {" ", " k", " M", " G", " T", " P"};
    static const char *const counts[MAX_MULTIPLES] = {"", "k", "M", "G", "T", "P"};
    if (isnan(number)) return "";
    if (strcmp(unit, "s") == 0) return scaled(memory, number * 1e9, 1000, times, unit);
    if (strcmp(unit, "%") == 0)
        return words_around(memory, "", words_rounded(memory, 100 * number, 2 + (number >= 1)),
                            "%");
    if (unit_is_bytes(unit)) return scaled(memory, number, 1024, binary, "B");
    if (strcmp(unit, "B/s") == 0 || (names_any_unit && strcmp(unit, "FLOP/s") == 0))
        return scaled(memory, number, 1000, decimal, unit);
    return scaled(memory, number, 1000, counts,
                  names_any_unit ? words_around(memory, " ", unit, "") : "");
}

const char *words_quantity(arena *memory, double number, const char *unit) {
    return quantity(memory, number, unit, true);
}

const char *words_tick(arena *memory, double number, const char *unit) {
    return quantity(memory, number, unit, false);
}

const char *words_factor(arena *memory, double number) {
    const bool near_one = number > 0.99 && number < 1.1;
    return words_around(memory, "", words_rounded(memory, number, near_one ? 3 : 2), "×");
}

const char *words_count(arena *memory, double count, const char *noun) {
    if (isnan(count)) return "";
    return arena_format(memory, "%s %s%s", words_exact(memory, count), noun, count == 1 ? "" : "s");
}

const char *words_join(arena *memory, const char *first, const char *separator,
                       const char *second) {
    if (!*first || !*second) return *first ? first : second;
    return arena_format(memory, "%s%s%s", first, separator, second);
}

const char *words_around(arena *memory, const char *before, const char *text, const char *after) {
    return *text ? arena_format(memory, "%s%s%s", before, text, after) : "";
}

enum { LISTED = sizeof((word_list){0}.items) / sizeof(const char *) };

void word_list_add(word_list *list, const char *item) {
    if (list->count < LISTED) list->items[list->count] = item;
    list->count++;
}

const char *word_list_text(arena *memory, const word_list *list) {
    if (!list->count) return "";
    const size_t leading = (list->count < LISTED ? list->count : LISTED) - 1;
    bool has_commas = false;
    for (size_t i = 0; i <= leading; i++) has_commas |= strstr(list->items[i], ", ") != NULL;
    const char *text = "";
    for (size_t i = 0; i < leading; i++)
        text = words_join(memory, text, has_commas ? "; " : ", ", list->items[i]);
    return words_join(memory, text, has_commas ? "; and " : " and ",
                      list->count > LISTED ? arena_format(memory, "%zu more", list->count - leading)
                                           : list->items[leading]);
}

const char *words_capital(arena *memory, const char *text) {
    char *copy = arena_copy(memory, text, strlen(text));
    *copy = (char)toupper((unsigned char)*copy);
    return copy;
}
