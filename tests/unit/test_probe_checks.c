/* What a probe's checks let through, what it refuses, and its tasks on the CPU. */
#include "tests/unit/unit.h"

#include "runtime/jobs/probe_data.h"

#include <math.h>
#include <stdlib.h>

static trivet_runtime *create_runtime(const char *backend, bool fallback, size_t threads) {
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = backend;
    options.fallback = fallback;
    options.threads = threads;
    trivet_runtime *runtime = NULL;
    ASSERT_OK(trivet_runtime_create(&options, &runtime, NULL));
    return runtime;
}

START_TEST(any_wrong_byte_shows) {
    enum { BYTES = (2 << 20) + 37 };
    trivet_workers *workers = NULL;
    ASSERT_OK(trivet_workers_create(3, &workers, NULL));
    char *data = malloc(BYTES);
    trivet_probe_fill(workers, data, BYTES, 5);
    ck_assert(trivet_probe_holds(workers, data, BYTES, 5));
    ck_assert(!trivet_probe_holds(workers, data, 1, 6));
    const size_t places[] = {0, (1 << 20) - 1, 1 << 20, BYTES - 6, BYTES - 1};
    for (size_t at = 0; at < TRIVET_COUNT(places); at++) {
        data[places[at]] ^= 0x10;
        ck_assert(!trivet_probe_holds(workers, data, BYTES, 5));
        data[places[at]] ^= 0x10;
    }
    free(data);
    trivet_workers_destroy(workers);
}

START_TEST(any_wrong_value_of_a_product_shows) {
    enum { ORDER = 32, VALUES = ORDER * ORDER };
    float floats[3 * VALUES];
    const trivet_probe_matrices layout =
        trivet_probe_matrices_of(&(trivet_probe_options){.order = ORDER},
                                 &(trivet_probe_task){.order = ORDER, .use_blas = true});
    trivet_probe_fill_matrices(&layout, floats);
    ck_assert(!trivet_probe_product_is_right(&layout, floats));
    float *product = floats + layout.c;
    for (size_t at = 0; at < VALUES; at++) {
        product[at] = 0;
        for (size_t k = 0; k < ORDER; k++)
            product[at] += floats[layout.a + at / ORDER * ORDER + k] *
                           floats[layout.b + at % ORDER * ORDER + k];
    }
    ck_assert(trivet_probe_product_is_right(&layout, floats));
    const float errors[] = {1, -0.25F, 1e30F, NAN};
    for (size_t at = 0; at < VALUES; at++) {
        const float right = product[at];
        product[at] += errors[at % TRIVET_COUNT(errors)];
        ck_assert(!trivet_probe_product_is_right(&layout, floats));
        product[at] = right;
    }
}

START_TEST(the_cpu_does_its_tasks) {
    const trivet_probe_task tasks[] = {
        {.copies = 1},
        {.copy = TRIVET_COPY_ON_DEVICE, .bytes = 1, .copies = 1},
        {.copy = TRIVET_COPY_ON_DEVICE, .bytes = (1 << 20) + 37, .copies = 2},
        {.copies = 1, .order = 16},
        {.copies = 1, .order = 528},
        {.copies = 1, .order = 208}};
    trivet_runtime *runtime = create_runtime("cpu", false, 3);
    trivet_probe *probe = NULL;
    const trivet_probe_options room = {sizeof room, 3 << 20, 528};
    ASSERT_OK(trivet_probe_create(runtime, &room, &probe, NULL));
    for (size_t at = 0; at < TRIVET_COUNT(tasks); at++) {
        trivet_probe_task task = tasks[at];
        task.size = sizeof task;
        bool is_right = false;
        double seconds[3] = {-1, -1, -1};
        ASSERT_OK(trivet_probe_check(probe, &task, &is_right, NULL));
        ASSERT_OK(trivet_probe_time(probe, &task, 2, seconds, NULL));
        ck_assert(is_right && seconds[0] >= 0 && seconds[1] >= 0 && seconds[2] == -1);
    }
    trivet_probe_destroy(probe);
    trivet_runtime_destroy(runtime);
}

START_TEST(bad_tasks_are_refused) {
    const struct {
        trivet_probe_task task;
        trivet_status status;
    } cases[] = {
        {{.copy = TRIVET_COPY_TO_DEVICE, .bytes = 1, .copies = 1}, TRIVET_ERROR_UNSUPPORTED},
        {{.copy = TRIVET_COPY_ON_DEVICE, .copies = 1}, TRIVET_ERROR_ARGUMENT},
        {{.copy = TRIVET_COPY_ON_DEVICE, .bytes = 1}, TRIVET_ERROR_ARGUMENT},
        {{.copy = (trivet_copy)4, .bytes = 1, .copies = 1}, TRIVET_ERROR_ARGUMENT},
        {{.bytes = 1, .copies = 1}, TRIVET_ERROR_ARGUMENT},
        {{.copies = 1, .use_blas = true}, TRIVET_ERROR_ARGUMENT},
        {{.copies = 1, .order = 17}, TRIVET_ERROR_ARGUMENT},
        {{.copies = 1, .order = 272}, TRIVET_ERROR_LIMIT},
        {{.copy = TRIVET_COPY_ON_DEVICE, .bytes = SIZE_MAX / 2 + 1, .copies = 2},
         TRIVET_ERROR_LIMIT}};
    trivet_runtime *runtime = create_runtime("cpu", false, 1);
    trivet_probe *probe = NULL;
    const trivet_probe_options too_large = {sizeof too_large, SIZE_MAX, 16};
    ck_assert_int_eq(trivet_probe_create(runtime, &too_large, &probe, NULL), TRIVET_ERROR_LIMIT);
    ASSERT_OK(trivet_probe_create(runtime, NULL, &probe, NULL));
    for (size_t at = 0; at < TRIVET_COUNT(cases); at++) {
        trivet_probe_task task = cases[at].task;
        task.size = sizeof task;
        ck_assert_int_eq(trivet_probe_check(probe, &task, &(bool){false}, NULL), cases[at].status);
    }
    trivet_probe_destroy(probe);
    trivet_runtime_destroy(runtime);
}

START_TEST(a_runtime_that_could_move_it_is_refused) {
    for (int is_auto = 0; is_auto < 2; is_auto++) {
        trivet_runtime *runtime = create_runtime(is_auto ? "auto" : "cpu", !is_auto, 1);
        trivet_probe *probe = NULL;
        ck_assert_int_eq(trivet_probe_create(runtime, NULL, &probe, NULL), TRIVET_ERROR_ARGUMENT);
        trivet_runtime_destroy(runtime);
    }
}

UNIT_MAIN("probe checks", any_wrong_byte_shows, any_wrong_value_of_a_product_shows,
          the_cpu_does_its_tasks, bad_tasks_are_refused, a_runtime_that_could_move_it_is_refused)
