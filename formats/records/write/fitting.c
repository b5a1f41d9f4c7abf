/* Writes an evaluation, and a fit's summary, as JSON. */
#include <trivet/json.h>

#include "formats/records/number.h"
#include "formats/records/write/writer.h"
#include "ops/ids/given_id.h"

/* Begins an object that is a list's item. */
static trivet_printer *open_item(trivet_printer *text, size_t index) {
    trivet_printer_put(item(text, index), "{");
    return text;
}

static void add_tally(trivet_printer *text, const trivet_tally *tally) {
    add_count(text, 1, "right_picks", tally->right_picks);
    add_count(text, 1, "wrong_picks", tally->wrong_picks);
    add_count(text, 1, "stray_picks", tally->stray_picks);
    add_count(text, 1, "rightly_away", tally->rightly_away);
    add_count(text, 1, "wrongly_away", tally->wrongly_away);
}

static void add_trade_off(trivet_printer *text, const trivet_trade_off *point, size_t tasks) {
    const size_t right = point->tally.right_picks + point->tally.rightly_away;
    trivet_printer_add_float(member(open_item(text, 0), 0, "min_score"), point->min_score);
    trivet_printer_add_double(member(text, 1, "accuracy"), (double)right / (double)tasks);
    add_tally(text, &point->tally);
    trivet_printer_put(text, "}");
}

static void add_agent_id(trivet_printer *text, const trivet_evaluation *evaluation, size_t agent) {
    const trivet_given_id none = {0};
    trivet_printer_add_id(
        text, agent < evaluation->agent_count ? &evaluation->agents[agent].agent.id : &none);
}

static void add_confusions(trivet_printer *text, const trivet_evaluation *evaluation) {
    trivet_printer_put(member(text, 1, "confusions"), "[");
    for (size_t at = 0; at < evaluation->confusion_count; at++) {
        const trivet_confusion *pair = &evaluation->confusions[at];
        add_agent_id(member(open_item(text, at), 0, "label"), evaluation, pair->label);
        add_agent_id(member(text, 1, "picked"), evaluation, pair->picked);
        add_count(text, 1, "count", pair->count);
        trivet_printer_put(text, "}");
    }
    trivet_printer_put(text, "]");
}

static void add_agents(trivet_printer *text, const trivet_evaluation *evaluation) {
    trivet_printer_put(member(text, 1, "agents"), "[");
    for (size_t at = 0; at < evaluation->agent_count; at++) {
        const trivet_agent_figures *figures = &evaluation->agents[at];
        add_agent_id(member(open_item(text, at), 0, "id"), evaluation, at);
        if (figures->agent.name) add_string(member(text, 1, "name"), figures->agent.name);
        add_count(text, 1, "tasks", figures->tasks);
        add_count(text, 1, "right", figures->right);
        add_count(text, 1, "turned_away", figures->turned_away);
        add_count(text, 1, "picks", figures->picks);
        trivet_printer_put(text, "}");
    }
    trivet_printer_put(text, "]");
}

/* Adds which task or skill it was. */
static void add_source(trivet_printer *text, const trivet_evaluation *evaluation,
                       const trivet_mistake *mistake, const trivet_json_tasks *tasks) {
    const size_t task = mistake->task;
    const bool is_listed = !evaluation->leaves_skills_out && tasks && task < tasks->tasks->count;
    if (is_listed && tasks->written_ids[task])
        trivet_printer_put(member(text, 0, "task"), tasks->written_ids[task]);
    else
        add_count(text, 0, evaluation->leaves_skills_out ? "skill" : "task", task);
    if (is_listed) add_count(text, 1, "line", tasks->lines[task]);
    const char *words = is_listed ? tasks->texts[task] : mistake->skill_name;
    if (words) add_string(member(text, 1, "text"), words);
}

