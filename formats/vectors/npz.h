/* Reads the vectors of a .npz file: its one matrix, or else its vectors, each under its name. */
#ifndef TRIVET_FORMATS_VECTORS_NPZ_H
#define TRIVET_FORMATS_VECTORS_NPZ_H

#include <trivet/json.h>

#include "formats/vectors/archive.h"

/* Zeroed, it is safe to close. */
typedef struct trivet_npz {
    trivet_archive archive;
    const trivet_archive_entry *matrix; /* or NULL, if each entry is a row */
    size_t rows, columns;
    trivet_source source; /* of the entry that is being read */
    trivet_array array;
    size_t rows_taken;
    trivet_bytes floats;
    char note[TRIVET_MESSAGE_BYTES]; /* what was assumed, or empty */
} trivet_npz;

trivet_status trivet_npz_open(trivet_npz *npz, trivet_source *file, const char *path,
                              trivet_key_option *option, trivet_error *error);
void trivet_npz_close(trivet_npz *npz);

/* As trivet_array_read. */
trivet_status trivet_npz_read(trivet_npz *npz, size_t count, trivet_bytes *bytes,
                              trivet_matrix *out_rows, trivet_error *error);

/* Whether the entry has a string or an integer for each of the matrix's rows. */
bool trivet_npz_is_column(const trivet_npz *npz, const trivet_archive_entry *entry);

/* Makes a reader of a record for each row, from the arrays that have a string or an integer for
 * each. It takes over the note. `out_reader` stays NULL if there are none. */
trivet_status trivet_npz_read_labels(trivet_npz *npz, const trivet_json_reader_options *options,
                                     trivet_json_reader **out_reader, trivet_error *error);

#endif
