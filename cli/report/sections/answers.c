/* Whether every machine gave the same answers, and where not. */
#include "cli/report/sections/sections.h"
#include "cli/report/verdicts.h"
#include "cli/report/wording.h"

#include <string.h>

typedef struct answer_counts {
    size_t answers; /* that passed their own run's check */
    size_t shared;  /* cases that several runs answered */
    size_t differing;
    bool *compared; /* for each run */
    bool other_inputs;
} answer_counts;

static void count_case(const comparison *all, const chart *subject, double x,
                       answer_counts *counts) {
    const agreement found = judge_answers(subject, x);
    counts->answers += found.answers;
    counts->shared += found.across_runs;
    counts->differing += found.wrong || found.disputed;
    for (size_t i = 0; i < subject->line_count; i++) {
        const point *measured = series_point_at(subject->lines[i].series, x);
        if (!point_has_checksums(measured) || !measured->ok) continue;
        const ptrdiff_t owner = subject->lines[i].who->run - all->runs;
        counts->compared[owner] |= found.across_runs;
    }
}

static answer_counts count_answers(const comparison *all) {
    answer_counts counts = {.compared = arena_take(all->memory, all->run_count, sizeof(bool))};
    for (size_t i = 0; i < all->chart_count; i++) {
        const chart *subject = &all->charts[i];
        counts.other_inputs |= subject->other_inputs;
        for (size_t j = 0; j < subject->x_count; j++)
            count_case(all, subject, subject->xs[j], &counts);
    }
    return counts;
}

bool has_differences(const comparison *all) { return count_answers(all).differing; }

static const char *describe_gaps(const comparison *all, const answer_counts *counts) {
    word_list apart = {0};
    for (size_t i = 0; i < all->run_count; i++)
        if (!counts->compared[i]) word_list_add(&apart, all->runs[i].label);
    return words_join(all->memory,
                      words_around(all->memory, "Nothing in common with another run: ",
                                   word_list_text(all->memory, &apart), "."),
                      " ",
                      counts->other_inputs ? "Workloads whose inputs differ are kept apart." : "");
}

cell find_agreement(const comparison *all) {
    arena *memory = all->memory;
    const answer_counts counts = count_answers(all);
    if (counts.differing)
        return (cell){
            .text = arena_format(memory, "Answers differ in %s",
                                 words_count(memory, (double)counts.differing, "case")),
            .note = "They are listed below. An answer that is wrong or in dispute wins nothing.",
            .tone = TONE_BAD};
    if (!counts.answers)
        return (cell){.text = "No answers to compare",
                      .note = "No result has checksums of its inputs and answers.",
                      .tone = TONE_DOUBTFUL};
    const char *checked = arena_format(memory, "%s matched the reference, bit for bit.",
                                       words_count(memory, (double)counts.answers, "result"));
    if (all->run_count == 1)
        return (cell){.text = "Every answer was right", .note = checked, .tone = TONE_GOOD};
    const char *gaps = describe_gaps(all, &counts);
    if (!counts.shared)
        return (cell){.text = "The machines' answers cannot be compared",
                      .note = arena_format(
                          memory,
                          "No two runs had the same inputs. In each by itself, all was right: %s",
                          checked),
                      .tone = TONE_DOUBTFUL};
    const char *shared = arena_format(memory, "%s Machines agree in the %s that they share.",
                                      checked, words_count(memory, (double)counts.shared, "case"));
    return (cell){.text = *gaps ? "Same answers wherever the inputs were the same"
                                : "Same answers on every machine",
                  .note = words_join(memory, shared, " ", gaps),
                  .tone = TONE_GOOD};
}

/* Returns NULL if the line has no answer at `x`. */
static const point *answer_of(const chart_line *line, double x) {
    const point *measured = series_point_at(line->series, x);
    return measured && (point_has_checksums(measured) || strcmp(measured->status, "wrong") == 0)
               ? measured
               : NULL;
}

static bool same_answer(const point *a, const point *b) {
    return a && b && a->ok == b->ok && strcmp(a->answers, b->answers) == 0;
}

/* A row for each distinct answer, so that the odd one stands out. */
static void add_case(arena *memory, table *rows, const chart *subject, double x) {
    bool *listed = arena_take(memory, subject->line_count, sizeof *listed);
    cell place = {.text = subject->title, .note = chart_describe_x(memory, subject, x)};
    for (size_t i = 0; i < subject->line_count; i++) {
        const point *answer = answer_of(&subject->lines[i], x);
        if (!answer || listed[i]) continue;
        const chart_line **givers = arena_take(memory, subject->line_count, sizeof(chart_line *));
        size_t count = 0;
        for (size_t j = i; j < subject->line_count; j++) {
            if (!same_answer(answer, answer_of(&subject->lines[j], x))) continue;
            listed[j] = true;
            givers[count++] = &subject->lines[j];
        }
        table_add(memory, rows, place);
        table_add(memory, rows, (cell){.text = answer->answers});
        table_add(memory, rows, (cell){.named = givers, .named_count = count});
        table_add(memory, rows,
                  (cell){.text = answer->ok ? "passed" : answer->status,
                         .note = answer->reason,
                         .tone = answer->ok ? TONE_PLAIN : TONE_BAD});
        place.tone = TONE_FAINT;
    }
}

void write_differences(document *page) {
    static const char *const titles[] = {"Case", "Checksum of the answers", "Given by",
                                         "The run's own check"};
    table rows = {.columns = sizeof titles / sizeof *titles};
    for (size_t i = 0; i < rows.columns; i++)
        table_add(page->memory, &rows, (cell){.text = titles[i]});
    for (size_t i = 0; i < page->all->chart_count; i++) {
        const chart *subject = &page->all->charts[i];
        for (size_t j = 0; j < subject->x_count; j++) {
            const agreement found = judge_answers(subject, subject->xs[j]);
            if (found.wrong || found.disputed)
                add_case(page->memory, &rows, subject, subject->xs[j]);
        }
    }
    page->format->paragraph(page, "The same inputs must give the same bits on every device. These "
                                  "did not, so a device, its driver or Trivet is at fault.");
    page->format->table(page, &rows);
}
