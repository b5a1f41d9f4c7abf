/* Builds modules of kernels from source text, through the kernel cache. */
#include "backends/gpu/state.h"

#include "backends/arithmetic/arithmetic.h"
#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct trivet_gpu_module {
    trivet_gpu *gpu;
    void *program;
    trivet_gpu_kernel *kernels;
};

static char *append_line(char *end, const char *text) { return stpcpy(stpcpy(end, text), "\n"); }

static char *join_source(const char *dialect, const char *defines, const char *const *texts) {
    size_t bytes = strlen(dialect) + strlen(defines) + sizeof "\n\n";
    for (const char *const *text = texts; *text; text++) bytes += strlen(*text) + 1;
    char *source = malloc(bytes);
    if (!source) return NULL;
    char *end = append_line(append_line(source, dialect), defines);
    for (const char *const *text = texts; *text; text++) end = append_line(end, *text);
    return source;
}

static bool load_cached(trivet_gpu_module *module, const char *name, const trivet_kernel_key *key) {
    const trivet_gpu *gpu = module->gpu;
    size_t bytes = 0;
    void *binary = trivet_kernel_cache_get(gpu->services->kernel_cache, key, &bytes);
    if (!binary) return false;
    trivet_error error;
    const trivet_status status =
        gpu->setup.driver->load(gpu->setup.context, binary, bytes, &module->program, &error);
    free(binary);
    if (status != TRIVET_OK)
        trivet_log(&gpu->services->logger, TRIVET_LOG_INFO,
                   "the cached %s kernels did not load, and are compiled again: %s", name,
                   error.message);
    return status == TRIVET_OK;
}

static trivet_status compile_and_cache(trivet_gpu_module *module, const char *name,
                                       const trivet_kernel_key *key, trivet_error *error) {
    const trivet_gpu *gpu = module->gpu;
    const uint64_t start = trivet_now_ns();
    trivet_error cause;
    void *binary = NULL;
    size_t bytes = 0;
    const trivet_status status = gpu->setup.driver->compile(
        gpu->setup.context, key->source, &module->program, &binary, &bytes, &cause);
    if (status != TRIVET_OK)
        return TRIVET_FAIL(error, status, "the %s kernels: %s", name, cause.message);
    if (binary) trivet_kernel_cache_put(gpu->services->kernel_cache, key, binary, bytes);
    free(binary);
    trivet_log(&gpu->services->logger, TRIVET_LOG_DEBUG,
               "compiled the %s kernels for %s in %.0f ms", name, key->device,
               (double)(trivet_now_ns() - start) / 1e6);
    return TRIVET_OK;
}

trivet_status trivet_gpu_module_create(trivet_gpu *gpu, const char *name, const char *defines,
                                       const char *const *texts, trivet_gpu_module **out_module,
                                       trivet_error *error) {
    char *source = join_source(gpu->setup.driver->dialect, defines ? defines : "", texts);
    trivet_gpu_module *module = calloc(1, sizeof *module);
    trivet_status status = source && module ? TRIVET_OK : trivet_out_of_memory(error);
    if (status == TRIVET_OK) {
        const trivet_kernel_key key = {source, gpu->setup.options, gpu->candidate.description,
                                       gpu->candidate.driver};
        module->gpu = gpu;
        if (!load_cached(module, name, &key)) status = compile_and_cache(module, name, &key, error);
    }
    free(source);
    if (status != TRIVET_OK) free(module);
    *out_module = status == TRIVET_OK ? module : NULL;
    return status;
}

static void destroy_kernel(const trivet_gpu_driver *driver, trivet_gpu_kernel *kernel) {
    if (kernel->handle && driver->destroy_kernel) driver->destroy_kernel(kernel->handle);
    free(kernel);
}

void trivet_gpu_module_destroy(trivet_gpu_module *module) {
    if (!module) return;
    const trivet_gpu_setup *setup = &module->gpu->setup;
    while (module->kernels) {
        trivet_gpu_kernel *kernel = module->kernels;
        module->kernels = kernel->next;
        destroy_kernel(setup->driver, kernel);
    }
    setup->driver->unload(setup->context, module->program);
    free(module);
}

trivet_status trivet_gpu_module_kernel(trivet_gpu_module *module, const char *name, size_t threads,
                                       size_t dynamic_shared_bytes, trivet_gpu_kernel **out_kernel,
                                       trivet_error *error) {
    trivet_gpu *gpu = module->gpu;
    if (dynamic_shared_bytes > gpu->setup.limits.dynamic_shared_bytes)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "kernel %s cannot have %zu bytes of shared memory", name,
                           dynamic_shared_bytes);
    trivet_gpu_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return trivet_out_of_memory(error);
    *kernel = (trivet_gpu_kernel){.threads = threads, .dynamic_shared_bytes = dynamic_shared_bytes};

    size_t most_threads = 0;
    trivet_status status = gpu->setup.driver->create_kernel(gpu->setup.context, module->program,
                                                            name, dynamic_shared_bytes,
                                                            &kernel->handle, &most_threads, error);
    if (status == TRIVET_OK && threads > most_threads)
        status = TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                             "kernel %s can run %zu threads to a group, not %zu", name,
                             most_threads, threads);
    if (status != TRIVET_OK) {
        destroy_kernel(gpu->setup.driver, kernel);
        return status;
    }
    pthread_mutex_lock(&gpu->mutex);
    kernel->next = module->kernels;
    module->kernels = kernel;
    pthread_mutex_unlock(&gpu->mutex);
    *out_kernel = kernel;
    return TRIVET_OK;
}

trivet_status trivet_gpu_compile_for_teams(trivet_gpu *gpu, size_t threads,
                                           trivet_team_compiler *compile, void *replica,
                                           trivet_error *error) {
    while (threads > TRIVET_LANES && threads > trivet_gpu_limits_of(gpu)->group_threads)
        threads /= 2;
    for (;; threads /= 2) {
        const trivet_status status = compile(gpu, replica, threads, error);
        if (status != TRIVET_ERROR_LIMIT || threads == TRIVET_LANES) return status;
    }
}

static trivet_status compile_set(trivet_gpu *gpu, void *replica, size_t threads,
                                 trivet_error *error) {
    trivet_gpu_kernel_set *set = replica;
    char defines[64];
    (void)snprintf(defines, sizeof defines, "#define THREADS %zu\n", threads);
    set->threads = threads;
    trivet_gpu_module_destroy(set->module);
    TRIVET_TRY(trivet_gpu_module_create(gpu, set->name, defines, set->texts, &set->module, error));
    for (size_t at = 0; set->kernel_names[at]; at++)
        TRIVET_TRY(trivet_gpu_module_kernel(set->module, set->kernel_names[at], threads, 0,
                                            &set->kernels[at], error));
    return TRIVET_OK;
}

trivet_status trivet_gpu_create_kernels(trivet_gpu *gpu, trivet_gpu_kernel_set set,
                                        void **out_replica, trivet_error *error) {
    trivet_gpu_kernel_set *replica = malloc(sizeof *replica);
    if (!replica) return trivet_out_of_memory(error);
    *replica = set;
    const trivet_status status =
        trivet_gpu_compile_for_teams(gpu, set.threads, compile_set, replica, error);
    if (status == TRIVET_OK)
        *out_replica = replica;
    else
        trivet_gpu_destroy_kernels(gpu, replica);
    return status;
}

void trivet_gpu_destroy_kernels(void *device, void *replica) {
    (void)device;
    trivet_gpu_module_destroy(((trivet_gpu_kernel_set *)replica)->module);
    free(replica);
}
