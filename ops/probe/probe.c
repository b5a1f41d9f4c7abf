#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/dispatch/dispatch.h"
#include "runtime/jobs/probe_job.h"

#include <stdlib.h>

#define MOST_BYTES ((size_t)1 << 40)

struct trivet_probe {
    trivet_probe_options options;
    trivet_resident *resident;
    trivet_pool *pool;
    trivet_block *host_memory;
    uint8_t checks;
};

TRIVET_DEFINE_INIT(trivet_probe_options, .bytes = 1 << 20, .order = 256)
TRIVET_DEFINE_INIT(trivet_probe_task, .copies = 1)

static trivet_status check_order(size_t order, size_t most, trivet_error *error) {
    if (order % TRIVET_PROBE_ORDER_STEP)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "order %zu is not a multiple of %d", order,
                           TRIVET_PROBE_ORDER_STEP);
    if (order > most)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "order %zu is past the limit of %zu", order,
                           most);
    return TRIVET_OK;
}

static trivet_status read_task(const trivet_probe *probe, const trivet_probe_task *given,
                               trivet_probe_task *task, trivet_error *error) {
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_probe_task, task, given, error));
    if ((unsigned)task->copy > TRIVET_COPY_ON_DEVICE || (unsigned)task->host > TRIVET_HOST_GATHERED)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "no such kind of copy or of host memory");
    if (task->host == TRIVET_HOST_GATHERED && task->copy != TRIVET_COPY_TO_DEVICE)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "only copies to the device are gathered");
    if (!task->copies || !task->bytes != (task->copy == TRIVET_COPY_NONE))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "a copy needs its kind, and bytes and copies of at least 1");
    if (task->use_blas && !task->order)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "use_blas needs an order");
    if (task->bytes > probe->options.bytes / task->copies)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu x %zu bytes are past the probe's %zu",
                           task->copies, task->bytes, probe->options.bytes);
    return check_order(task->order, probe->options.order, error);
}

static trivet_status run(trivet_probe *probe, const trivet_probe_task *task, trivet_probe_job job,
                         trivet_error *error) {
    TRIVET_REQUIRE(probe, error);
    TRIVET_TRY(read_task(probe, task, &job.task, error));
    job.job = (trivet_job){.operation = TRIVET_OPERATION_PROBE,
                           .host_copy = &probe->options,
                           .count = 1,
                           .work = 1,
                           .is_uncounted = true};
    job.host_memory = &probe->host_memory;
    const trivet_float_mode mode = trivet_float_mode_enter();
    trivet_resident_begin_exclusive(probe->resident);
    if (job.is_right) job.seed = ++probe->checks;
    const trivet_status status = trivet_dispatch(probe->resident, &job.job, NULL, error);
    trivet_resident_end_exclusive(probe->resident);
    trivet_float_mode_leave(mode);
    return status;
}

trivet_status trivet_probe_check(trivet_probe *probe, const trivet_probe_task *task,
                                 bool *out_is_right, trivet_error *error) {
    TRIVET_REQUIRE(out_is_right, error);
    return run(probe, task, (trivet_probe_job){.is_right = out_is_right}, error);
}

trivet_status trivet_probe_time(trivet_probe *probe, const trivet_probe_task *task, size_t count,
                                double *out_seconds, trivet_error *error) {
    if (count) TRIVET_REQUIRE(out_seconds, error);
    return run(probe, task, (trivet_probe_job){.repeats = count, .seconds = out_seconds}, error);
}

trivet_status trivet_probe_create(trivet_runtime *runtime, const trivet_probe_options *options,
                                  trivet_probe **out_probe, trivet_error *error) {
    TRIVET_REQUIRE(out_probe, error);
    *out_probe = NULL;
    TRIVET_REQUIRE(runtime, error);
    trivet_probe_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_probe_options, &known, options, error));
    TRIVET_TRY(check_order(known.order, TRIVET_MAX_PROBE_ORDER, error));
    if (known.bytes > MOST_BYTES)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu bytes are past the limit of %zu",
                           known.bytes, MOST_BYTES);
    if (trivet_runtime_may_move_calls(runtime))
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "a probe needs a runtime that names its backend and has no fallback");
    trivet_probe *probe = calloc(1, sizeof *probe);
    if (!probe) return trivet_out_of_memory(error);
    probe->options = known;
    probe->pool = trivet_runtime_services(runtime)->pool;
    trivet_status status = trivet_resident_create(runtime, TRIVET_OPERATION_PROBE, &probe->options,
                                                  &probe->resident, error);
    /* A job that times nothing still gets the device ready. */
    if (status == TRIVET_OK) status = trivet_probe_time(probe, NULL, 0, NULL, error);
    if (status == TRIVET_OK)
        *out_probe = probe;
    else
        trivet_probe_destroy(probe);
    return status;
}

void trivet_probe_destroy(trivet_probe *probe) {
    if (!probe) return;
    trivet_pool_release(probe->pool, probe->host_memory);
    trivet_resident_destroy(probe->resident, free, probe);
}
