#include "ops/fitting/head/head.h"

#include "ops/fitting/vectors.h"
#include "runtime/os/cancel.h"

/* Bounds on time and memory: the multiplications in one product, and the numbers of all features.
 * Past either, each agent gives only some of its examples. */
#define MOST_PRODUCTS 4e9
#define MOST_FEATURES 6e7
/* With fewer examples an agent, a head is no better than a blend of them all. */
enum { LEAST_QUOTA = 8 };
/* The bias's feature. Being the same in every example, at 1 it would dwarf the others, and slow the
 * descent. */
#define CONSTANT 0.25F
/* A roster's head has no row longer than 1, and rounding must not take one past that. */
#define LONGEST_ROW 0.99

static size_t example_count(const trivet_examples *examples, size_t agent) {
    return examples->starts[agent + 1] - examples->starts[agent];
}

static size_t class_count(const trivet_subject *subject, const trivet_examples *examples) {
    size_t classes = 0;
    for (size_t agent = 0; agent < subject->count; agent++)
        classes += example_count(examples, agent) != 0;
    return classes;
}

/* The most examples that an agent may give, or 0 if even LEAST_QUOTA would be too much work. */
static size_t find_quota(const trivet_subject *subject, const trivet_examples *examples) {
    const double classes = (double)class_count(subject, examples);
    const double most =
        fmin(MOST_PRODUCTS / classes, MOST_FEATURES) / (double)(subject->dimension + 1);
    for (size_t quota = trivet_max(examples->count, LEAST_QUOTA); quota >= LEAST_QUOTA;
         quota -= quota / 8) {
        size_t count = 0;
        for (size_t agent = 0; agent < subject->count; agent++)
            count += trivet_min(example_count(examples, agent), quota);
        if ((double)count <= most) return quota;
    }
    return 0;
}

const char *trivet_head_obstacle(const trivet_subject *subject, const trivet_examples *examples) {
    if (class_count(subject, examples) < 2)
        return "no head was tried, since only one agent has examples";
    if (!find_quota(subject, examples))
        return "no head was tried, since training one for so many agents would take too long";
    return NULL;
}

/* Adds an agent's unit vectors. Those within the quota also carry the weight of the rest. */
static void add_class(trivet_head_trainer *trainer, const trivet_example *own, size_t count,
                      size_t fold, size_t quota, float *features, size_t *targets, float *weights) {
    trivet_regression *regression = &trainer->regression;
    const size_t dimension = trainer->subject->dimension;
    const size_t first = regression->count;
    double all_weight = 0;
    double taken_weight = 0;
    for (const trivet_example *example = own; example < own + count; example++) {
        if (!trivet_example_trains(example, fold)) continue;
        all_weight += example->weight;
        if (regression->count - first == quota) continue;
        taken_weight += example->weight;
        const double inverse_norm = trivet_inverse_norm64(example->vector, dimension);
        float *row = features + regression->count * regression->width;
        for (size_t at = 0; at < dimension; at++)
            row[at] = (float)(example->vector[at] * inverse_norm);
        row[dimension] = CONSTANT;
        targets[regression->count] = regression->classes;
        weights[regression->count++] = (float)example->weight;
    }
    for (size_t at = first; at < regression->count; at++)
        weights[at] *= (float)(all_weight / taken_weight);
    regression->classes++;
}

/* Centres the features and gives them a mean square norm of 1. Some encoders put every text in a
 * narrow cone, and one list of regularisations must suit them too. */
static trivet_status standardise(trivet_head_trainer *trainer, float *features,
                                 trivet_error *error) {
    const trivet_regression *regression = &trainer->regression;
    const size_t dimension = trainer->subject->dimension;
    double total = 0;
    for (size_t row = 0; row < regression->count; row++) total += regression->weights[row];
    for (size_t row = 0; row < regression->count; row++) {
        TRIVET_TRY(trivet_check_cancelled(error));
        const double share = regression->weights[row] / total;
        for (size_t at = 0; at < dimension; at++)
            trainer->mean[at] += share * features[row * regression->width + at];
    }
    double variance = 1;
    for (size_t at = 0; at < dimension; at++) variance -= trainer->mean[at] * trainer->mean[at];
    trainer->scale = 1 / sqrt(fmax(variance, 1e-6));
    for (size_t row = 0; row < regression->count; row++) {
        TRIVET_TRY(trivet_check_cancelled(error));
        float *values = features + row * regression->width;
        for (size_t at = 0; at < dimension; at++)
            values[at] = (float)((values[at] - trainer->mean[at]) * trainer->scale);
    }
    return TRIVET_OK;
}

