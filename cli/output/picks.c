#include "cli/output/picks.h"

#include "cli/json/number.h"

#include <stdio.h>
#include <string.h>

static void show(pick_printer *printer, const char *name, size_t index) {
    printer->shown[printer->shown_count++] = (shown_term){name, index};
}

static void choose_terms(pick_printer *printer, const trivet_policy *policy) {
    const trivet_names attributes = printer->agents->attributes;
    if (policy->similarity_weight != 0) show(printer, "similarity", TRIVET_TERM_SIMILARITY);
    if (policy->model) show(printer, "model", TRIVET_TERM_MODEL);
    if (policy->penalty != 0) show(printer, "penalty", TRIVET_TERM_PENALTY);
    for (size_t i = 0; i < attributes.count; i++)
        for (size_t j = 0; j < policy->weight_count; j++)
            if (strcmp(attributes.items[i], policy->weights[j].name) == 0)
                show(printer, attributes.items[i], TRIVET_TERM_ATTRIBUTES + i);
}

void picks_start(pick_printer *printer, const trivet_policy *policy) {
    if (printer->term_count) choose_terms(printer, policy);
    text_table *table = printer->table;
    if (!table) return;
    text_table_add_column(table, "task", COLUMN_LEFT);
    text_table_add_column(table, "text", COLUMN_PROSE);
    text_table_add_column(table, "agent", COLUMN_LEFT);
    text_table_add_column(table, "name", COLUMN_PROSE);
    text_table_add_column(table, "score", COLUMN_RIGHT);
    for (size_t i = 0; i < printer->shown_count; i++)
        text_table_add_column(table, printer->shown[i].name, COLUMN_RIGHT);
}

size_t picks_bytes(const pick_printer *printer) {
    const size_t cells = printer->table ? printer->table->column_count : 0;
    return printer->k * (sizeof(trivet_id) + (1 + printer->term_count) * sizeof(float) +
                         cells * TEXT_CELL_BYTES);
}

/* Attributes go in a nested object, since one may be named "model". */
static void print_terms(const pick_printer *printer, const float *terms) {
    bool in_attributes = false;
    putchar('{');
    for (size_t i = 0; i < printer->shown_count; i++) {
        const shown_term *term = &printer->shown[i];
        if (i) putchar(',');
        if (term->index >= TRIVET_TERM_ATTRIBUTES && !in_attributes) {
            printf("\"attributes\":{");
            in_attributes = true;
        }
        print_string(term->name);
        putchar(':');
        number_print(terms[term->index]);
    }
    printf(in_attributes ? "}}" : "}");
}

static void print_json(const pick_printer *printer, const task_label *label,
                       const trivet_results *results, size_t task) {
    const size_t first = task * printer->k;
    const size_t count = results->counts[task];
    printf("{\"task\":%s,\"status\":\"%s\",\"agents\":", label->id.json,
           trivet_outcome_name(results->outcomes[task]));
    catalogue_print_ids(&printer->agents->entries, results->ids + first, count);
    printf(",\"scores\":");
    number_print_array(results->scores + first, count);
    if (printer->term_count) {
        printf(",\"terms\":[");
        for (size_t i = 0; i < count; i++) {
            if (i) putchar(',');
            print_terms(printer, results->terms + (first + i) * printer->term_count);
        }
        putchar(']');
    }
    puts("}");
}

static void add_rows(const pick_printer *printer, const task_label *label,
                     const trivet_results *results, size_t task) {
    text_table *table = printer->table;
    const catalogue *entries = &printer->agents->entries;
    text_table_add_text(table, given_id_label(&label->id));
    text_table_add_text(table, label->text);
    if (!results->counts[task]) {
        text_table_add_text(table, arena_format(&table->cell_memory, "(%s)",
                                                trivet_outcome_name(results->outcomes[task])));
        text_table_end_row(table);
    }
    for (size_t i = 0; i < results->counts[task]; i++) {
        const size_t slot = task * printer->k + i;
        if (i) {
            text_table_add_text(table, NULL);
            text_table_add_text(table, NULL);
        }
        text_table_add_text(table, given_id_label(&entries->ids[results->ids[slot]]));
        text_table_add_text(table, entries->names[results->ids[slot]]);
        text_table_add_score(table, results->scores[slot]);
        for (size_t term = 0; term < printer->shown_count; term++)
            text_table_add_score(
                table, results->terms[slot * printer->term_count + printer->shown[term].index]);
    }
}

void picks_print(const pick_printer *printer, const task_file *tasks,
                 const trivet_results *results) {
    for (size_t task = 0; task < tasks->batch.count; task++)
        (printer->table ? add_rows : print_json)(printer, &tasks->labels[task], results, task);
}
