/* Implements cli/base/ranks.h over MPI_COMM_WORLD. Every collective step begins with a checkpoint.
 * A rank that fails goes straight to its exit, which is also a checkpoint, so the others learn of
 * the failure at their next one. Only rank 0 and the lowest failing rank print their messages. */
#include "mpi/program/ranks.h"

#include <trivet/mpi.h>

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/base/session.h"
#include "cli/base/text.h"
#include "mpi/program/watch.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static trivet_mpi_group *group;
static size_t own_rank, world_size; /* copies, since messages may follow MPI_Finalize */
static size_t timeout_seconds = 60;
static bool others_serve; /* the other ranks wait for rank 0's calls */
static bool is_finalised;
static int failure_status; /* the exit status that the ranks agreed on, or 0 */
static char held_lines[2 * MESSAGE_BYTES];

const char program_name[] = "trivet-mpi";
const bool ranks_have_launcher = true;
const option ranks_option =
    OPTION("--rank-timeout", "S", COUNT, &timeout_seconds,
           "end the job when a rank has shown no sign of life for S seconds "
           "(default: 60; 0 for never)");

size_t ranks_self(void) { return own_rank; }
size_t ranks_count(void) { return world_size; }

void ranks_print_message(const char *line) {
    const size_t prefix = strlen(MESSAGE_PREFIX);
    const size_t used = strlen(held_lines);
    if (!own_rank)
        (void)fprintf(stderr, "%s\n", line);
    else if (strncmp(line, MESSAGE_PREFIX, prefix) == 0 &&
             strncmp(line + prefix, "warning: ", strlen("warning: ")) != 0)
        (void)snprintf(held_lines + used, sizeof held_lines - used, MESSAGE_PREFIX "rank %zu: %s\n",
                       own_rank, line + prefix);
}

/* Each rank has its own runtime, so its log is printed at once, with the rank's number. */
static void forward_log(void *user_data, trivet_log_level level, const char *message) {
    const session *run = user_data;
    if (level != TRIVET_LOG_WARNING && !run->verbose) return;
    char printable[MESSAGE_BYTES];
    text_make_printable(message, SIZE_MAX, printable, sizeof printable);
    (void)fprintf(stderr, MESSAGE_PREFIX "rank %zu: %s%s\n", own_rank,
                  level == TRIVET_LOG_WARNING ? "warning: " : "", printable);
}

static bool pass_checkpoint(int status) {
    if (failure_status) return false;
    struct {
        int rank, status;
    } first = {status ? (int)own_rank : INT_MAX, status};
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
    if (first.rank == (int)own_rank) (void)fputs(held_lines, stderr);
    failure_status = first.status;
    return !failure_status;
}

/* MPI_Finalize waits for the launcher, which does not answer once it has begun to end the job. */
static void finalise(int status) {
    (void)fflush(stdout);
    trivet_error error;
    if (others_serve && !succeeded(trivet_mpi_dismiss(group, &error), &error, NULL))
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    pass_checkpoint(status);
    watch_stop();
    trivet_mpi_destroy(group);
    MPI_Finalize();
    is_finalised = true;
}

bool ranks_finish(void) {
    finalise(EXIT_SUCCESS);
    return !failure_status;
}

void ranks_exit(int status) {
    if (!is_finalised) finalise(status);
    (void)fflush(stdout);
    _Exit(failure_status ? failure_status : status);
}

size_t ranks_share(size_t total, size_t rank) {
    return trivet_mpi_share(total, (int)rank, (int)world_size);
}

static void log_placement(session *run) {
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(host, &(int){0});
    const trivet_runtime_options *options = &run->options;
    forward_log(run, TRIVET_LOG_INFO,
                arena_format(&run->memory, "on %s, with %zu thread%s%s%s", host, options->threads,
                             options->threads == 1 ? "" : "s", options->device ? " and " : "",
                             options->device ? options->device : ""));
}

bool ranks_place(session *run) {
    if (!pass_checkpoint(EXIT_SUCCESS)) return false;
    watch_start(timeout_seconds);
    if (!pass_checkpoint(EXIT_SUCCESS)) return false;
    if (own_rank) run->options.on_log = forward_log;
    trivet_error error;
    const trivet_status status = trivet_mpi_place(group, &run->options, &error);
    if (status == TRIVET_ERROR_ARGUMENT || status == TRIVET_ERROR_LIMIT)
        usage_error(run->command, "%s", error.message);
    if (status == TRIVET_OK) log_placement(run);
    return succeeded(status, &error, NULL);
}

