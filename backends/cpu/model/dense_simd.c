/* Dense steps. A tile of rows x outputs stays in registers while the inputs are added in order:
 * each input is broadcast, and multiplies one line of each of the tile's panels. A lane is an
 * output, so no sum is ever split, whatever the tile.
 *
 *     for each stretch of inputs          (partial sums wait in y)
 *         for each strip of outputs       (its weights stay in cache)
 *             for each tile of rows       (which fetch the next strip's weights meanwhile) */
#include "backends/cpu/model/predict.h"
#include "backends/cpu/simd.h"

enum {
    STRETCH_INPUTS = 512,
    STRIP_VECTORS = TRIVET_REGISTERS / 8,
    /* A single row needs a wider strip to hide the latency of a multiply-add. */
    MOST_VECTORS = 8,
    MOST_ROWS = 12,
    /* Weights of a smaller step are taken to be in cache already. */
    FETCH_AHEAD_WEIGHTS = 16384
};

typedef struct tile {
    const float *x;
    const float *weights;
    const float *start; /* the bias, or the partial sums */
    const float *ahead; /* a panel to prefetch */
    float *y;
    size_t x_stride, start_stride, y_stride, panel_stride;
    size_t inputs;
    float least; /* a lower clamp on the results */
} tile;

TRIVET_INLINE void multiply_tile(const tile *at, size_t rows, size_t vectors, bool fetch) {
    trivet_floats sums[MOST_ROWS][MOST_VECTORS];
    TRIVET_UNROLL for (size_t row = 0; row < rows; row++) {
        TRIVET_UNROLL for (size_t v = 0; v < vectors; v++) {
            sums[row][v] = trivet_load(at->start + row * at->start_stride + v * TRIVET_WIDTH);
        }
    }
    size_t input = 0;
    do {
        trivet_floats weights[MOST_VECTORS];
        TRIVET_UNROLL for (size_t v = 0; v < vectors; v++) {
            const size_t output = v * TRIVET_WIDTH;
            weights[v] = trivet_load(at->weights + output / TRIVET_PANEL * at->panel_stride +
                                     input * TRIVET_PANEL + output % TRIVET_PANEL);
        }
        if (fetch) __builtin_prefetch(at->ahead + input * TRIVET_PANEL, 0, 2);
        TRIVET_UNROLL for (size_t row = 0; row < rows; row++) {
            const trivet_floats x = trivet_splat(at->x[row * at->x_stride + input]);
            TRIVET_UNROLL for (size_t v = 0; v < vectors; v++) {
                sums[row][v] = trivet_fma_floats(x, weights[v], sums[row][v]);
            }
        }
    } while (++input < at->inputs);
    const trivet_floats least = trivet_splat(at->least);
    float *const y = at->y;
    const size_t y_stride = at->y_stride;
    TRIVET_UNROLL for (size_t row = 0; row < rows; row++) {
        TRIVET_UNROLL for (size_t v = 0; v < vectors; v++) {
            trivet_store_floats(y + row * y_stride + v * TRIVET_WIDTH,
                                trivet_at_least_floats(sums[row][v], least));
        }
    }
}

/* Does as many tiles of this shape as fit in `count` rows, and returns the rows that are left. */
TRIVET_INLINE size_t multiply_tiles(tile *at, size_t count, size_t rows, size_t vectors,
                                    size_t *panels_to_fetch) {
    for (; count >= rows; count -= rows) {
        if (vectors == STRIP_VECTORS && *panels_to_fetch) {
            multiply_tile(at, rows, vectors, true);
            at->ahead += at->panel_stride;
            --*panels_to_fetch;
        } else {
            multiply_tile(at, rows, vectors, false);
        }
        at->x += rows * at->x_stride;
        at->start += rows * at->start_stride;
        at->y += rows * at->y_stride;
    }
    return count;
}

TRIVET_INLINE void multiply_strip(tile at, size_t count, size_t vectors, size_t panels_to_fetch) {
    const size_t rows = vectors < STRIP_VECTORS ? MOST_ROWS : MOST_ROWS / 2;
    if (vectors < MOST_VECTORS) {
        count = multiply_tiles(&at, count, rows, vectors, &panels_to_fetch);
        count = multiply_tiles(&at, count, 4, vectors, &panels_to_fetch);
        count = multiply_tiles(&at, count, 2, vectors, &panels_to_fetch);
    }
    multiply_tiles(&at, count, 1, vectors, &panels_to_fetch);
}

/* Does the widest strip that `vectors` allows, and returns its width in vectors. */
static size_t multiply_widest_strip(const tile *at, size_t count, size_t vectors,
                                    size_t panels_to_fetch) {
    if (count == 1 && vectors >= MOST_VECTORS) {
        multiply_strip(*at, 1, MOST_VECTORS, 0);
        return MOST_VECTORS;
    }
    if (STRIP_VECTORS >= 4 && vectors >= 4) {
        multiply_strip(*at, count, 4, panels_to_fetch);
        return 4;
    }
    if (vectors >= 2) {
        multiply_strip(*at, count, 2, panels_to_fetch);
        return 2;
    }
    multiply_strip(*at, count, 1, 0);
    return 1;
}

static void multiply_stretch(const trivet_cpu_rows *rows, size_t first_input, size_t inputs) {
    const trivet_program_step *step = rows->step;
    const float *weights = rows->numbers + step->weights;
    const bool ends = first_input + inputs == step->inputs;
    const bool fetch = step->inputs * step->outputs >= FETCH_AHEAD_WEIGHTS;
    const size_t strip_panels = trivet_divide_up(STRIP_VECTORS * TRIVET_WIDTH, TRIVET_PANEL);
    tile at = {.x = rows->x + first_input,
               .x_stride = rows->x_stride,
               .start_stride = first_input ? rows->y_stride : 0,
               .y_stride = rows->y_stride,
               .panel_stride = step->inputs * TRIVET_PANEL,
               .inputs = inputs,
               .least = ends && step->activation == TRIVET_ACTIVATION_RELU ? 0.0F : -INFINITY};
    for (size_t output = rows->first_output; output < rows->end_output;) {
        const size_t left = rows->end_output - output;
        const bool more = fetch && left >= 2 * strip_panels * TRIVET_PANEL;
        at.weights = weights + trivet_program_weight_at(step->inputs, output, first_input);
        at.ahead = more ? at.weights + strip_panels * at.panel_stride : NULL;
        at.y = rows->y + output;
        at.start = first_input ? at.y : rows->numbers + step->bias + output;
        output += TRIVET_WIDTH * multiply_widest_strip(&at, rows->count,
                                                       trivet_divide_up(left, TRIVET_WIDTH),
                                                       more ? strip_panels : 0);
    }
}

static void multiply(const trivet_cpu_rows *rows) {
    const size_t inputs = rows->step->inputs;
    /* One row uses each weight once, so there is nothing to keep in cache. */
    const size_t stretch = rows->count == 1 ? inputs : STRETCH_INPUTS;
    for (size_t first = 0; first < inputs; first += stretch)
        multiply_stretch(rows, first, trivet_min(stretch, inputs - first));
}

const trivet_cpu_dense TRIVET_SIMD(trivet_cpu_dense) = {.multiply = multiply};
