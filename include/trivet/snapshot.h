/* A snapshot is a copy of a model, table or roster, as named arrays called parts. files.h saves and
 * loads objects in one call; use this header to add your own arrays to the file, or to store an
 * object elsewhere. docs/saving.md lists the parts of each kind. */
#ifndef TRIVET_SNAPSHOT_H
#define TRIVET_SNAPSHOT_H

#include <trivet/roster.h>
#include <trivet/table.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_PARTS 4096
/* The longest part name or snapshot kind. Both are printable ASCII. */
#define TRIVET_MAX_PART_NAME_BYTES 127

/* A snapshot belongs to no runtime. No other thread may use it while a part is added. */
typedef struct trivet_snapshot trivet_snapshot;

typedef enum trivet_part_type {
    TRIVET_PART_UINT8 = 0,
    TRIVET_PART_UINT64 = 1,
    TRIVET_PART_FLOAT32 = 2,
    TRIVET_PART_FLOAT16 = 3
} trivet_part_type;

/* One named array, in contiguous rows. */
typedef struct trivet_part {
    size_t size;
    const char *name; /* Trivet's own never begin with "user." */
    trivet_part_type type;
    size_t rows;
    size_t columns; /* default: 1 */
    bool flat;      /* its shape is (rows,), and it has one column; default: false */
    const void *data;
} trivet_part;

TRIVET_API void trivet_part_init(trivet_part *part, size_t size);

/* Each copies one whole state of the object. Calls on a table or roster go on meanwhile. A roster's
 * snapshot includes its holds. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_snapshot(trivet_model *model,
                                                               trivet_snapshot **out_snapshot,
                                                               trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_snapshot(trivet_table *table,
                                                               trivet_snapshot **out_snapshot,
                                                               trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_snapshot(trivet_roster *roster,
                                                                trivet_snapshot **out_snapshot,
                                                                trivet_error *error);

/* Each makes an object that gives the same answers, bit for bit. A snapshot of another kind, or one
 * whose parts do not fit together, is TRIVET_ERROR_FORMAT; one of a later version is
 * TRIVET_ERROR_UNSUPPORTED. The object keeps a copy of the parts that Trivet does not know, for its
 * own snapshots. Attributes in `options` that the roster lacks are appended to its own. The metric
 * and the storage are the snapshot's, whatever `options` says. An encoder in `options` is set as by
 * trivet_table_set_encoder. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_restore(trivet_runtime *runtime,
                                                              const trivet_snapshot *snapshot,
                                                              const trivet_model_options *options,
                                                              trivet_model **out_model,
                                                              trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_restore(trivet_runtime *runtime,
                                                              const trivet_snapshot *snapshot,
                                                              const trivet_table_options *options,
                                                              trivet_table **out_table,
                                                              trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_restore(trivet_runtime *runtime,
                                                               const trivet_snapshot *snapshot,
                                                               const trivet_roster_options *options,
                                                               trivet_roster **out_roster,
                                                               trivet_error *error);

/* Creates an empty snapshot, for rebuilding one that was stored elsewhere. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_snapshot_create(const char *kind, uint32_t version,
                                                                trivet_snapshot **out_snapshot,
                                                                trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_snapshot_destroy(trivet_snapshot *snapshot);

/* These return "model", "table" or "roster", and the format version of that kind's parts. */
TRIVET_API const char *trivet_snapshot_kind(const trivet_snapshot *snapshot);
TRIVET_API uint32_t trivet_snapshot_version(const trivet_snapshot *snapshot);

/* Adds a copy of `part`, or zeros if its data is NULL. The name must be unused, or that of a part
 * which the object kept from its own restoring, and which this one replaces. `out_data`, unless it
 * is NULL, gets the copy's address, for the caller to fill. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_snapshot_add(trivet_snapshot *snapshot,
                                                             const trivet_part *part,
                                                             void **out_data, trivet_error *error);

/* These describe a part, with pointers that last until it is replaced or the snapshot destroyed, or
 * return false if there is no such part. Indexes count from 0. `out_part` may be NULL. */
TRIVET_API bool trivet_snapshot_part(const trivet_snapshot *snapshot, size_t index,
                                     trivet_part *out_part);
TRIVET_API bool trivet_snapshot_find(const trivet_snapshot *snapshot, const char *name,
                                     trivet_part *out_part);

#ifdef __cplusplus
}
#endif

#endif