trivet_status trivet_head_trainer_open(trivet_head_trainer *trainer, const trivet_subject *subject,
                                       const trivet_examples *examples, size_t fold,
                                       trivet_error *error) {
    const size_t quota = find_quota(subject, examples);
    const size_t width = subject->dimension + 1;
    size_t most = 0;
    for (size_t agent = 0; agent < subject->count; agent++)
        most += trivet_min(example_count(examples, agent), quota);
    trivet_arena *memory = &trainer->memory;
    float *features = trivet_arena_take(memory, most * width, sizeof *features);
    size_t *targets = trivet_arena_take(memory, most, sizeof *targets);
    float *weights = trivet_arena_take(memory, most, sizeof *weights);
    trainer->classes = trivet_arena_take(memory, subject->count, sizeof *trainer->classes);
    trainer->mean = trivet_arena_take_zeroed(memory, subject->dimension, sizeof *trainer->mean);
    if (!features || !targets || !weights || !trainer->classes || !trainer->mean)
        return trivet_out_of_memory(error);
    trainer->subject = subject;
    trainer->regression = (trivet_regression){.runtime = subject->roster->runtime,
                                              .width = width,
                                              .features = features,
                                              .targets = targets,
                                              .weights = weights};
    for (size_t agent = 0; agent < subject->count; agent++) {
        TRIVET_TRY(trivet_check_cancelled(error));
        const size_t count = example_count(examples, agent);
        trainer->classes[agent] = count ? trainer->regression.classes : TRIVET_NO_AGENT;
        if (count)
            add_class(trainer, examples->items + examples->starts[agent], count, fold, quota,
                      features, targets, weights);
    }
    TRIVET_TRY(standardise(trainer, features, error));
    return trivet_regression_open(&trainer->regression, error);
}

void trivet_head_trainer_close(trivet_head_trainer *trainer) {
    trivet_regression_close(&trainer->regression);
    trivet_arena_clear(&trainer->memory);
}

/* Undoes the standardising, and divides by the one number that gives the longest row its length.
 * `positions` are the agents', in the order of the rows. */
static void write_head(const trivet_head_trainer *trainer, const uint64_t *positions,
                       float *out_weights, float *out_biases) {
    const trivet_subject *subject = trainer->subject;
    const trivet_regression *regression = &trainer->regression;
    const size_t dimension = subject->dimension;
    double longest = 0;
    for (size_t class = 0; class < regression->classes; class ++) {
        const float *row = regression->coefficients + class * regression->width;
        longest = fmax(longest, sqrt(trivet_dot64(row, row, dimension)));
    }
    const double factor = LONGEST_ROW / fmax(longest, 1e-6);
    float lowest_bias = 0;
    for (size_t at = 0; at < subject->count; at++) {
        const size_t class = trainer->classes[trivet_subject_index(subject, positions[at])];
        out_biases[at] = NAN;
        if (class == TRIVET_NO_AGENT) continue;
        const float *row = regression->coefficients + class * regression->width;
        double bias = row[dimension] * CONSTANT / trainer->scale;
        for (size_t column = 0; column < dimension; column++) {
            out_weights[at * dimension + column] = (float)(row[column] * factor);
            bias -= row[column] * trainer->mean[column];
        }
        out_biases[at] = (float)(bias * factor);
        lowest_bias = fminf(lowest_bias, out_biases[at]);
    }
    /* An agent whose skills are all zero comes after every other. */
    for (size_t at = 0; at < subject->count; at++)
        if (isnan(out_biases[at])) out_biases[at] = lowest_bias - 1;
}

trivet_status trivet_head_apply(const trivet_head_trainer *trainer, trivet_roster *roster,
                                trivet_roster **out_roster, trivet_error *error) {
    const trivet_subject *subject = trainer->subject;
    trivet_part_writer writer = {.error = error};
    TRIVET_TRY(trivet_roster_snapshot(roster, &writer.snapshot, error));
    float *weights = trivet_parts_add(&writer, "head_weights", TRIVET_PART_FLOAT32, subject->count,
                                      subject->dimension);
    float *biases =
        trivet_parts_add(&writer, "head_biases", TRIVET_PART_FLOAT32, subject->count, TRIVET_FLAT);
    trivet_part positions = {.size = sizeof positions};
    if (writer.status == TRIVET_OK && trivet_snapshot_find(writer.snapshot, "ids", &positions)) {
        write_head(trainer, positions.data, weights, biases);
        writer.status = trivet_roster_restore_like(roster, writer.snapshot, NAN, out_roster, error);
    }
    trivet_snapshot_destroy(writer.snapshot);
    return writer.status;
}
