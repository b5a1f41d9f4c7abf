/* The header of NumPy's .npy format. */
#ifndef TRIVET_FORMATS_ARRAYS_NPY_H
#define TRIVET_FORMATS_ARRAYS_NPY_H

#include "formats/arrays/array.h"

enum { TRIVET_NPY_WRITTEN_HEADER_BYTES = 128 };

bool trivet_is_npy(const unsigned char *start, size_t count);

/* Reads the header of a source that trivet_is_npy accepts, and stops at the first number. With
 * `takes_strings`, the array's kind may also be 'U', for UTF-32, or 'S', for bytes. */
trivet_status trivet_npy_read_header(trivet_source *source, bool takes_strings,
                                     trivet_array *out_array, trivet_error *error);

/* Formats a float32 header. Its length is fixed, so it can be rewritten once the shape is known. */
void trivet_npy_format_header(size_t rows, size_t columns, bool flat,
                              char out_header[TRIVET_NPY_WRITTEN_HEADER_BYTES]);

#endif
