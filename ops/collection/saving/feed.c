#include "ops/collection/saving/feed.h"

#include "ops/snapshot/stream.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <stdlib.h>

enum { SOME_BYTES = 4 << 20 };

trivet_status trivet_vector_feed_take(trivet_vector_feed *feed, size_t first, size_t count,
                                      trivet_matrix *out_rows, trivet_error *error) {
    const size_t row_bytes = (size_t)feed->all.row_stride;
    if (count == TRIVET_FEED_SOME && feed->stream) count = SOME_BYTES / (row_bytes + 1) + 1;
    count = trivet_min(count, feed->all.rows - first);
    if (!feed->stream) {
        *out_rows = trivet_matrix_slice(&feed->all, first, count);
        return TRIVET_OK;
    }
    if (count * row_bytes >= feed->room) {
        free(feed->buffer);
        feed->buffer = malloc(count * row_bytes + 1);
        feed->room = feed->buffer ? count * row_bytes + 1 : 0;
        if (!feed->buffer) return trivet_out_of_memory(error);
    }
    *out_rows = feed->all;
    out_rows->data = feed->buffer;
    out_rows->rows = count;
    return trivet_snapshot_read(feed->stream, first, count, feed->buffer, error);
}
