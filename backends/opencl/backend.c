/* The OpenCL backend's vtable, and opening a device. */
#include "backends/opencl/device.h"

#include "backends/gpu/operations.h"
#include "backends/gpu/search/screen.h"
#include "runtime/base/support.h"

#include <stdlib.h>

static trivet_status create_context(trivet_opencl_device *device, trivet_error *error) {
    TRIVET_TRY(trivet_opencl_read_traits(device->id, &device->traits, error));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)device->traits.platform, 0};
    trivet_opencl_signals signals;
    cl_int result = CL_SUCCESS;
    trivet_opencl_save_signals(&signals);
    device->context =
        trivet_opencl.clCreateContext(properties, 1, &device->id, NULL, NULL, &result);
    trivet_opencl_restore_signals(&signals);
    return trivet_opencl_check(result, "clCreateContext", error);
}

static trivet_status open_device(const trivet_services *services, const trivet_candidate *candidate,
                                 uint64_t timeout_ns, void **out_device, trivet_error *error) {
    trivet_opencl_device *device = calloc(1, sizeof *device);
    if (!device) return trivet_out_of_memory(error);
    device->id = (cl_device_id)candidate->handle;
    const trivet_status status = create_context(device, error);
    if (status != TRIVET_OK) {
        trivet_opencl_driver.close(device);
        return status;
    }
    const trivet_opencl_traits *traits = &device->traits;
    const size_t mapped_bytes = traits->shares_memory ? SIZE_MAX : 0;
    const trivet_gpu_setup setup = {
        .driver = &trivet_opencl_driver,
        .context = device,
        .screen = &trivet_opencl_screen,
        .options = traits->options,
        .limits = {.compute_units = traits->units,
                   .group_threads = traits->group_threads,
                   .shared_bytes = traits->local_bytes,
                   .allocation_bytes = traits->allocation_bytes,
                   .shares_memory = traits->shares_memory},
        .mapped_input_bytes = mapped_bytes,
        .mapped_output_bytes = mapped_bytes,
    };
    return trivet_gpu_open(services, candidate, &setup, timeout_ns, out_device, error);
}

const trivet_backend trivet_opencl_backend = {
    .name = "opencl",
    .discover = trivet_opencl_discover,
    .open = open_device,
    .close = trivet_gpu_close,
    .wait = trivet_gpu_wait,
    .abandon = trivet_gpu_abandon,
    .operations = TRIVET_GPU_OPERATIONS,
};
