/* A snapshot whose part "vectors" is streamed: it has no data, and its rows are read from a source
 * as they are needed. So saving and loading never hold a second copy of them. Such a snapshot stays
 * inside the library. */
#ifndef TRIVET_OPS_SNAPSHOT_STREAM_H
#define TRIVET_OPS_SNAPSHOT_STREAM_H

#include <trivet/snapshot.h>

typedef struct trivet_part_source {
    /* Writes `count` rows. They follow those of the last call, or start again from row 0. */
    trivet_status (*read)(void *context, size_t first, size_t count, void *out_rows,
                          trivet_error *error);
    void (*close)(void *context); /* optional */
    void *context;
} trivet_part_source;

/* Adds the snapshot's one streamed part. It closes the source, after a failure too. */
trivet_status trivet_snapshot_add_streamed(trivet_snapshot *snapshot, const trivet_part *part,
                                           trivet_part_source source, trivet_error *error);

/* Reads rows of the streamed part. */
trivet_status trivet_snapshot_read(const trivet_snapshot *snapshot, size_t first, size_t count,
                                   void *out_rows, trivet_error *error);

/* Each gives a streamed snapshot of the latest version. Destroy it before its object. */
trivet_status trivet_table_stream(trivet_table *table, trivet_snapshot **out_snapshot,
                                  trivet_error *error);
trivet_status trivet_roster_stream(trivet_roster *roster, trivet_snapshot **out_snapshot,
                                   trivet_error *error);

/* Makes an ordinary snapshot of one of those, if `status` is TRIVET_OK. After a failure it destroys
 * it, and sets the pointer to NULL. */
trivet_status trivet_snapshot_drain(trivet_status status, trivet_snapshot **snapshot,
                                    trivet_error *error);

#endif
