#include "mpi/program/bench.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/output/output_file.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { COLLECTIVES, STRONG, WEAK };
enum { ROWS_PER_RANK = 100000, QUICK_ROWS_PER_RANK = 5000, MAX_BATCH = 1000000 };

typedef struct bench_choices {
    const char *output;
    choice only;
    trivet_names sweep;
} bench_choices;

static void add_to_sweep(cluster_bench *bench, size_t ranks) {
    bench->sweep =
        arena_extend(&bench->run.memory, bench->sweep, bench->sweep_count, sizeof *bench->sweep);
    bench->sweep[bench->sweep_count++] = ranks;
}

static void choose_sweep(cluster_bench *bench, trivet_names given) {
    add_to_sweep(bench, 1);
    for (size_t ranks = 2; !given.count && ranks / 2 < ranks_count(); ranks *= 2)
        add_to_sweep(bench, ranks < ranks_count() ? ranks : ranks_count());
    for (size_t at = 0, last = 0; at < given.count; at++) {
        char *end;
        const size_t ranks = strtoull(given.items[at], &end, 10);
        if (*end || ranks <= last || ranks > ranks_count())
            usage_error(bench->run.command,
                        "--ranks takes rising numbers from 1 to %zu, not \"%s\"", ranks_count(),
                        given.items[at]);
        if (ranks > 1) add_to_sweep(bench, ranks);
        last = ranks;
    }
}

static void parse(cluster_bench *bench, bench_choices *chosen, const command *self, char **words) {
    static const char *const stages[] = {
        [COLLECTIVES] = "collectives", [STRONG] = "strong", [WEAK] = "weak", NULL};
    option options[] = {
        OPTION("--output", "FILE", OUTPUT, &chosen->output, "write the run, for 'trivet report'"),
        OPTION("--quick", NULL, FLAG, &bench->settings.quick, "smaller messages and tables"),
        OPTION("--only", "PART", CHOICE, &chosen->only, "collectives, strong or weak",
               .choices = stages),
        OPTION("--ranks", "A,B,...", LIST, &chosen->sweep,
               "how many search, to compare with one (default: 2, 4, 8... and all)"),
        OPTION("--rows", "N", COUNT, &bench->rows,
               "of the table over the most ranks (default: 100,000 a rank)"),
        OPTION("--dimension", "N", COUNT, &bench->dimension, "of its rows (default: 384)"),
        OPTION("--batch", "N", COUNT, &bench->batch, "queries in one search (default: 1,000)"),
        OPTION("-k", "N", COUNT, &bench->k, "results for each query (default: 10)"),
        OPTION("--rounds", "N", COUNT, &bench->rounds, "of samples at each point (default: 5)"),
        RUN_OPTIONS(&bench->settings),
        {0}};
    session_parse(&bench->run, self, words, options);
    choose_sweep(bench, chosen->sweep);
    const size_t most = bench->sweep[bench->sweep_count - 1];
    if (!option_given(options, "--rows"))
        bench->rows = most * (bench->settings.quick ? QUICK_ROWS_PER_RANK : ROWS_PER_RANK);
    if (!bench->dimension || !bench->batch || !bench->k || !bench->rounds)
        usage_error(self, "--dimension, --batch, -k and --rounds must be at least 1");
    if (bench->dimension > TRIVET_MAX_DIMENSION || bench->batch > MAX_BATCH)
        usage_error(self, "--dimension is at most %d, and --batch %d", TRIVET_MAX_DIMENSION,
                    MAX_BATCH);
    if (bench->rows / most < bench->k || bench->rows > TRIVET_MAX_ROWS)
        usage_error(self, "--rows must give each rank k rows, and is at most %d", TRIVET_MAX_ROWS);
    if (chosen->output && strcmp(chosen->output, "-") == 0)
        usage_error(self, "--json prints the run; --output takes a path");
}

static void describe_cluster(cluster_bench *bench) {
    MPI_Comm host;
    int host_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &host_rank);
    MPI_Comm_free(&host);
    int hosts = !host_rank;
    MPI_Allreduce(MPI_IN_PLACE, &hosts, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (ranks_self()) return;
    trivet_device_info device;
    trivet_device_info_init(&device, sizeof device);
    for (size_t at = 0; at < trivet_runtime_device_count(bench->run.runtime); at++)
        if (trivet_runtime_device(bench->run.runtime, at, &device, NULL) == TRIVET_OK)
            run_add_device(bench->file, &device);
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    version[strcspn(version, ",\n")] = '\0';
    json_t *machine = json_object_get(bench->file, "machine");
    run_set_text(machine, "mpi", version);
    run_set_count(machine, "ranks", ranks_count());
    run_set_count(machine, "hosts", (uint64_t)hosts);
}

