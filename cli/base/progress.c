#include "cli/base/progress.h"

#include <trivet/files.h>

#include "cli/base/text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { FIRST_MS = 500, EVERY_MS = 100, NAME_COLUMNS = 36 /* so that the line does not wrap */ };

static enum { UNDECIDED, WANTED, UNWANTED } state;
static int64_t due_ms;
static atomic_bool is_shown;

static bool is_due(void) {
    if (state == UNWANTED) return false;
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (state == UNDECIDED) {
        state = isatty(STDERR_FILENO) ? WANTED : UNWANTED;
        due_ms = now_ms + FIRST_MS;
    }
    if (now_ms < due_ms) return false;
    due_ms = now_ms + EVERY_MS;
    return true;
}

void progress_show_text(const char *text) {
    if (!is_due()) return;
    (void)fprintf(stderr, ERASE_LINE "%s", text);
    is_shown = true;
}

void progress_show(const char *file_name, size_t rows, size_t total) {
    if (!is_due()) return;
    char name[4 * NAME_COLUMNS];
    text_make_printable(file_name, NAME_COLUMNS, name, sizeof name);
    if (total && total != TRIVET_ALL_ROWS)
        (void)fprintf(stderr, ERASE_LINE "%s: %zu of %zu rows (%d%%)", name, rows, total,
                      (int)(100.0 * (double)rows / (double)total));
    else
        (void)fprintf(stderr, ERASE_LINE "%s: %zu rows", name, rows);
    is_shown = true;
}

void progress_clear(void) {
    if (atomic_exchange(&is_shown, false)) (void)fputs(ERASE_LINE, stderr);
}

void progress_yield_to_results(void) {
    if (!isatty(STDOUT_FILENO)) return;
    progress_clear();
    state = UNWANTED;
}
