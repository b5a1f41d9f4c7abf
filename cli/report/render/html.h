/* What html.c and html_charts.c share. */
#ifndef TRIVET_CLI_REPORT_RENDER_HTML_H
#define TRIVET_CLI_REPORT_RENDER_HTML_H

#include "cli/report/render/render.h"

/* style.css has a class for each colour (c0, c1...) and dash (d0, d1...). The counts of colours and
 * marks are coprime, so 42 contenders get distinct pairs. */
enum { COLOUR_COUNT = 7, DASH_COUNT = 4, MARK_COUNT = 6 };

extern const char html_style[];

/* Writes `text`, escaped, between two strings of markup. Writes nothing if `text` is empty. */
void html_put(document *page, const char *before, const char *text, const char *after);

/* Defines the marks' shapes. Call once for each page. */
void html_define_marks(document *page);

/* Writes a line's mark and name. */
void html_put_name(document *page, const chart_line *line);

void html_draw(document *page, const chart *subject, const measure *measures, size_t count);

static inline size_t colour_of(const chart_line *line) { return line->who->index % COLOUR_COUNT; }

#endif
