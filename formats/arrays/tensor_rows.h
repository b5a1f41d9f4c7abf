/* Finds the tensor of a safetensors file that is to be read as vectors. */
#ifndef TRIVET_FORMATS_ARRAYS_TENSOR_ROWS_H
#define TRIVET_FORMATS_ARRAYS_TENSOR_ROWS_H

#include <trivet/file_options.h>

#include "formats/arrays/array.h"

/* Reads the header, and leaves the source at the first number of the tensor that the option names,
 * or else of the only one. */
trivet_status trivet_tensor_rows_find(trivet_source *source, trivet_key_option *option,
                                      trivet_array *out_array, trivet_error *error);

#endif
