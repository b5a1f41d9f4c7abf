/* The safetensors container: a JSON header that lists tensors, and then their bytes. */
#ifndef TRIVET_FORMATS_ARRAYS_SAFETENSORS_H
#define TRIVET_FORMATS_ARRAYS_SAFETENSORS_H

#include <trivet/matrix.h>

#include "formats/io/source.h"

#include <jansson.h>

#define TRIVET_METADATA "__metadata__"

typedef struct trivet_tensor {
    const char *name;
    const char *dtype;
    size_t rank;
    size_t rows, columns; /* for rank 1 or 2; a vector is one row */
    size_t begin, end;    /* of its bytes in the data */
} trivet_tensor;

typedef struct trivet_safetensors {
    json_t *header; /* owns the strings */
    trivet_tensor *tensors;
    size_t tensor_count;
    size_t data_bytes;
    trivet_bytes data;
} trivet_safetensors;

/* Reads and checks the header. Free the file even if this fails. */
trivet_status trivet_safetensors_read_header(trivet_source *source, trivet_safetensors *out_file,
                                             trivet_error *error);

trivet_status trivet_safetensors_read_data(trivet_source *source, trivet_safetensors *file,
                                           trivet_error *error);

/* Refuses a file that goes on after the last tensor has been read. */
trivet_status trivet_safetensors_expect_end(trivet_source *source, trivet_error *error);

void trivet_safetensors_free(trivet_safetensors *file);

/* A string from the header's __metadata__, or NULL. */
const char *trivet_safetensors_metadata(const trivet_safetensors *file, const char *key);

/* Refuses a tensor of rank 1 or 2 whose shape and offsets disagree. */
trivet_status trivet_tensor_check_bytes(const trivet_tensor *tensor, size_t item_bytes,
                                        trivet_error *error);

/* Gives the layout of a tensor of rank 1 or 2, with no data. Only floats are accepted. */
trivet_status trivet_tensor_describe(const trivet_tensor *tensor, trivet_matrix *out_layout,
                                     trivet_error *error);

/* The same, as a view into the loaded data. */
trivet_status trivet_safetensors_view(const trivet_safetensors *file, const trivet_tensor *tensor,
                                      trivet_matrix *out_view, trivet_error *error);

#endif
