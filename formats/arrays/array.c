#include "formats/arrays/array.h"

#include "formats/io/support.h"
#include "runtime/os/cancel.h"

#include <stdio.h>
#include <string.h>

enum { DECODED_AT_ONCE = 1 << 20 };

/* Skips any later tensors, and checks that the file ends there. */
static trivet_status finish(const trivet_array *array, trivet_source *source, trivet_error *error) {
    bool has_ended = false;
    trivet_status status = trivet_source_skip(source, array->bytes_after, "the tensors", error);
    if (status == TRIVET_OK) status = trivet_source_ended(source, &has_ended, error);
    if (status != TRIVET_OK || has_ended) return status;
    if (array->is_tensor) return REFUSE(error, FORMAT, "more follows its last tensor");
    return REFUSE(error, FORMAT, "more follows %s; a file must hold one array only", array->label);
}

trivet_status trivet_array_start(trivet_array *array, trivet_source *source, trivet_error *error) {
    (void)snprintf(array->label, sizeof array->label, "its %zu x %zu numbers", array->rows,
                   array->columns);
    array->data_start = source->position;
    if (!source->seekable && array->rows) return TRIVET_OK;
    trivet_status status = trivet_source_skip(
        source, array->rows * array->columns * array->item_bytes, array->label, error);
    if (status == TRIVET_OK) status = finish(array, source, error);
    source->position = array->data_start;
    return status;
}

static void reverse_each(unsigned char *data, size_t count, size_t item_bytes) {
    for (unsigned char *item = data; item < data + count * item_bytes; item += item_bytes)
        for (size_t low = 0, high = item_bytes - 1; low < high; low++, high--) {
            const unsigned char byte = item[low];
            item[low] = item[high];
            item[high] = byte;
        }
}

/* Converts in place from the end, so that no double overwrites an integer that is still unread. */
static void widen_integers(const trivet_array *array, unsigned char *data, size_t first,
                           size_t end) {
    const size_t item_bytes = array->item_bytes;
    const uint64_t sign = UINT64_C(1) << (8 * item_bytes - 1);
    for (size_t at = end; at-- > first;) {
        const uint64_t bits = little_endian(data + at * item_bytes, item_bytes);
        const double value =
            array->kind == 'i' ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
        memcpy(data + at * sizeof value, &value, sizeof value);
    }
}

/* Turns the file's numbers, in place, into a type that the library takes. */
static trivet_status decode(const trivet_array *array, trivet_bytes *bytes, size_t rows,
                            trivet_matrix *out_rows, trivet_error *error) {
    const size_t count = rows * array->columns;
    const bool widens = array->kind == 'i' || array->kind == 'u';
    const size_t item_bytes = widens ? sizeof(double) : array->item_bytes;
    trivet_status status = trivet_bytes_reserve(bytes, count * item_bytes, error);
    for (size_t end = count; status == TRIVET_OK && end;) {
        const size_t first = end - smaller(end, DECODED_AT_ONCE);
        if (array->big_endian)
            reverse_each(bytes->data + first * array->item_bytes, end - first, array->item_bytes);
        if (widens) widen_integers(array, bytes->data, first, end);
        end = first;
        status = trivet_check_cancelled(error);
    }
    if (status != TRIVET_OK) return status;
    static const trivet_type types[] = {
        [2] = TRIVET_FLOAT16, [4] = TRIVET_FLOAT32, [8] = TRIVET_FLOAT64};
    *out_rows = (trivet_matrix){
        .data = bytes->data,
        .rows = rows,
        .columns = array->columns,
        .row_stride = (ptrdiff_t)(item_bytes * (array->fortran_order ? 1 : array->columns)),
        .column_stride = (ptrdiff_t)(item_bytes * (array->fortran_order ? rows : 1)),
        .type = array->kind == 'b' ? TRIVET_BFLOAT16 : types[item_bytes]};
    return TRIVET_OK;
}

/* In Fortran order, a range of rows is a separate run of bytes in each column. */
static trivet_status gather_columns(const trivet_array *array, trivet_source *source, size_t rows,
                                    trivet_bytes *bytes, trivet_error *error) {
    const size_t run_bytes = rows * array->item_bytes;
    trivet_status status = trivet_bytes_reserve(bytes, run_bytes * array->columns, error);
    for (size_t column = 0; status == TRIVET_OK && column < array->columns; column++) {
        source->position =
            array->data_start + (column * array->rows + array->rows_taken) * array->item_bytes;
        status = trivet_source_read(source, run_bytes, array->label,
                                    bytes->data + column * run_bytes, error);
    }
    return status;
}

trivet_status trivet_array_read(trivet_array *array, trivet_source *source, size_t count,
                                trivet_bytes *bytes, trivet_matrix *out_rows, trivet_error *error) {
    size_t rows = smaller(count, array->rows - array->rows_taken);
    if (!rows) return TRIVET_OK;
    if (array->fortran_order && !source->seekable) rows = array->rows;
    trivet_status status =
        array->fortran_order && rows < array->rows
            ? gather_columns(array, source, rows, bytes, error)
            : trivet_source_fill(source, rows * array->columns * array->item_bytes, array->label,
                                 bytes, error);
    array->rows_taken += rows;
    if (status == TRIVET_OK && array->rows_taken == array->rows)
        status = finish(array, source, error);
    return status == TRIVET_OK ? decode(array, bytes, rows, out_rows, error) : status;
}

void trivet_array_skip(trivet_array *array, trivet_source *source, size_t count) {
    array->rows_taken += smaller(count, array->rows - array->rows_taken);
    source->position = array->data_start + array->rows_taken * array->columns * array->item_bytes;
}
