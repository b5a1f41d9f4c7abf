#include "tests/conformance/support/data.h"

#include "tests/conformance/oracle/arithmetic.h"

#include <float.h>

const size_t edges[EDGE_COUNT] = {1,  2,  3,  4,  5,  6,  7,   8,   9,   15,  16,  17,
                                  31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, LAST_EDGE};

static uint64_t state;

void seed_from(const char *name, uint64_t number) {
    state = mix(number);
    for (; *name; name++) state = mix(state + (unsigned char)*name);
}

uint64_t random_bits(void) {
    state += 0x9E3779B97F4A7C15U;
    return mix(state);
}

size_t below(size_t limit) { return random_bits() % limit; }

bool one_in(size_t chances) { return below(chances) == 0; }

float uniform(float low, float high) {
    return fmaf((float)(random_bits() >> 40) * 0x1p-24F, high - low, low);
}

float gaussian(void) {
    const uint64_t bits = random_bits();
    int sum = -2 * UINT16_MAX;
    for (int shift = 0; shift < 64; shift += 16) sum += (uint16_t)(bits >> shift);
    return (float)sum / 37837.0F;
}

trivet_matrix zeros(size_t rows, size_t columns) {
    return trivet_matrix_of(NEW(float, rows *columns), rows, columns);
}

float *row_of(trivet_matrix dense, size_t row) { return (float *)dense.data + row * dense.columns; }

trivet_matrix gaussians(size_t rows, size_t columns) {
    const trivet_matrix matrix = zeros(rows, columns);
    for (size_t at = 0; at < rows * columns; at++) row_of(matrix, 0)[at] = gaussian();
    return matrix;
}

trivet_matrix spread_as(spread kind, size_t rows, size_t columns) {
    enum { CLUSTERS = 20 };
    const trivet_matrix centres = gaussians(CLUSTERS, columns);
    const trivet_matrix matrix = gaussians(rows, columns);
    if (kind == OUTLIER_DIMENSIONS)
        for (size_t outlier = 0; outlier < 3; outlier++) row_of(centres, 0)[below(columns)] = 25;
    for (size_t row = 0; row < rows && kind != GAUSSIAN; row++) {
        const float *centre = row_of(centres, kind == TIGHT_CLUSTERS ? below(CLUSTERS) : 0);
        const float noise = kind == TIGHT_CLUSTERS ? 0.02F : 0.42F;
        float *values = row_of(matrix, row);
        for (size_t at = 0; at < columns; at++)
            values[at] = kind == FEW_VALUES ? (float)below(3) - 1 : centre[at] + noise * values[at];
    }
    return matrix;
}

trivet_matrix extreme_vectors(size_t count) {
    const float sizes[] = {0, FLT_TRUE_MIN, 1e-42F, FLT_MIN, 1e-20F, 1, 1e20F, FLT_MAX};
    const trivet_matrix vectors = zeros(count, NARROW);
    for (size_t row = 0; row < count; row++) {
        /* Each size alone, and then mixed with each other. */
        const float own[] = {sizes[row % COUNT(sizes)], sizes[row / COUNT(sizes) % COUNT(sizes)]};
        for (size_t at = 0; at < NARROW; at++) {
            const float size = ANY_OF(own);
            row_of(vectors, row)[at] = size * (one_in(4) ? 1 : uniform(-1, 1));
        }
    }
    return vectors;
}

trivet_matrix scaled_by(trivet_matrix matrix, float factor) {
    const trivet_matrix scaled = zeros(matrix.rows, matrix.columns);
    for (size_t row = 0; row < matrix.rows; row++)
        for (size_t column = 0; column < matrix.columns; column++)
            row_of(scaled, row)[column] = element(&matrix, row, column) * factor;
    return scaled;
}

trivet_matrix near(trivet_matrix matrix, size_t count, float noise) {
    const trivet_matrix copies = scaled_by(repeated(matrix, count), 1);
    for (size_t at = 0; at < count * matrix.columns; at++)
        row_of(copies, 0)[at] += noise * gaussian();
    return copies;
}

