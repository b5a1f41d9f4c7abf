#include "runtime/base/matrix.h"
#include "tests/unit/unit.h"

#include <math.h>

enum { HALVES = 1 << 16, ROWS = 3, COLUMNS = 5, STRIDE = 8 };

/* A 16-bit float's value, from the definition of the format. */
static double decode(unsigned bits, int fraction_bits) {
    const int top = (1 << (15 - fraction_bits)) - 1;
    const int exponent = (int)(bits >> fraction_bits) & top;
    const double fraction = ldexp(bits % (1U << fraction_bits), -fraction_bits);
    double size = exponent ? ldexp(1 + fraction, exponent - top / 2) : ldexp(fraction, 1 - top / 2);
    if (exponent == top) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -size : size;
}

static void check_every_value(trivet_type type, int fraction_bits) {
    static uint16_t halves[HALVES];
    static float values[HALVES];
    for (unsigned bits = 0; bits < HALVES; bits++) halves[bits] = (uint16_t)bits;
    trivet_matrix_read(&(trivet_matrix){halves, 1, HALVES, 0, 2, type}, 0, 1, HALVES, values);
    for (unsigned bits = 0; bits < HALVES; bits++) {
        const double expected = decode(bits, fraction_bits);
        const bool same = values[bits] == expected && !signbit(values[bits]) == !signbit(expected);
        if (isnan(expected) ? !isnan(values[bits]) : !same)
            ck_abort_msg("%04x is read as %a, not %a", bits, values[bits], expected);
    }
}

START_TEST(every_float16_is_exact) { check_every_value(TRIVET_FLOAT16, 10); }

START_TEST(every_bfloat16_is_exact) { check_every_value(TRIVET_BFLOAT16, 7); }

START_TEST(float64_rounds_to_nearest_even) {
    const double given[] = {1 + 0x1p-24, 1 + 0x3p-24, 0x1p-149, 0x1p-151, -1e300};
    const float expected[] = {1, 1 + 0x1p-22F, 0x1p-149F, 0, -INFINITY};
    float values[COLUMNS];
    trivet_matrix_read(&(trivet_matrix){given, 1, COLUMNS, 0, 8, TRIVET_FLOAT64}, 0, 1, COLUMNS,
                       values);
    for (size_t i = 0; i < COLUMNS; i++) ck_assert(values[i] == expected[i]);
}

/* Writes 1 + step / 16, which every type holds exactly. */
static void store(char *at, trivet_type type, unsigned step) {
    const double wide = 1 + step / 16.0;
    const float single = (float)wide;
    const uint16_t half = type == TRIVET_FLOAT16 ? 0x3C00 + (step << 6) : 0x3F80 + (step << 3);
    if (type == TRIVET_FLOAT64)
        memcpy(at, &wide, sizeof wide);
    else if (type == TRIVET_FLOAT32)
        memcpy(at, &single, sizeof single);
    else
        memcpy(at, &half, sizeof half);
}

static void check_layout(trivet_type type, size_t shift, ptrdiff_t row_stride,
                         ptrdiff_t column_stride, size_t stride) {
    _Alignas(8) char room[1024] = {0};
    char *origin = room + sizeof room / 2 + shift;
    for (int at = 0; at < ROWS * COLUMNS; at++)
        store(origin + at / COLUMNS * row_stride + at % COLUMNS * column_stride, type,
              (unsigned)at);
    const trivet_matrix matrix = {origin, ROWS, COLUMNS, row_stride, column_stride, type};
    float values[ROWS * STRIDE];
    for (size_t at = 0; at < TRIVET_COUNT(values); at++) values[at] = -1;
    trivet_matrix_read(&matrix, 1, 2, stride, values);
    for (size_t at = 0; at < 2 * stride; at++) {
        const size_t step = (row_stride ? 1 + at / stride : ROWS - 1) * COLUMNS + at % stride;
        ck_assert_float_eq(values[at], at % stride < COLUMNS ? 1 + (float)step / 16 : 0);
    }
    ck_assert_float_eq(values[2 * stride], -1);
    const bool direct =
        type == TRIVET_FLOAT32 && column_stride == 4 && shift % 4 == 0 && row_stride % 4 == 0;
    ck_assert(trivet_matrix_direct_row(&matrix, 1) ==
              (direct ? (void *)(origin + row_stride) : NULL));
}

