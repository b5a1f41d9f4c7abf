/* The main figures of a run, as a table with a row for each series. */
#include "cli/bench/bench.h"

#include <math.h>
#include <string.h>

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *with_prefix(arena *memory, double value, const char *unit) {
    enum { NONE = 3, LAST = 8 };
    static const char *const prefixes[LAST + 1] = {"n", "u", "m", "", "k", "M", "G", "T", "P"};
    int at = NONE;
    for (; value >= 999.5 && at < LAST; at++) value /= 1000;
    for (; value < 0.9995 && at > 0; at--) value *= 1000;
    /* A word, such as "queries", takes no prefix. */
    const bool is_word = strlen(unit) > 1 && *unit >= 'a';
    return arena_format(memory, is_word ? "%.3g%s %s" : "%.3g %s%s", value, prefixes[at], unit);
}

static const char *name_of(arena *memory, const json_t *series) {
    const char *name = text_at(series, "name");
    const double agents = number_at(json_object_get(series, "parameters"), "agents");
    if (agents > 0) return arena_format(memory, "%s, %.0f agents", name, agents);
    const char *variant = text_at(series, "variant");
    return variant ? arena_format(memory, "%s, %s", name, variant) : name;
}

static const char *at_x(arena *memory, const char *text, const json_t *entry) {
    const double x = number_at(entry, "x");
    return x > 1 ? arena_format(memory, "%s at %.0f", text, x) : text;
}

static void add_figures(text_table *table, arena *memory, const json_t *series) {
    const json_t *points = json_object_get(series, "points");
    const json_t *first = json_array_get(points, 0);
    const json_t *best = first;
    double speedup = 0;
    for (size_t at = 0; at < json_array_size(points); at++) {
        const json_t *entry = json_array_get(points, at);
        if (number_at(entry, "rate") > number_at(best, "rate")) best = entry;
        speedup = fmax(speedup, number_at(entry, "speedup"));
    }
    const char *unit = text_at(series, "unit");
    const double value = number_at(first, "value");
    text_table_add_text(table, at_x(memory,
                                    strcmp(unit, "s") ? arena_format(memory, "%.3g %s", value, unit)
                                                      : with_prefix(memory, value, unit),
                                    first));
    const double rate = number_at(best, "rate");
    text_table_add_text(
        table, rate > 0
                   ? at_x(memory, with_prefix(memory, rate, text_at(series, "rate_unit")), best)
                   : NULL);
    const double from = number_at(series, "overtakes_at");
    if (from > 0)
        text_table_add_text(
            table, arena_format(memory, "faster from batch %.0f, up to %.3gx", from, speedup));
    else
        text_table_add_text(table,
                            speedup > 0 ? arena_format(memory, "at best %.2gx", speedup) : NULL);
}

void summary_print(bench *run) {
    text_table *table = &run->session.table;
    const json_t *all = json_object_get(run->file, "series");
    static const char *const titles[] = {"what", "device", "least", "best rate", "against the CPU"};
    for (size_t at = 0; at < LENGTH(titles); at++)
        text_table_add_column(table, titles[at], COLUMN_LEFT);
    for (size_t at = 0; at < json_array_size(all); at++) {
        const json_t *series = json_array_get(all, at);
        if (run->session.json) {
            run_print(series, stdout);
            continue;
        }
        text_table_add_text(table, name_of(run->memory, series));
        text_table_add_text(table, text_at(series, "device"));
        if (strcmp(text_at(series, "status"), point_status_words[POINT_OK]) == 0) {
            add_figures(table, run->memory, series);
        } else {
            text_table_add_text(table, text_at(series, "status"));
            text_table_end_row(table);
        }
    }
}
