/* What the files of the GPU layer share among themselves. */
#ifndef TRIVET_BACKENDS_GPU_STATE_H
#define TRIVET_BACKENDS_GPU_STATE_H

#include "backends/gpu/driver.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
    TRIVET_GPU_STREAMS = 12,    /* of a device; further callers queue for one */
    TRIVET_GPU_JOB_STREAMS = 3, /* of a job: one is filled while one computes and one is emptied */
};

/* A piece's input or output. */
typedef struct trivet_gpu_port {
    trivet_block *host;
    trivet_block *device; /* NULL where kernels work on the host's block */
    uintptr_t handle;     /* what kernels are given */
    uintptr_t host_handle;
} trivet_gpu_port;

/* A job under way, and its ticket. Piece i runs on lanes[i % stream_count]. */
typedef struct trivet_gpu_ticket {
    trivet_gpu *gpu;
    const trivet_gpu_steps *steps;
    void *replica;
    const trivet_job *job; /* NULL for an upload, whose input no kernel reads */
    trivet_gpu_plan plan;
    trivet_block *state;
    trivet_gpu_stream *streams[TRIVET_GPU_JOB_STREAMS];
    size_t stream_count;
    size_t submitted, collected;
    alignas(max_align_t) unsigned char layout[TRIVET_GPU_LAYOUT_BYTES];
} trivet_gpu_ticket;

/* A lane keeps its stream from job to job. Its memory goes back to the pool in between. */
struct trivet_gpu_stream {
    void *handle; /* from the driver's create_stream */
    trivet_gpu_port input, output;
    trivet_block *scratch;
    bool reads_in_place; /* the plan's input does, and the device sees host memory as it changes */
    bool is_busy;        /* the device may be using its memory */
    bool compiles;       /* its piece holds a kernel's first launch, on a device that is the CPU */
    trivet_gpu_stream *next_free;
    trivet_gpu_ticket ticket; /* a job lives in its first lane */
};

struct trivet_gpu {
    const trivet_services *services;
    trivet_candidate candidate;
    trivet_gpu_setup setup;
    trivet_space *space;
    uint64_t timeout_ns;
    atomic_size_t progress; /* counts the pieces that have ended */
    atomic_uint compiling;  /* counts the lanes that compile, which hold up the others */

    pthread_mutex_t mutex; /* guards what follows */
    trivet_gpu_stream *free_streams;
    struct trivet_gpu_waiter *waiters; /* oldest first */
    atomic_bool has_failed;            /* once set, `failure` may be read without the mutex */
    trivet_error failure;
    trivet_gpu_stream streams[TRIVET_GPU_STREAMS];
};

/* Puts the device out of use: every call on it, waiting or yet to come, gets the first cause. */
void trivet_gpu_fail(trivet_gpu *gpu, const trivet_error *cause);

/* Waits, in turn, for a lane. Fails if the device does, or if no piece ends for its time-out. */
trivet_status trivet_gpu_stream_acquire(trivet_gpu *gpu, trivet_gpu_stream **out_lane,
                                        trivet_error *error);
/* A lane that nobody else is waiting for, or NULL. */
trivet_gpu_stream *trivet_gpu_stream_try_acquire(trivet_gpu *gpu);
/* Strips a lane and frees it for others. A busy one stays aside until the device is closed. */
void trivet_gpu_stream_release(trivet_gpu *gpu, trivet_gpu_stream *stream);

/* Gives a lane a stream and the memory of the ticket's plan. After a failure it has no memory. */
trivet_status trivet_gpu_stream_prepare(const trivet_gpu_ticket *ticket, trivet_gpu_stream *stream,
                                        trivet_error *error);
/* Returns a lane's memory to the pool. The device must be done with it. */
void trivet_gpu_stream_free_memory(trivet_gpu *gpu, trivet_gpu_stream *stream);

trivet_status trivet_gpu_stream_flush(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                      trivet_error *error);
/* Drivers for CPUs make a kernel's code at its first launch, so waits are then more patient. */
void trivet_gpu_stream_note_launch(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                   trivet_gpu_kernel *kernel);
/* Waits until the lane's flushed work has ended. It never fails with TRIVET_ERROR_MEMORY. */
trivet_status trivet_gpu_stream_await(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                      uint64_t patience_ns, trivet_error *error);

/* memcpy, or zeros for a NULL source, on several threads if there is much. */
void trivet_gpu_copy_on_host(const trivet_gpu *gpu, void *target, const void *source, size_t bytes);

#endif
