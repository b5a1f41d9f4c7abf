/* A card for each chart, with its pictures and all of its figures; then what was not measured. */
#include "cli/report/sections/sections.h"
#include "cli/report/verdicts.h"
#include "cli/report/wording.h"

#include <string.h>

static const char *const figure_titles[] = {
    "",           "Device",           "Median",      "p99",
    "Cold",       "First answer",     "Rate",        "Speed-up",
    "Efficiency", "Cost per million", "Peak memory", "On device",
    "Read from"};

enum { FIGURE_COLUMNS = sizeof figure_titles / sizeof *figure_titles };

static void add_figures(arena *memory, table *rows, const chart *subject, const chart_line *line,
                        const point *measured) {
    const series *own = line->series;
    const cell median = {
        .text = words_quantity(memory, measured->value, own->unit),
        .note = words_around(memory, "±", words_quantity(memory, measured->spread, "%"), "")};
    const cell cells[FIGURE_COLUMNS] = {
        {.text = chart_x_text(memory, subject, measured->x)},
        cell_of_line(memory, line),
        measured->ok ? median : (cell){.text = measured->status, .tone = TONE_FAINT},
        {.text = words_quantity(memory, measured->p99, own->unit)},
        {.text = words_quantity(memory, measured->cold, own->unit)},
        {.text = measured == own->points ? words_quantity(memory, own->cold, own->unit) : ""},
        {.text = words_quantity(memory, measured->rate, own->rate_unit)},
        {.text = words_factor(memory, measured->speedup)},
        {.text = words_quantity(memory, measured->efficiency, "%")},
        {.text = words_rounded(memory, cost_per_million(line, measured), 2)},
        {.text = words_quantity(memory, measured->peak_bytes, "B")},
        {.text = words_quantity(memory, measured->peak_device_bytes, "B")},
        {.text = own->source}};
    for (size_t i = 0; i < FIGURE_COLUMNS; i++) table_add(memory, rows, cells[i]);
}

static void write_figures(document *page, const chart *subject) {
    table rows = {.style = TABLE_FIGURES, .columns = FIGURE_COLUMNS};
    for (size_t i = 0; i < FIGURE_COLUMNS; i++)
        table_add(page->memory, &rows,
                  (cell){.text = i ? figure_titles[i]
                                   : words_capital(page->memory, subject->first->x_name)});
    for (size_t i = 0; i < subject->x_count; i++)
        for (size_t j = 0; j < subject->line_count; j++) {
            const point *measured = series_point_at(subject->lines[j].series, subject->xs[i]);
            if (measured) add_figures(page->memory, &rows, subject, &subject->lines[j], measured);
        }
    table_drop_empty_columns(page->memory, &rows);
    page->format->table(page, &rows);
}

static bool has_measure(const chart *subject, measure kind) {
    for (size_t i = 0; i < subject->line_count; i++)
        for (size_t j = 0; j < subject->lines[i].series->point_count; j++)
            if (known(point_measure(&subject->lines[i].series->points[j], kind))) return true;
    return false;
}

static void write_card(document *page, const chart *subject) {
    measure measures[2] = {MEASURE_VALUE};
    size_t count = 1;
    if (has_measure(subject, MEASURE_EFFICIENCY))
        measures[count++] = MEASURE_EFFICIENCY;
    else if (subject->first->group == GROUP_PLATFORM && *subject->first->x_name &&
             has_measure(subject, MEASURE_RATE))
        measures[count++] = MEASURE_RATE;
    /* Free each card's text at once: all of it would take many times the memory of the runs. */
    arena scratch = {0};
    arena *lasting = page->memory;
    page->memory = &scratch;
    page->format->begin_card(page, subject->title, subject->parameters);
    if (page->format->draw) page->format->draw(page, subject, measures, count);
    write_figures(page, subject);
    page->format->end_card(page);
    page->memory = lasting;
    arena_free(&scratch);
}

/* What one device left unmeasured for one reason. */
typedef struct gap {
    const contender *who;
    const char *status, *reason;
    word_list places;
    const chart *last;
} gap;

typedef struct gaps {
    gap *items;
    size_t count;
} gaps;

