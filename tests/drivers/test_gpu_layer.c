/* Tests the guarantees of gpu.h on a device that works. */
#include "tests/drivers/rig.h"

#include "backends/gpu/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void assert_runs(rig *self, const rig_job *job) {
    trivet_error error;
    ck_assert_msg(rig_run(self, &rig_steps, job, &error) == TRIVET_OK, "%s", error.message);
    ck_assert(rig_job_is_right(job));
}

static void assert_runs_shape(rig *self, size_t rows, size_t piece_rows) {
    rig_job job = rig_job_create(rows, piece_rows);
    assert_runs(self, &job);
    rig_job_destroy(&job);
}

START_TEST(pieces_of_any_number_and_size_are_collected_in_order) {
    rig self = rig_start();
    for (size_t rows = 1; rows < 24; rows++) assert_runs_shape(&self, rows, 3);
    /* Around the sizes where mapping changes to copying, and one thread and wave to several. */
    const size_t sizes[] = {682, 683, 2730, 2731, 11001};
    for (size_t i = 0; i < TRIVET_COUNT(sizes); i++)
        assert_runs_shape(&self, sizes[i] + 5, sizes[i]);
    rig_stop(&self);
}

START_TEST(rows_go_from_pool_buffers_and_from_any_view) {
    enum { ROWS = 6000, ROW_BYTES = RIG_WIDTH * sizeof(float) };
    rig self = rig_start();
    rig_job job = rig_job_create(ROWS, ROWS / 4);
    rig_job view = job;
    void *buffer = NULL;
    ASSERT_OK(trivet_pool_acquire_buffer(self.services->pool, ROWS * ROW_BYTES, &buffer, NULL));
    assert_runs(&self, &job);
    const uint64_t locked_bytes = trivet_pool_read_stats(self.services->pool).locked_bytes;

    view.inputs.data = memcpy(buffer, job.inputs.data, ROWS * ROW_BYTES);
    assert_runs(&self, &view);
    if (self.gpu->setup.mapped_input_bytes != SIZE_MAX)
        ck_assert_uint_ge(trivet_pool_read_stats(self.services->pool).locked_bytes,
                          locked_bytes + ROWS * ROW_BYTES);

    job.sequential = view.sequential = true;
    for (size_t pieces = 1; pieces <= 4; pieces *= 4) {
        job.piece_rows = view.piece_rows = ROWS / pieces;
        assert_runs(&self, &job);
        assert_runs(&self, &view);
    }

    view.job.count = ROWS / 2;
    view.inputs.data = (char *)buffer + (ROWS - 1) * ROW_BYTES;
    view.inputs.row_stride = -2 * ROW_BYTES;
    assert_runs(&self, &view);
    view.inputs = (trivet_matrix){buffer, ROWS / 2, RIG_WIDTH, 2 * ROW_BYTES, 8, TRIVET_FLOAT64};
    assert_runs(&self, &view);

    trivet_pool_release_buffer(self.services->pool, buffer);
    rig_job_destroy(&job);
    rig_stop(&self);
}

/* Reads a block back whole, through a kernel that adds it to zeros. */
static void plan_read(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                      size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    (void)gpu, (void)job, (void)budget_bytes, (void)out_layout;
    const size_t bytes = ((const rig *)replica)->resident->bytes;
    *out_plan = (trivet_gpu_plan){
        .pieces = 1, .input_bytes = bytes, .scratch_bytes = bytes, .output_bytes = bytes};
}

static trivet_status add_resident(const trivet_gpu_piece *piece, const trivet_gpu_product *product,
                                  trivet_error *error) {
    const rig *self = piece->replica;
    const size_t bytes = self->resident->bytes;
    const uint32_t sizes[2] = {(uint32_t)bytes / 4, (uint32_t)bytes / 4};
    trivet_gpu_launch launch = {.kernel = self->add,
                                .groups = {trivet_divide_up(sizes[0], RIG_THREADS)},
                                .resident = self->resident,
                                .parameters = sizes,
                                .parameter_bytes = sizeof sizes};
    memset(piece->input, 0, bytes);
    TRIVET_TRY(trivet_gpu_send(piece, 0, bytes, error));
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    if (product) TRIVET_TRY(trivet_gpu_multiply(piece, product, error));
    launch.kernel = self->move;
    TRIVET_TRY(trivet_gpu_run(piece, &launch, error));
    return trivet_gpu_fetch(piece, bytes, error);
}

static trivet_status submit_read(const trivet_gpu_piece *piece, trivet_error *error) {
    return add_resident(piece, NULL, error);
}

