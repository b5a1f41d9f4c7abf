/* The arrays of NumPy's .npz format, which is a zip archive of .npy files. */
#ifndef TRIVET_FORMATS_VECTORS_ARCHIVE_H
#define TRIVET_FORMATS_VECTORS_ARCHIVE_H

#include "formats/arrays/array.h"

typedef struct trivet_archive_entry {
    char *name; /* without ".npy" */
    uint64_t index;
    trivet_array array; /* its `kind` is 0 if it cannot be read, as if it holds Python's objects */
} trivet_archive_entry;

/* Zeroed, it is safe to close. */
typedef struct trivet_archive {
    struct zip *zip;
    trivet_bytes whole; /* of an archive in a pipe, since its list of files is at its end */
    trivet_archive_entry *entries;
    size_t count;
} trivet_archive;

/* Reads every array's header. */
trivet_status trivet_archive_open(trivet_archive *archive, trivet_source *file,
                                  trivet_error *error);
void trivet_archive_close(trivet_archive *archive);

/* Opens an entry at its first item. A message begins with the entry's name. Even after a failure,
 * `out_source` is to be closed with trivet_archive_end, before the archive is. */
trivet_status trivet_archive_begin(trivet_archive *archive, const trivet_archive_entry *entry,
                                   bool takes_strings, trivet_source *out_source,
                                   trivet_array *out_array, trivet_error *error);
void trivet_archive_end(trivet_source *source);

#endif
