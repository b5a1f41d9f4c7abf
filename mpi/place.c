/* Divides a host's cores and GPUs among the ranks that run on it. */
#include "mpi/group.h"

#include <string.h>

enum { MAX_CPUS = 4096 };

/* A launcher may have bound ranks to cores or sockets, and all ranks share a container's quota. The
 * count rounds down: shards are equal, so a spare core on one rank would speed up no call. */
static trivet_status share_cores(MPI_Comm host, int host_size, size_t *out_threads,
                                 trivet_error *error) {
    int own[MAX_CPUS] = {0};
    int users[MAX_CPUS];
    trivet_shards_mark_cpus(own, MAX_CPUS);
    TRIVET_TRY(
        trivet_mpi_check(MPI_Allreduce(own, users, MAX_CPUS, MPI_INT, MPI_SUM, host), error));
    size_t sharers = 1;
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++)
        if (own[cpu]) sharers = trivet_max(sharers, (size_t)users[cpu]);
    const size_t of_own = trivet_shards_count_cores(own, MAX_CPUS) / sharers;
    const size_t of_host = trivet_shards_count_cores(users, MAX_CPUS) / (size_t)host_size;
    *out_threads = trivet_max(trivet_min(of_own, of_host), 1);
    return TRIVET_OK;
}

/* Whether `backend` comes first in the list `named`. NULL matches any backend. */
static bool is_first_named(const char *backend, const char *named) {
    if (!named) return true;
    named += strspn(named, " ");
    return strcspn(named, ", ") == strlen(backend) && strncmp(named, backend, strlen(backend)) == 0;
}

/* Counts the usable devices of the first backend that has any and matches `named`. Describes the
 * device at index `wanted` among them. */
static size_t list_devices(trivet_runtime *runtime, const char *named, size_t wanted,
                           trivet_device_info *out_device) {
    trivet_device_info first = {0};
    trivet_device_info device;
    trivet_device_info_init(&device, sizeof device);
    size_t count = 0;
    for (size_t at = 0; at < trivet_runtime_device_count(runtime) &&
                        trivet_runtime_device(runtime, at, &device, NULL) == TRIVET_OK;
         at++) {
        if (device.state == TRIVET_DEVICE_MISSING || device.state == TRIVET_DEVICE_UNUSED ||
            !is_first_named(device.backend, named))
            continue;
        if (!count) first = device;
        if (strcmp(device.backend, first.backend) == 0 && count++ == wanted) *out_device = device;
    }
    return count;
}

/* A runtime with named backends starts its first GPU, which usually belongs to another rank. So try
 * "auto" first, which starts none. Then try the named ones, as "auto" omits CPU-backed devices. */
static trivet_status choose_gpu(trivet_mpi_group *group, int host_rank,
                                trivet_runtime_options known, const char **out_device,
                                trivet_error *error) {
    const char *named = known.backend && strcmp(known.backend, "auto") != 0 ? known.backend : NULL;
    if (named && is_first_named("cpu", named)) return TRIVET_OK;
    known.threads = 1;
    known.on_log = NULL;
    known.on_event = NULL;
    size_t count = 0;
    for (int attempt = 0; !count && attempt < 2; attempt++) {
        known.backend = attempt ? named : NULL;
        const char *lead = attempt ? NULL : named;
        trivet_runtime *runtime = NULL;
        TRIVET_TRY(trivet_runtime_create(&known, &runtime, error));
        count = list_devices(runtime, lead, 0, &group->device);
        if (count > 1) {
            list_devices(runtime, lead, (size_t)host_rank % count, &group->device);
            *out_device = group->device.name;
        }
        trivet_runtime_destroy(runtime);
    }
    return TRIVET_OK;
}

static trivet_status place(trivet_mpi_group *group, MPI_Comm host, trivet_runtime_options *options,
                           trivet_error *error) {
    int host_rank = 0;
    int host_size = 1;
    size_t threads = 1;
    TRIVET_TRY(trivet_mpi_check(MPI_Comm_rank(host, &host_rank), error));
    TRIVET_TRY(trivet_mpi_check(MPI_Comm_size(host, &host_size), error));
    TRIVET_TRY(share_cores(host, host_size, &threads, error));
    TRIVET_REQUIRE(options, error);
    trivet_runtime_options known;
    trivet_runtime_options_init(&known, sizeof known);
    TRIVET_TRY(trivet_shards_read_sized(&known, options, 0, "trivet_runtime_options", error));
    if (options->size < offsetof(trivet_runtime_options, threads) + sizeof options->threads)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the options' size leaves out `threads`");
    if (!known.device && host_size > 1)
        TRIVET_TRY(choose_gpu(group, host_rank, known, &options->device, error));
    if (!known.threads) options->threads = threads;
    return TRIVET_OK;
}

trivet_status trivet_mpi_place(trivet_mpi_group *group, trivet_runtime_options *options,
                               trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    TRIVET_REQUIRE(group, error);
    MPI_Comm host;
    TRIVET_TRY(trivet_mpi_check(
        MPI_Comm_split_type(group->all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), error));
    const trivet_status status = place(group, host, options, error);
    MPI_Comm_free(&host);
    return trivet_mpi_settle(group, status, error);
}
