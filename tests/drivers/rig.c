#include "tests/drivers/rig.h"

#include "runtime/base/matrix.h"

#include <stdlib.h>

enum { ROW_BYTES = RIG_WIDTH * sizeof(float) };

static const char text[] =
    "typedef struct { uint count, width; } sizes;\n"
    "#define FLOATS(array) ((__global float *)array)\n"
    "#define INDEX (get_group_id(0) * 32 + get_local_id(0))\n"
    "TRIVET_KERNEL(add, 32, sizes) {\n"
    "    if (INDEX < p.count)\n"
    "        FLOATS(scratch)[INDEX] = FLOATS(input)[INDEX] + FLOATS(resident)[INDEX % p.width];\n"
    "}\n"
    "TRIVET_KERNEL(move, 32, sizes) {\n"
    "    if (INDEX < p.count) FLOATS(output)[INDEX] = FLOATS(scratch)[INDEX];\n"
    "}\n";

static float resident_at(size_t column) { return (float)column + 0.5F; }

rig rig_create(void) {
    trivet_services *services = calloc(1, sizeof *services);
    if (!services) abort();
    ASSERT_OK(trivet_pool_create(64 << 20, &services->pool, NULL));
    ASSERT_OK(trivet_workers_create(3, &services->workers, NULL));
    ASSERT_OK(
        trivet_kernel_cache_create(NULL, 0, &(trivet_logger){0}, &services->kernel_cache, NULL));
    return (rig){.services = services, .timeout_ns = RIG_TIMEOUT_NS};
}

void rig_destroy(rig *self) {
    trivet_kernel_cache_destroy(self->services->kernel_cache);
    trivet_workers_destroy(self->services->workers);
    trivet_pool_destroy(self->services->pool);
    free(self->services);
}

trivet_status rig_open(rig *self) {
    trivet_error *error = &self->error;
    trivet_candidate found[TRIVET_MAX_BACKEND_DEVICES];
    size_t count = 0;
    void *device = NULL;
    TRIVET_TRY(on->backend->discover(self->services, true, found, &count, error));
    if (*found->refusal) return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s", found->refusal);
    TRIVET_TRY(on->backend->open(self->services, found, self->timeout_ns, &device, error));
    self->gpu = device;
    TRIVET_TRY(trivet_gpu_module_create(self->gpu, "rig", "", (const char *[]){text, NULL},
                                        &self->module, error));
    TRIVET_TRY(trivet_gpu_module_kernel(self->module, "add", RIG_THREADS, 0, &self->add, error));
    TRIVET_TRY(trivet_gpu_module_kernel(self->module, "move", RIG_THREADS, 0, &self->move, error));

    float row[RIG_WIDTH];
    for (size_t i = 0; i < RIG_WIDTH; i++) row[i] = resident_at(i);
    TRIVET_TRY(trivet_gpu_allocate(self->gpu, sizeof row, &self->resident, error));
    return trivet_gpu_upload(self->gpu, self->resident, &(trivet_gpu_span){0, row, sizeof row}, 1,
                             error);
}

void rig_close(rig *self) {
    if (self->gpu) {
        trivet_gpu_release(self->gpu, self->resident);
        trivet_gpu_module_destroy(self->module);
        on->backend->close(self->gpu);
    }
    *self = (rig){.services = self->services, .timeout_ns = self->timeout_ns};
    const trivet_pool_stats stats = trivet_pool_read_stats(self->services->pool);
    ck_assert_uint_eq(stats.used_bytes + stats.resident_device_bytes, 0);
    ck_assert_uint_eq(stats.device_bytes + stats.locked_bytes, 0);
}

rig rig_start(void) {
    rig self = rig_create();
    ck_assert_msg(rig_open(&self) == TRIVET_OK, "%s", self.error.message);
    return self;
}

void rig_stop(rig *self) {
    rig_close(self);
    rig_destroy(self);
    ck_assert_uint_eq(faults_alive(on->driver) + faults_swept(), 0);
}