static trivet_status collect_read(const trivet_gpu_piece *piece, trivet_error *error) {
    (void)error;
    trivet_gpu_copy_out(piece, ((const rig_job *)piece->job)->outputs, 0,
                        ((const rig *)piece->replica)->resident->bytes);
    return TRIVET_OK;
}

START_TEST(an_upload_puts_each_span_in_its_place) {
    enum { ROWS = 50000, WINDOW = 1 << 20 };
    /* In floats: small and large gaps, an empty span, and spans across and on a window's edge. */
    const size_t places[][2] = {{3, 0},
                                {3, 5},
                                {8, 1},
                                {40, 9},
                                {90000, 7},
                                {WINDOW - 70000, 70003},
                                {WINDOW + 3, 2},
                                {WINDOW + 9, 100000},
                                {ROWS * RIG_WIDTH - 1, 1},
                                {ROWS * RIG_WIDTH, 0}};
    enum { COUNT = TRIVET_COUNT(places), ZEROS = 3 };
    rig self = rig_start();
    rig_job job = rig_job_create(ROWS, ROWS);
    const float *values = job.inputs.data;
    trivet_gpu_span spans[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        spans[i] =
            (trivet_gpu_span){places[i][0] * 4, i == ZEROS ? NULL : values + i, places[i][1] * 4};
    trivet_gpu_release(self.gpu, self.resident);
    ASSERT_OK(
        trivet_gpu_allocate(self.gpu, sizeof(float) * ROWS * RIG_WIDTH, &self.resident, NULL));
    ASSERT_OK(trivet_gpu_upload(self.gpu, self.resident,
                                &(trivet_gpu_span){0, values, self.resident->bytes}, 1, NULL));
    ASSERT_OK(trivet_gpu_upload(self.gpu, self.resident, spans, 1, NULL));
    ASSERT_OK(trivet_gpu_upload(self.gpu, self.resident, spans, COUNT, NULL));

    ASSERT_OK(rig_run(
        &self,
        &(trivet_gpu_steps){.plan = plan_read, .submit = submit_read, .collect = collect_read},
        &job, NULL));
    size_t wrong = job.outputs[2] != values[2];
    for (size_t i = 0; i < COUNT; i++)
        for (size_t j = 0; j < places[i][1]; j++)
            wrong += job.outputs[places[i][0] + j] != (i == ZEROS ? 0 : values[i + j]);
    ck_assert_uint_eq(wrong, 0);
    rig_job_destroy(&job);
    rig_stop(&self);
}

static trivet_status submit_product(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_gpu_product product = {.rows = 2,
                                        .outputs = 3,
                                        .inputs = 4,
                                        .a = 48,
                                        .a_stride = 6,
                                        .b = 4,
                                        .b_stride = 5,
                                        .c = 0,
                                        .c_stride = 4,
                                        .resident = ((const rig *)piece->replica)->resident};
    return add_resident(piece, &product, error);
}

START_TEST(a_product_is_row_major_or_is_refused_harmlessly) {
    rig self = rig_start();
    rig_job job = rig_job_create(1, 1);
    const bool has_blas = trivet_gpu_load_blas(self.gpu);
    ck_assert(has_blas == (on->kind == TARGET_CUDA));
    ck_assert_int_eq(rig_run(&self,
                             &(trivet_gpu_steps){.plan = plan_read,
                                                 .submit = submit_product,
                                                 .collect = collect_read},
                             &job, NULL),
                     has_blas ? TRIVET_OK : TRIVET_ERROR_UNSUPPORTED);
    for (size_t row = 0; has_blas && row < 2; row++)
        for (size_t output = 0; output < 3; output++) {
            float sum = 0;
            for (size_t i = 0; i < 4; i++)
                sum += ((float)(12 + row * 6 + i) + 0.5F) * ((float)(1 + output * 5 + i) + 0.5F);
            ck_assert_float_eq(job.outputs[row * 4 + output], sum);
        }
    assert_runs(&self, &job);
    rig_job_destroy(&job);
    rig_stop(&self);
}

static void *run_jobs(void *self) {
    for (size_t rows = 1; rows < 12; rows += 2) assert_runs_shape(self, rows, 2);
    return NULL;
}

START_TEST(many_threads_share_a_few_streams) {
    rig self = rig_start();
    set_faults((faults){.function =
                            on->driver == FAULTS_CUDA ? "cuStreamCreate" : "clCreateCommandQueue"});
    run_on_threads(64, run_jobs, &self);
    ck_assert_uint_lt(faults_calls(on->driver), TRIVET_GPU_STREAMS);
    rig_stop(&self);
}

START_TEST(a_repeated_job_asks_the_driver_for_no_memory) {
    rig self = rig_start();
    assert_runs_shape(&self, 50, 5);
    set_faults((faults){.function = on->allocate});
    assert_runs_shape(&self, 50, 5);
    ck_assert_uint_eq(faults_calls(on->driver), 0);
    ck_assert_uint_eq(trivet_pool_read_stats(self.services->pool).used_bytes, 0);
    rig_stop(&self);
}

START_TEST(little_memory_means_smaller_pieces_and_then_a_harmless_refusal) {
    set_faults((faults){.allocation_bytes = 256 << 10});
    rig self = rig_start();
    rig_job job = rig_job_create(5000, 5000);
    set_faults((faults){.memory_bytes = 1000});
    ck_assert_int_eq(rig_run(&self, &rig_steps, &job, &self.error), TRIVET_ERROR_MEMORY);
    ASSERT_HOLDS(self.error.message, "memory");
    set_faults((faults){.memory_bytes = 60000});
    assert_runs(&self, &job);
    set_faults((faults){.allocation_bytes = 256 << 10});
    assert_runs(&self, &job);
    rig_job_destroy(&job);
    rig_stop(&self);
}

static size_t calls_to_reopen(rig *self, faults setting) {
    rig_close(self);
    set_faults(setting);
    ASSERT_OK(rig_open(self));
    const size_t calls = faults_calls(on->driver);
    assert_runs_shape(self, 3, 3);
    return calls;
}

START_TEST(binaries_are_cached_and_a_rejected_one_is_compiled_again) {
    rig self = rig_start();
    ck_assert_uint_eq(calls_to_reopen(&self, (faults){.function = on->compile}), 0);
    (void)calls_to_reopen(&self, (faults){.kind = FAULTS_ONCE, .function = on->load});
    ck_assert_ptr_nonnull(faults_fired(on->driver));
    rig_stop(&self);
}

START_TEST(a_kernel_past_the_limits_is_refused_harmlessly) {
    rig self = rig_start();
    trivet_gpu_kernel *kernel = NULL;
    const size_t too_much = trivet_gpu_limits_of(self.gpu)->dynamic_shared_bytes + 1;
    ck_assert_int_eq(
        trivet_gpu_module_kernel(self.module, "add", RIG_THREADS, too_much, &kernel, NULL),
        TRIVET_ERROR_LIMIT);
    set_faults((faults){.kernel_threads = 16});
    ck_assert_int_eq(
        trivet_gpu_module_kernel(self.module, "add", RIG_THREADS, 0, &kernel, &self.error),
        TRIVET_ERROR_LIMIT);
    ASSERT_HOLDS(self.error.message, "16 threads");
    assert_runs_shape(&self, 3, 3);
    rig_stop(&self);
}

static trivet_status compile(rig *self, const char *text) {
    trivet_gpu_module *module = NULL;
    const trivet_status status = trivet_gpu_module_create(
        self->gpu, "odd", "", (const char *[]){text, NULL}, &module, &self->error);
    trivet_gpu_module_destroy(module);
    return status;
}

START_TEST(warnings_are_silent_and_an_error_is_one_line) {
    rig self = rig_start();
    ck_assert_ptr_nonnull(freopen("stderr", "w", stderr));
    ASSERT_OK(compile(&self, "#warning beware\nTRIVET_KERNEL(idle, 32, int) {}"));
    ck_assert_int_eq(lseek(STDERR_FILENO, 0, SEEK_END), 0);
    ck_assert_int_eq(compile(&self, "TRIVET_KERNEL(idle, 32, int) { nonesuch = 1; }"),
                     TRIVET_ERROR_DEVICE);
    ASSERT_HOLDS(self.error.message, "the odd kernels");
    ASSERT_HOLDS(self.error.message, "nonesuch");
    ck_assert_ptr_null(strchr(self.error.message, '\n'));
    rig_stop(&self);
}

TARGETS_MAIN(TARGET_ALL, pieces_of_any_number_and_size_are_collected_in_order,
             rows_go_from_pool_buffers_and_from_any_view, an_upload_puts_each_span_in_its_place,
             a_product_is_row_major_or_is_refused_harmlessly, many_threads_share_a_few_streams,
             a_repeated_job_asks_the_driver_for_no_memory,
             little_memory_means_smaller_pieces_and_then_a_harmless_refusal,
             binaries_are_cached_and_a_rejected_one_is_compiled_again,
             a_kernel_past_the_limits_is_refused_harmlessly,
             warnings_are_silent_and_an_error_is_one_line)