/* A missing file or a folder passes here, so that opening it gives trivet's usual message. */
bool ranks_check_shared(const char *path) {
    if (!path || world_size == 1) return true;
    const bool is_piped = strcmp(path, "-") == 0;
    struct stat about = {0};
    const bool is_there = !is_piped && stat(path, &about) == 0 && !S_ISDIR(about.st_mode);
    if (is_piped || (is_there && !S_ISREG(about.st_mode)))
        return FAIL("%s: every rank reads this, so it must be a file and not a pipe",
                    is_piped ? "standard input" : path);
    int64_t first_bytes = is_there ? about.st_size : -1;
    if (!pass_checkpoint(EXIT_SUCCESS)) return false;
    MPI_Bcast(&first_bytes, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    return !is_there || first_bytes == about.st_size ||
           FAIL("%s: has %jd bytes here, and %jd for rank 0; every rank needs the same file", path,
                (intmax_t)about.st_size, (intmax_t)first_bytes);
}

static bool load_shard(const char *path, trivet_snapshot **out_shard,
                       trivet_snapshot **out_outline) {
    trivet_error error;
    return pass_checkpoint(EXIT_SUCCESS) &&
           succeeded(trivet_mpi_snapshot_load(group, path, out_shard, own_rank ? NULL : out_outline,
                                              &error),
                     &error, NULL);
}

bool ranks_load_table(trivet_runtime *runtime, const char *path,
                      const trivet_table_options *options, trivet_table **out_table,
                      trivet_snapshot **out_outline) {
    *out_outline = NULL;
    trivet_error error;
    if (world_size == 1)
        return succeeded(trivet_table_load(runtime, path, options, out_table, &error), &error,
                         NULL);
    trivet_snapshot *shard = NULL;
    const bool ok =
        load_shard(path, &shard, out_outline) &&
        succeeded(trivet_table_restore(runtime, shard, options, out_table, &error), &error, path);
    trivet_snapshot_destroy(shard);
    return ok;
}

bool ranks_load_roster(trivet_runtime *runtime, const char *path,
                       const trivet_roster_options *options, trivet_roster **out_roster,
                       trivet_snapshot **out_outline) {
    *out_outline = NULL;
    trivet_error error;
    if (world_size == 1)
        return succeeded(trivet_roster_load(runtime, path, options, out_roster, &error), &error,
                         NULL);
    trivet_snapshot *shard = NULL;
    const bool ok =
        load_shard(path, &shard, out_outline) &&
        succeeded(trivet_roster_restore(runtime, shard, options, out_roster, &error), &error, path);
    trivet_snapshot_destroy(shard);
    return ok;
}

bool ranks_bitwise_or(void *bytes, size_t count) {
    if (count > INT_MAX) return FAIL("%zu bytes are too many to share among the ranks", count);
    if (!pass_checkpoint(EXIT_SUCCESS)) return false;
    if (count) MPI_Allreduce(MPI_IN_PLACE, bytes, (int)count, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    return true;
}

bool ranks_sum(uint64_t *numbers, size_t count) {
    if (!pass_checkpoint(EXIT_SUCCESS)) return false;
    MPI_Allreduce(MPI_IN_PLACE, numbers, (int)count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return true;
}

/* The casts are safe: a batch holds far fewer than INT_MAX numbers. */
bool ranks_gather(float *numbers, size_t rows, size_t columns) {
    arena memory = {0};
    int *counts = arena_take(&memory, world_size, sizeof *counts);
    int *firsts = arena_take(&memory, world_size, sizeof *firsts);
    for (size_t rank = 0; rank < world_size; rank++) {
        firsts[rank] = (int)(ranks_share(rows, rank) * columns);
        counts[rank] = (int)(ranks_share(rows, rank + 1) * columns) - firsts[rank];
    }
    const bool ok = pass_checkpoint(EXIT_SUCCESS);
    if (ok)
        MPI_Gatherv(own_rank ? numbers : MPI_IN_PLACE, counts[own_rank], MPI_FLOAT, numbers, counts,
                    firsts, MPI_FLOAT, 0, MPI_COMM_WORLD);
    arena_free(&memory);
    return ok;
}

bool ranks_serve(trivet_table *table, trivet_roster *roster, trivet_model *model) {
    if (!pass_checkpoint(EXIT_SUCCESS)) return false;
    others_serve = !own_rank;
    trivet_error error;
    return others_serve ||
           succeeded(trivet_mpi_serve(group, table, roster, model, &error), &error, NULL);
}

static trivet_status search(trivet_table *table, const trivet_matrix *queries, size_t k,
                            const trivet_search_options *options, const trivet_results *out_results,
                            trivet_error *error) {
    return trivet_mpi_search(group, table, queries, k, options, out_results, error);
}

static trivet_status score(trivet_roster *roster, const trivet_tasks *tasks,
                           const trivet_policy *policy, size_t k,
                           const trivet_score_options *options, const trivet_results *out_results,
                           trivet_error *error) {
    return trivet_mpi_score(group, roster, tasks, policy, k, options, out_results, error);
}

static trivet_status assign(trivet_roster *roster, const trivet_tasks *tasks,
                            const trivet_policy *policy, const trivet_assign_options *options,
                            const trivet_results *out_results, trivet_error *error) {
    return trivet_mpi_assign(group, roster, tasks, policy, options, out_results, error);
}

static trivet_status predict(trivet_model *model, const trivet_matrix *inputs,
                             const trivet_predict_options *options, float *out_outputs,
                             trivet_error *error) {
    return trivet_mpi_predict(group, model, inputs, options, out_outputs, error);
}

const struct ranks_calls ranks_calls = {search, score, assign, predict};

/* MPI_COMM_WORLD's own handler ends the job if a call fails, so none is checked here. */
void ranks_start(int *argc, char ***argv) {
    int rank = 0;
    int size = 1;
    MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    own_rank = (size_t)rank;
    world_size = (size_t)size;
    if (rank) (void)allocated(freopen("/dev/null", "w", stdout));
    /* mpirun makes standard output a pseudo-terminal, which would be line-buffered. */
    static char buffer[1 << 16];
    (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    trivet_error error;
    if (!succeeded(trivet_mpi_create(MPI_COMM_WORLD, &group, &error), &error, NULL))
        ranks_exit(EXIT_FAILURE);
}
