#include "cli/report/render/axis.h"

#include <math.h>

/* Fractions of the axis: the width that one label needs, and the margin at each end. */
#define LABEL_ROOM 0.13
#define END_ROOM 0.04

double axis_place(const axis *scale, double value) {
    if (scale->linear) return (value - scale->low) / (scale->high - scale->low);
    return log(value / scale->low) / log(scale->high / scale->low);
}

static void add_tick(axis *scale, double value) {
    if (scale->tick_count < MAX_TICKS) scale->ticks[scale->tick_count++] = value;
}

/* Returns a term of the sequence ... 0.5, 1, 2, 5, 10 ..., in which 1 has index 0. */
static double round_value(int index) {
    static const double is_first_named[] = {1, 2, 5};
    const int decade = (int)floor(index / 3.0);
    return is_first_named[index - 3 * decade] * pow(10, decade);
}

axis axis_for_values(double least, double greatest) {
    int first = 3 * (int)ceil(log10(least));
    while (round_value(first) > least) first--;
    int last = first + 1;
    while (round_value(last) < greatest) last++;
    axis scale = {.low = round_value(first), .high = round_value(last)};
    const int span = last - first;
    const int step = span < MAX_TICKS - 1 ? 1 : 3 * (span / (3 * MAX_TICKS) + 1);
    for (int i = first; i <= last; i++)
        if (i % step == 0) add_tick(&scale, round_value(i));
    return scale;
}

axis axis_for_fractions(double greatest) {
    const double step = 0.25 * ceil(fmax(greatest, 1) / 1.5);
    const int steps = (int)ceil(fmax(greatest, 1) / step);
    axis scale = {.linear = true, .high = steps * step};
    for (int i = 0; i <= steps; i++) add_tick(&scale, i * step);
    return scale;
}

static void add_tick_if_room(axis *scale, double value) {
    const double place = axis_place(scale, value);
    if (place < 0 || place > 1) return;
    if (!scale->tick_count ||
        place - axis_place(scale, scale->ticks[scale->tick_count - 1]) >= LABEL_ROOM)
        add_tick(scale, value);
}

axis axis_for_steps(const double *xs, size_t count) {
    const double margin = END_ROOM * (xs[count - 1] - xs[0]);
    axis scale = {.linear = true, .low = xs[0] - margin, .high = xs[count - 1] + margin};
    for (size_t i = 0; i < count; i++) add_tick_if_room(&scale, xs[i]);
    return scale;
}

axis axis_for_sweep(const double *xs, size_t count, bool bytes) {
    const double span = xs[count - 1] / xs[0];
    const double margin = span > 1.01 ? pow(span, END_ROOM) : 2;
    axis scale = {.low = xs[0] / margin, .high = xs[count - 1] * margin};
    const double base = bytes ? 32 : 10;
    if (count <= MAX_TICKS && !bytes) {
        for (size_t i = 0; i < count; i++) add_tick_if_room(&scale, xs[i]);
        return scale;
    }
    for (int power = (int)floor(log(scale.low) / log(base)); pow(base, power) <= scale.high;
         power++)
        add_tick_if_room(&scale, pow(base, power));
    if (scale.tick_count > 1) return scale;
    scale.tick_count = 0;
    for (size_t i = 0; i < count; i++) add_tick_if_room(&scale, xs[i]);
    return scale;
}
