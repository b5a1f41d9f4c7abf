/* The calls that an operation makes on a piece: send, launch and fetch. */
#include "backends/gpu/state.h"

#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <string.h>

enum {
    BATCH_BYTES = 64 << 10,     /* what one thread copies at a time */
    THREADED_BYTES = 256 << 10, /* a smaller copy ends before a worker could join in */
    COPY_THREADS = 8,           /* more threads than this would outrun the bus */
    WAVE_BYTES = 512 << 10,     /* the least that is worth a copy of its own */
    MOST_WAVES = 8,
};

static void run_batches(const trivet_gpu *gpu, size_t bytes, size_t batches, trivet_work *work,
                        void *context) {
    if (bytes >= THREADED_BYTES)
        trivet_workers_run(gpu->services->workers, batches, COPY_THREADS, work, context);
    else
        for (size_t batch = 0; batch < batches; batch++) work(context, batch, 0);
}

typedef struct host_copy {
    char *target;
    const char *source;
    size_t bytes;
} host_copy;

static void copy_batch(void *context, size_t batch, size_t slot) {
    (void)slot;
    const host_copy *copy = context;
    const size_t offset = batch * BATCH_BYTES;
    const size_t bytes = trivet_min(BATCH_BYTES, copy->bytes - offset);
    if (copy->source)
        memcpy(copy->target + offset, copy->source + offset, bytes);
    else
        memset(copy->target + offset, 0, bytes);
}

void trivet_gpu_copy_on_host(const trivet_gpu *gpu, void *target, const void *source,
                             size_t bytes) {
    host_copy copy = {target, source, bytes};
    run_batches(gpu, bytes, trivet_divide_up(bytes, BATCH_BYTES), copy_batch, &copy);
}

void trivet_gpu_copy_out(const trivet_gpu_piece *piece, void *target, size_t offset, size_t bytes) {
    trivet_gpu_copy_on_host(piece->gpu, target, (const char *)piece->output + offset, bytes);
}

static bool is_copied(const trivet_gpu_port *port) { return port->handle != port->host_handle; }

static bool needs_copy(const trivet_gpu_piece *piece, const trivet_gpu_port *port, size_t bytes) {
    return bytes && (is_copied(port) || !piece->gpu->setup.is_coherent);
}

static trivet_status send_from(const trivet_gpu_piece *piece, const void *host, size_t offset,
                               size_t bytes, trivet_error *error) {
    const trivet_gpu_copy copy = {(void *)host, piece->stream->input.handle, offset, bytes};
    return piece->gpu->setup.driver->copy_in(piece->stream->handle, &copy, error);
}

trivet_status trivet_gpu_send(const trivet_gpu_piece *piece, size_t offset, size_t bytes,
                              trivet_error *error) {
    trivet_count_transfer(piece->gpu->candidate.counters, TRIVET_TO_DEVICE, bytes);
    if (!needs_copy(piece, &piece->stream->input, bytes)) return TRIVET_OK;
    return send_from(piece, (const char *)piece->input + offset, offset, bytes, error);
}

/* Returns the rows if they are contiguous and page-locked for this device; otherwise NULL. */
static const float *locked_rows(const trivet_gpu_piece *piece, const trivet_matrix *matrix,
                                size_t first, size_t count, uintptr_t *out_address) {
    const size_t row_bytes = matrix->columns * sizeof(float);
    const float *rows = trivet_matrix_direct_row(matrix, first);
    if (!(piece->stream->input.device || piece->stream->reads_in_place) || !rows) return NULL;
    if (count > 1 && matrix->row_stride != (ptrdiff_t)row_bytes) return NULL;
    uintptr_t handle = 0;
    size_t offset = 0;
    const bool is_locked = trivet_pool_find_locked(piece->gpu->services->pool, piece->gpu->space,
                                                   rows, count * row_bytes, &handle, &offset);
    *out_address = handle + offset;
    return is_locked ? rows : NULL;
}

/* Rows that several threads stage, a batch at a time. Batches are grouped into waves. The calling
 * thread sends each wave once it is complete, so the transfer overlaps the staging. */
typedef struct staging {
    const trivet_gpu_piece *piece;
    const trivet_matrix *matrix;
    size_t offset, first, count;
    size_t batch_rows, wave_batches;
    atomic_size_t staged_batches[MOST_WAVES + 1]; /* of each wave */
    pthread_t caller;                             /* the only thread that uses what follows */
    size_t sent_rows;
    trivet_status status;
    trivet_error *error;
} staging;

static void send_rows_before(staging *self, size_t end) {
    const size_t row_bytes = self->matrix->columns * sizeof(float);
    end = trivet_min(end, self->count);
    if (self->status == TRIVET_OK)
        self->status = trivet_gpu_send(self->piece, self->offset + self->sent_rows * row_bytes,
                                       (end - self->sent_rows) * row_bytes, self->error);
    self->sent_rows = end;
}

