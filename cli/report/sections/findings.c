/* The few conclusions that open a report. */
#include "cli/report/sections/sections.h"
#include "cli/report/verdicts.h"
#include "cli/report/wording.h"

#include <string.h>

enum { MAX_FINDINGS = 6, NOISY_PERCENT = 50 };

static size_t side_count(const comparison *all) {
    return all->run_count > 1 ? all->run_count : all->contender_count;
}

static const char *side_name(const comparison *all, size_t side) {
    return all->run_count > 1 ? all->runs[side].label : all->contenders[side]->name;
}

typedef struct score {
    size_t wins;
    double greatest_lead;
} score;

typedef struct tally {
    score *sides;
    size_t cases, ties;
    size_t leader;
} tally;

static void count_case(const comparison *all, const chart *subject, double x, contest kind,
                       tally *counts) {
    const standing result = judge_contest(all->memory, subject, x, kind);
    counts->cases += result.contested;
    counts->ties += result.level;
    if (!result.contested || result.level) return;
    const size_t side = result.leaders[0]->who->side;
    score *won = &counts->sides[side];
    won->greatest_lead = fmax(won->greatest_lead, result.lead);
    if (++won->wins > counts->sides[counts->leader].wins) counts->leader = side;
}

/* Counts wins over the workloads at one batch size, or at every size if `batch` is NaN. */
static tally count_wins(const comparison *all, contest kind, double batch) {
    tally counts = {.sides = arena_take(all->memory, side_count(all), sizeof(score))};
    for (size_t i = 0; i < all->chart_count; i++) {
        const chart *subject = &all->charts[i];
        for (size_t j = 0; subject->first->group == GROUP_WORKLOAD && j < subject->x_count; j++)
            if (!known(batch) || subject->xs[j] == batch)
                count_case(all, subject, subject->xs[j], kind, &counts);
    }
    return counts;
}

/* "a wins 7 (by up to 3×), b wins 1 (by 2×) and 1 is a tie". */
static const char *describe_tally(const comparison *all, const tally *counts) {
    arena *memory = all->memory;
    word_list phrases = {0};
    for (size_t i = 0; i < side_count(all); i++) {
        const size_t side = (counts->leader + i) % side_count(all);
        const score won = counts->sides[side];
        if (!won.wins) continue;
        const char *lead = won.greatest_lead > 0 ? words_factor(memory, won.greatest_lead) : "";
        word_list_add(
            &phrases,
            arena_format(memory, "%s wins %s%zu%s", side_name(all, side),
                         won.wins == counts->cases && won.wins > 1 ? "all " : "", won.wins,
                         words_around(memory, won.wins > 1 ? " (by up to " : " (by ", lead, ")")));
    }
    if (counts->ties)
        word_list_add(&phrases, arena_format(memory, "%zu %s", counts->ties,
                                             counts->ties == 1 ? "is a tie" : "are ties"));
    return word_list_text(memory, &phrases);
}

/* The winner often changes with the batch size, so describe the smallest and the largest. */
static const char *describe_ends(const comparison *all, contest kind) {
    size_t count;
    const double *batches = comparison_xs(all, GROUP_WORKLOAD, &count);
    const char *ends[2] = {"", ""};
    for (size_t i = 0; i < count; i++) {
        const tally counts = count_wins(all, kind, batches[i]);
        if (counts.cases)
            ends[*ends[0] != '\0'] =
                arena_format(all->memory, "At batch %s, %s.", words_exact(all->memory, batches[i]),
                             describe_tally(all, &counts));
    }
    return *ends[1] ? words_join(all->memory, ends[0], " ", ends[1]) : "";
}

static cell find_winner(const comparison *all, contest kind) {
    const tally counts = count_wins(all, kind, NAN);
    if (!counts.cases) return (cell){0};
    const char *best = kind == BY_COST ? "cheapest" : "fastest";
    const size_t wins = counts.sides[counts.leader].wins;
    bool level = counts.ties > wins;
    for (size_t i = 0; i < side_count(all); i++)
        level |= i != counts.leader && counts.sides[i].wins == wins;
    const char *cases = words_count(all->memory, (double)counts.cases, "case");
    const char *overall =
        arena_format(all->memory, "Of %s, %s.", cases, describe_tally(all, &counts));
    const char *ends = describe_ends(all, kind);
    if (level)
        return (cell){.text = arena_format(all->memory, "No %s is clearly the %s",
                                           all->run_count > 1 ? "machine" : "device", best),
                      .note = overall};
    return (cell){.text = arena_format(all->memory, "%s is %s in %zu of %s",
                                       side_name(all, counts.leader), best, wins, cases),
                  .note = *ends ? ends : overall};
}

