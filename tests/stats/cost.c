/* A benchmark: what counting adds to a call. The smallest job is dispatched in turns as a call,
 * which is counted, and as a part of one, which is not. It lies here as it reaches below the API.
 *
 *     cost [THREADS] */
#include "bench/timing.h"
#include "ops/model/model.h"

#include <pthread.h>
#include <stdio.h>

enum { CALLS = 2000, ROUNDS = 1001, MOST_THREADS = 256 };

static double call_ns(const trivet_model *model, bool is_uncounted) {
    const float input = 1;
    float output = 0;
    const trivet_matrix inputs = trivet_matrix_of(&input, 1, 1);
    trivet_predict_job predict = trivet_predict_job_of(model->program, &inputs, &output);
    predict.job.is_uncounted = is_uncounted;
    const double start = microseconds();
    for (int call = 0; call < CALLS; call++)
        if (trivet_dispatch(model->resident, &predict.job, NULL, NULL) != TRIVET_OK) abort();
    return (microseconds() - start) * 1e3 / CALLS;
}

static void *measure(void *model) {
    double bare[ROUNDS];
    double added[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        bare[round] = call_ns(model, true);
        added[round] = call_ns(model, false) - bare[round];
    }
    printf("counting adds %.1f ns to %.1f ns\n", median(added, ROUNDS), median(bare, ROUNDS));
    return NULL;
}

int main(int count, char **arguments) {
    const size_t threads = count > 1 ? strtoul(arguments[1], NULL, 10) : 1;
    const float weight = 2;
    trivet_step step;
    trivet_step_init(&step, sizeof step);
    step.weights = trivet_matrix_of(&weight, 1, 1);
    trivet_runtime *runtime = NULL;
    trivet_model *model = NULL;
    if (threads > MOST_THREADS || trivet_runtime_create(NULL, &runtime, NULL) != TRIVET_OK ||
        trivet_model_create(runtime, 1, &step, 1, NULL, &model, NULL) != TRIVET_OK)
        return EXIT_FAILURE;
    pthread_t started[MOST_THREADS];
    for (size_t at = 0; at < threads; at++)
        if (pthread_create(&started[at], NULL, measure, model) != 0) abort();
    for (size_t at = 0; at < threads; at++) pthread_join(started[at], NULL);
    trivet_model_destroy(model);
    trivet_runtime_destroy(runtime);
    return EXIT_SUCCESS;
}
