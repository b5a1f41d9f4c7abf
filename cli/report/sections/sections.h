/* The sections of an HTML or Markdown report. Each comment names the file that defines them. */
#ifndef TRIVET_CLI_REPORT_SECTIONS_SECTIONS_H
#define TRIVET_CLI_REPORT_SECTIONS_SECTIONS_H

#include "cli/report/document.h"

/* outline.c: writes every section that applies, in order. */
void write_document(const comparison *all, const document_format *format, FILE *stream);

/* findings.c */
void write_findings(document *page);

/* answers.c */
cell find_agreement(const comparison *all);
bool has_differences(const comparison *all);
void write_differences(document *page);

/* machines.c */
void write_machines(document *page);

/* winners.c */
void write_fastest(document *page);
void write_cheapest(document *page);
bool has_crossovers(const comparison *all);
void write_crossovers(document *page);

/* measurements.c */
void write_workloads(document *page);
void write_platform(document *page);
void write_energy(document *page);
void write_cluster(document *page);

#endif
