#include "cli/output/picks.h"

#include <stdlib.h>

/* The memory of a result's identity and score, and roughly that of its explanation. */
enum { SLOT_BYTES = 20, EXPLANATION_BYTES = 160 };

static size_t term_count(const pick_printer *printer) {
    return printer->answer.roster ? trivet_roster_term_count(printer->answer.roster) : 0;
}

static const char *term_name(const pick_printer *printer, size_t term) {
    return trivet_roster_term_name(printer->answer.roster, printer->answer.policy, term);
}

void picks_start(const pick_printer *printer) {
    text_table *table = printer->table;
    if (!table) return;
    text_table_add_column(table, "task", COLUMN_LEFT);
    text_table_add_column(table, "text", COLUMN_PROSE);
    text_table_add_column(table, "agent", COLUMN_LEFT);
    text_table_add_column(table, "name", COLUMN_PROSE);
    text_table_add_column(table, "score", COLUMN_RIGHT);
    for (size_t term = 0; term < term_count(printer); term++)
        if (term_name(printer, term))
            text_table_add_column(table, term_name(printer, term), COLUMN_RIGHT);
    text_table_add_column(table, "skill", COLUMN_PROSE);
    text_table_add_column(table, "hold", COLUMN_LEFT);
    text_table_add_column(table, "note", COLUMN_LEFT);
}

size_t picks_bytes(const pick_printer *printer) {
    const size_t cells = printer->table ? printer->table->column_count : 0;
    return printer->answer.k * (SLOT_BYTES + (printer->answer.roster ? EXPLANATION_BYTES : 0) +
                                term_count(printer) * sizeof(float) + cells * TEXT_CELL_BYTES);
}

/* A task without an id goes by its place. */
static trivet_given_id shown_id(trivet_given_id id) {
    return id.kind == TRIVET_ID_NONE ? trivet_id_of_number(id.number) : id;
}

static void add_status(text_table *table, trivet_outcome outcome) {
    text_table_add_text(table,
                        arena_format(&table->cell_memory, "(%s)", trivet_outcome_name(outcome)));
}

static const char *describe_skill(arena *memory, const trivet_explanation *about) {
    if (about->skill == TRIVET_NO_SKILL) return NULL;
    return about->skill_name ? arena_format(memory, "%zu: %s", about->skill, about->skill_name)
                             : arena_format(memory, "%zu", about->skill);
}

static const char *describe_nearest(arena *memory, const trivet_explanation *nearest) {
    static const char *const obstacles[] = {
        [TRIVET_OBSTACLE_TAGS] = "fails the task's tags",
        [TRIVET_OBSTACLE_RANGE] = "is outside the task's ranges",
        [TRIVET_OBSTACLE_EXCLUDED] = "is excluded",
        [TRIVET_OBSTACLE_ATTRIBUTE] = "lacks an attribute",
        [TRIVET_OBSTACLE_CAPACITY] = "is at its capacity",
        [TRIVET_OBSTACLE_OUTRANKED] = "is outside the margin or the model's candidates"};
    const char *agent = id_label(memory, nearest->agent.id);
    if (nearest->obstacle == TRIVET_OBSTACLE_MIN_SCORE)
        return arena_format(memory, "%s came nearest, %.4f against %g", agent, nearest->score,
                            nearest->min_score);
    return arena_format(memory, "%s came nearest, %.4f, but %s", agent, nearest->score,
                        obstacles[nearest->obstacle]);
}

/* Adds a row's cells from its score on. */
static void add_details(const pick_printer *printer, size_t task, size_t slot, bool has_agent) {
    text_table *table = printer->table;
    const trivet_json_answer *answer = &printer->answer;
    const trivet_results *results = answer->results;
    if (has_agent)
        text_table_add_score(table, results->scores[slot]);
    else
        text_table_add_text(table, NULL);
    for (size_t term = 0; term < term_count(printer); term++) {
        if (!term_name(printer, term)) continue;
        if (has_agent)
            text_table_add_score(table, results->terms[slot * term_count(printer) + term]);
        else
            text_table_add_text(table, NULL);
    }
    const trivet_explanation about = trivet_explanations_at(results->explanations, slot);
    text_table_add_text(table, describe_skill(&table->cell_memory, &about));
    text_table_add_text(table, has_agent && answer->replayed && answer->replayed[task] ? "replayed"
                                                                                       : NULL);
    const char *note = NULL;
    if (answer->better_busy && answer->better_busy[task] &&
        results->outcomes[task] != TRIVET_OUTCOME_ALL_BUSY)
        note = has_agent ? "a better agent was busy" : "an agent that scores enough was busy";
    text_table_add_text(table,
                        about.obstacle ? describe_nearest(&table->cell_memory, &about) : note);
}

static void add_rows(pick_printer *printer, const trivet_json_tasks *batch, size_t task) {
    text_table *table = printer->table;
    const trivet_results *results = printer->answer.results;
    const trivet_given_id id = batch->tasks->given_ids[task];
    const char *written = batch->written_ids[task];
    text_table_add_text(table, written && id.kind != TRIVET_ID_STRING
                                   ? written
                                   : id_label(&table->cell_memory, shown_id(id)));
    text_table_add_text(table, batch->texts[task] ? batch->texts[task] : batch->tasks->names[task]);
    if (!results->counts[task]) {
        add_status(table, results->outcomes[task]);
        text_table_add_text(table, NULL);
        add_details(printer, task, task * printer->answer.k, false);
    }
    for (size_t i = 0; i < results->counts[task]; i++) {
        const size_t slot = task * printer->answer.k + i;
        const trivet_identity agent = trivet_identities_at(results->identities, slot);
        if (i) {
            text_table_add_text(table, NULL);
            text_table_add_text(table, NULL);
        }
        text_table_add_text(table, id_label(&table->cell_memory, agent.id));
        text_table_add_text(table, agent.name);
        add_details(printer, task, slot, true);
    }
}

static void print_json(pick_printer *printer, const trivet_json_tasks *batch, size_t task) {
    char place[24];
    const char *label = batch->written_ids[task];
    if (!label) trivet_json_write_id(shown_id(batch->tasks->given_ids[task]), place, sizeof place);
    line_buffer *line = &printer->line;
    while (!line_print(line, trivet_json_write_pick(&printer->answer, task, label ? label : place,
                                                    line->text, line->room)))
        continue;
}

void picks_print(pick_printer *printer, const trivet_json_tasks *batch, size_t task) {
    printer->answer.lines = batch->lines;
    (printer->table ? add_rows : print_json)(printer, batch, task);
}

void picks_print_fault(pick_printer *printer, const trivet_json_fault *fault) {
    text_table *table = printer->table;
    line_buffer *line = &printer->line;
    if (!table) {
        while (!line_print(line, trivet_json_write_bad_task(fault, line->text, line->room)))
            continue;
        return;
    }
    const bool is_known = fault->id.kind != TRIVET_ID_NONE || fault->id.number != TRIVET_NO_ID;
    text_table_add_text(table,
                        is_known ? id_label(&table->cell_memory, shown_id(fault->id)) : NULL);
    text_table_add_text(table, fault->message);
    add_status(table, TRIVET_OUTCOME_BAD_INPUT);
    text_table_end_row(table);
}

void picks_end(pick_printer *printer) { free(printer->line.text); }
