#include "cli/base/text.h"
#include "cli/base/values.h"
#include "cli/evaluation/evaluation.h"
#include "cli/report/wording.h"

#include <stdlib.h>
#include <string.h>

enum { TEXT_WIDTH = 200, TEXT_BYTES = 1024, MOST_FINDINGS = 6 };

static const char *printable(const evaluation_view *view, const char *text) {
    char clean[TEXT_BYTES];
    text_make_printable(text ? text : "", TEXT_WIDTH, clean, sizeof clean);
    return arena_format(view->memory, "%s", clean);
}

static const char *count_text(const evaluation_view *view, size_t count) {
    return words_exact(view->memory, (double)count);
}

static const char *share_text(const evaluation_view *view, size_t part, size_t whole) {
    return whole ? arena_format(view->memory, "%.1f%%", 100.0 * (double)part / (double)whole) : "";
}

/* With all its digits, so that --min-score reads it back as the same number. */
static const char *score_text(const evaluation_view *view, float score) {
    char text[32];
    trivet_json_write_float(score, text, sizeof text);
    return arena_format(view->memory, "%s", text);
}

static size_t right_count(const trivet_tally *tally) {
    return tally->right_picks + tally->rightly_away;
}

const char *evaluation_agent_name(const evaluation_view *view, size_t agent) {
    if (agent == TRIVET_NO_AGENT) return "(none)";
    const trivet_identity *who = &view->figures->agents[agent].agent;
    const char *id = id_label(view->memory, who->id);
    return printable(view, who->name ? arena_format(view->memory, "%s (%s)", id, who->name) : id);
}

const char *evaluation_heading(const evaluation_view *view, const char *title, size_t most,
                               size_t count) {
    if (count <= most) return title;
    return arena_format(view->memory, "%s: the first %s of %s", title, count_text(view, most),
                        count_text(view, count));
}

static cell accuracy_finding(const evaluation_view *view) {
    const trivet_evaluation *figures = view->figures;
    const size_t right = right_count(&figures->tally);
    return (cell){.text = arena_format(
                      view->memory, "%s of %s %s right: %s", count_text(view, right),
                      words_count(view->memory, (double)figures->task_count,
                                  figures->leaves_skills_out ? "skill" : "task"),
                      right == 1 ? "is" : "are", share_text(view, right, figures->task_count)),
                  .note = arena_format(view->memory, "With any of the best %zu agents, %.1f%% are.",
                                       figures->k, 100 * figures->top_k_accuracy)};
}

static cell turned_away_finding(const evaluation_view *view) {
    const trivet_tally *tally = &view->figures->tally;
    return (cell){.text = arena_format(view->memory, "Turned away: %s rightly, %s wrongly",
                                       count_text(view, tally->rightly_away),
                                       count_text(view, tally->wrongly_away)),
                  .note = arena_format(
                      view->memory,
                      "%s went to the wrong agent, and %s to an agent where none was right.",
                      count_text(view, tally->wrong_picks), count_text(view, tally->stray_picks))};
}

static cell least_score_finding(const evaluation_view *view, const trivet_trade_off *least,
                                const char *effect) {
    const trivet_tally *tally = &least->tally;
    return (cell){
        .text = arena_format(view->memory, "A least score of %s %s",
                             score_text(view, least->min_score), effect),
        .note = arena_format(view->memory, "Then %s are right, and %s wrongly turned away.",
                             share_text(view, right_count(tally), view->figures->task_count),
                             share_text(view, tally->wrongly_away, view->figures->task_count))};
}

const cell *evaluation_findings(const evaluation_view *view, size_t *out_count) {
    const trivet_evaluation *figures = view->figures;
    cell *items = arena_take(view->memory, MOST_FINDINGS, sizeof *items);
    size_t count = 0;
    items[count++] = accuracy_finding(view);
    items[count++] = turned_away_finding(view);
    if (isfinite(figures->most_accurate.min_score))
        items[count++] = least_score_finding(view, &figures->most_accurate, "is the most accurate");
    if (isfinite(figures->safest.min_score) && figures->safest.tally.right_picks &&
        memcmp(&figures->safest.tally, &figures->most_accurate.tally, sizeof(trivet_tally)) != 0)
        items[count++] = least_score_finding(view, &figures->safest, "makes no wrong pick");
    if (figures->untested_skills)
        items[count++] = (cell){
            .text =
                arena_format(view->memory, "Not tested: %s",
                             words_count(view->memory, (double)figures->untested_skills, "skill")),
            .note = "An agent's only skill cannot be left out, and a zero vector cannot be routed.",
            .tone = TONE_DOUBTFUL};
    *out_count = count;
    return items;
}