static cell find_scaling(const comparison *all) {
    word_list phrases = {0};
    for (size_t i = 0; i < all->chart_count; i++) {
        const chart *subject = &all->charts[i];
        for (size_t j = 0; j < subject->line_count; j++) {
            const series *measured = subject->lines[j].series;
            size_t count = measured->point_count;
            while (count && !known(measured->points[count - 1].efficiency)) count--;
            if (!count) continue;
            const point *last = &measured->points[count - 1];
            const bool alone = all->run_count == 1 && subject->line_count == 1;
            word_list_add(&phrases,
                          arena_format(all->memory, "%s: %s at %s %s",
                                       words_join(all->memory, subject->title, " on ",
                                                  alone ? "" : subject->lines[j].name),
                                       words_quantity(all->memory, last->efficiency, "%"),
                                       words_exact(all->memory, last->x), measured->x_name));
        }
    }
    if (!phrases.count) return (cell){0};
    return (cell){.text = "Parallel efficiency",
                  .note =
                      words_around(all->memory, "", word_list_text(all->memory, &phrases), ".")};
}

static bool has_failure(const series *measured) {
    bool failed = strcmp(measured->status, "failed") == 0;
    for (size_t i = 0; i < measured->point_count; i++)
        failed |= strcmp(measured->points[i].status, "failed") == 0;
    return failed;
}

static cell find_failures(const comparison *all) {
    word_list places = {0};
    for (size_t i = 0; i < all->chart_count; i++)
        for (size_t j = 0; j < all->charts[i].line_count; j++) {
            const chart_line *line = &all->charts[i].lines[j];
            if (has_failure(line->series))
                word_list_add(&places,
                              words_join(all->memory, all->charts[i].title, " on ", line->name));
        }
    if (!places.count) return (cell){0};
    return (cell){.text = words_around(
                      all->memory, "",
                      words_count(all->memory, (double)places.count, "measurement"), " failed"),
                  .note = words_around(all->memory, "", word_list_text(all->memory, &places), "."),
                  .tone = TONE_DOUBTFUL};
}

static bool is_noisy(const run *owner) {
    size_t timed = 0;
    size_t noisy = 0;
    for (const series *each = owner->series; each < owner->series + owner->series_count; each++)
        for (size_t i = 0; each->group == GROUP_WORKLOAD && i < each->point_count; i++) {
            timed += each->points[i].ok;
            noisy += each->points[i].spread > NOISY_PERCENT / 100.0;
        }
    return 2 * noisy > timed;
}

static cell find_noise(const comparison *all) {
    word_list labels = {0};
    for (size_t i = 0; i < all->run_count; i++)
        if (is_noisy(&all->runs[i])) word_list_add(&labels, all->runs[i].label);
    if (!labels.count) return (cell){0};
    return (cell){.text = words_around(all->memory, "Times were unsteady on ",
                                       word_list_text(all->memory, &labels), ""),
                  .note = arena_format(all->memory,
                                       "Most have a spread of over %d%%, so a tie there says "
                                       "little. Run it again with nothing else at work.",
                                       NOISY_PERCENT),
                  .tone = TONE_DOUBTFUL};
}

void write_findings(document *page) {
    const comparison *all = page->all;
    /* One machine has one price, so its fastest device is also its cheapest. */
    const cell candidates[MAX_FINDINGS] = {
        find_agreement(all),        find_failures(all),
        find_winner(all, BY_VALUE), all->run_count > 1 ? find_winner(all, BY_COST) : (cell){0},
        find_scaling(all),          find_noise(all)};
    cell findings[MAX_FINDINGS];
    size_t count = 0;
    for (size_t i = 0; i < MAX_FINDINGS; i++)
        if (candidates[i].text) findings[count++] = candidates[i];
    page->format->findings(page, findings, count);
}
