#include "cli/output/picks.h"

#include <stdlib.h>

/* The memory of a result's identity and score. */
enum { SLOT_BYTES = 20 };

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
    text_table_add_column(table, "hold", COLUMN_LEFT);
}

size_t picks_bytes(const pick_printer *printer) {
    const size_t cells = printer->table ? printer->table->column_count : 0;
    return printer->answer.k *
           (SLOT_BYTES + term_count(printer) * sizeof(float) + cells * TEXT_CELL_BYTES);
}

/* A task without an id goes by its place. */
static trivet_given_id shown_id(trivet_given_id id) {
    return id.kind == TRIVET_ID_NONE ? trivet_id_of_number(id.number) : id;
}

static void add_status(text_table *table, trivet_outcome outcome) {
    text_table_add_text(table,
                        arena_format(&table->cell_memory, "(%s)", trivet_outcome_name(outcome)));
    text_table_end_row(table);
}

static void add_rows(const pick_printer *printer, const trivet_json_tasks *batch, size_t task) {
    text_table *table = printer->table;
    const trivet_results *results = printer->answer.results;
    const trivet_given_id id = batch->tasks->given_ids[task];
    const char *written = batch->written_ids[task];
    text_table_add_text(table, written && id.kind != TRIVET_ID_STRING
                                   ? written
                                   : id_label(&table->cell_memory, shown_id(id)));
    text_table_add_text(table, batch->texts[task] ? batch->texts[task] : batch->tasks->names[task]);
    if (!results->counts[task]) add_status(table, results->outcomes[task]);
    for (size_t i = 0; i < results->counts[task]; i++) {
        const size_t slot = task * printer->answer.k + i;
        const trivet_identity agent = trivet_identities_at(results->identities, slot);
        if (i) {
            text_table_add_text(table, NULL);
            text_table_add_text(table, NULL);
        }
        text_table_add_text(table, id_label(&table->cell_memory, agent.id));
        text_table_add_text(table, agent.name);
        text_table_add_score(table, results->scores[slot]);
        for (size_t term = 0; term < term_count(printer); term++)
            if (term_name(printer, term))
                text_table_add_score(table, results->terms[slot * term_count(printer) + term]);
        text_table_add_text(
            table, printer->answer.replayed && printer->answer.replayed[task] ? "replayed" : NULL);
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

void picks_print(pick_printer *printer, const trivet_json_tasks *batch) {
    printer->answer.lines = batch->lines;
    for (size_t task = 0; task < batch->tasks->count; task++) {
        if (printer->table)
            add_rows(printer, batch, task);
        else
            print_json(printer, batch, task);
    }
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
}

void picks_end(pick_printer *printer) { free(printer->line.text); }
