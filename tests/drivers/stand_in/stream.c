/* The stand-in's streams, modules and launches. */
#include "tests/drivers/stand_in/stand_in.h"

#include "runtime/base/float_mode.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_PARAMETER_BYTES = 4096 - 32,
    MOST_SHARED_BYTES = 256 << 10,
    MOST_ROWS_OF_BLOCKS = 65535
};

typedef struct launch_work {
    stand_in_work work;
    const stand_in_kernel *kernel;
    stand_in_launch launch;
    size_t shared_bytes;
    alignas(max_align_t) char parameters[];
} launch_work;

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    stand_in_enter();
    stand_in_require(Flags == CU_STREAM_NON_BLOCKING, "streams do not wait for the default one");
    *phStream = (CUstream)stand_in_create(STAND_IN_STREAM);
    return stand_in_leave(CUDA_SUCCESS);
}

CUresult stand_in_enqueue(CUstream stream, stand_in_work *work) {
    stand_in_object *queue = stand_in_find(stream, STAND_IN_STREAM);
    stand_in_work **link = &queue->work;
    while (*link) link = &(*link)->next;
    *link = work;
    return queue->context->failure;
}

CUresult stand_in_run_stream(stand_in_object *stream) {
    const trivet_float_mode callers = trivet_float_mode_enter();
    while (stream->work) {
        stand_in_work *work = stream->work;
        stream->work = work->next;
        if (!stream->context->failure) stream->context->failure = work->run(work);
        free(work);
    }
    trivet_float_mode_leave(callers);
    return stream->context->failure;
}

CUresult cuStreamQuery(CUstream hStream) {
    stand_in_enter();
    return stand_in_leave(stand_in_run_stream(stand_in_find(hStream, STAND_IN_STREAM)));
}

/* A stream knows its own context. */
CUresult cuStreamSynchronize(CUstream hStream) {
    CUcontext context = (CUcontext)((stand_in_object *)hStream)->context;
    cuCtxPushCurrent_v2(context);
    const CUresult result = cuStreamQuery(hStream);
    cuCtxPopCurrent_v2(&context);
    return result;
}

CUresult cuStreamDestroy_v2(CUstream hStream) {
    stand_in_enter();
    stand_in_object *stream = stand_in_find(hStream, STAND_IN_STREAM);
    (void)stand_in_run_stream(stream);
    stand_in_destroy(stream);
    return stand_in_leave(CUDA_SUCCESS);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    stand_in_enter();
    const stand_in_image *cubin = image;
    void *library = stand_in_accepts(cubin) ? dlopen(cubin->path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) return stand_in_leave(CUDA_ERROR_INVALID_IMAGE);
    stand_in_object *object = stand_in_create(STAND_IN_MODULE);
    object->library = library;
    *module = (CUmodule)object;
    return stand_in_leave(CUDA_SUCCESS);
}

CUresult cuModuleUnload(CUmodule hmod) {
    stand_in_enter();
    stand_in_synchronize();
    stand_in_destroy(stand_in_find(hmod, STAND_IN_MODULE));
    return stand_in_leave(CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    stand_in_enter();
    stand_in_object *module = stand_in_find(hmod, STAND_IN_MODULE);
    char symbol[256];
    (void)snprintf(symbol, sizeof symbol, "stand_in_kernel_%s", name);
    const stand_in_kernel *kernel = dlsym(module->library, symbol);
    if (!kernel) return stand_in_leave(CUDA_ERROR_NOT_FOUND);
    stand_in_require(kernel->parameter_bytes <= MOST_PARAMETER_BYTES, "parameters fit in 4 KB");
    stand_in_object *function = stand_in_create(STAND_IN_FUNCTION);
    function->kernel = kernel;
    function->module = module;
    function->bytes = STAND_IN_STATIC_SHARED_BYTES;
    *hfunc = (CUfunction)function;
    return stand_in_leave(CUDA_SUCCESS);
}

/* The stand-in cannot see how much shared memory a kernel declares, and reports none. */
CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    stand_in_enter();
    const stand_in_kernel *kernel = stand_in_find(hfunc, STAND_IN_FUNCTION)->kernel;
    *pi = attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? (int)kernel->threads : 0;
    return stand_in_leave(CUDA_SUCCESS);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    stand_in_enter();
    stand_in_require(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                         value <= stand_in_block_shared_bytes(),
                     "a function is allowed no more shared memory than the card has");
    stand_in_find(hfunc, STAND_IN_FUNCTION)->bytes = (size_t)value;
    return stand_in_leave(CUDA_SUCCESS);
}