static void stage_batch(void *context, size_t batch, size_t slot) {
    (void)slot;
    staging *self = context;
    const size_t row = batch * self->batch_rows;
    const size_t columns = self->matrix->columns;
    float *target = (float *)(void *)((char *)self->piece->input + self->offset) + row * columns;
    trivet_matrix_read(self->matrix, self->first + row,
                       trivet_min(self->batch_rows, self->count - row), columns, target);
    atomic_fetch_add(&self->staged_batches[batch / self->wave_batches], 1);
    if (!pthread_equal(pthread_self(), self->caller)) return;
    size_t waves = 0;
    while (atomic_load(&self->staged_batches[waves]) == self->wave_batches) waves++;
    send_rows_before(self, waves * self->wave_batches * self->batch_rows);
}

static trivet_status stage_rows(const trivet_gpu_piece *piece, size_t offset,
                                const trivet_matrix *matrix, size_t first, size_t count,
                                trivet_error *error) {
    const size_t row_bytes = matrix->columns * sizeof(float);
    const size_t batch_rows = trivet_divide_up(BATCH_BYTES, row_bytes);
    const size_t batches = trivet_divide_up(count, batch_rows);
    /* If kernels read the staged rows directly, sending early gains nothing. */
    const size_t waves = is_copied(&piece->stream->input) ? MOST_WAVES : 1;
    staging self = {.piece = piece,
                    .matrix = matrix,
                    .offset = offset,
                    .first = first,
                    .count = count,
                    .batch_rows = batch_rows,
                    .wave_batches =
                        trivet_max(WAVE_BYTES / BATCH_BYTES, trivet_divide_up(batches, waves)),
                    .caller = pthread_self(),
                    .error = error};
    run_batches(piece->gpu, count * row_bytes, batches, stage_batch, &self);
    send_rows_before(&self, count);
    return self.status;
}

trivet_status trivet_gpu_send_rows(const trivet_gpu_piece *piece, size_t offset,
                                   const trivet_matrix *matrix, size_t first, size_t count,
                                   trivet_error *error) {
    const size_t bytes = count * matrix->columns * sizeof(float);
    if (!bytes) return TRIVET_OK;
    trivet_gpu_port *input = &piece->stream->input;
    uintptr_t address = 0;
    const float *rows = locked_rows(piece, matrix, first, count, &address);
    if (rows) trivet_count_transfer(piece->gpu->candidate.counters, TRIVET_TO_DEVICE, bytes);
    if (rows && input->device) {
        input->handle = input->device->handle;
        return send_from(piece, rows, offset, bytes, error);
    }
    if (piece->stream->reads_in_place) input->handle = rows ? address : input->host_handle;
    return rows ? TRIVET_OK : stage_rows(piece, offset, matrix, first, count, error);
}

static uintptr_t handle_of(const trivet_block *block) { return block ? block->handle : 0; }

trivet_status trivet_gpu_run(const trivet_gpu_piece *piece, const trivet_gpu_launch *launch,
                             trivet_error *error) {
    const trivet_gpu_stream *stream = piece->stream;
    const uintptr_t output = launch->target ? launch->target->handle : stream->output.handle;
    const uintptr_t arrays[TRIVET_GPU_ARRAYS] = {[TRIVET_GPU_RESIDENT] =
                                                     handle_of(launch->resident),
                                                 [TRIVET_GPU_INPUT] = stream->input.handle,
                                                 [TRIVET_GPU_SCRATCH] = handle_of(stream->scratch),
                                                 [TRIVET_GPU_OUTPUT] = output};
    trivet_gpu_stream_note_launch(piece->gpu, piece->stream, launch->kernel);
    trivet_gpu_launch whole = *launch;
    for (size_t axis = 0; axis < 2; axis++) whole.groups[axis] = trivet_max(whole.groups[axis], 1);
    return piece->gpu->setup.driver->launch(stream->handle, &whole, arrays, error);
}

trivet_status trivet_gpu_multiply(const trivet_gpu_piece *piece, const trivet_gpu_product *product,
                                  trivet_error *error) {
    const trivet_gpu_driver *driver = piece->gpu->setup.driver;
    if (!driver->multiply)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED, "this backend has no BLAS");
    return driver->multiply(piece->stream->handle, product, handle_of(piece->stream->scratch),
                            error);
}

trivet_status trivet_gpu_fetch(const trivet_gpu_piece *piece, size_t bytes, trivet_error *error) {
    const trivet_gpu_port *output = &piece->stream->output;
    trivet_count_transfer(piece->gpu->candidate.counters, TRIVET_TO_HOST, bytes);
    if (!needs_copy(piece, output, bytes)) return TRIVET_OK;
    const trivet_gpu_copy copy = {output->host->host, output->handle, 0, bytes};
    return piece->gpu->setup.driver->copy_out(piece->stream->handle, &copy, error);
}
