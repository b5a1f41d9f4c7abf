/* ranks.h for a program of one process. */
#include "cli/base/ranks.h"

#include "cli/base/message.h"

#include <stdio.h>
#include <stdlib.h>

const char program_name[] = "trivet";
const bool ranks_have_launcher = false;
const option ranks_option = {0};
const struct ranks_calls ranks_calls = {trivet_table_search, trivet_roster_score,
                                        trivet_roster_assign, trivet_model_predict};

size_t ranks_self(void) { return 0; }
size_t ranks_count(void) { return 1; }
size_t ranks_share(size_t total, size_t rank) { return rank ? total : 0; }
void ranks_print_message(const char *line) { (void)fprintf(stderr, "%s\n", line); }
bool ranks_finish(void) { return true; }
bool ranks_place(struct session *run) { return (void)run, true; }
bool ranks_check_shared(const char *path) { return (void)path, true; }
bool ranks_bitwise_or(void *bytes, size_t count) { return (void)bytes, (void)count, true; }

void ranks_exit(int status) {
#ifdef __SANITIZE_ADDRESS__
    exit(status); /* LeakSanitizer runs only on a normal exit */
#else
    /* A normal exit would wait for a GPU that is still starting, and is no longer needed. */
    (void)fflush(stdout);
    _Exit(status);
#endif
}

bool ranks_load_table(trivet_runtime *runtime, const char *path,
                      const trivet_table_options *options, trivet_table **out_table,
                      trivet_snapshot **out_outline) {
    *out_outline = NULL;
    trivet_error error;
    return succeeded(trivet_table_load(runtime, path, options, out_table, &error), &error, NULL);
}

bool ranks_load_roster(trivet_runtime *runtime, const char *path,
                       const trivet_roster_options *options, trivet_roster **out_roster,
                       trivet_snapshot **out_outline) {
    *out_outline = NULL;
    trivet_error error;
    return succeeded(trivet_roster_load(runtime, path, options, out_roster, &error), &error, NULL);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): with several ranks, `numbers` is written */
bool ranks_sum(uint64_t *numbers, size_t count) { return (void)numbers, (void)count, true; }

/* NOLINTNEXTLINE(readability-non-const-parameter): likewise */
bool ranks_gather(float *numbers, size_t rows, size_t columns) {
    return (void)numbers, (void)rows, (void)columns, true;
}

bool ranks_serve(trivet_table *table, trivet_roster *roster, trivet_model *model) {
    return (void)table, (void)roster, (void)model, true;
}
