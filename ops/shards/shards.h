/* Calls on a table or roster whose shards lie in several processes. They know no transport:
 * libtrivet-mpi brings one. Only that library, of the same release, may call them, so they are
 * exported under a private symbol version and this header is not installed.
 *
 * Every shard makes the same call, with the same arguments but for its outputs, and gets the same
 * status. */
#ifndef TRIVET_OPS_SHARDS_SHARDS_H
#define TRIVET_OPS_SHARDS_SHARDS_H

#include <trivet/snapshot.h>

/* What the shards do together. `error` is never NULL. */
typedef struct trivet_exchange {
    void *context;
    /* Gives each the first shard's failure, if any failed, and else the sum of their `*count`. */
    trivet_status (*agree)(void *context, trivet_status status, uint64_t *count,
                           trivet_error *error);
    /* Gives each the result of trivet_shards_merge over all their lists. */
    trivet_status (*merge)(void *context, void *lists, size_t count, size_t list_bytes,
                           trivet_error *error);
    /* Gives each the bitwise OR of all their bytes. */
    trivet_status (*join)(void *context, void *bytes, size_t count, trivet_error *error);
} trivet_exchange;

/* Leaves the best of both in each list of `into`. It is associative and commutative. */
TRIVET_API void trivet_shards_merge(const void *from, void *into, size_t count);

/* The structs in these calls are whole ones, of this release. */
typedef struct trivet_shards_call {
    trivet_tasks tasks; /* a search's queries and filters too */
    trivet_policy policy;
    size_t k;
    bool include_busy, keep_holds;
    bool explains; /* some shard wants terms */

    trivet_results results;
    bool *replayed;
    trivet_report report;
} trivet_shards_call;

TRIVET_API trivet_status trivet_shards_search(const trivet_exchange *exchange, trivet_table *shard,
                                              trivet_shards_call *call, trivet_error *error);
TRIVET_API trivet_status trivet_shards_route(const trivet_exchange *exchange, trivet_roster *shard,
                                             bool assigns, trivet_shards_call *call,
                                             trivet_error *error);

/* Lays a caller's struct, or one of an array of them, over an initialised one. */
TRIVET_API trivet_status trivet_shards_read_sized(void *known, const void *given, size_t index,
                                                  const char *type, trivet_error *error);

/* Sets the element of each CPU that this process may use to 1. */
TRIVET_API void trivet_shards_mark_cpus(int *cpus, size_t count);

/* How many threads are worth running on the CPUs whose element is not 0. */
TRIVET_API size_t trivet_shards_count_cores(const int *cpus, size_t count);

/* As trivet_snapshot_load, but "vectors" is only checked, and is left with no rows. */
TRIVET_API trivet_status trivet_shards_load_outline(const char *path,
                                                    trivet_snapshot **out_snapshot,
                                                    trivet_error *error);

#endif
