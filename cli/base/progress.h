/* A line on standard error, if that is a terminal, that shows how far long work has come. */
#ifndef TRIVET_CLI_BASE_PROGRESS_H
#define TRIVET_CLI_BASE_PROGRESS_H

#include <stddef.h>

/* `total` may be TRIVET_ALL_ROWS. Nothing shows in the first half second. */
void progress_show(const char *file_name, size_t rows, size_t total);

/* The same for a short text of the program's own. */
void progress_show_text(const char *text);

/* Any thread may call this, before it writes to the terminal. */
void progress_clear(void);

/* Results are about to be printed. On a terminal they show the progress themselves. */
void progress_yield_to_results(void);

#endif
