/* The CUDA backend's vtable, and opening a device. */
#include "backends/cuda/device.h"

#include "backends/gpu/operations.h"
#include "backends/gpu/search/screen.h"
#include "runtime/base/support.h"

#include <stdlib.h>

/* Up to these sizes, a copy costs more than kernels lose by working across the bus. */
enum { MAPPED_INPUT_BYTES = 64 << 10, MAPPED_OUTPUT_BYTES = 256 << 10 };

static trivet_status create_context(CUdevice card, trivet_cuda_device *device,
                                    trivet_error *error) {
    /* Except for probes, only closing blocks in the driver, and it need not spin. */
    const unsigned flags = CU_CTX_SCHED_BLOCKING_SYNC | CU_CTX_MAP_HOST;
    CUcontext context = NULL;
    TRIVET_TRY(TRIVET_CUDA_CALL(error, cuCtxCreate_v2, &context, flags, card));
    device->context = context;
    return trivet_cuda_leave(TRIVET_OK);
}

static trivet_status open_device(const trivet_services *services, const trivet_candidate *candidate,
                                 uint64_t timeout_ns, void **out_device, trivet_error *error) {
    trivet_cuda_card card;
    trivet_cuda_compiler compiler;
    trivet_cuda_target target;
    int driver_version = 0;
    TRIVET_TRY(trivet_cuda_read_card((CUdevice)candidate->handle, &card, error));
    TRIVET_TRY(trivet_cuda_read_compiler(&compiler, error));
    TRIVET_TRY(TRIVET_CUDA_CALL(error, cuDriverGetVersion, &driver_version));
    TRIVET_TRY(trivet_cuda_choose_target(&compiler, driver_version, trivet_cuda_capability(&card),
                                         &target, error));

    trivet_cuda_device *device = malloc(sizeof *device);
    if (!device) return trivet_out_of_memory(error);
    *device = (trivet_cuda_device){.block_shared_bytes = (size_t)card.block_shared_bytes,
                                   .overlaps_launches =
                                       target.architecture >= 90 && trivet_cuda_load_launcher(),
                                   .driver_version = driver_version,
                                   .target = target,
                                   .blas_mutex = PTHREAD_MUTEX_INITIALIZER};
    trivet_cuda_write_options(&target, device->options);
    const trivet_status status = create_context((CUdevice)candidate->handle, device, error);
    if (status != TRIVET_OK) {
        trivet_cuda_driver.close(device);
        return status;
    }
    const trivet_gpu_setup setup = {
        .driver = &trivet_cuda_driver,
        .context = device,
        .screen = &trivet_cuda_screen,
        .options = device->options,
        .limits = {.compute_units = (size_t)card.units,
                   .group_threads = (size_t)card.block_threads,
                   .shared_bytes = (size_t)card.static_shared_bytes,
                   .dynamic_shared_bytes = (size_t)card.block_shared_bytes,
                   .allocation_bytes = candidate->memory_bytes,
                   .has_tensor_cores = true,
                   .has_bfloat16 = target.architecture >= 80,
                   .has_warp_groups = target.has_warp_groups},
        .mapped_input_bytes = card.is_integrated ? SIZE_MAX : MAPPED_INPUT_BYTES,
        .mapped_output_bytes = card.is_integrated ? SIZE_MAX : MAPPED_OUTPUT_BYTES,
        .is_coherent = true,
    };
    return trivet_gpu_open(services, candidate, &setup, timeout_ns, out_device, error);
}

const trivet_backend trivet_cuda_backend = {
    .name = "cuda",
    .discover = trivet_cuda_discover,
    .open = open_device,
    .close = trivet_gpu_close,
    .wait = trivet_gpu_wait,
    .abandon = trivet_gpu_abandon,
    .is_lost = trivet_cuda_is_lost,
    .operations = TRIVET_GPU_OPERATIONS,
};