START_TEST(any_stride_and_alignment_gives_the_same_rows) {
    const ptrdiff_t sizes[] = {
        [TRIVET_FLOAT32] = 4, [TRIVET_FLOAT64] = 8, [TRIVET_FLOAT16] = 2, [TRIVET_BFLOAT16] = 2};
    for (trivet_type type = TRIVET_FLOAT32; type <= TRIVET_BFLOAT16; type++) {
        const ptrdiff_t size = sizes[type];
        const ptrdiff_t row = COLUMNS * size;
        const ptrdiff_t layouts[][2] = {{row, size},  {2 * row, size}, {row + 1, size},
                                        {-row, size}, {row, -size},    {size, ROWS * size},
                                        {0, size}};
        for (size_t i = 0; i < TRIVET_COUNT(layouts); i++)
            for (size_t shift = 0; shift < 8; shift++) {
                check_layout(type, shift, layouts[i][0], layouts[i][1], COLUMNS);
                check_layout(type, shift, layouts[i][0], layouts[i][1], STRIDE);
            }
    }
}

START_TEST(a_slice_ends_with_the_matrix) {
    const float data[ROWS * COLUMNS] = {0};
    const trivet_matrix matrix = trivet_matrix_of(data, ROWS, COLUMNS);
    const trivet_matrix rest = trivet_matrix_slice(&matrix, 1, SIZE_MAX);
    ck_assert(rest.data == data + COLUMNS && rest.rows == ROWS - 1 && rest.columns == COLUMNS);
    ck_assert_uint_eq(trivet_matrix_slice(&matrix, ROWS, 1).rows, 0);
    ck_assert_uint_eq(trivet_matrix_slice(&matrix, SIZE_MAX, 2).rows, 0);
    ck_assert_uint_eq(trivet_matrix_slice(NULL, 0, 1).rows, 0);
}

static void assert_refused(const trivet_matrix *matrix, trivet_status status, const char *cause) {
    trivet_error error;
    ck_assert_int_eq(trivet_matrix_check_width(matrix, "queries", COLUMNS, &error), status);
    ck_assert(strstr(error.message, "queries") && strstr(error.message, cause));
}

START_TEST(a_matrix_that_cannot_be_read_is_refused_with_the_cause) {
    const float data = 0;
    ASSERT_OK(trivet_matrix_check_width(&(trivet_matrix){0}, "queries", COLUMNS, NULL));
    assert_refused(NULL, TRIVET_ERROR_ARGUMENT, "NULL");
    assert_refused(&(trivet_matrix){.rows = 1, .columns = COLUMNS}, TRIVET_ERROR_ARGUMENT, "data");
    assert_refused(&(trivet_matrix){.type = (trivet_type)9}, TRIVET_ERROR_ARGUMENT, "type");
    assert_refused(&(trivet_matrix){.data = &data, .rows = 1, .columns = 1}, TRIVET_ERROR_ARGUMENT,
                   "dimension 1");
    assert_refused(&(trivet_matrix){.data = &data, .rows = SIZE_MAX / 2, .columns = COLUMNS},
                   TRIVET_ERROR_LIMIT, "too large");
}

UNIT_MAIN("matrix", every_float16_is_exact, every_bfloat16_is_exact, float64_rounds_to_nearest_even,
          any_stride_and_alignment_gives_the_same_rows, a_slice_ends_with_the_matrix,
          a_matrix_that_cannot_be_read_is_refused_with_the_cause)
