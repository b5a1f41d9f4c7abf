/* What the page's files share. */
#ifndef TRIVET_CLI_REPORT_RENDER_HTML_H
#define TRIVET_CLI_REPORT_RENDER_HTML_H

#include "cli/report/render/render.h"

/* The style has a class for each: c0, c1... and d0, d1... Neither count divides by MARK_COUNT, so
 * colours and marks pair up differently for 42 contenders. */
enum { COLOUR_COUNT = 7, DASH_COUNT = 4, MARK_COUNT = 6 };

extern const char html_style[];

/* Escapes `text` between two pieces of markup. If it is empty, nothing is written. */
void html_put(document *page, const char *before, const char *text, const char *after);

/* The marks' shapes, once in a page. */
void html_define_marks(document *page);

/* A line's mark and name. */
void html_put_name(document *page, const chart_line *line);

void html_draw(document *page, const chart *subject, const measure *measures, size_t count);

static inline size_t colour_of(const chart_line *line) { return line->who->index % COLOUR_COUNT; }

#endif
