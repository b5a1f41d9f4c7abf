/* The processes that run one command together. trivet is a team of one; trivet-mpi fills this in
 * for its ranks, and runs the same commands. Each member loads its share of a table or roster, and
 * the first reads the queries and prints. */
#ifndef TRIVET_CLI_BASE_RANKS_H
#define TRIVET_CLI_BASE_RANKS_H

#include <trivet/files.h>

#include "cli/base/options.h"

struct session;

typedef struct program_team {
    const char *name; /* of the program */
    size_t rank, size;
    bool is_relayed; /* standard output is a launcher's, and may only seem to be a terminal */
    option option;   /* one more of every command's, or zeroed */

    void (*tell)(const char *line);
    void (*quit)(int status); /* does not return */
    /* The first calls this, and then nothing but quit, to learn whether the rest ended well. */
    bool (*disband)(void);

    /* Where the rank's even share of `total` things begins. */
    size_t (*share)(size_t total, size_t rank);

    /* Every member calls these, in one order. They fail if any member has failed by then. */

    /* Chooses this member's threads and device. */
    bool (*place)(struct session *run);
    /* Refuses a file that they cannot each read for themselves. NULL passes. */
    bool (*check_shared)(const char *path);
    /* As trivet_mpi_snapshot_load. The two may be one. */
    bool (*load_saved)(const char *path, trivet_snapshot **out_shard,
                       trivet_snapshot **out_outline);
    /* Gives all of them the bitwise OR of their bytes. */
    bool (*join)(void *bytes, size_t count);
    /* Each has its share of the rows at the start of `numbers`. The first gets all of them. */
    bool (*gather)(float *numbers, size_t rows, size_t columns);
    /* The first returns at once, to make the calls below; the others, when it has ended. */
    bool (*serve)(trivet_table *table, trivet_roster *roster, trivet_model *model);

    trivet_status (*search)(trivet_table *, const trivet_matrix *, size_t,
                            const trivet_search_options *, const trivet_results *, trivet_error *);
    trivet_status (*score)(trivet_roster *, const trivet_tasks *, const trivet_policy *, size_t,
                           const trivet_score_options *, const trivet_results *, trivet_error *);
    trivet_status (*assign)(trivet_roster *, const trivet_tasks *, const trivet_policy *,
                            const trivet_assign_options *, const trivet_results *, trivet_error *);
    trivet_status (*predict)(trivet_model *, const trivet_matrix *, const trivet_predict_options *,
                             float *, trivet_error *);
} program_team;

extern program_team team;

/* The records of a file that cannot be cut are dealt out in turn. */
static inline bool team_is_dealt(size_t place) { return place % team.size == team.rank; }

_Noreturn void team_quit(int status);

#endif
