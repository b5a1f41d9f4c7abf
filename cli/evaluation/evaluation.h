/* Shows an evaluation to people. tables.c chooses the words, for the terminal and the page alike.
 */
#ifndef TRIVET_CLI_EVALUATION_EVALUATION_H
#define TRIVET_CLI_EVALUATION_EVALUATION_H

#include <trivet/json.h>

#include "cli/report/document.h"

typedef struct evaluation_view {
    arena *memory;
    const trivet_evaluation *figures;
    const trivet_json_tasks *tasks; /* NULL if skills were left out */
    const char *title;              /* names the files */
} evaluation_view;

/* In tables.c. What they give is printable, and has at most `most` rows under its titles. */
const cell *evaluation_findings(const evaluation_view *view, size_t *out_count);
table evaluation_confusions(const evaluation_view *view, size_t most);
table evaluation_mistakes(const evaluation_view *view, size_t most);
table evaluation_trade_offs(const evaluation_view *view);
/* Those with the most mistakes come first. */
table evaluation_agents(const evaluation_view *view, size_t most);
const trivet_agent_figures **evaluation_worst_agents(const evaluation_view *view);

const char *evaluation_agent_name(const evaluation_view *view, size_t agent);

/* "Mistakes", or "Mistakes: the first 10 of 356". */
const char *evaluation_heading(const evaluation_view *view, const char *title, size_t most,
                               size_t count);

/* In terminal.c and page.c. */
void evaluation_print(const evaluation_view *view);
void evaluation_write_page(const evaluation_view *view, FILE *stream);

#endif