static void add_row(const evaluation_view *view, table *rows, const char *const *texts) {
    for (size_t at = 0; at < rows->columns; at++)
        table_add(view->memory, rows, (cell){.text = texts[at]});
}

table evaluation_confusions(const evaluation_view *view, size_t most) {
    table rows = {.columns = 3};
    add_row(view, &rows, (const char *[]){"label", "picked", "times"});
    for (size_t at = 0; at < view->figures->confusion_count && at < most; at++) {
        const trivet_confusion *pair = &view->figures->confusions[at];
        add_row(view, &rows,
                (const char *[]){evaluation_agent_name(view, pair->label),
                                 evaluation_agent_name(view, pair->picked),
                                 count_text(view, pair->count)});
    }
    return rows;
}

static const char *task_name(const evaluation_view *view, size_t task) {
    const trivet_given_id id = view->tasks->tasks->given_ids[task];
    return id.kind == TRIVET_ID_NONE ? "" : printable(view, id_label(view->memory, id));
}

table evaluation_mistakes(const evaluation_view *view, size_t most) {
    const trivet_json_tasks *tasks = view->tasks;
    table rows = {.columns = 6};
    add_row(view, &rows,
            (const char *[]){tasks ? "line" : "skill", "task", "text", "label", "picked", "score"});
    for (size_t at = 0; at < view->figures->mistake_count && at < most; at++) {
        const trivet_mistake *mistake = &view->figures->mistakes[at];
        const size_t task = mistake->task;
        const bool has_pick = mistake->picked != TRIVET_NO_AGENT;
        add_row(view, &rows,
                (const char *[]){
                    arena_format(view->memory, "%zu", tasks ? tasks->lines[task] : task),
                    tasks ? task_name(view, task) : "",
                    printable(view, tasks ? tasks->texts[task] : mistake->skill_name),
                    evaluation_agent_name(view, mistake->label),
                    has_pick
                        ? evaluation_agent_name(view, mistake->picked)
                        : arena_format(view->memory, "(%s)", trivet_outcome_name(mistake->outcome)),
                    has_pick ? arena_format(view->memory, "%.4f", mistake->score) : ""});
    }
    table_drop_empty_columns(view->memory, &rows);
    return rows;
}

table evaluation_trade_offs(const evaluation_view *view) {
    table rows = {.style = TABLE_FIGURES, .columns = 7};
    add_row(view, &rows,
            (const char *[]){"least score", "right", "right picks", "wrong picks", "stray picks",
                             "rightly away", "wrongly away"});
    for (size_t at = 0; at < view->figures->trade_off_count; at++) {
        const trivet_trade_off *least = &view->figures->trade_offs[at];
        const trivet_tally *tally = &least->tally;
        add_row(view, &rows,
                (const char *[]){
                    score_text(view, least->min_score),
                    share_text(view, right_count(tally), view->figures->task_count),
                    count_text(view, tally->right_picks), count_text(view, tally->wrong_picks),
                    count_text(view, tally->stray_picks), count_text(view, tally->rightly_away),
                    count_text(view, tally->wrongly_away)});
    }
    return rows;
}

static int compare_agents(const void *left, const void *right) {
    const trivet_agent_figures *a = *(const trivet_agent_figures *const *)left;
    const trivet_agent_figures *b = *(const trivet_agent_figures *const *)right;
    const size_t missed_a = a->tasks - a->right;
    const size_t missed_b = b->tasks - b->right;
    if (missed_a != missed_b) return missed_a > missed_b ? -1 : 1;
    return (a > b) - (a < b);
}

const trivet_agent_figures **evaluation_worst_agents(const evaluation_view *view) {
    const size_t count = view->figures->agent_count;
    const size_t size = sizeof(const trivet_agent_figures *);
    const trivet_agent_figures **order = arena_take(view->memory, count, size);
    for (size_t at = 0; at < count; at++) order[at] = &view->figures->agents[at];
    qsort((void *)order, count, size, compare_agents);
    return order;
}

table evaluation_agents(const evaluation_view *view, size_t most) {
    const trivet_agent_figures **order = evaluation_worst_agents(view);
    table rows = {.columns = 6};
    add_row(view, &rows,
            (const char *[]){"agent", "its tasks", "got", "went to others", "turned away",
                             "wrongly got"});
    for (size_t at = 0; at < view->figures->agent_count && at < most; at++) {
        const trivet_agent_figures *agent = order[at];
        add_row(view, &rows,
                (const char *[]){
                    evaluation_agent_name(view, (size_t)(agent - view->figures->agents)),
                    count_text(view, agent->tasks), share_text(view, agent->right, agent->tasks),
                    count_text(view, agent->tasks - agent->right - agent->turned_away),
                    count_text(view, agent->turned_away),
                    count_text(view, agent->picks - agent->right)});
    }
    return rows;
}
