/* The defined functions against float64. */
#include "backends/arithmetic/activations.h"
#include "tests/unit/unit.h"

/* Every so many bit patterns are tried. Build with 1 to try them all. */
#ifndef PATTERN_STEP
#define PATTERN_STEP 4099
#endif

static float defined_reciprocal(float x) { return trivet_divide(1.0F, x); }
static float defined_exp(float x) { return trivet_exp(x); }
static float defined_expm1(float x) { return trivet_expm1(x); }
static float defined_ln(float x) { return trivet_ln(x); }
static float defined_inverse_root(float x) { return trivet_inverse_root(x); }
static float defined_relu(float x) { return trivet_relu(x); }
static float defined_leaky_relu(float x) { return trivet_leaky_relu(x, 0.01F); }
static float defined_clip(float x) { return trivet_clip(x, -1.0F, 6.0F); }
static float defined_elu(float x) { return trivet_elu(x, 1.0F); }
static float defined_tanh(float x) { return trivet_tanh(x); }
static float defined_sigmoid(float x) { return trivet_sigmoid(x); }
static float defined_silu(float x) { return trivet_silu(x); }
static float defined_gelu(float x) { return trivet_gelu(x); }
static float defined_gelu_tanh(float x) { return trivet_gelu_tanh(x); }
static float defined_softplus(float x) { return trivet_softplus(x, 20.0F); }
static float defined_selu(float x) { return trivet_selu(x); }
static float defined_l2_norm(float x) { return trivet_l2_norm(x); }

static double true_reciprocal(double x) { return 1 / x; }
static double true_inverse_root(double x) { return 1 / sqrt(x); }
static double true_relu(double x) { return fmax(x, 0); }
static double true_leaky_relu(double x) { return x < 0 ? 0.01F * x : x; }
static double true_clip(double x) { return fmin(fmax(x, -1), 6); }
static double true_elu(double x) { return x < 0 ? expm1(x) : x; }
static double true_sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double true_softplus(double x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }

static double true_selu(double x) {
    return 1.0507009873554805 * (x < 0 ? 1.6732632423543772 * expm1(x) : x);
}

/* The limit at minus infinity is 0. */
static double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }
static double true_silu(double x) { return gated(x, true_sigmoid(x)); }
static double true_gelu(double x) { return gated(x, erfc(-x / M_SQRT2) / 2); }
static double true_gelu_tanh(double x) {
    return gated(x, true_sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)));
}

static const struct function {
    const char *name;
    float (*defined)(float);
    double (*reference)(double);
    float low, high;
    double ulps; /* for an activation, as docs/models.md states */
} functions[] = {
    {"reciprocal", defined_reciprocal, true_reciprocal, 1, 0x1p64F, 0.6},
    {"exp", defined_exp, exp, -INFINITY, 0, 1.1},
    {"expm1", defined_expm1, expm1, -INFINITY, 0, 1.1},
    {"ln", defined_ln, log, 1, FLT_MAX, 1.3},
    {"inverse root", defined_inverse_root, true_inverse_root, FLT_MIN, FLT_MAX, 2},
    {"relu", defined_relu, true_relu, -INFINITY, INFINITY, 0},
    {"leaky_relu", defined_leaky_relu, true_leaky_relu, -INFINITY, INFINITY, 0.5},
    {"clip", defined_clip, true_clip, -INFINITY, INFINITY, 0},
    {"elu", defined_elu, true_elu, -INFINITY, INFINITY, 1.1},
    {"tanh", defined_tanh, tanh, -INFINITY, INFINITY, 3},
    {"sigmoid", defined_sigmoid, true_sigmoid, -INFINITY, INFINITY, 3},
    {"silu", defined_silu, true_silu, -INFINITY, INFINITY, 4},
    {"gelu", defined_gelu, true_gelu, -INFINITY, INFINITY, 7},
    {"gelu_tanh", defined_gelu_tanh, true_gelu_tanh, -INFINITY, INFINITY, 4},
    {"softplus", defined_softplus, true_softplus, -INFINITY, INFINITY, 3},
    {"selu", defined_selu, true_selu, -INFINITY, FLT_MAX / 2, 3},
    {"L2 norm", defined_l2_norm, sqrt, 0x1p-64F, 0x1p64F, 0.6},
};

