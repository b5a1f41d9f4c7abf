#include "cli/report/verdicts.h"

#include <string.h>

bool point_has_checksums(const point *measured) {
    return measured && *measured->inputs && *measured->answers;
}

agreement judge_answers(const chart *subject, double x) {
    agreement found = {0};
    const run *first_run = NULL;
    const char *accepted = NULL;
    for (size_t i = 0; i < subject->line_count; i++) {
        const chart_line *line = &subject->lines[i];
        const point *measured = series_point_at(line->series, x);
        found.wrong |= measured && strcmp(measured->status, "wrong") == 0;
        if (!point_has_checksums(measured) || !measured->ok) continue;
        if (!found.answers++) {
            first_run = line->who->run;
            accepted = measured->answers;
        }
        found.across_runs |= line->who->run != first_run;
        found.disputed |= accepted && strcmp(measured->answers, accepted) != 0;
    }
    return found;
}

double cost_per_million(const chart_line *line, const point *measured) {
    if (line->series->group != GROUP_WORKLOAD || !(measured->rate > 0)) return NAN;
    return line->who->run->price_per_hour / 3600 * 1e6 / measured->rate;
}

typedef struct entry {
    double figure; /* NaN if the line is not in the contest */
    double slack;  /* 1 + spread */
} entry;

static entry enter(const chart_line *line, double x, contest kind) {
    const point *measured = series_point_at(line->series, x);
    if (!measured) return (entry){NAN, 1};
    return (entry){kind == BY_COST ? cost_per_million(line, measured) : measured->value,
                   known(measured->spread) ? 1 + measured->spread : 1};
}

standing judge_contest(arena *memory, const chart *subject, double x, contest kind) {
    standing result = {.disputed = judge_answers(subject, x).disputed, .best = NAN, .lead = NAN};
    const bool higher_wins = kind == BY_VALUE && subject->first->higher_wins;
    const chart_line *winner = NULL;
    entry best = {0};
    for (size_t i = 0; i < subject->line_count; i++) {
        const entry each = enter(&subject->lines[i], x, kind);
        if (!known(each.figure)) continue;
        result.entrants++;
        if (winner && (higher_wins ? each.figure <= best.figure : each.figure >= best.figure))
            continue;
        winner = &subject->lines[i];
        best = each;
    }
    if (!winner || result.disputed) return result;
    result.best = best.figure;
    result.leaders = arena_take(memory, result.entrants, sizeof(chart_line *));
    result.leaders[result.leader_count++] = winner;
    for (size_t i = 0; i < subject->line_count; i++) {
        const entry each = enter(&subject->lines[i], x, kind);
        if (&subject->lines[i] == winner || !known(each.figure)) continue;
        const double larger = fmax(each.figure, best.figure);
        const double smaller = fmin(each.figure, best.figure);
        const bool ties = larger <= smaller * each.slack * best.slack;
        if (ties) result.leaders[result.leader_count++] = &subject->lines[i];
        if (subject->lines[i].who->side == winner->who->side) continue;
        result.contested = true;
        result.level |= ties;
        if (smaller > 0) result.lead = fmin(result.lead, larger / smaller);
    }
    if (result.level) result.lead = NAN;
    return result;
}

bool standing_is_led_by(const standing *result, const chart_line *line) {
    for (size_t i = 0; i < result->leader_count; i++)
        if (result->leaders[i] == line) return true;
    return false;
}
