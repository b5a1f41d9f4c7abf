/* The GPU layer's internal state: devices, streams and running jobs. */
#ifndef TRIVET_BACKENDS_GPU_STATE_H
#define TRIVET_BACKENDS_GPU_STATE_H

#include "backends/gpu/driver.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
    TRIVET_GPU_STREAMS = 12,    /* per device; further callers wait for one */
    TRIVET_GPU_JOB_STREAMS = 3, /* per job: one to fill, one computing, one to collect */
};

/* A piece's input or output. */
typedef struct trivet_gpu_port {
    trivet_block *host;
    trivet_block *device; /* NULL if kernels access the host block directly */
    uintptr_t handle;     /* what kernels are given */
    uintptr_t host_handle;
} trivet_gpu_port;

/* A running job. Piece i runs on streams[i % stream_count]. */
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

/* A driver's stream, and the memory for one piece. Between jobs, the memory returns to the pool. */
struct trivet_gpu_stream {
    void *handle; /* from the driver's create_stream */
    trivet_gpu_port input, output;
    trivet_block *scratch;
    bool reads_in_place; /* the input is sequential and the device is coherent */
    bool is_busy;        /* the device may be using its memory */
    bool compiles;       /* its piece launches a kernel for the first time, on a CPU device */
    trivet_gpu_stream *next_free;
    trivet_gpu_ticket ticket; /* a job's ticket is stored in its first stream */
};

struct trivet_gpu {
    const trivet_services *services;
    trivet_candidate candidate;
    trivet_gpu_setup setup;
    trivet_space *space;
    uint64_t timeout_ns;
    atomic_size_t progress; /* counts the pieces that have ended */
    atomic_uint compiling;  /* counts the streams that are compiling, which delays the others */

    pthread_mutex_t mutex; /* guards what follows */
    trivet_gpu_stream *free_streams;
    struct trivet_gpu_waiter *waiters; /* oldest first */
    atomic_bool has_failed;            /* once set, `failure` may be read without the mutex */
    trivet_error failure;
    trivet_gpu_stream streams[TRIVET_GPU_STREAMS];
};

/* Marks the device as failed. Every waiting or later call on it gets the first cause. */
void trivet_gpu_fail(trivet_gpu *gpu, const trivet_error *cause);

/* Waits for a stream, in order of arrival. Fails if the device fails or no piece ends in time. */
trivet_status trivet_gpu_stream_acquire(trivet_gpu *gpu, trivet_gpu_stream **out_stream,
                                        trivet_error *error);
/* Returns a free stream, or NULL. It never waits. */
trivet_gpu_stream *trivet_gpu_stream_try_acquire(trivet_gpu *gpu);
/* Frees a stream's memory and releases it. A busy stream is set aside until the device closes. */
void trivet_gpu_stream_release(trivet_gpu *gpu, trivet_gpu_stream *stream);

/* Creates the driver's stream if needed and allocates the plan's memory, or none on failure. */
trivet_status trivet_gpu_stream_prepare(const trivet_gpu_ticket *ticket, trivet_gpu_stream *stream,
                                        trivet_error *error);
/* Returns a stream's memory to the pool. The device must be done with it. */
void trivet_gpu_stream_free_memory(trivet_gpu *gpu, trivet_gpu_stream *stream);

trivet_status trivet_gpu_stream_flush(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                      trivet_error *error);
/* Extends time-outs during a kernel's first launch on a CPU, when the driver compiles it. */
void trivet_gpu_stream_note_launch(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                   trivet_gpu_kernel *kernel);
/* Waits until the stream's flushed work has ended. It never fails with TRIVET_ERROR_MEMORY. */
trivet_status trivet_gpu_stream_await(trivet_gpu *gpu, trivet_gpu_stream *stream,
                                      uint64_t patience_ns, trivet_error *error);

/* Copies bytes, or zeroes them if `source` is NULL, on several threads if there are many. */
void trivet_gpu_copy_on_host(const trivet_gpu *gpu, void *target, const void *source, size_t bytes);

#endif
