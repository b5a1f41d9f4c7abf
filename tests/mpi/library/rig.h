/* Tests of libtrivet-mpi, for any number of ranks. Every rank makes the same data from a seed and
 * keeps its shard. Rank 0 also keeps the whole, and compares the two answers byte for byte. */
#ifndef TRIVET_TESTS_MPI_RIG_H
#define TRIVET_TESTS_MPI_RIG_H

#include <trivet/mpi.h>

#include "cli/commands/results.h"

#define EXPECT(condition) ((condition) ? (void)0 : rig_fail(__FILE__, __LINE__, #condition))
#define EXPECT_OK(call) EXPECT((call) == TRIVET_OK)

typedef struct test_rig {
    trivet_mpi_group *group;
    trivet_runtime *runtime;
    int rank, size;
    trivet_error error;
    arena memory; /* of one case */
    uint32_t seed;
    uint64_t drawn;
    unsigned outcomes_seen; /* a bit for each */
} test_rig;

extern test_rig rig;

_Noreturn void rig_fail(const char *file, int line, const char *condition);

/* Begins a case: frees the last one's memory, and restarts the random numbers. */
void rig_seed(uint32_t seed);

size_t random_below(size_t end);

/* With `coarse`, the values are whole numbers, so that scores tie. */
trivet_matrix random_matrix(size_t rows, size_t columns, bool coarse);

trivet_names random_tags(size_t most);

/* Returns a filter with random tags and excluded ids, up to `id_end`, and no minimum score. */
trivet_filter random_filter(size_t id_end);

/* Whether the next item is this rank's. Shards are uneven, and some seeds leave one empty. */
bool random_is_own(void);

trivet_model *random_model(size_t inputs, size_t outputs);

/* Room for results, with plain ids. `terms` is the number for each slot, or 0. */
trivet_results rig_results(size_t count, size_t k, size_t terms);

/* An id of one of several kinds, by its number. No two numbers give the same id, or alike ones. */
trivet_given_id rig_id(size_t number);
const char *rig_name(size_t number);

/* Gives both results a list of identities, or neither. expect_same compares and destroys them. */
void maybe_add_identities(trivet_results *found, trivet_results *expected);

void expect_same(const trivet_results *found, const trivet_results *expected, size_t count,
                 size_t k, size_t terms);

/* Returns true at once on rank 0. Other ranks serve until rig_dismiss, then return false. */
bool rig_is_caller(trivet_table *table, trivet_roster *roster, trivet_model *model);
void rig_dismiss(void);

void test_search(void);
void test_routing(void);
void test_predict(void);
void test_refusals(void);
void test_texts(void);
void test_traffic(void);

#endif
