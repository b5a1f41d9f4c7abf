#include "tests/mpi/library/rig.h"

#include "cli/bench/inputs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

test_rig rig;

void rig_fail(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: rank %d of %d, seed %u: failed: %s\nlast error: %s\n", file, line,
                  rig.rank, rig.size, rig.seed, condition, rig.error.message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

void rig_seed(uint32_t seed) {
    arena_free(&rig.memory);
    rig.seed = seed;
    rig.drawn = 0;
}

size_t random_below(size_t end) { return inputs_word(rig.seed, rig.drawn++) % end; }

trivet_matrix random_matrix(size_t rows, size_t columns, bool coarse) {
    float *values = arena_take(&rig.memory, rows * columns, sizeof *values);
    inputs_fill((uint32_t)random_below(UINT32_MAX), 0, rows * columns, values);
    for (size_t at = 0; coarse && at < rows * columns; at++) values[at] = roundf(values[at]);
    return trivet_matrix_of(values, rows, columns);
}

trivet_names random_tags(size_t most) {
    static const char *const tags[] = {"a", "b", "c", "d", "e"};
    const size_t count = random_below(most + 1);
    return (trivet_names){tags + random_below(sizeof tags / sizeof *tags - count + 1), count};
}

trivet_filter random_filter(size_t id_end) {
    trivet_filter filter;
    trivet_filter_init(&filter, sizeof filter);
    if (!random_below(3)) filter.require = random_tags(2);
    if (!random_below(3)) filter.any = random_tags(2);
    if (!random_below(3)) filter.forbid = random_tags(2);
    filter.excluded_count = random_below(4);
    trivet_id *excluded = arena_take(&rig.memory, filter.excluded_count, sizeof *excluded);
    for (size_t at = 0; at < filter.excluded_count; at++) excluded[at] = random_below(id_end + 1);
    filter.excluded = excluded;
    if (random_below(4)) return filter;
    filter.only_count = random_below(random_below(2) ? 3 : id_end + 1);
    trivet_id *only = arena_take(&rig.memory, filter.only_count, sizeof *only);
    for (size_t at = 0; at < filter.only_count; at++) only[at] = random_below(id_end + 1);
    filter.only = only;
    return filter;
}

bool random_is_own(void) {
    const size_t ranks = (size_t)rig.size;
    const size_t owner = random_below(ranks + 1) % ranks;
    const bool is_left_out = owner == rig.seed % (ranks + 2);
    return (is_left_out ? (owner + 1) % ranks : owner) == (size_t)rig.rank;
}

trivet_model *random_model(size_t inputs, size_t outputs) {
    trivet_step step;
    trivet_step_init(&step, sizeof step);
    step.weights = random_matrix(outputs, inputs, false);
    step.activation = TRIVET_ACTIVATION_TANH;
    trivet_model *model = NULL;
    EXPECT_OK(trivet_model_create(rig.runtime, inputs, &step, 1, NULL, &model, &rig.error));
    return model;
}

trivet_results rig_results(size_t count, size_t k, size_t terms) {
    trivet_results results = results_take(&rig.memory, count, k, terms);
    results.ids = arena_take(&rig.memory, count * k, sizeof *results.ids);
    return results;
}

trivet_given_id rig_id(size_t number) {
    if (number % 4 == 0) return trivet_id_of_number(rig.seed % 3 ? number : 5000000 - number);
    if (number % 4 == 1) return trivet_id_of_decimal(arena_format(&rig.memory, "-%zu", number));
    return trivet_id_of_string(arena_format(&rig.memory, "é%zu", number));
}

const char *rig_name(size_t number) {
    return number % 3 == 1 ? arena_format(&rig.memory, "name %zu", number) : NULL;
}

void maybe_add_identities(trivet_results *found, trivet_results *expected) {
    if (!random_below(3)) return;
    EXPECT_OK(trivet_identities_create(&found->identities, &rig.error));
    EXPECT_OK(trivet_identities_create(&expected->identities, &rig.error));
}

static void expect_same_identities(trivet_identities *found, trivet_identities *expected) {
    EXPECT(trivet_identities_count(found) == trivet_identities_count(expected));
    EXPECT(trivet_identities_has_names(found) == trivet_identities_has_names(expected));
    for (size_t at = 0; at < trivet_identities_count(expected); at++) {
        const trivet_identity a = trivet_identities_at(found, at);
        const trivet_identity b = trivet_identities_at(expected, at);
        EXPECT(a.position == b.position && a.plain_id == b.plain_id);
        EXPECT(b.id.kind == TRIVET_ID_NONE ? a.id.kind == TRIVET_ID_NONE
                                           : trivet_id_equals(a.id, b.id));
        EXPECT(a.name && b.name ? strcmp(a.name, b.name) == 0 : a.name == b.name);
    }
    trivet_identities_destroy(found);
    trivet_identities_destroy(expected);
}

static bool same_bytes(const void *a, const void *b, size_t count) {
    return !count || memcmp(a, b, count) == 0;
}

void expect_same(const trivet_results *found, const trivet_results *expected, size_t count,
                 size_t k, size_t terms) {
    EXPECT(same_bytes(found->ids, expected->ids, count * k * sizeof *expected->ids));
    EXPECT(same_bytes(found->scores, expected->scores, count * k * sizeof *expected->scores));
    EXPECT(same_bytes(found->counts, expected->counts, count * sizeof *expected->counts));
    EXPECT(same_bytes(found->outcomes, expected->outcomes, count * sizeof *expected->outcomes));
    EXPECT(same_bytes(found->terms, expected->terms, count * k * terms * sizeof *expected->terms));
    expect_same_identities(found->identities, expected->identities);
    for (size_t at = 0; at < count; at++) rig.outcomes_seen |= 1U << expected->outcomes[at];
}

bool rig_is_caller(trivet_table *table, trivet_roster *roster, trivet_model *model) {
    if (rig.rank) EXPECT_OK(trivet_mpi_serve(rig.group, table, roster, model, &rig.error));
    return !rig.rank;
}

void rig_dismiss(void) { EXPECT_OK(trivet_mpi_dismiss(rig.group, &rig.error)); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rig.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rig.size);
    EXPECT_OK(trivet_mpi_create(MPI_COMM_WORLD, &rig.group, &rig.error));
    trivet_runtime_options options;
    trivet_runtime_options_init(&options, sizeof options);
    options.backend = argc > 1 ? argv[1] : "cpu";
    EXPECT_OK(trivet_mpi_place(rig.group, &options, &rig.error));
    EXPECT_OK(trivet_runtime_create(&options, &rig.runtime, &rig.error));
    test_search();
    test_routing();
    test_predict();
    test_refusals();
    test_texts();
    test_traffic();
    rig_seed(0);
    trivet_runtime_destroy(rig.runtime);
    trivet_mpi_destroy(rig.group);
    if (!rig.rank) puts("all agree");
    return MPI_Finalize();
}
