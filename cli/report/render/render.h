/* The formats that a report can be written in. */
#ifndef TRIVET_CLI_REPORT_RENDER_RENDER_H
#define TRIVET_CLI_REPORT_RENDER_RENDER_H

#include "cli/report/document.h"

extern const document_format html_format, markdown_format;

/* Writes one row for each point, for other programs to read. */
void write_csv(const comparison *all, FILE *stream);

#endif
