/* The .fvecs format: for each row, its dimension as an int32 and then as many float32. In .ivecs
 * they are int32, and in .bvecs unsigned bytes. */
#ifndef TRIVET_FORMATS_VECTORS_FVECS_H
#define TRIVET_FORMATS_VECTORS_FVECS_H

#include <trivet/matrix.h>

#include "formats/io/source.h"

typedef struct trivet_fvecs {
    size_t rows; /* TRIVET_ALL_ROWS for a pipe */
    size_t columns;
    const char *ending; /* ".fvecs", ".ivecs" or ".bvecs" */
    size_t item_bytes;
    bool is_checked; /* its name says that it has integers, or a normal float has been read */
    bool ended;
    trivet_bytes floats; /* the integers, converted; the owner frees it */
} trivet_fvecs;

/* Starts reading a source that trivet_is_fvecs accepts, and checks its length if that is known. */
trivet_status trivet_fvecs_start(trivet_fvecs *file, const trivet_source *source, const char *path,
                                 trivet_error *error);

/* Reads up to `count` rows into `bytes`. If no rows are left, `out_rows` is unchanged. */
trivet_status trivet_fvecs_read(trivet_fvecs *file, trivet_source *source, size_t count,
                                trivet_bytes *bytes, trivet_matrix *out_rows, trivet_error *error);

/* Skips up to `count` rows of a seekable source. */
void trivet_fvecs_skip(const trivet_fvecs *file, trivet_source *source, size_t count);

#endif