static void add_mistakes(trivet_printer *text, const trivet_evaluation *evaluation,
                         const trivet_json_tasks *tasks) {
    trivet_printer_put(member(text, 1, "mistakes"), "[");
    for (size_t at = 0; at < evaluation->mistake_count; at++) {
        const trivet_mistake *mistake = &evaluation->mistakes[at];
        add_source(open_item(text, at), evaluation, mistake, tasks);
        add_agent_id(member(text, 1, "label"), evaluation, mistake->label);
        add_agent_id(member(text, 1, "picked"), evaluation, mistake->picked);
        trivet_printer_add_float(member(text, 1, "score"), mistake->score);
        add_string(member(text, 1, "status"), trivet_outcome_name(mistake->outcome));
        trivet_printer_put(text, "}");
    }
    trivet_printer_put(text, "]");
}

static void add_evaluation(trivet_printer *text, const trivet_evaluation *evaluation,
                           const trivet_json_tasks *tasks) {
    const size_t count = evaluation->task_count;
    add_count(open_item(text, 0), 0, "tasks", count);
    trivet_printer_add_double(member(text, 1, "accuracy"), evaluation->accuracy);
    add_count(text, 1, "k", evaluation->k);
    trivet_printer_add_double(member(text, 1, "top_k_accuracy"), evaluation->top_k_accuracy);
    add_tally(text, &evaluation->tally);
    add_count(text, 1, "bad_inputs", evaluation->bad_inputs);
    trivet_printer_put(member(text, 1, "leaves_skills_out"),
                       evaluation->leaves_skills_out ? "true" : "false");
    add_count(text, 1, "untested_skills", evaluation->untested_skills);
    add_trade_off(member(text, 1, "most_accurate"), &evaluation->most_accurate, count);
    add_trade_off(member(text, 1, "safest"), &evaluation->safest, count);
    trivet_printer_put(member(text, 1, "trade_offs"), "[");
    for (size_t at = 0; at < evaluation->trade_off_count; at++)
        add_trade_off(item(text, at), &evaluation->trade_offs[at], count);
    trivet_printer_put(text, "]");
    add_confusions(text, evaluation);
    add_agents(text, evaluation);
    add_mistakes(text, evaluation, tasks);
    trivet_printer_put(text, "}");
}

size_t trivet_json_write_evaluation(const trivet_evaluation *evaluation,
                                    const trivet_json_tasks *tasks, char *out_text, size_t room) {
    writer to = begin(out_text, room);
    if (evaluation) add_evaluation(&to.text, evaluation, tasks);
    return end(&to);
}

static void add_rule(trivet_printer *text, const trivet_fit_candidate *candidate) {
    const bool is_head = candidate->kind == TRIVET_RULE_HEAD;
    add_string(member(text, 0, "rule"), is_head ? "head" : "blend");
    trivet_printer_add_float(member(text, 1, is_head ? "regularisation" : "blend"),
                             candidate->setting);
    trivet_printer_add_float(member(text, 1, "min_score"), candidate->min_score);
    trivet_printer_add_double(member(text, 1, "accuracy"), candidate->accuracy);
}

static void add_summary(trivet_printer *text, const trivet_fit_summary *summary) {
    add_rule(open_item(text, 0), &summary->candidates[summary->chosen]);
    trivet_printer_add_double(member(text, 1, "given_accuracy"), summary->given_accuracy);
    add_count(text, 1, "skills", summary->skill_count);
    add_count(text, 1, "added", summary->added_count);
    add_count(text, 1, "null_tasks", summary->null_count);
    add_count(text, 1, "bad_inputs", summary->bad_inputs);
    add_count(text, 1, "folds", summary->folds);
    add_count(text, 1, "held_out", summary->held_out);
    trivet_printer_add_float(member(text, 1, "null_share"), (float)summary->null_share);
    trivet_printer_put(member(text, 1, "candidates"), "[");
    for (size_t at = 0; at < summary->candidate_count; at++) {
        add_rule(open_item(text, at), &summary->candidates[at]);
        trivet_printer_put(text, "}");
    }
    trivet_printer_put(text, "]");
    add_strings(member(text, 1, "notes"), summary->notes);
    trivet_printer_put(text, "}");
}

size_t trivet_json_write_fit_summary(const trivet_fit_summary *summary, char *out_text,
                                     size_t room) {
    writer to = begin(out_text, room);
    if (summary && summary->chosen < summary->candidate_count) add_summary(&to.text, summary);
    return end(&to);
}