static CUresult run_launch(stand_in_work *work) {
    static alignas(1024) char shared[MOST_SHARED_BYTES];
    static char *stacks;
    if (!stacks)
        stacks = mmap(NULL, (size_t)STAND_IN_MOST_THREADS * STAND_IN_STACK_BYTES,
                      PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks == MAP_FAILED) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    launch_work *self = (launch_work *)work;
    /* A mark just past the dynamic shared memory shows whether a kernel wrote beyond it. */
    enum { MARK_BYTES = 1024 };
    const char *mark =
        (char *)memset(shared, 0xFF, self->shared_bytes + MARK_BYTES) + self->shared_bytes;
    self->launch.dynamic_shared = shared;
    self->launch.stacks = stacks;
    stand_in_require(self->kernel->run(&self->launch) == 0,
                     "all threads reach a barrier or none does");
    stand_in_require(*mark == (char)0xFF && !memcmp(mark, mark + 1, MARK_BYTES - 1),
                     "a kernel stays in its dynamic shared memory");
    return CUDA_SUCCESS;
}

static char *read_array(const void *argument) {
    const CUdeviceptr address = *(const uintptr_t *)argument;
    stand_in_require(!address || stand_in_find_range(address, 1, STAND_IN_MEMORY) ||
                         stand_in_find_range(address, 1, STAND_IN_LOCKED),
                     "a kernel's arrays are ones that the card can reach");
    return (char *)address;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    stand_in_enter();
    const stand_in_object *function = stand_in_find(f, STAND_IN_FUNCTION);
    const stand_in_kernel *kernel = function->kernel;
    stand_in_require(gridDimX && gridDimX <= INT_MAX && gridDimY &&
                         gridDimY <= MOST_ROWS_OF_BLOCKS && gridDimZ == 1,
                     "a grid is within the card's limits");
    stand_in_require(blockDimX == kernel->threads && blockDimX <= STAND_IN_MOST_THREADS &&
                         blockDimY * blockDimZ == 1 && !extra,
                     "a block has the threads that its kernel declares");
    stand_in_require(sharedMemBytes <= function->bytes,
                     "a launch has the shared memory it is allowed");

    launch_work *work = stand_in_calloc(sizeof *work + kernel->parameter_bytes);
    *work = (launch_work){.work.run = run_launch,
                          .kernel = kernel,
                          .shared_bytes = sharedMemBytes,
                          .launch = {.groups = {gridDimX, gridDimY}, .threads = blockDimX}};
    for (size_t i = 0; i < 4; i++) work->launch.arrays[i] = read_array(kernelParams[i]);
    work->launch.parameters = memcpy(work->parameters, kernelParams[4], kernel->parameter_bytes);
    return stand_in_leave(stand_in_enqueue(hStream, &work->work));
}

/* Uses the toolkit's own structs, and so checks the library's copies of them. */
#if CUDA_VERSION >= 11080
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    stand_in_require(stand_in_capability() >= 90 && config->numAttrs == 1 &&
                         config->attrs->id ==
                             CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                         config->attrs->value.programmaticStreamSerializationAllowed == 1,
                     "an extended launch asks only for overlap, on a card that has it");
    return cuLaunchKernel(f, config->gridDimX, config->gridDimY, config->gridDimZ,
                          config->blockDimX, config->blockDimY, config->blockDimZ,
                          config->sharedMemBytes, config->hStream, kernelParams, extra);
}
#endif
