/* The latency of MPI's collectives, by size. A sample is the slowest rank's time for one call. */
#include "cli/base/ranks.h"
#include "mpi/program/bench.h"

#include <mpi.h>
#include <string.h>

enum {
    LARGEST_BYTES = 8 << 20,
    QUICK_LARGEST_BYTES = 32 << 10,
    MAX_GATHERED_BYTES = 16 << 20,
    SIZE_STEP = 4,
    MAX_SAMPLES = 200,
    MIN_SAMPLES = 3
};

#define ROUND_SECONDS 0.02

typedef enum collective { BROADCAST, ALL_GATHER, ALL_REDUCE, COLLECTIVE_COUNT } collective;

typedef struct trial {
    collective kind;
    size_t words; /* from each rank */
    uint64_t *own, *result;
} trial;

static uint64_t word_of(size_t rank, size_t at) { return (rank + 1) * (at + 1); }

static double time_call(const trial *call) {
    const int words = (int)call->words;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = seconds_now();
    if (call->kind == BROADCAST)
        MPI_Bcast(ranks_self() ? call->result : call->own, words, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    else if (call->kind == ALL_GATHER)
        MPI_Allgather(call->own, words, MPI_UINT64_T, call->result, words, MPI_UINT64_T,
                      MPI_COMM_WORLD);
    else
        MPI_Allreduce(call->own, call->result, words, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    double seconds = seconds_now() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static bool is_right(const trial *call) {
    const size_t senders = call->kind == ALL_GATHER ? ranks_count() : 1;
    const uint64_t factor = call->kind == ALL_REDUCE ? ranks_count() * (ranks_count() + 1) / 2 : 1;
    const uint64_t *found = call->kind == BROADCAST && !ranks_self() ? call->own : call->result;
    int right = true;
    for (size_t rank = 0; rank < senders; rank++)
        for (size_t at = 0; at < call->words; at++) right &= *found++ == factor * word_of(rank, at);
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return right;
}

static void measure(const cluster_bench *bench, collective kind, size_t bytes, json_t *point) {
    arena memory = {0};
    const trial call = {kind, bytes / sizeof(uint64_t), arena_take(&memory, 1, bytes),
                        arena_take(&memory, kind == ALL_GATHER ? ranks_count() : 1, bytes)};
    for (size_t at = 0; at < call.words; at++) call.own[at] = word_of(ranks_self(), at);
    const double cold = time_call(&call);
    memset(call.result, 0, bytes);
    samples all = {0};
    for (size_t round = 0; round < bench->rounds; round++) {
        double values[MAX_SAMPLES];
        size_t count = 0;
        double spent = 0;
        while (count < MAX_SAMPLES && (count < MIN_SAMPLES || spent < ROUND_SECONDS))
            spent += values[count++] = time_call(&call);
        samples_add_round(&memory, &all, values, count);
    }
    if (is_right(&call)) {
        run_set_figures(point, samples_summarise(&all), (double)bytes);
        run_set_number(point, "cold", cold);
    } else {
        run_set_status(point, POINT_WRONG, "a rank received other bytes than were sent");
    }
    arena_free(&memory);
}

void bench_collectives(cluster_bench *bench) {
    static const char *const names[][2] = {[BROADCAST] = {"broadcast", "Broadcast"},
                                           [ALL_GATHER] = {"all_gather", "All-gather"},
                                           [ALL_REDUCE] = {"all_reduce", "All-reduce"}};
    const char *variant = arena_format(&bench->run.memory, "%zu rank%s", ranks_count(),
                                       ranks_count() == 1 ? "" : "s");
    for (collective kind = 0; kind < COLLECTIVE_COUNT; kind++) {
        const series_heading heading = {.name = names[kind][0],
                                        .title = names[kind][1],
                                        .group = "cluster",
                                        .variant = variant,
                                        .x_name = "size",
                                        .x_unit = "B",
                                        .unit = "s",
                                        .rate_unit = "B/s"};
        json_t *series = run_add_series(bench->file, &heading);
        size_t largest = bench->settings.quick ? QUICK_LARGEST_BYTES : LARGEST_BYTES;
        if (kind == ALL_GATHER && largest > MAX_GATHERED_BYTES / ranks_count())
            largest = MAX_GATHERED_BYTES / ranks_count();
        for (size_t bytes = sizeof(uint64_t); bytes <= largest; bytes *= SIZE_STEP)
            measure(bench, kind, bytes, run_add_point(series, bytes));
    }
}
