#include "ops/fitting/head/minimise.h"

#include "ops/fitting/vectors.h"
#include "runtime/base/support.h"

#include <stdlib.h>

enum { HISTORY = 8, MOST_GRADIENTS = 100 };
/* The distance from the minimum, as a share of the point's norm. */
#define TOLERANCE 0.05

/* A past step, and how the gradient changed over it. */
typedef struct past_step {
    float *move, *change;
    double curvature; /* move.change */
} past_step;

typedef struct descent {
    const trivet_objective *objective;
    size_t count, gradients_left;
    float *point, *gradient, *direction, *next_point, *next_gradient;
    past_step past[HISTORY]; /* a ring */
    size_t steps;            /* that it has had */
} descent;

static void add_multiple(float *sum, double factor, const float *vector, size_t count) {
    const float rounded = (float)factor;
    for (size_t at = 0; at < count; at++) sum[at] += rounded * vector[at];
}

/* The two loops of Nocedal and Wright's Numerical Optimization, algorithm 7.4. */
static void choose_direction(const descent *state) {
    const size_t count = state->count;
    const size_t known = trivet_min(state->steps, HISTORY);
    float *direction = state->direction;
    for (size_t at = 0; at < count; at++) direction[at] = -state->gradient[at];
    double shares[HISTORY];
    for (size_t age = 0; age < known; age++) {
        const past_step *step = &state->past[(state->steps - 1 - age) % HISTORY];
        shares[age] = trivet_dot64(step->move, direction, count) / step->curvature;
        add_multiple(direction, -shares[age], step->change, count);
    }
    const past_step *last = &state->past[(state->steps + HISTORY - 1) % HISTORY];
    const float scale =
        (float)(known ? last->curvature / trivet_dot64(last->change, last->change, count)
                      : trivet_inverse_norm64(direction, count));
    for (size_t at = 0; at < count; at++) direction[at] *= scale;
    for (size_t age = known; age--;) {
        const past_step *step = &state->past[(state->steps - 1 - age) % HISTORY];
        add_multiple(direction,
                     shares[age] - trivet_dot64(step->change, direction, count) / step->curvature,
                     step->move, count);
    }
}

/* Shortens the step while it goes well past the lowest point of its line, which the slope at its
 * end shows. `out_found` is false if the gradients ran out, or rounding left no way down. */
static trivet_status search_line(descent *state, bool *out_found, trivet_error *error) {
    const trivet_objective *objective = state->objective;
    const double first_slope = trivet_dot64(state->gradient, state->direction, state->count);
    *out_found = false;
    for (double length = 1; first_slope < 0 && state->gradients_left && !*out_found;) {
        state->gradients_left--;
        memcpy(state->next_point, state->point, state->count * sizeof(float));
        add_multiple(state->next_point, length, state->direction, state->count);
        TRIVET_TRY(objective->gradient(objective->context, state->next_point, state->next_gradient,
                                       error));
        const double slope = trivet_dot64(state->next_gradient, state->direction, state->count);
        *out_found = slope <= -first_slope / 2;
        if (!*out_found) length *= fmax(0.1, first_slope / (first_slope - slope));
    }
    return TRIVET_OK;
}

/* False if the step was too small to show any curvature. */
static bool take_step(descent *state) {
    past_step *step = &state->past[state->steps++ % HISTORY];
    for (size_t at = 0; at < state->count; at++) {
        step->move[at] = state->next_point[at] - state->point[at];
        step->change[at] = state->next_gradient[at] - state->gradient[at];
        state->point[at] = state->next_point[at];
        state->gradient[at] = state->next_gradient[at];
    }
    step->curvature = trivet_dot64(step->move, step->change, state->count);
    return step->curvature > 0;
}

/* The minimum is no further away than the gradient's norm over the convexity. */
static bool has_converged(const descent *state) {
    const double bound = TOLERANCE * state->objective->convexity;
    return trivet_dot64(state->gradient, state->gradient, state->count) <=
           bound * bound * trivet_dot64(state->point, state->point, state->count);
}

trivet_status trivet_minimise(const trivet_objective *objective, float *point,
                              trivet_error *error) {
    const size_t count = objective->count;
    float *room = calloc(4 + 2 * HISTORY, count * sizeof *room);
    if (!room) return trivet_out_of_memory(error);
    descent state = {.objective = objective,
                     .count = count,
                     .gradients_left = MOST_GRADIENTS,
                     .point = point,
                     .gradient = room,
                     .direction = room + count,
                     .next_point = room + 2 * count,
                     .next_gradient = room + 3 * count};
    for (size_t at = 0; at < HISTORY; at++)
        state.past[at] = (past_step){room + (4 + 2 * at) * count, room + (5 + 2 * at) * count, 0};
    trivet_status status = objective->gradient(objective->context, point, state.gradient, error);
    for (bool goes_on = true; status == TRIVET_OK && goes_on && !has_converged(&state);) {
        choose_direction(&state);
        status = search_line(&state, &goes_on, error);
        goes_on = status == TRIVET_OK && goes_on && take_step(&state);
    }
    free(room);
    return status;
}
