/* Calls on a table or roster whose rows are split over several processes, or ranks; each rank holds
 * one shard. libtrivet-mpi supplies the transport. Only that library, of the same release, may call
 * these, so they have a private symbol version and this header is not installed.
 *
 * Every rank makes the same call, with the same arguments except for its shard and outputs, and
 * gets the same status. */
#ifndef TRIVET_OPS_SHARDS_SHARDS_H
#define TRIVET_OPS_SHARDS_SHARDS_H

#include <trivet/snapshot.h>

/* The collective operations that the transport provides. `error` is never NULL. */
typedef struct trivet_exchange {
    void *context;
    /* Gives every rank the first rank's failure, if any failed, or else the sum of all `*count`. */
    trivet_status (*agree)(void *context, trivet_status status, uint64_t *count,
                           trivet_error *error);
    /* Gives every rank the result of trivet_shards_merge over all the ranks' lists. */
    trivet_status (*merge)(void *context, void *lists, size_t count, size_t list_bytes,
                           trivet_error *error);
    /* Gives every rank the bitwise OR of all the ranks' bytes. */
    trivet_status (*join)(void *context, void *bytes, size_t count, trivet_error *error);
} trivet_exchange;

/* Merges each list of `from` into that of `into`. Merging is associative and commutative. */
TRIVET_API void trivet_shards_merge(const void *from, void *into, size_t count);

/* A call's arguments. Every struct here has this release's size. */
typedef struct trivet_shards_call {
    trivet_tasks tasks; /* a search's queries and filters too */
    trivet_policy policy;
    size_t k;
    bool include_busy;
    trivet_assign_options options; /* its outputs are NULL but on the rank that makes the call */
    /* Some rank wants terms, explanations, identities, or to know of busy agents. */
    bool has_terms, explains, identifies, tells_of_busy;

    trivet_results results;
    trivet_report report;
    struct trivet_encoded *encoded; /* NULL but on the rank that makes the call */
} trivet_shards_call;

/* For the rank that makes a call on `table`, or else on `roster`, before it sends the arguments:
 * turns the tasks' texts into vectors with its own shard's encoder, and writes the verdicts. Free
 * them after the call, even if this fails. */
TRIVET_API trivet_status trivet_shards_encode(trivet_table *table, trivet_roster *roster,
                                              trivet_shards_call *call, trivet_error *error);
TRIVET_API void trivet_shards_free_encoded(trivet_shards_call *call);

TRIVET_API trivet_status trivet_shards_search(const trivet_exchange *exchange, trivet_table *shard,
                                              trivet_shards_call *call, trivet_error *error);
TRIVET_API trivet_status trivet_shards_route(const trivet_exchange *exchange, trivet_roster *shard,
                                             bool assigns, trivet_shards_call *call,
                                             trivet_error *error);

/* Copies a caller's struct, or one element of an array of them, over an initialised struct. */
TRIVET_API trivet_status trivet_shards_read_sized(void *known, const void *given, size_t index,
                                                  const char *type, trivet_error *error);

/* Sets the element of each CPU that this process may use to 1. */
TRIVET_API void trivet_shards_mark_cpus(int *cpus, size_t count);

/* How many threads are worth running on the CPUs whose element is not 0. */
TRIVET_API size_t trivet_shards_count_cores(const int *cpus, size_t count);

/* Adds to `shard` the given ids, if `whole` has any, of its rows or agents from `first` to `end`.
 * With `checks_whole`, also refuses an id that repeats anywhere. */
TRIVET_API trivet_status trivet_shards_cut_ids(const trivet_snapshot *whole, size_t first,
                                               size_t end, bool checks_whole,
                                               trivet_snapshot *shard, trivet_error *error);

/* Whether this release reads the snapshot's format version. */
TRIVET_API bool trivet_shards_knows_version(const trivet_snapshot *snapshot);

/* As trivet_snapshot_load, but "vectors" is only checked, and is left with no rows. */
TRIVET_API trivet_status trivet_shards_load_outline(const char *path,
                                                    trivet_snapshot **out_snapshot,
                                                    trivet_error *error);

#endif
