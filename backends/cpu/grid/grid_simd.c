#include "backends/cpu/grid/grid.h"

#include "backends/cpu/simd.h"

enum { SHUFFLED_COLOURS = 16, WIDTH = TRIVET_WIDTH * sizeof(float) };

typedef uint8_t bytes __attribute__((vector_size(WIDTH)));

static inline bytes load(const uint8_t *from) {
    bytes cells;
    memcpy(&cells, from, WIDTH);
    return cells;
}

/* Looks a vector of cells up in one instruction, if all are among the first 16 colours. */
static inline bool shuffle(const uint8_t *table, bytes *cells) {
#if defined(TRIVET_BUILD_AVX512)
    if (_mm512_cmpge_epu8_mask((__m512i)*cells, _mm512_set1_epi8(SHUFFLED_COLOURS))) return false;
    *cells = (bytes)_mm512_shuffle_epi8(
        _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)), (__m512i)*cells);
    return true;
#elif defined(TRIVET_BUILD_AVX2)
    if (!_mm256_testz_si256((__m256i)*cells, _mm256_set1_epi8(-SHUFFLED_COLOURS))) return false;
    *cells = (bytes)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), (__m256i)*cells);
    return true;
#elif defined(__aarch64__)
    if (vmaxvq_u8((uint8x16_t)*cells) >= SHUFFLED_COLOURS) return false;
    *cells = (bytes)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)*cells);
    return true;
#else
    (void)table, (void)*cells;
    return false;
#endif
}

static inline void look_up(const uint8_t *table, uint8_t *cells, size_t count) {
#pragma GCC unroll 8
    for (size_t at = 0; at < count; at++) cells[at] = table[cells[at]];
}

static void recolour(const uint8_t table[TRIVET_GRID_COLOURS], uint8_t *cells, size_t count) {
    for (; count >= WIDTH; cells += WIDTH, count -= WIDTH) {
        bytes some = load(cells);
        if (shuffle(table, &some))
            memcpy(cells, &some, WIDTH);
        else
            look_up(table, cells, WIDTH);
    }
    look_up(table, cells, count);
}

/* Treats the grid as one array, between two rows of zeros. That gives the first and last cell of
 * each row a false neighbour from another row, so those cells are computed again. */
static void mark(const uint8_t marks[2], uint8_t *cells, size_t rows, size_t columns,
                 uint8_t *scratch) {
    const size_t count = rows * columns;
    const uint8_t without = marks[0];
    const uint8_t with = marks[1];
    const uint8_t *above = memset(scratch, 0, columns);
    const uint8_t *own = memcpy(scratch + columns, cells, count);
    const uint8_t *below = own + columns;
    memset(scratch + columns + count, 0, columns + WIDTH);
    for (size_t done = 0; done < count; done += WIDTH) {
        const size_t at = done + WIDTH <= count || count < WIDTH ? done : count - WIDTH;
        const bytes around =
            load(above + at) | load(below + at) | load(own + at - 1) | load(own + at + 1);
        const bytes alone = (bytes)(around == 0);
        const bytes marked = (alone & without) | (~alone & with);
        if (count < WIDTH)
            memcpy(cells, &marked, count);
        else
            memcpy(cells + at, &marked, WIDTH);
    }
    const uint8_t sideways = columns > 1 ? UINT8_MAX : 0;
    for (size_t first = 0; first < count; first += columns) {
        const size_t last = first + columns - 1;
        cells[first] = marks[(above[first] | below[first] | (own[first + 1] & sideways)) != 0];
        cells[last] = marks[(above[last] | below[last] | ((own - 1)[last] & sideways)) != 0];
    }
}

const trivet_cpu_cells TRIVET_SIMD(trivet_cpu_cells) = {.recolour = recolour, .mark = mark};