rig_job rig_job_create(size_t rows, size_t piece_rows) {
    float *outputs = calloc(2 * rows, ROW_BYTES);
    if (!outputs) abort();
    float *inputs = outputs + rows * RIG_WIDTH;
    for (size_t i = 0; i < rows * RIG_WIDTH; i++) inputs[i] = (float)i;
    return (rig_job){
        {.count = rows}, trivet_matrix_of(inputs, rows, RIG_WIDTH), outputs, piece_rows, false};
}

void rig_job_destroy(rig_job *job) { free(job->outputs); }

bool rig_job_is_right(const rig_job *job) {
    for (size_t row = 0; row < job->job.count; row++) {
        float inputs[RIG_WIDTH];
        trivet_matrix_read(&job->inputs, row, 1, RIG_WIDTH, inputs);
        for (size_t i = 0; i < RIG_WIDTH; i++)
            if (job->outputs[row * RIG_WIDTH + i] != inputs[i] + resident_at(i)) return false;
    }
    return true;
}

static void plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                 size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    (void)gpu, (void)replica;
    const size_t most = trivet_min(((const rig_job *)job)->piece_rows, job->count);
    const size_t rows = trivet_max(1, trivet_min(most, budget_bytes / 3 / ROW_BYTES));
    const size_t bytes = rows * ROW_BYTES;
    *(size_t *)out_layout = rows;
    const bool sequential = ((const rig_job *)job)->sequential;
    *out_plan = (trivet_gpu_plan){trivet_divide_up(job->count, rows),
                                  bytes,
                                  bytes,
                                  bytes,
                                  sizeof(size_t),
                                  sequential,
                                  sequential};
}

static size_t first_of(const trivet_gpu_piece *piece) {
    return piece->index * *(const size_t *)piece->layout;
}

static size_t rows_of(const trivet_gpu_piece *piece) {
    return trivet_min(*(const size_t *)piece->layout, piece->job->count - first_of(piece));
}

static trivet_status submit(const trivet_gpu_piece *piece, trivet_error *error) {
    const rig *self = piece->replica;
    const uint32_t sizes[2] = {(uint32_t)rows_of(piece) * RIG_WIDTH, RIG_WIDTH};
    trivet_gpu_launch launch = {.kernel = self->add,
                                .groups = {trivet_divide_up(sizes[0], RIG_THREADS)},
                                .resident = self->resident,
                                .parameters = sizes,
                                .parameter_bytes = sizeof sizes};
    TRIVET_TRY(trivet_gpu_send_rows(piece, 0, &((const rig_job *)piece->job)->inputs,
                                    first_of(piece), rows_of(piece), error));
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    launch.kernel = self->move;
    launch.resident = NULL;
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    return trivet_gpu_fetch(piece, rows_of(piece) * ROW_BYTES, error);
}

/* Each piece's destination follows from the last one's, so any other order gives a wrong answer. */
static trivet_status collect(const trivet_gpu_piece *piece, trivet_error *error) {
    (void)error;
    size_t *done = piece->state;
    if (piece->index == 0) *done = 0;
    trivet_gpu_copy_out(piece, ((const rig_job *)piece->job)->outputs + *done * RIG_WIDTH, 0,
                        rows_of(piece) * ROW_BYTES);
    *done += rows_of(piece);
    return TRIVET_OK;
}

const trivet_gpu_steps rig_steps = {.plan = plan, .submit = submit, .collect = collect};

trivet_status rig_run(rig *self, const trivet_gpu_steps *steps, const rig_job *job,
                      trivet_error *error) {
    void *ticket = NULL;
    memset(job->outputs, 0, job->job.count * ROW_BYTES);
    TRIVET_TRY(trivet_gpu_start(self->gpu, steps, self, &job->job, &ticket, error));
    const trivet_status status = on->backend->wait(ticket, self->timeout_ns, error);
    if (status != TRIVET_OK) on->backend->abandon(ticket);
    return status;
}
