/* Writes an evaluation as one page, in the format of the benchmark's report. */
#include "cli/base/text.h"
#include "cli/evaluation/evaluation.h"
#include "cli/report/render/render.h"

#include <stdlib.h>

enum { MOST_BARS = 10, MOST_ROWS = 1000 };
/* The indexes of the report's colours. */
enum { BLUE = 0, RED = 1, GREEN = 2, PINK = 3 };

/* Adds a line to a chart, and returns its points to fill. */
static point *add_line(arena *memory, chart *drawn, const char *name, size_t colour, size_t count) {
    contender *who = arena_take(memory, 1, sizeof *who);
    series *own = arena_take(memory, 1, sizeof *own);
    who->index = colour;
    *own = *drawn->first;
    own->points = arena_take(memory, count, sizeof *own->points);
    own->point_count = count;
    drawn->lines = arena_extend(memory, drawn->lines, drawn->line_count, sizeof *drawn->lines);
    drawn->lines[drawn->line_count++] = (chart_line){who, own, name};
    return own->points;
}

static void draw(document *page, const chart *drawn, const char *note, const table *figures) {
    page->format->begin_card(page, drawn->title, note);
    page->format->draw(page, drawn, (measure[]){MEASURE_VALUE}, 1);
    if (figures) page->format->table(page, figures);
    page->format->end_card(page);
}

static point share_at(double x, size_t count, size_t all) {
    return (point){.x = x, .ok = true, .value = (double)count / (double)all};
}

static void draw_trade_offs(document *page, const evaluation_view *view) {
    static const series kind = {
        .variant = "", .x_name = "least score", .x_unit = "", .unit = "%", .title = "Of all tasks"};
    const size_t count = view->figures->trade_off_count;
    const size_t all = view->figures->task_count;
    if (!count) return;
    chart drawn = {.first = &kind,
                   .title = "What a least score would do",
                   .shows_shares = true,
                   .xs = arena_take(view->memory, count, sizeof(double)),
                   .x_count = count};
    point *right = add_line(view->memory, &drawn, "right", GREEN, count);
    point *wrong = add_line(view->memory, &drawn, "wrong or stray picks", RED, count);
    point *away = add_line(view->memory, &drawn, "wrongly turned away", BLUE, count);
    for (size_t at = 0; at < count; at++) {
        const trivet_tally *tally = &view->figures->trade_offs[at].tally;
        /* The float64 of 0.1F would be shown as 0.100000001490116. */
        char digits[32];
        trivet_json_write_float(view->figures->trade_offs[at].min_score, digits, sizeof digits);
        const double x = drawn.xs[at] = strtod(digits, NULL);
        right[at] = share_at(x, tally->right_picks + tally->rightly_away, all);
        wrong[at] = share_at(x, tally->wrong_picks + tally->stray_picks, all);
        away[at] = share_at(x, tally->wrongly_away, all);
    }
    const table figures = evaluation_trade_offs(view);
    draw(page, &drawn, "In place of --min-score. Agents' and tasks' own still apply.", &figures);
}

static const series bar_kind = {.variant = "", .x_name = "", .x_unit = "", .unit = ""};

static void add_bar(arena *memory, chart *drawn, const char *name, size_t colour, size_t count) {
    *add_line(memory, drawn, name, colour, 1) = (point){.ok = true, .value = (double)count};
}

static void draw_confusions(document *page, const evaluation_view *view) {
    chart drawn = {.first = &bar_kind, .title = "Pairs most confused"};
    for (size_t at = 0; at < view->figures->confusion_count && at < MOST_BARS; at++) {
        const trivet_confusion *pair = &view->figures->confusions[at];
        add_bar(view->memory, &drawn,
                arena_format(view->memory, "%s → %s", evaluation_agent_name(view, pair->label),
                             evaluation_agent_name(view, pair->picked)),
                RED, pair->count);
    }
    if (drawn.line_count) draw(page, &drawn, "Tasks of the first that went to the second.", NULL);
}

static void draw_misses(document *page, const evaluation_view *view) {
    const trivet_agent_figures **order = evaluation_worst_agents(view);
    chart drawn = {.first = &bar_kind, .title = "Agents that miss the most"};
    for (size_t at = 0; at < view->figures->agent_count && at < MOST_BARS; at++)
        if (order[at]->right < order[at]->tasks)
            add_bar(view->memory, &drawn,
                    evaluation_agent_name(view, (size_t)(order[at] - view->figures->agents)), PINK,
                    order[at]->tasks - order[at]->right);
    if (drawn.line_count) draw(page, &drawn, "Their tasks that went elsewhere, or nowhere.", NULL);
}

static void add_section(document *page, const char *heading, table rows) {
    page->format->section(page, heading);
    if (rows.count > rows.columns)
        page->format->table(page, &rows);
    else
        page->format->paragraph(page, "None.");
}

void evaluation_write_page(const evaluation_view *view, FILE *stream) {
    static const char *const sections[] = {"Charts", "Mistakes", "Confused pairs", "Agents"};
    const trivet_evaluation *figures = view->figures;
    document page = {.format = &html_format, .stream = stream, .memory = view->memory};
    char title[1024];
    text_make_printable(view->title, sizeof title, title, sizeof title);
    html_format.begin(&page, "Routing evaluation", title, (trivet_names){sections, 4});
    size_t count = 0;
    const cell *findings = evaluation_findings(view, &count);
    html_format.findings(&page, findings, count);
    html_format.section(&page, sections[0]);
    draw_trade_offs(&page, view);
    draw_confusions(&page, view);
    draw_misses(&page, view);
    add_section(&page, evaluation_heading(view, sections[1], MOST_ROWS, figures->mistake_count),
                evaluation_mistakes(view, MOST_ROWS));
    add_section(&page, evaluation_heading(view, sections[2], MOST_ROWS, figures->confusion_count),
                evaluation_confusions(view, MOST_ROWS));
    add_section(&page, evaluation_heading(view, sections[3], MOST_ROWS, figures->agent_count),
                evaluation_agents(view, MOST_ROWS));
    html_format.end(&page);
}
