/* Prints an evaluation's findings, and the start of its longer lists. */
#include "cli/base/text_table.h"
#include "cli/evaluation/evaluation.h"

#include <string.h>

enum { MOST_ROWS = 10 };

static void print_table(const char *heading, const table *rows) {
    printf("\n%s\n", heading);
    text_table printed = {0};
    for (size_t at = 0; at < rows->columns; at++) {
        const char *title = rows->cells[at].text;
        text_table_add_column(&printed, title,
                              strcmp(title, "text") == 0 ? COLUMN_PROSE : COLUMN_LEFT);
    }
    for (size_t at = rows->columns; at < rows->count; at++)
        text_table_add_text(&printed, rows->cells[at].text);
    text_table_print(&printed);
    text_table_free(&printed);
}

void evaluation_print(const evaluation_view *view) {
    const trivet_evaluation *figures = view->figures;
    size_t count = 0;
    const cell *findings = evaluation_findings(view, &count);
    for (size_t at = 0; at < count; at++) printf("%s. %s\n", findings[at].text, findings[at].note);
    if (figures->confusion_count) {
        const table rows = evaluation_confusions(view, MOST_ROWS);
        print_table(evaluation_heading(view, "Most confused", MOST_ROWS, figures->confusion_count),
                    &rows);
    }
    if (figures->mistake_count) {
        const table rows = evaluation_mistakes(view, MOST_ROWS);
        print_table(evaluation_heading(view, "Mistakes", MOST_ROWS, figures->mistake_count), &rows);
    }
}
