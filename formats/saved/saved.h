/* Reads and writes snapshots as safetensors. The caller adds the path to error messages. */
#ifndef TRIVET_FORMATS_SAVED_SAVED_H
#define TRIVET_FORMATS_SAVED_SAVED_H

#include <trivet/snapshot.h>

#include "formats/arrays/safetensors.h"

/* Whether the header is that of a file which Trivet saved. */
bool trivet_is_saved(const trivet_safetensors *file);

/* Reads the tensors after such a header, and checks the checksum. The part named `omitted`, unless
 * that is NULL, is left with no rows. Destroy the snapshot even if this fails. */
trivet_status trivet_saved_read(trivet_source *source, const trivet_safetensors *file,
                                const char *omitted, trivet_snapshot **out_snapshot,
                                trivet_error *error);

trivet_status trivet_saved_write(const trivet_snapshot *snapshot, FILE *stream,
                                 trivet_error *error);

#endif
