/* The processes that run one command. Each program links its own implementation: single_rank.c for
 * trivet, and mpi/program/ranks.c for trivet-mpi. Each rank loads one shard of a table or roster.
 * Rank 0 also reads the queries and prints the results. */
#ifndef TRIVET_CLI_BASE_RANKS_H
#define TRIVET_CLI_BASE_RANKS_H

#include <trivet/files.h>

#include "cli/base/options.h"

struct session;

extern const char program_name[];
/* Whether standard output goes to a launcher such as mpirun, so that isatty() proves nothing. */
extern const bool ranks_have_launcher;
/* An option that every command takes, or a zeroed one. */
extern const option ranks_option;

size_t ranks_self(void);
size_t ranks_count(void);

/* Divides `total` items evenly among the ranks, and returns the first item of `rank`. */
size_t ranks_share(size_t total, size_t rank);

/* JSON records cannot be counted without reading them, so the ranks take them in turn. */
static inline bool ranks_own_record(size_t index) { return index % ranks_count() == ranks_self(); }

/* Writes a line to standard error. Ranks other than 0 buffer it, and print only on a failure. */
void ranks_print_message(const char *line);

/* For rank 0: ends the other ranks, and returns whether all succeeded. The caller may go on
 * working alone until ranks_exit. */
bool ranks_finish(void);
_Noreturn void ranks_exit(int status);

/* These are collective: all ranks call them in the same order, and they fail if any rank has. */

/* Chooses this rank's thread count and device, in run->options. */
bool ranks_place(struct session *run);
/* Refuses a path that the ranks cannot all read, such as a pipe. Accepts NULL. */
bool ranks_check_shared(const char *path);
/* These load this rank's shard of a saved file. Rank 0 of several also gets the outline, as from
 * trivet_mpi_snapshot_load. */
bool ranks_load_table(trivet_runtime *runtime, const char *path,
                      const trivet_table_options *options, trivet_table **out_table,
                      trivet_snapshot **out_outline);
bool ranks_load_roster(trivet_runtime *runtime, const char *path,
                       const trivet_roster_options *options, trivet_roster **out_roster,
                       trivet_snapshot **out_outline);
/* Replaces `bytes` with their bitwise OR over all ranks. With no bytes, only checks for failure. */
bool ranks_bitwise_or(void *bytes, size_t count);
/* Replaces each of the numbers with its sum over all ranks. */
bool ranks_sum(uint64_t *numbers, size_t count);
/* Each rank has its share of the rows at the start of `numbers`. Rank 0 receives all the rows. */
bool ranks_gather(float *numbers, size_t rows, size_t columns);
/* Returns at once on rank 0. The other ranks answer the calls below until rank 0 finishes. */
bool ranks_serve(trivet_table *table, trivet_roster *roster, trivet_model *model);

/* For rank 0: the library's calls, run over every rank's shard. */
extern const struct ranks_calls {
    trivet_status (*search)(trivet_table *, const trivet_matrix *, size_t,
                            const trivet_search_options *, const trivet_results *, trivet_error *);
    trivet_status (*score)(trivet_roster *, const trivet_tasks *, const trivet_policy *, size_t,
                           const trivet_score_options *, const trivet_results *, trivet_error *);
    trivet_status (*assign)(trivet_roster *, const trivet_tasks *, const trivet_policy *,
                            const trivet_assign_options *, const trivet_results *, trivet_error *);
    trivet_status (*predict)(trivet_model *, const trivet_matrix *, const trivet_predict_options *,
                             float *, trivet_error *);
} ranks_calls;

#endif
