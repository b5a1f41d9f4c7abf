#include "mpi/group.h"

#include <stdlib.h>

/* MPI's counts are ints, so larger transfers are split. */
enum { MAX_MESSAGE_BYTES = 1 << 30 };

size_t trivet_mpi_share(size_t total, int rank, int rank_count) {
    if (rank <= 0) return 0;
    if (rank >= rank_count) return total;
    const size_t ranks = (size_t)rank_count;
    return total / ranks * (size_t)rank + trivet_min(total % ranks, (size_t)rank);
}

trivet_status trivet_mpi_check(int code, trivet_error *error) {
    if (code == MPI_SUCCESS) return TRIVET_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return TRIVET_FAIL(error, TRIVET_ERROR_IO, "MPI failed: %s", text);
}

static trivet_status agree(MPI_Comm all, int rank, int size, trivet_status status, uint64_t *count,
                           trivet_error *error) {
    uint64_t sums[] = {status != TRIVET_OK, *count};
    TRIVET_TRY(
        trivet_mpi_check(MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_UINT64_T, MPI_SUM, all), error));
    *count = sums[1];
    if (!sums[0]) return TRIVET_OK;
    int first = status != TRIVET_OK ? rank : size;
    TRIVET_TRY(
        trivet_mpi_check(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, all), error));
    trivet_error failure = {0};
    if (rank == first && first)
        trivet_error_set(&failure, status, "rank %d: %s", rank, error->message);
    else if (rank == first)
        trivet_error_set(&failure, status, "%s", error->message);
    TRIVET_TRY(trivet_mpi_check(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, all), error));
    *error = failure;
    return failure.status;
}

trivet_status trivet_mpi_agree_on(trivet_mpi_group *group, trivet_status status, uint64_t *count,
                                  trivet_error *error) {
    return agree(group->all, group->rank, group->size, status, count, error);
}

trivet_status trivet_mpi_agree(trivet_mpi_group *group, trivet_status status, trivet_error *error) {
    TRIVET_REQUIRE(group, error);
    return trivet_mpi_settle(group, status, TRIVET_MPI_ERROR(error));
}

trivet_status trivet_mpi_broadcast(const trivet_mpi_group *group, void *bytes, size_t count,
                                   trivet_error *error) {
    for (size_t done = 0; done < count; done += MAX_MESSAGE_BYTES)
        TRIVET_TRY(trivet_mpi_check(MPI_Bcast((char *)bytes + done,
                                              (int)trivet_min(count - done, MAX_MESSAGE_BYTES),
                                              MPI_BYTE, 0, group->all),
                                    error));
    return TRIVET_OK;
}

/* Splits a large reduction only between elements, so that `operation` sees whole lists. */
static trivet_status reduce(const trivet_mpi_group *group, char *elements, size_t count,
                            size_t element_bytes, MPI_Datatype type, MPI_Op operation,
                            trivet_error *error) {
    const size_t step = MAX_MESSAGE_BYTES / element_bytes;
    for (size_t done = 0; done < count; done += step)
        TRIVET_TRY(trivet_mpi_check(MPI_Allreduce(MPI_IN_PLACE, elements + done * element_bytes,
                                                  (int)trivet_min(count - done, step), type,
                                                  operation, group->all),
                                    error));
    return TRIVET_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI's own signature */
static void merge_lists(void *from, void *into, int *count, MPI_Datatype *type) {
    (void)type;
    trivet_shards_merge(from, into, (size_t)*count);
}

static trivet_status exchange_merge(void *context, void *lists, size_t count, size_t list_bytes,
                                    trivet_error *error) {
    const trivet_mpi_group *group = context;
    MPI_Datatype list;
    TRIVET_TRY(trivet_mpi_check(
        MPI_Type_contiguous((int)(list_bytes / sizeof(uint64_t)), MPI_UINT64_T, &list), error));
    trivet_status status = trivet_mpi_check(MPI_Type_commit(&list), error);
    if (status == TRIVET_OK)
        status = reduce(group, lists, count, list_bytes, list, group->merge, error);
    MPI_Type_free(&list);
    return status;
}

static trivet_status exchange_join(void *context, void *bytes, size_t count, trivet_error *error) {
    return reduce(context, bytes, count, 1, MPI_BYTE, MPI_BOR, error);
}

static trivet_status exchange_agree(void *context, trivet_status status, uint64_t *count,
                                    trivet_error *error) {
    return trivet_mpi_agree_on(context, status, count, error);
}

static trivet_status start(trivet_mpi_group *group, MPI_Comm communicator, trivet_error *error) {
    group->exchange = (trivet_exchange){group, exchange_agree, exchange_merge, exchange_join};
    TRIVET_TRY(trivet_mpi_check(MPI_Op_create(merge_lists, true, &group->merge), error));
    return trivet_mpi_check(MPI_Comm_dup(communicator, &group->all), error);
}

trivet_status trivet_mpi_create(MPI_Comm communicator, trivet_mpi_group **out_group,
                                trivet_error *error) {
    error = TRIVET_MPI_ERROR(error);
    TRIVET_REQUIRE(out_group, error);
    *out_group = NULL;
    int started = 0;
    MPI_Initialized(&started);
    if (!started || communicator == MPI_COMM_NULL)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "%s",
                           started ? "the communicator is MPI_COMM_NULL" : "call MPI_Init first");
    trivet_mpi_group made = {.all = MPI_COMM_NULL, .merge = MPI_OP_NULL};
    TRIVET_TRY(trivet_mpi_check(MPI_Comm_rank(communicator, &made.rank), error));
    TRIVET_TRY(trivet_mpi_check(MPI_Comm_size(communicator, &made.size), error));
    trivet_mpi_group *group = malloc(sizeof *group);
    trivet_status status =
        agree(communicator, made.rank, made.size, group ? TRIVET_OK : trivet_out_of_memory(error),
              &(uint64_t){0}, error);
    if (!group) return status;
    *group = made;
    if (status == TRIVET_OK) status = start(group, communicator, error);
    if (status == TRIVET_OK)
        *out_group = group;
    else
        trivet_mpi_destroy(group);
    return status;
}

void trivet_mpi_destroy(trivet_mpi_group *group) {
    if (!group) return;
    if (group->merge != MPI_OP_NULL) MPI_Op_free(&group->merge);
    if (group->all != MPI_COMM_NULL) MPI_Comm_free(&group->all);
    free(group);
}
