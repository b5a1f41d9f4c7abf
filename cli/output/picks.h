/* Prints which agents each task got, and why. */
#ifndef TRIVET_CLI_OUTPUT_PICKS_H
#define TRIVET_CLI_OUTPUT_PICKS_H

#include "cli/base/text_table.h"
#include "cli/input/tasks.h"

/* A term of the score that the policy uses. */
typedef struct shown_term {
    const char *name;
    size_t index; /* among a result's terms */
} shown_term;

typedef struct pick_printer {
    const agent_file *agents;
    text_table *table; /* NULL for JSON */
    size_t k;
    size_t term_count; /* in each result; 0 without --explain */
    shown_term shown[TRIVET_TERM_ATTRIBUTES + TRIVET_MAX_ATTRIBUTES];
    size_t shown_count;
} pick_printer;

/* Chooses the terms and columns to show. Set `agents`, `table`, `k` and `term_count` first. */
void picks_start(pick_printer *printer, const trivet_policy *policy);

/* Returns the approximate memory of one task's results until they are printed. */
size_t picks_bytes(const pick_printer *printer);

void picks_print(const pick_printer *printer, const task_file *tasks,
                 const trivet_results *results);

#endif
