/* Every operation reads every type and layout of matrix, from any kind of memory. */
#include "tests/conformance/support/cosine.h"
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

#include <stdio.h>
#include <sys/mman.h>

typedef enum layout {
    DENSE,
    MISALIGNED,
    PADDED_ROWS, /* by one byte, so that each row is aligned differently */
    EVERY_SECOND_COLUMN,
    COLUMN_MAJOR,
    ROWS_REVERSED,
    BOTH_REVERSED,
    ONE_ROW_REPEATED,
    ONE_COLUMN_REPEATED,
    LAYOUT_COUNT
} layout;

typedef struct source {
    trivet_type type;
    layout order;
    void *(*allocate)(size_t bytes);
} source;

static const ptrdiff_t element_bytes[] = {
    [TRIVET_FLOAT32] = 4, [TRIVET_FLOAT64] = 8, [TRIVET_FLOAT16] = 2, [TRIVET_BFLOAT16] = 2};

static void write_random(char *at, trivet_type type) {
    const float single = gaussian();
    /* Between two floats, so that it has to be rounded. */
    const double precise = single + gaussian() * 1e-7;
    /* A float16 with any exponent up to 2's, the denormal one included. */
    const size_t half_sign = below(2) << 15;
    const uint16_t half = type == TRIVET_FLOAT16 ? (uint16_t)(half_sign | below(17 << 10))
                                                 : (uint16_t)(bits_of(single) >> 16);
    const void *values[] = {&single, &precise, &half, &half};
    memcpy(at, values[type], (size_t)element_bytes[type]);
}

static trivet_matrix shaped(source from, size_t rows, size_t columns) {
    const ptrdiff_t size = element_bytes[from.type];
    const ptrdiff_t row = size * (ptrdiff_t)columns;
    const ptrdiff_t strides[LAYOUT_COUNT][2] = {[DENSE] = {row, size},
                                                [MISALIGNED] = {row, size},
                                                [PADDED_ROWS] = {row + 1, size},
                                                [EVERY_SECOND_COLUMN] = {2 * row, 2 * size},
                                                [COLUMN_MAJOR] = {size, size * (ptrdiff_t)rows},
                                                [ROWS_REVERSED] = {-row, size},
                                                [BOTH_REVERSED] = {-row, -size},
                                                [ONE_ROW_REPEATED] = {0, size},
                                                [ONE_COLUMN_REPEATED] = {size, 0}};
    return (trivet_matrix){NULL,     rows, columns, strides[from.order][0], strides[from.order][1],
                           from.type};
}

/* It takes no more memory than it spans, and its gaps hold NaN. */
static trivet_matrix matrix_from(source from, size_t rows, size_t columns) {
    trivet_matrix matrix = shaped(from, rows, columns);
    const ptrdiff_t down = matrix.row_stride * (ptrdiff_t)(rows - 1);
    const ptrdiff_t across = matrix.column_stride * (ptrdiff_t)(columns - 1);
    const ptrdiff_t before =
        (from.order == MISALIGNED) - (down < 0 ? down : 0) - (across < 0 ? across : 0);
    const size_t bytes = (size_t)(before + (down > 0 ? down : 0) + (across > 0 ? across : 0) +
                                  element_bytes[from.type]);
    char *first = (char *)memset(from.allocate(bytes), 0xFF, bytes) + before;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++)
        for (ptrdiff_t column = 0; column < (ptrdiff_t)columns; column++)
            write_random(first + row * matrix.row_stride + column * matrix.column_stride,
                         from.type);
    matrix.data = first;
    return matrix;
}

/* `vectors` is NARROW, and `inputs` has as many rows, of the reference model's width. */
static void use_everywhere(trivet_matrix vectors, trivet_matrix inputs) {
    const trivet_matrix some = rows_of(vectors, 1, 4);
    search(table_of(some), vectors, 3);
    cosine_pairs(vectors, gaussians(vectors.rows, NARROW));
    cosine_all_pairs(some, vectors);
    predict(reference_model(), inputs);

    request asked = request_for(vectors);
    trivet_agent *agents = agents_with(some);
    agents[0].vectors = some;
    use_model(&asked, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 0);
    asked.policy.model_attributes = &(trivet_names){0};
    asked.tasks.features = inputs;
    asked.tasks.features.columns = 5;
    score(roster_of(agents, some.rows), &asked, 2);
}

