/* The team of one. */
#include "cli/base/ranks.h"

#include "cli/base/message.h"

#include <stdio.h>
#include <stdlib.h>

static void tell(const char *line) { (void)fprintf(stderr, "%s\n", line); }

static void quit(int status) {
#ifdef __SANITIZE_ADDRESS__
    exit(status); /* leaks are looked for on a normal exit */
#else
    /* A normal exit would wait for a GPU that is still starting, and is no longer needed. */
    (void)fflush(stdout);
    _Exit(status);
#endif
}

static bool disband(void) { return true; }

static size_t share(size_t total, size_t rank) { return rank ? total : 0; }

static bool place(struct session *run) { return (void)run, true; }

static bool check_shared(const char *path) { return (void)path, true; }

static bool load_saved(const char *path, trivet_snapshot **out_shard,
                       trivet_snapshot **out_outline) {
    trivet_error error;
    const trivet_status status = trivet_snapshot_load(path, out_shard, &error);
    *out_outline = *out_shard;
    return succeeded(status, &error, NULL);
}

static bool join(void *bytes, size_t count) { return (void)bytes, (void)count, true; }

static bool serve(trivet_table *table, trivet_roster *roster, trivet_model *model) {
    return (void)table, (void)roster, (void)model, true;
}

program_team team = {.name = "trivet",
                     .size = 1,
                     .tell = tell,
                     .quit = quit,
                     .disband = disband,
                     .share = share,
                     .place = place,
                     .check_shared = check_shared,
                     .load_saved = load_saved,
                     .join = join,
                     .serve = serve,
                     .search = trivet_table_search,
                     .score = trivet_roster_score,
                     .assign = trivet_roster_assign,
                     .predict = trivet_model_predict};

void team_quit(int status) {
    team.quit(status);
    abort();
}
