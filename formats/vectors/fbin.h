/* The .fbin format of DiskANN and the Big ANN benchmarks: the counts of rows and of columns as
 * uint32, and then float32. The endings .f16bin, .ibin, .u8bin and .i8bin stand for other types. */
#ifndef TRIVET_FORMATS_VECTORS_FBIN_H
#define TRIVET_FORMATS_VECTORS_FBIN_H

#include "formats/arrays/array.h"

bool trivet_is_named_fbin(const char *path);

/* Under any name, whether the file's length fits .fbin. No float of .fvecs is so small as a count.
 */
bool trivet_has_fbin_length(const trivet_source *source);

/* Stops at the first number. */
trivet_status trivet_fbin_read_header(trivet_source *source, const char *path,
                                      trivet_array *out_array, trivet_error *error);

#endif