static void use_source(source from, size_t rows) {
    note("type %d, layout %d", from.type, from.order);
    const trivet_matrix vectors = matrix_from(from, rows, NARROW);
    use_everywhere(vectors, matrix_from(from, rows, 32));
}

CASE(each_type, small) {
    for (trivet_type type = 0; type < COUNT(element_bytes); type++)
        use_source((source){type, PADDED_ROWS, scratch}, 5);
}

CASE(each_type_in_each_layout, large) {
    for (trivet_type type = 0; type < COUNT(element_bytes); type++)
        for (layout order = 0; order < LAYOUT_COUNT; order++)
            use_source((source){type, order, scratch}, 19);
}

CASE(large_batches_that_need_converting, large) {
    use_source((source){TRIVET_FLOAT64, BOTH_REVERSED, scratch}, 5000);
    use_source((source){TRIVET_FLOAT16, COLUMN_MAJOR, scratch}, 5000);
}

CASE(a_models_numbers_in_each_type_and_layout, large) {
    for (size_t index = 0; index < COUNT(element_bytes) * LAYOUT_COUNT; index++) {
        const source from = {index / LAYOUT_COUNT, index % LAYOUT_COUNT, scratch};
        note("type %d, layout %d", from.type, from.order);
        model *net = new_model(5);
        trivet_step *dense = add_dense(net, 7, TRIVET_ACTIVATION_NONE);
        dense->weights = matrix_from(from, 7, 5);
        dense->bias = matrix_from(from, 1, 7);
        add_step(net, TRIVET_STEP_SCALE_SHIFT, TRIVET_ACTIVATION_NONE)->scale =
            matrix_from(from, 1, 7);
        predict(net, gaussians(3, 5));
    }
}

static void destroy_buffer(void *buffer) { trivet_buffer_destroy(here->runtime, buffer); }

static void *pool_buffer(size_t bytes) {
    void *buffer = NULL;
    OK(trivet_buffer_create(here->runtime, bytes, &buffer, &why));
    defer(destroy_buffer, buffer);
    EXPECT((uintptr_t)buffer % TRIVET_BUFFER_ALIGNMENT == 0);
    return buffer;
}

CASE(a_pool_buffer_as_input, small) { use_source((source){TRIVET_FLOAT32, DENSE, pool_buffer}, 9); }

CASE(pool_buffers_in_each_layout, large) {
    for (layout order = 0; order < LAYOUT_COUNT; order++)
        use_source((source){TRIVET_FLOAT32, order, pool_buffer}, 700);
    use_source((source){TRIVET_FLOAT16, DENSE, pool_buffer}, 700);
    use_source((source){TRIVET_FLOAT32, DENSE, pool_buffer}, 9000);
}

CASE(a_pool_buffer_is_read_afresh_by_each_call, small) {
    enum { BATCH = 6 };
    const size_t bytes = (size_t)BATCH * NARROW * sizeof(float);
    const trivet_matrix queries = trivet_matrix_of(pool_buffer(bytes), BATCH, NARROW);
    table *in = table_of(gaussians(70, NARROW));
    for (size_t first = 0; first < 3; first++) {
        memcpy(row_of(queries, 0), gaussians(BATCH, NARROW).data, bytes);
        search(in, rows_of(queries, first, BATCH), 3);
    }
}

enum { MAPPED_BYTES = 1 << 16 };

static void unmap(void *mapping) { (void)munmap(mapping, MAPPED_BYTES); }

/* A write to the input, even of the same value, would end the program. */
CASE(every_second_row_of_a_read_only_mapped_file, small) {
    FILE *file = tmpfile();
    EXPECT(file);
    const bool written =
        fwrite(gaussians(1, MAPPED_BYTES / sizeof(float)).data, MAPPED_BYTES, 1, file) == 1;
    void *mapping = mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, fileno(file), 0);
    EXPECT(fclose(file) == 0 && written && mapping != MAP_FAILED);
    defer(unmap, mapping);
    trivet_matrix vectors = trivet_matrix_of(mapping, 10, NARROW);
    trivet_matrix inputs = trivet_matrix_of(mapping, 10, 32);
    vectors.row_stride *= 2;
    inputs.row_stride *= 2;
    use_everywhere(vectors, inputs);
}
