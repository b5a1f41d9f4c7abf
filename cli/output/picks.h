/* Prints which agents each task got, and why. */
#ifndef TRIVET_CLI_OUTPUT_PICKS_H
#define TRIVET_CLI_OUTPUT_PICKS_H

#include "cli/base/text_table.h"
#include "cli/base/values.h"

typedef struct pick_printer {
    trivet_json_answer answer; /* its roster is NULL unless the terms are shown */
    text_table *table;         /* NULL for JSON */
    line_buffer line;
} pick_printer;

/* Adds the table's columns. */
void picks_start(const pick_printer *printer);

/* Returns the approximate memory of one task's results until they are printed. */
size_t picks_bytes(const pick_printer *printer);

void picks_print(pick_printer *printer, const trivet_json_tasks *batch, size_t task);
void picks_print_fault(pick_printer *printer, const trivet_json_fault *fault);

void picks_end(pick_printer *printer);

#endif
