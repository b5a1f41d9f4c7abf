/* The caller's rounding mode, flush-to-zero and traps change no bit, and are left as they were. */
#include "tests/conformance/support/cosine.h"
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

#include <fenv.h>

#ifdef __x86_64__
enum { FLUSH_DENORMALS = 0x8040 };
static unsigned control(void) { return __builtin_ia32_stmxcsr(); }
static void set_control(unsigned bits) { __builtin_ia32_ldmxcsr(bits); }
#else
enum { FLUSH_DENORMALS = 1 << 24 };
static unsigned control(void) {
    uint64_t bits;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return (unsigned)bits;
}
static void set_control(unsigned bits) { __asm__ volatile("msr fpcr, %0" ::"r"((uint64_t)bits)); }
#endif

typedef struct mode {
    int rounding;
    bool flushes;
    bool traps;
} mode;

static mode callers;
static unsigned callers_control;

/* The oracle needs the usual mode, so the caller's lasts for one call of the library. */
#define IN_MODE(call) (enter_mode(), OK(leave_mode(call)))

static void enter_mode(void) {
    (void)feclearexcept(FE_ALL_EXCEPT);
    (void)fesetround(callers.rounding);
    if (callers.flushes) set_control(control() | FLUSH_DENORMALS);
    if (callers.traps) feenableexcept(FE_ALL_EXCEPT);
    callers_control = control();
}

static trivet_status leave_mode(trivet_status status) {
    const bool kept = control() == callers_control && fegetround() == callers.rounding;
    (void)fesetenv(FE_DFL_ENV);
    EXPECT_THAT(kept, "the call changed its caller's floating-point mode");
    return status;
}

/* Ordinary and extreme vectors, as float64 that has to be rounded. */
static trivet_matrix awkward_vectors(size_t count) {
    const trivet_matrix extreme = extreme_vectors(count);
    double *values = NEW(double, count *NARROW);
    for (size_t at = 0; at < count * NARROW; at++)
        values[at] = (at / NARROW % 3 ? gaussian() : row_of(extreme, 0)[at]) * (1 - 1e-7);
    return (trivet_matrix){values,         count,         NARROW, NARROW * sizeof(double),
                           sizeof(double), TRIVET_FLOAT64};
}

static void search_and_compare(trivet_matrix rows, trivet_matrix queries) {
    const answer due = search(table_of(rows), queries, 9);
    const answer got = new_answer(due.queries, due.k, 0);
    trivet_table *handle = empty_table(NARROW, NULL)->handle;
    IN_MODE(trivet_table_insert(handle, &rows, NULL, &why));
    IN_MODE(trivet_table_search(handle, &queries, got.k, NULL, &got.out, &why));
    expect_same_answer(got, due);

    const trivet_matrix some = rows_of(rows, 0, queries.rows);
    float *cosines = OUTPUT(float, some.rows *some.rows);
    IN_MODE(trivet_cosine_all_pairs(here->runtime, &some, &queries, NULL, cosines, &why));
    expect_same_floats(cosines, cosine_all_pairs(some, queries), some.rows * some.rows);
    IN_MODE(trivet_cosine_pairs(here->runtime, &some, &queries, NULL, cosines, &why));
    expect_same_floats(cosines, cosine_pairs(some, queries), some.rows);
}

static void route(trivet_matrix rows, trivet_matrix tasks, float similarity_weight) {
    enum { AGENTS = 30 };
    const trivet_agent *agents = random_agents(AGENTS, rows, 3, usual_attributes);
    roster *staff = empty_roster(NARROW, usual_attributes);
    IN_MODE(trivet_roster_insert(staff->handle, agents, AGENTS, &why));
    mirror_insert(&staff->copy, agents, AGENTS);
    request asked = numbered(tasks, 0);
    asked.policy.similarity_weight = similarity_weight;
    asked.policy.penalty = similarity_weight / 7;
    SET_WEIGHTS(asked, {"load", similarity_weight / 3});

    answer got = new_answer(tasks.rows, 1, staff->copy.term_count);
    IN_MODE(trivet_roster_assign(staff->handle, &asked.tasks, &asked.policy, NULL, &got.out, &why));
    expect_same_answer(got, mirror_assign(&staff->copy, &asked));
    got = new_answer(tasks.rows, 4, staff->copy.term_count);
    IN_MODE(
        trivet_roster_score(staff->handle, &asked.tasks, &asked.policy, 4, NULL, &got.out, &why));
    expect_same_answer(got, mirror_score(&staff->copy, &asked, 4));
}

static void predict_denormals(size_t batch) {
    model *net = PERCEPTRON(TRIVET_ACTIVATION_NONE, NARROW, 5);
    net->net.steps[0].weights = awkward_vectors(5);
    net->net.steps[0].bias = (trivet_matrix){0};
    const trivet_matrix inputs = scaled_by(gaussians(batch, NARROW), 1e-39F);
    model *twin = copy_of(net, sizeof *net);
    const float *due = predict(net, inputs);
    float *got = OUTPUT(float, batch * 5);
    IN_MODE(try_build(twin));
    IN_MODE(trivet_model_forward(twin->handle, inputs.data, got, &why));
    expect_same_floats(got, due, 5);
    IN_MODE(trivet_model_predict(twin->handle, &inputs, NULL, got, &why));
    expect_same_floats(got, due, batch * 5);
}

static void compute_in(mode chosen, size_t rows, size_t batch) {
    note("rounding %#x, flushes %d, traps %d", chosen.rounding, chosen.flushes, chosen.traps);
    callers = chosen;
    const trivet_matrix vectors = awkward_vectors(rows);
    const trivet_matrix queries = awkward_vectors(batch);
    search_and_compare(vectors, queries);
    route(vectors, queries, 0.3F);
    route(vectors, queries, 1e-39F);
    predict_denormals(batch);
}

CASE(a_caller_that_flushes_and_rounds_up, small) {
    compute_in((mode){FE_UPWARD, true, false}, 40, 10);
}

CASE(each_mode_that_a_caller_can_set, large) {
    const mode modes[] = {{FE_TONEAREST, true, false},
                          {FE_UPWARD, false, false},
                          {FE_DOWNWARD, false, false},
                          {FE_TOWARDZERO, true, false},
                          {FE_TONEAREST, false, true}};
    for (size_t index = 0; index < COUNT(modes); index++) compute_in(modes[index], 1000, 200);
}
