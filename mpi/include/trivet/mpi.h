/* Tables, rosters and models spread over the ranks of an MPI communicator: libtrivet-mpi.
 *
 * Each rank has a runtime and a shard of its own. Rank 0 makes the calls, with the arguments that
 * one table, roster or model would take, and gets the bits that one would give. Meanwhile the other
 * ranks are in trivet_mpi_serve. No id, and no position, may be in two shards.
 *
 * The rules of <trivet/base.h> hold, but a group serves one thread at a time. A failure on another
 * rank is reported with that rank's number before its message, and leaves the group usable. A
 * failure of MPI goes to the communicator's error handler and, if that returns, is TRIVET_ERROR_IO.
 */
#ifndef TRIVET_MPI_H
#define TRIVET_MPI_H

#include <trivet/trivet.h>

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trivet_mpi_group trivet_mpi_group;

/* Divides `total` items evenly, and returns a rank's first. Its share ends at the next rank's. */
TRIVET_API size_t trivet_mpi_share(size_t total, int rank, int rank_count);

/* The next five functions are collective: every rank calls them. */

/* Duplicates the communicator, so the caller's stays free for other messages. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_create(MPI_Comm communicator,
                                                           trivet_mpi_group **out_group,
                                                           trivet_error *error);

/* Call before MPI_Finalize. NULL is ignored. */
TRIVET_API void trivet_mpi_destroy(trivet_mpi_group *group);

/* Each rank passes the status and `error` of its own work. If any failed, every rank gets the
 * status and error of the lowest rank that did. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_agree(trivet_mpi_group *group,
                                                          trivet_status status,
                                                          trivet_error *error);

/* Divides a host among its ranks. Unless already set, `threads` becomes this rank's share of the
 * cores, and `device` one of the GPUs, round-robin. That name lasts as long as the group. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_place(trivet_mpi_group *group,
                                                          trivet_runtime_options *options,
                                                          trivet_error *error);

/* Gives each rank its shard of a saved table or roster, to restore. Each checks the whole file, and
 * keeps only its own vectors. `out_outline`, unless it is NULL, gets all of the file's parts, but
 * with no rows in "vectors". */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_snapshot_load(trivet_mpi_group *group,
                                                                  const char *path,
                                                                  trivet_snapshot **out_shard,
                                                                  trivet_snapshot **out_outline,
                                                                  trivet_error *error);

/* For every rank but 0: answers rank 0's calls with these objects, which may be NULL, until
 * trivet_mpi_dismiss. All ranks need the same model, which stands in here for a policy's model. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_serve(trivet_mpi_group *group,
                                                          trivet_table *table,
                                                          trivet_roster *roster,
                                                          trivet_model *model, trivet_error *error);

/* The rest are for rank 0, which passes its own shard. That shard's encoder encodes any texts.
 * A report covers only rank 0's work. */

/* Makes trivet_mpi_serve return. The ranks may then change their shards, and serve again. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_dismiss(trivet_mpi_group *group,
                                                            trivet_error *error);

/* As trivet_table_search. The shards have one dimension and metric. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_search(
    trivet_mpi_group *group, trivet_table *table, const trivet_matrix *queries, size_t k,
    const trivet_search_options *options, const trivet_results *out_results, trivet_error *error);

/* As trivet_roster_score. The shards have one dimension, and the same attributes in one order. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_mpi_score(trivet_mpi_group *group, trivet_roster *roster, const trivet_tasks *tasks,
                 const trivet_policy *policy, size_t k, const trivet_score_options *options,
                 const trivet_results *out_results, trivet_error *error);

/* As trivet_roster_assign. A hold is kept in its agent's shard. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_mpi_assign(trivet_mpi_group *group, trivet_roster *roster, const trivet_tasks *tasks,
                  const trivet_policy *policy, const trivet_assign_options *options,
                  const trivet_results *out_results, trivet_error *error);

/* As trivet_roster_release. `out_released` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_release(trivet_mpi_group *group,
                                                            trivet_roster *roster,
                                                            const trivet_id *task_ids, size_t count,
                                                            size_t *out_released,
                                                            trivet_error *error);

/* As trivet_roster_release_given. `out_released` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_release_given(
    trivet_mpi_group *group, trivet_roster *roster, const trivet_given_id *task_ids, size_t count,
    size_t *out_released, trivet_error *error);

/* As trivet_roster_release_tokens and trivet_roster_renew. A lease runs by its own shard's time,
 * and that shard lists it once it has expired. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_release_tokens(
    trivet_mpi_group *group, trivet_roster *roster, const trivet_given_id *task_ids,
    const trivet_hold_token *tokens, size_t count, bool *out_released, trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_mpi_renew(trivet_mpi_group *group,
                                                          trivet_roster *roster,
                                                          const trivet_given_id *task_ids,
                                                          const trivet_hold_token *tokens,
                                                          size_t count, double lease,
                                                          bool *out_renewed, trivet_error *error);

/* As trivet_model_predict. Each rank is sent its share of the rows. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_mpi_predict(trivet_mpi_group *group, trivet_model *model, const trivet_matrix *inputs,
                   const trivet_predict_options *options, float *out_outputs, trivet_error *error);

#ifdef __cplusplus
}
#endif

#endif