/* In units in the last place of a float32, denormals included. NaN if the result is. */
static double error_at(const struct function *function, float x) {
    const double result = function->defined(x);
    const double wanted = function->reference(x);
    if (result == wanted) return 0;
    return fabs(result - wanted) / ldexp(1, ilogb(fmax(fabs(wanted), FLT_MIN)) - 23);
}

static void check_all_at(float x) {
    for (const struct function *function = functions;
         function < functions + TRIVET_COUNT(functions); function++) {
        if (!(x >= function->low && x <= function->high)) continue;
        const double error = error_at(function, x);
        if (!(error <= function->ulps))
            ck_abort_msg("%s(%a) is %a, which is %g ulp out", function->name, x,
                         function->defined(x), error);
    }
}

START_TEST(is_accurate_over_its_whole_range) {
    for (uint64_t bits = 0; bits <= UINT32_MAX; bits += PATTERN_STEP)
        check_all_at(trivet_float((uint32_t)bits));
}

START_TEST(is_accurate_at_the_edges) {
    const float edges[] = {0,  0x1p-149F, FLT_MIN, 1,   11,      15,      32,
                           87, 88,        104,     128, 0x1p64F, FLT_MAX, INFINITY};
    for (size_t at = 0; at < TRIVET_COUNT(edges); at++)
        for (int sign = -1; sign <= 1; sign += 2) {
            const float edge = (float)sign * edges[at];
            check_all_at(nextafterf(edge, -INFINITY));
            check_all_at(edge);
            check_all_at(nextafterf(edge, INFINITY));
        }
}

START_TEST(keeps_every_form_of_nan) {
    const uint32_t forms[] = {0x7FC00000, 0xFFC00000, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001};
    for (size_t at = 0; at < TRIVET_COUNT(forms); at++)
        for (size_t i = 0; i < TRIVET_COUNT(functions); i++)
            ck_assert_msg(isnan(functions[i].defined(trivet_float(forms[at]))), "%s loses NaN %08x",
                          functions[i].name, forms[at]);
}

START_TEST(is_exact_where_users_look) {
    ck_assert_float_eq(trivet_exp(0), 1);
    ck_assert_float_eq(trivet_exp(-INFINITY), 0);
    ck_assert_float_eq(trivet_ln(1), 0);
    ck_assert_float_eq(trivet_divide(1, 1), 1);
    ck_assert_float_eq(trivet_divide(1, 8), 0.125F);
    ck_assert_float_eq(trivet_sigmoid(0), 0.5F);
    ck_assert_float_eq(trivet_sigmoid(INFINITY), 1);
    ck_assert_float_eq(trivet_sigmoid(-INFINITY), 0);
    ck_assert_float_eq(trivet_tanh(0), 0);
    ck_assert_float_eq(trivet_tanh(INFINITY), 1);
    ck_assert_float_eq(trivet_tanh(-INFINITY), -1);
    ck_assert_float_eq(trivet_elu(-INFINITY, 2), -2);
    ck_assert_float_eq(trivet_softplus(-INFINITY, 20), 0);
    ck_assert_float_eq(trivet_selu(0), 0);
    ck_assert_float_eq(trivet_selu(INFINITY), INFINITY);
    ck_assert_float_eq(trivet_l2_norm(0), 0);
    ck_assert_float_eq(trivet_l2_norm(49), 7);
    ck_assert_float_eq(trivet_silu(-INFINITY), 0);
    ck_assert_float_eq(trivet_gelu(-INFINITY), 0);
    ck_assert_float_eq(trivet_gelu_tanh(-INFINITY), 0);
}

UNIT_MAIN("activations", is_accurate_over_its_whole_range, is_accurate_at_the_edges,
          keeps_every_form_of_nan, is_exact_where_users_look)
