/* The workload tables: the fastest device, the cheapest, and where a device overtakes its CPU. */
#include "cli/report/sections/sections.h"
#include "cli/report/verdicts.h"
#include "cli/report/wording.h"

#include <string.h>

/* A wider table is cut into several, so that it fits a page. */
enum { MAX_COLUMNS = 7 };

static size_t columns_per_table(size_t count) {
    const size_t tables = (count + MAX_COLUMNS - 1) / MAX_COLUMNS;
    return tables ? (count + tables - 1) / tables : 1;
}

static cell describe_standing(arena *memory, const chart *subject, double x, contest kind) {
    const standing result = judge_contest(memory, subject, x, kind);
    if (!result.entrants) return (cell){0};
    if (result.disputed) return (cell){.text = "answers differ", .tone = TONE_BAD};
    const char *margin =
        words_join(memory, result.leader_count > 1 ? "tie" : "", ", ",
                   words_around(memory, "", words_factor(memory, result.lead), " ahead"));
    return (cell){.named = result.leaders,
                  .named_count = result.leader_count,
                  .text = kind == BY_COST
                              ? words_rounded(memory, result.best, 2)
                              : words_quantity(memory, result.best, subject->first->unit),
                  .note = margin};
}

static cell describe_workload(arena *memory, const chart *subject, contest kind) {
    const char *unit = subject->first->rate_unit;
    const char *noun = arena_copy(memory, unit, strcspn(unit, "/"));
    return (cell){.text = subject->title,
                  .note = kind == BY_COST ? words_around(memory, "a million ", noun, "") : NULL};
}

static void write_standings(document *page, const double *batches, size_t count, contest kind) {
    arena *memory = page->memory;
    table rows = {.style = TABLE_MAP, .columns = 1 + count};
    table_add(memory, &rows, (cell){.text = "Workload"});
    for (size_t i = 0; i < count; i++)
        table_add(
            memory, &rows,
            (cell){.text = words_around(memory, "Batch ", words_exact(memory, batches[i]), "")});
    for (size_t i = 0; i < page->all->chart_count; i++) {
        const chart *subject = &page->all->charts[i];
        if (subject->first->group != GROUP_WORKLOAD) continue;
        cell cells[MAX_COLUMNS];
        bool any = false;
        for (size_t j = 0; j < count; j++) {
            cells[j] = describe_standing(memory, subject, batches[j], kind);
            any |= filled(cells[j].text);
        }
        if (!any) continue;
        table_add(memory, &rows, describe_workload(memory, subject, kind));
        for (size_t j = 0; j < count; j++) table_add(memory, &rows, cells[j]);
    }
    table_drop_empty_columns(memory, &rows);
    if (rows.count) page->format->table(page, &rows);
}

static void write_contest(document *page, contest kind) {
    size_t count;
    const double *batches = comparison_xs(page->all, GROUP_WORKLOAD, &count);
    const size_t step = columns_per_table(count);
    for (size_t i = 0; i < count; i += step)
        write_standings(page, batches + i, count - i < step ? count - i : step, kind);
}

void write_fastest(document *page) {
    page->format->paragraph(
        page,
        words_around(
            page->memory,
            "The device with the least median time for one batch, and its lead over the next ",
            page->all->run_count > 1 ? "machine" : "device",
            ". A difference within the spread is a tie."));
    write_contest(page, BY_VALUE);
}

void write_cheapest(document *page) {
    word_list unpriced = {0};
    for (size_t i = 0; i < page->all->run_count; i++)
        if (!known(page->all->runs[i].price_per_hour))
            word_list_add(&unpriced, page->all->runs[i].label);
    if (unpriced.count == page->all->run_count) {
        page->format->paragraph(page, "No run has a price. Give trivet bench a --price per hour to "
                                      "see what a million queries cost.");
        return;
    }
    page->format->paragraph(
        page, words_join(page->memory,
                         "The least cost of a million queries, in the currency of the prices, on a "
                         "machine that is kept busy.",
                         " ",
                         words_around(page->memory, "Left out for want of a price: ",
                                      word_list_text(page->memory, &unpriced), ".")));
    write_contest(page, BY_COST);
}

static bool is_cpu(const contender *who) { return strcmp(who->device, "cpu") == 0; }

static const series *series_of(const chart *subject, const contender *who) {
    for (size_t i = 0; i < subject->line_count; i++)
        if (subject->lines[i].who == who) return subject->lines[i].series;
    return NULL;
}

static cell describe_crossover(arena *memory, const chart *subject, const contender *who) {
    const series *measured = series_of(subject, who);
    if (!measured || is_cpu(who) || measured->group != GROUP_WORKLOAD) return (cell){0};
    const point *last = NULL;
    for (size_t i = 0; i < measured->point_count; i++)
        if (known(measured->points[i].speedup)) last = &measured->points[i];
    if (!last) return (cell){0};
    const char *place = words_around(memory, " at ", chart_x_text(memory, subject, last->x), "");
    const char *speedup = words_around(memory, "", words_factor(memory, last->speedup), place);
    if (!*measured->x_name)
        return (cell){.text = last->speedup > 1 ? "faster" : "slower",
                      .note = speedup,
                      .tone = last->speedup > 1 ? TONE_PLAIN : TONE_FAINT};
    if (!known(measured->overtakes_at))
        return (cell){.text = "not reached", .note = speedup, .tone = TONE_FAINT};
    return (cell){.text =
                      words_around(memory, "from ",
                                   chart_describe_x(memory, subject, measured->overtakes_at), ""),
                  .note = speedup};
}

static bool has_crossover(const comparison *all, const contender *who) {
    for (size_t i = 0; i < all->chart_count; i++)
        if (describe_crossover(all->memory, &all->charts[i], who).note) return true;
    return false;
}

bool has_crossovers(const comparison *all) {
    for (size_t i = 0; i < all->contender_count; i++)
        if (has_crossover(all, all->contenders[i])) return true;
    return false;
}

static void write_crossovers_of(document *page, const contender *const *devices, size_t count) {
    arena *memory = page->memory;
    table rows = {.columns = 1 + count};
    table_add(memory, &rows, (cell){.text = "Workload"});
    for (size_t i = 0; i < count; i++)
        table_add(memory, &rows, cell_of_contender(memory, devices[i], devices[i]->name));
    for (size_t i = 0; i < page->all->chart_count; i++) {
        const chart *subject = &page->all->charts[i];
        const size_t row_start = rows.count;
        bool any = false;
        table_add(memory, &rows, (cell){.text = subject->title});
        for (size_t j = 0; j < count; j++) {
            table_add(memory, &rows, describe_crossover(memory, subject, devices[j]));
            any |= filled(rows.cells[rows.count - 1].note);
        }
        if (!any) rows.count = row_start;
    }
    page->format->table(page, &rows);
}

void write_crossovers(document *page) {
    const comparison *all = page->all;
    const contender **devices = arena_take(page->memory, all->contender_count, sizeof(contender *));
    size_t count = 0;
    for (size_t i = 0; i < all->contender_count; i++)
        if (has_crossover(all, all->contenders[i])) devices[count++] = all->contenders[i];
    page->format->paragraph(page, "The batch from which a device beats its own machine's CPU, and "
                                  "its speed-up at the largest batch that both ran.");
    const size_t step = columns_per_table(count);
    for (size_t i = 0; i < count; i += step)
        write_crossovers_of(page, devices + i, count - i < step ? count - i : step);
}