static void add_figure(text_table *table, const json_t *point, const char *key, int decimals,
                       double scale) {
    const json_t *number = json_object_get(point, key);
    text_table_add_text(table, number ? arena_format(&table->cell_memory, "%.*f", decimals,
                                                     json_number_value(number) * scale)
                                      : NULL);
}

/* Fills the table, and prints an error for each wrong point. Returns true if there is none. */
static bool tabulate(text_table *table, const json_t *file) {
    static const char *const titles[] = {"bytes or ranks", "microseconds", "speed-up", "efficiency",
                                         "MB a rank"};
    text_table_add_column(table, "measure", COLUMN_LEFT);
    for (size_t at = 0; at < sizeof titles / sizeof *titles; at++)
        text_table_add_column(table, titles[at], COLUMN_RIGHT);
    bool right = true;
    const json_t *all = json_object_get(file, "series");
    for (size_t index = 0; index < json_array_size(all); index++) {
        const char *title = json_string_value(json_object_get(json_array_get(all, index), "title"));
        const json_t *points = json_object_get(json_array_get(all, index), "points");
        for (size_t at = 0; at < json_array_size(points); at++) {
            const json_t *point = json_array_get(points, at);
            text_table_add_text(table, at ? NULL : title);
            add_figure(table, point, "x", 0, 1);
            add_figure(table, point, "value", 1, 1e6);
            add_figure(table, point, "speedup", 2, 1);
            add_figure(table, point, "efficiency", 2, 1);
            add_figure(table, point, "peak_bytes", 0, 1e-6);
            const char *reason = json_string_value(json_object_get(point, "reason"));
            if (reason)
                right = FAIL("%s, at %.0f: %s", title,
                             json_number_value(json_object_get(point, "x")), reason);
        }
    }
    return right;
}

static bool measure(cluster_bench *bench, choice only) {
    if (!ranks_bitwise_or(NULL, 0)) return false;
    if ((!only.given || only.index == WEAK) && !bench_scaling(bench, true)) return false;
    if ((!only.given || only.index == STRONG) && !bench_scaling(bench, false)) return false;
    if (!only.given || only.index == COLLECTIVES) bench_collectives(bench);
    describe_cluster(bench);
    return true;
}

static bool publish(cluster_bench *bench, output_file *output) {
    const bool right = tabulate(&bench->run.table, bench->file);
    if (bench->run.json)
        run_print(bench->file, stdout);
    else
        text_table_print(&bench->run.table);
    if (!output->stream) return right;
    run_print(bench->file, output->stream);
    return output_file_commit(output) && right;
}

static bool run_bench(const command *self, char **words) {
    cluster_bench bench = {.dimension = 384, .batch = 1000, .k = 10, .rounds = 5};
    bench_choices chosen = {0};
    parse(&bench, &chosen, self, words);
    const double start = seconds_now();
    bench.file = run_create(&bench.run.memory, self, "trivet-mpi bench", &bench.settings);
    output_file output = {0};
    bool done = session_start(&bench.run) &&
                (ranks_self() || !chosen.output || output_file_open(&output, chosen.output)) &&
                measure(&bench, chosen.only);
    run_set_number(bench.file, "seconds", seconds_now() - start);
    done = done && (ranks_self() || publish(&bench, &output));
    output_file_close(&output);
    session_end(&bench.run);
    return done;
}

const command cluster_bench_command = {
    .name = "bench",
    .summary = "Measure MPI's collectives, and how search scales over the ranks",
    .synopsis = "[--output FILE] [OPTION]...",
    .details = "Strong scaling searches one table on more and more ranks, so rank 0 must have\n"
               "room for all of it. Weak scaling keeps each rank's share. Every answer is\n"
               "checked, and a wrong one makes the exit status 1.\n\n"
               "examples:\n"
               "  mpirun -n 4 trivet-mpi bench --output cluster.json\n"
               "  mpirun -n 8 trivet-mpi bench --backend cpu --threads 1 --only strong \\\n"
               "      --ranks 8 --rows 4000000\n",
    .run = run_bench};
