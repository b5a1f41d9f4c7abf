/* Reads and writes snapshots as safetensors. The caller adds the path to error messages. */
#ifndef TRIVET_FORMATS_SAVED_SAVED_H
#define TRIVET_FORMATS_SAVED_SAVED_H

#include <trivet/snapshot.h>

#include "formats/arrays/safetensors.h"

/* Whether the header is that of a file which Trivet saved. */
bool trivet_is_saved(const trivet_safetensors *file);

typedef enum trivet_vectors_use {
    TRIVET_VECTORS_KEPT,
    TRIVET_VECTORS_OMITTED, /* the part "vectors" is left with no rows */
    TRIVET_VECTORS_STREAMED /* for trivet_saved_stream alone */
} trivet_vectors_use;

/* Reads the tensors after such a header, and checks the checksum. Destroy the snapshot even if this
 * fails. */
trivet_status trivet_saved_read(trivet_source *source, const trivet_safetensors *file,
                                trivet_vectors_use use, trivet_snapshot **out_snapshot,
                                trivet_error *error);

typedef trivet_status trivet_snapshot_user(void *context, const trivet_snapshot *snapshot,
                                           trivet_error *error);

/* The same, with the vectors streamed to `restore`. The checksum is checked last, so this may fail
 * after that has succeeded. */
trivet_status trivet_saved_stream(trivet_source *source, const trivet_safetensors *file,
                                  trivet_snapshot_user *restore, void *context,
                                  trivet_error *error);

/* The snapshot may be streamed. */
trivet_status trivet_saved_write(const trivet_snapshot *snapshot, FILE *stream,
                                 trivet_error *error);

#endif