static void note_gap(arena *memory, gaps *found, gap next, const char *from) {
    size_t i = 0;
    while (i < found->count &&
           (found->items[i].who != next.who || strcmp(found->items[i].status, next.status) != 0 ||
            strcmp(found->items[i].reason, next.reason) != 0))
        i++;
    if (i == found->count) {
        found->items = arena_extend(memory, found->items, found->count, sizeof next);
        found->items[found->count++] = next;
    } else if (found->items[i].last == next.last) {
        return;
    }
    found->items[i].last = next.last;
    word_list_add(
        &found->items[i].places,
        words_join(memory, next.last->title, " ", words_around(memory, "(first at ", from, ")")));
}

static void find_gaps(arena *memory, const chart *subject, gaps *found) {
    for (size_t i = 0; i < subject->line_count; i++) {
        const contender *who = subject->lines[i].who;
        const series *own = subject->lines[i].series;
        for (const point *each = own->points; each < own->points + own->point_count; each++)
            if (!each->ok)
                note_gap(memory, found, (gap){who, each->status, each->reason, .last = subject},
                         chart_describe_x(memory, subject, each->x));
        if (strcmp(own->status, "ok") != 0)
            note_gap(memory, found, (gap){who, own->status, own->reason, .last = subject}, "");
    }
}

static void write_gaps(document *page, const gaps *found) {
    static const char *const titles[] = {"Device", "Has no figures for", "Why"};
    if (!found->count) return;
    table rows = {.columns = sizeof titles / sizeof *titles};
    for (size_t i = 0; i < rows.columns; i++)
        table_add(page->memory, &rows, (cell){.text = titles[i]});
    for (const gap *each = found->items; each < found->items + found->count; each++) {
        const bool fault =
            strcmp(each->status, "wrong") == 0 || strcmp(each->status, "failed") == 0;
        table_add(page->memory, &rows, cell_of_contender(page->memory, each->who, each->who->name));
        table_add(page->memory, &rows, (cell){.text = word_list_text(page->memory, &each->places)});
        table_add(page->memory, &rows,
                  (cell){.text = words_join(page->memory, each->status, ": ", each->reason),
                         .tone = fault ? TONE_BAD : TONE_PLAIN});
    }
    page->format->table(page, &rows);
}

static void write_group(document *page, series_group group, const char *introduction) {
    const comparison *all = page->all;
    gaps found = {0};
    page->format->paragraph(page, introduction);
    /* Bars are shorter than curves, so they come last, together. */
    for (int swept = 1; swept >= 0; swept--)
        for (size_t i = 0; i < all->chart_count; i++) {
            const chart *subject = &all->charts[i];
            if (subject->first->group != group || (*subject->first->x_name != '\0') != swept)
                continue;
            if (has_measure(subject, MEASURE_VALUE)) write_card(page, subject);
            find_gaps(page->memory, subject, &found);
        }
    write_gaps(page, &found);
}

void write_workloads(document *page) {
    write_group(page, GROUP_WORKLOAD, "The median time of one batch. Lower is better.");
}

void write_platform(document *page) {
    write_group(
        page, GROUP_PLATFORM,
        "What each device can do apart from any workload: copies, launches and arithmetic.");
}

void write_cluster(document *page) {
    write_group(page, GROUP_CLUSTER,
                "Several processes over MPI. Strong scaling shares the same work among more ranks; "
                "weak scaling gives each rank the same work.");
}

static bool has_energy(const run *owner) {
    for (size_t i = 0; i < owner->series_count; i++)
        for (size_t j = 0; j < owner->series[i].point_count; j++)
            if (owner->series[i].group == GROUP_ENERGY && owner->series[i].points[j].ok)
                return true;
    return false;
}

void write_energy(document *page) {
    word_list unread = {0};
    for (size_t i = 0; i < page->all->run_count; i++)
        if (!has_energy(&page->all->runs[i])) word_list_add(&unread, page->all->runs[i].label);
    write_group(page, GROUP_ENERGY,
                words_join(page->memory,
                           "Energy is read from the hardware's own meters, and never estimated.",
                           " ",
                           words_around(page->memory, "None could be read on ",
                                        word_list_text(page->memory, &unread), ".")));
}
