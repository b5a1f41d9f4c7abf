/* Linked into a second build of the orchestrator, with the fault layer. CUDA is the stand-in, and
 * each line of the pipe TRIVET_TEST_FAULTS, such as "cuda stall", sets a driver's fault. */
#include "tests/drivers/faults.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(const char *message) {
    (void)fprintf(stderr, "%s: %s\n", __FILE__, message);
    _Exit(EXIT_FAILURE);
}

static faults_kind kind_of(const char *word) {
    if (!strcmp(word, "once")) return FAULTS_ONCE;
    if (!strcmp(word, "error")) return FAULTS_FOR_GOOD;
    if (!strcmp(word, "stall")) return FAULTS_STALL;
    if (strcmp(word, "none") != 0) fail("no such fault");
    return FAULTS_NONE;
}

static void *obey(void *orders) {
    char driver[16], kind[16];
    /* Each fault comes at another call of a job. */
    for (size_t count = 0; fscanf(orders, "%15s %15s", driver, kind) == 2; count++)
        faults_set(strcmp(driver, "cuda") ? FAULTS_OPENCL : FAULTS_CUDA,
                   (faults){.kind = kind_of(kind), .after = count % 23});
    (void)fclose(orders);
    return NULL;
}

__attribute__((constructor)) static void start_switch(void) {
    if (!faults_use_stand_in()) fail("the stand-in for CUDA cannot run here");
    const char *path = getenv("TRIVET_TEST_FAULTS");
    FILE *orders = path ? fopen(path, "re") : NULL;
    pthread_t thread;
    if (!orders || pthread_create(&thread, NULL, obey, orders) || pthread_detach(thread))
        fail("cannot follow TRIVET_TEST_FAULTS");
}