trivet_matrix rows_of(trivet_matrix matrix, size_t first, size_t count) {
    return trivet_matrix_slice(&matrix, first, count);
}

trivet_matrix repeated(trivet_matrix matrix, size_t count) {
    matrix.rows = count;
    matrix.row_stride = 0;
    return matrix;
}

static float from_float16(unsigned bits) {
    const int exponent = (int)(bits >> 10 & 31);
    const float fraction = (float)(bits & 1023);
    float magnitude = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
    if (exponent == 31) magnitude = fraction > 0 ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

float element(const trivet_matrix *matrix, size_t row, size_t column) {
    const char *at = (const char *)matrix->data + (ptrdiff_t)row * matrix->row_stride +
                     (ptrdiff_t)column * matrix->column_stride;
    if (matrix->type == TRIVET_FLOAT32) return *(float *)memcpy(&(float){0}, at, sizeof(float));
    if (matrix->type == TRIVET_FLOAT64)
        return (float)*(double *)memcpy(&(double){0}, at, sizeof(double));
    const uint32_t bits = *(uint16_t *)memcpy(&(uint16_t){0}, at, sizeof(uint16_t));
    return matrix->type == TRIVET_FLOAT16 ? from_float16(bits) : float_of(bits << 16);
}

trivet_id *ids_from(trivet_id first, size_t count) {
    trivet_id *ids = NEW(trivet_id, count);
    for (size_t index = 0; index < count; index++) ids[index] = first + index;
    return ids;
}

trivet_id *scattered_ids(size_t count) {
    trivet_id *ids = NEW(trivet_id, count);
    for (size_t index = 0; index < count; index++) ids[index] = random_bits();
    return ids;
}

trivet_names random_tags(size_t most, size_t distinct) {
    const size_t count = below(most + 1);
    const char **tags = NEW(const char *, count);
    for (size_t index = 0; index < count; index++) tags[index] = text("tag%zu", below(distinct));
    return (trivet_names){tags, count};
}

trivet_filter *new_filters(size_t count) {
    trivet_filter *filters = NEW(trivet_filter, count);
    for (size_t index = 0; index < count; index++)
        trivet_filter_init(&filters[index], sizeof *filters);
    return filters;
}

trivet_filter *random_filters(size_t count, size_t distinct_tags, const trivet_id *ids,
                              size_t id_count) {
    trivet_filter *filters = new_filters(count);
    for (trivet_filter *filter = filters; filter < filters + count; filter++) {
        /* One more than there are, so that some name a tag that nothing has. */
        if (one_in(2)) filter->require = random_tags(2, distinct_tags + 1);
        if (one_in(2)) filter->any = random_tags(4, distinct_tags + 1);
        if (one_in(2)) filter->forbid = random_tags(3, distinct_tags + 1);
        if (one_in(4)) filter->min_score = uniform(-0.3F, 0.6F);
        if (one_in(2)) continue;
        filter->excluded_count = below(id_count < 100 ? id_count + 1 : 100);
        trivet_id *excluded = scattered_ids(filter->excluded_count);
        for (size_t index = 1; index < filter->excluded_count; index++)
            excluded[index] = ids[below(id_count)];
        filter->excluded = excluded;
    }
    return filters;
}

void add_random_lists(trivet_filter *filters, size_t count, const trivet_id *ids, size_t id_count) {
    for (trivet_filter *filter = filters; filter < filters + count; filter++) {
        if (one_in(2)) continue;
        filter->only_count = below(one_in(2) ? 5 : 2 * id_count + 1);
        trivet_id *only = scattered_ids(filter->only_count + 1);
        for (size_t index = 0; id_count && index < filter->only_count; index++)
            if (!one_in(8)) only[index] = ids[below(id_count)];
        filter->only = only;
    }
}
