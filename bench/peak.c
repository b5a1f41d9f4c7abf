/* Measures what an x86-64 processor can do at best, for the floors of the benchmark.
 *
 * usage: peak KERNEL THREADS float32|int8|BYTES
 *
 * Prints operations a second in the instructions of that CPU kernel or, given a number, bytes a
 * second when that many bytes are read repeatedly. The loops are assembly, so that none is
 * optimised away, and each has enough independent sums to hide its latency. */
#include <trivet/trivet.h>

#include "bench/timing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, ROUNDS = 3, LINE = 64, SUMS = 12, REPEATS = 10000, TILE_SUMS = 6 };
static const double round_seconds = 0.02;

#define VECTOR_REGISTERS                                                                     \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#define REPEAT(before, sums, instruction)                                                   \
    size_t left = REPEATS;                                                                  \
    __asm__ volatile(before "\n1:\n.irp n," sums "\n" instruction "\n.endr\ndec %0\njnz 1b" \
                     : "+r"(left)::"cc", VECTOR_REGISTERS)

/* A function that does some work, and returns how many operations that was. */
#define VECTOR_LOOP(name, instruction, operations)                    \
    static double name(const share *self) {                           \
        (void)self;                                                   \
        REPEAT("vzeroall", "0,1,2,3,4,5,6,7,8,9,10,11", instruction); \
        return (double)REPEATS * SUMS * (operations);                 \
    }

typedef struct share {
    double (*work)(const struct share *self);
    size_t bytes;
    char *memory;
    double start, done;
} share;

VECTOR_LOOP(float32_avx2, "vfmadd231ps %%ymm14, %%ymm15, %%ymm\\n", 16)
VECTOR_LOOP(float32_avx512, "vfmadd231ps %%zmm14, %%zmm15, %%zmm\\n", 32)
VECTOR_LOOP(int8_avx2, "vpmaddubsw %%ymm14, %%ymm15, %%ymm\\n", 64)
VECTOR_LOOP(int8_vnni, "vpdpbusd %%zmm14, %%zmm15, %%zmm\\n", 128)

static double int8_amx(const share *self) {
    (void)self;
    uint8_t shapes[64] = {1}; /* palette 1: eight tiles of 16 rows of 64 bytes */
    for (size_t tile = 0; tile < 8; tile++) {
        shapes[16 + 2 * tile] = 64;
        shapes[48 + tile] = 16;
    }
    __asm__ volatile("ldtilecfg %0" ::"m"(shapes));
    REPEAT("", "0,1,2,3,4,5", "tdpbusd %%tmm6, %%tmm7, %%tmm\\n");
    return (double)REPEATS * TILE_SUMS * 2 * 16 * 16 * 64;
}

static double read_memory(const share *self) {
    const size_t passes = 1 + (1U << 20) / self->bytes;
    for (size_t pass = 0; pass < passes; pass++)
        for (size_t at = 0; at < self->bytes; at += 2 * LINE)
            __asm__ volatile(
                ".irp n,0,1,2,3\nvmovaps 32*\\n(%0), %%ymm\\n\n.endr" ::"r"(self->memory + at)
                : "memory", VECTOR_REGISTERS);
    return (double)(passes * self->bytes);
}

static double now(void) { return microseconds() / 1e6; }

static void *run_share(void *argument) {
    share *self = argument;
    self->done = 0;
    do self->done += self->work(self);
    while (now() < self->start + round_seconds);
    return NULL;
}

/* The rate of all the threads together, or 0 if one could not start. */
static double run_round(share *shares, size_t count) {
    static pthread_t threads[MOST_THREADS];
    const double start = now();
    size_t started = 0;
    for (; started < count; started++) {
        shares[started].start = start;
        if (pthread_create(&threads[started], NULL, run_share, &shares[started])) break;
    }
    double done = 0;
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        done += shares[i].done;
    }
    return started == count ? done / (now() - start) : 0;
}

static double best_rate(share each, size_t count) {
    static share shares[MOST_THREADS];
    char *memory = aligned_alloc(LINE, each.bytes * count);
    if (!memory) return 0;
    memset(memory, 1, each.bytes * count);
    for (size_t i = 0; i < count; i++) {
        shares[i] = each;
        shares[i].memory = memory + i * each.bytes;
    }
    double best = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const double rate = run_round(shares, count);
        if (rate > best) best = rate;
    }
    free(memory);
    return best;
}

static share choose(const char *kernel, size_t threads, const char *what) {
    const bool amx = strcmp(kernel, "amx") == 0;
    const bool wide = amx || strcmp(kernel, "vnni") == 0;
    share chosen = {.bytes = (strtoull(what, NULL, 10) / threads / (2 * LINE) + 1) * 2 * LINE};
    if (!wide && strcmp(kernel, "avx2") != 0) return chosen;
    if (strcmp(what, "float32") == 0)
        chosen.work = wide ? float32_avx512 : float32_avx2;
    else if (strcmp(what, "int8") == 0)
        chosen.work = amx ? int8_amx : (wide ? int8_vnni : int8_avx2);
    else
        chosen.work = read_memory;
    return chosen;
}

static int fail(const char *message) {
    (void)fprintf(stderr, "peak: %s\n", message);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    const size_t threads = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    const share each =
        threads && threads <= MOST_THREADS ? choose(argv[1], threads, argv[3]) : (share){0};
    if (!each.work) return fail("usage: peak amx|vnni|avx2 THREADS float32|int8|BYTES");

    /* A runtime refuses a kernel that this processor lacks, and asks Linux for AMX. */
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = "cpu";
    options.cpu_kernel = argv[1];
    trivet_runtime *runtime = NULL;
    trivet_error error;
    if (trivet_runtime_create(&options, &runtime, &error)) return fail(error.message);
    trivet_runtime_destroy(runtime);

    const double rate = best_rate(each, threads);
    if (rate == 0) return fail("out of memory or threads");
    printf("%.4g\n", rate);
    return EXIT_SUCCESS;
}
