/* A progress line on standard error, shown only if that is a terminal. */
#ifndef TRIVET_CLI_BASE_PROGRESS_H
#define TRIVET_CLI_BASE_PROGRESS_H

#include <stddef.h>

/* `total` may be TRIVET_ALL_ROWS. Nothing shows in the first half second. */
void progress_show(const char *file_name, size_t rows, size_t total);

/* As progress_show, for a short text that needs no escaping. */
void progress_show_text(const char *text);

/* Erases the line. Any thread may call this before it writes to the terminal. */
void progress_clear(void);

/* Call before printing results. If they go to a terminal, the progress line is turned off. */
void progress_yield_to_results(void);

#endif
