/* The interface that CUDA and OpenCL implement for the shared GPU layer. */
#ifndef TRIVET_BACKENDS_GPU_DRIVER_H
#define TRIVET_BACKENDS_GPU_DRIVER_H

#include "backends/gpu/gpu.h"

#include <stdatomic.h>

/* A kernel's memory arguments, in order. */
enum {
    TRIVET_GPU_RESIDENT,
    TRIVET_GPU_INPUT,
    TRIVET_GPU_SCRATCH,
    TRIVET_GPU_OUTPUT,
    TRIVET_GPU_ARRAYS
};

/* A copy between host and device, in either direction. The driver may block if the host memory is
 * not page-locked. */
typedef struct trivet_gpu_copy {
    void *host;
    uintptr_t device;
    size_t device_offset;
    size_t bytes;
} trivet_gpu_copy;

/* `context` is the driver's own state for one open device. Every entry may be called from any
 * thread, but a stream has one user at a time. */
typedef struct trivet_gpu_driver {
    const char *dialect;
    trivet_space_driver memory;
    void (*close)(void *context);

    /* Builds a program. `*out_binary` is for the caller to free, or NULL if there is none. */
    trivet_status (*compile)(void *context, const char *source, void **out_program,
                             void **out_binary, size_t *out_bytes, trivet_error *error);
    trivet_status (*load)(void *context, const void *binary, size_t bytes, void **out_program,
                          trivet_error *error);
    void (*unload)(void *context, void *program);
    /* `*out_most_threads` is the largest work-group that the kernel can run. */
    trivet_status (*create_kernel)(void *context, void *program, const char *name,
                                   size_t dynamic_shared_bytes, void **out_kernel,
                                   size_t *out_most_threads, trivet_error *error);
    void (*destroy_kernel)(void *kernel); /* optional */

    trivet_status (*create_stream)(void *context, void **out_stream, trivet_error *error);
    /* Blocks until the stream's work has ended. */
    void (*destroy_stream)(void *stream);

    /* These queue work, in order, and do not wait for it. An array's handle may be 0. */
    trivet_status (*copy_in)(void *stream, const trivet_gpu_copy *copy, trivet_error *error);
    trivet_status (*copy_out)(void *stream, const trivet_gpu_copy *copy, trivet_error *error);
    trivet_status (*copy_on_device)(void *stream, uintptr_t target, uintptr_t source, size_t offset,
                                    size_t bytes, trivet_error *error);
    trivet_status (*launch)(void *stream, const trivet_gpu_launch *launch,
                            const uintptr_t arrays[TRIVET_GPU_ARRAYS], trivet_error *error);
    /* Optional, as a pair. */
    bool (*load_blas)(void *context);
    trivet_status (*multiply)(void *stream, const trivet_gpu_product *product, uintptr_t scratch,
                              trivet_error *error);

    /* Optional. Submits the queued work. It is called after the last command and before `poll`. */
    trivet_status (*flush)(void *stream, trivet_error *error);
    /* Reports, without blocking, whether all the queued work has ended. */
    trivet_status (*poll)(void *stream, bool *out_done, trivet_error *error);
    /* Optional. Chooses whether blocking calls spin, as in most programs, or sleep. */
    void (*spin_when_blocked)(void *context, bool spins);
} trivet_gpu_driver;

struct trivet_gpu_kernel {
    void *handle; /* from `create_kernel` */
    size_t threads;
    size_t dynamic_shared_bytes;
    atomic_bool was_launched; /* kept only on a device that is the CPU */
    trivet_gpu_kernel *next;
};

/* One open device, as its driver describes it. */
typedef struct trivet_gpu_setup {
    const trivet_gpu_driver *driver;
    void *context;
    const struct trivet_gpu_screen *screen;
    const char *options; /* compiler options, for the cache key; valid as long as `context` */
    trivet_gpu_limits limits;
    /* Up to these sizes, kernels access a piece's input or output directly in host memory. */
    size_t mapped_input_bytes, mapped_output_bytes;
    /* Whether the host and kernels see each other's writes to that memory automatically. If not,
     * the memory is copied onto itself, which makes OpenCL synchronise it. */
    bool is_coherent;
} trivet_gpu_setup;

/* Completes a backend's `open`. Takes ownership of the context, and closes it on failure. */
trivet_status trivet_gpu_open(const trivet_services *services, const trivet_candidate *candidate,
                              const trivet_gpu_setup *setup, uint64_t timeout_ns, void **out_device,
                              trivet_error *error);

/* The trivet_backend entries `close`, `wait` and `abandon`. */
void trivet_gpu_close(void *device);
trivet_status trivet_gpu_wait(void *ticket, uint64_t patience_ns, trivet_error *error);
void trivet_gpu_abandon(void *ticket);

/* Records why a device cannot be used. */
void trivet_gpu_refuse(trivet_candidate *candidate, const char *reason);

/* Sets hardware_id, in the same format for every backend. */
void trivet_gpu_set_pci_address(trivet_candidate *candidate, unsigned domain, unsigned bus,
                                unsigned slot);

#endif
