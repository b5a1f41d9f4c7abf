/* Seeded inputs. They come from integers and exactly rounded steps, so every machine draws the
 * same. All of them last until the run ends. */
#ifndef CONFORMANCE_DATA_H
#define CONFORMANCE_DATA_H

#include "tests/conformance/support/case.h"

/* Each dimension costs a GPU a compile, so cases use these unless the dimension is their point.
 * Neither is a whole number of 32-lane steps. */
enum { NARROW = 42, WIDE = 385 };

/* Sizes on both sides of those that kernels tile by. */
enum { EDGE_COUNT = 24, LAST_EDGE = 257 };
extern const size_t edges[EDGE_COUNT];

/* A matrix of the listed numbers. */
#define MATRIX(columns, ...)                                                          \
    trivet_matrix_of(copy_of((float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})), \
                     COUNT(((float[]){__VA_ARGS__})) / (columns), columns)

/* One of an array's elements. */
#define ANY_OF(array) ((array)[below(COUNT(array))])

/* How the vectors of a table lie. */
typedef enum spread {
    GAUSSIAN,
    COMMON_DIRECTION,   /* a mean cosine of about 0.85 */
    OUTLIER_DIMENSIONS, /* the same, with three dimensions far larger than the rest */
    TIGHT_CLUSTERS,     /* 20 of them */
    FEW_VALUES,         /* elements are -1, 0 or 1, so many scores tie */
    SPREAD_COUNT
} spread;

void seed_from(const char *name, uint64_t number);
uint64_t random_bits(void);
size_t below(size_t limit);
bool one_in(size_t chances);
float uniform(float low, float high);
float gaussian(void); /* nearly: a sum of four uniform draws */

/* Dense float32 matrices, whose rows row_of gives for writing. */
trivet_matrix zeros(size_t rows, size_t columns);
trivet_matrix gaussians(size_t rows, size_t columns);
trivet_matrix spread_as(spread kind, size_t rows, size_t columns);
trivet_matrix extreme_vectors(size_t count); /* NARROW; from zero and denormal to FLT_MAX */
trivet_matrix scaled_by(trivet_matrix matrix, float factor);
float *row_of(trivet_matrix dense, size_t row);

/* Dense copies of the first row, each with Gaussian noise of this size. */
trivet_matrix near(trivet_matrix matrix, size_t count, float noise);

/* Views of any matrix. */
trivet_matrix rows_of(trivet_matrix matrix, size_t first, size_t count);
trivet_matrix repeated(trivet_matrix matrix, size_t count); /* its first row, at stride 0 */

/* Reads any matrix as matrix.h says that the library does. */
float element(const trivet_matrix *matrix, size_t row, size_t column);

/* first, first + 1... */
trivet_id *ids_from(trivet_id first, size_t count);
/* Distinct, in no order, and from the whole range of ids. */
trivet_id *scattered_ids(size_t count);

/* Up to `most` tags from "tag0", "tag1"..., of which there are `distinct`; one may come twice. */
trivet_names random_tags(size_t most, size_t distinct);

/* Filters that pass everything. */
trivet_filter *new_filters(size_t count);
/* Filters with any mix of tags, excluded ids from `ids`, and a least score. */
trivet_filter *random_filters(size_t count, size_t distinct_tags, const trivet_id *ids,
                              size_t id_count);
/* Gives some of the filters a list of the only ids, mostly from `ids`: empty, short or long. */
void add_random_lists(trivet_filter *filters, size_t count, const trivet_id *ids, size_t id_count);

#endif
