/* Pipelines over grids. */
#include "tests/conformance/oracle/grid.h"
#include "tests/conformance/support/data.h"
#include "tests/conformance/support/sharing.h"

#include <limits.h>

#define CELLS(...) ((const uint8_t[]){__VA_ARGS__})

static void destroy(void *pipeline) { trivet_grid_pipeline_destroy(pipeline); }

static trivet_grid_step step_of(trivet_grid_step_kind kind) {
    DEFAULT(trivet_grid_step, step);
    step.kind = kind;
    return step;
}

static trivet_grid_step turn(int turns) {
    trivet_grid_step step = step_of(TRIVET_GRID_ROTATE);
    step.turns = turns;
    return step;
}

/* One cell in `sparsity` gets a colour, so that markings do not fill the grid at once. */
static trivet_grid random_grid(size_t rows, size_t columns, size_t colours, size_t sparsity) {
    uint8_t *cells = NEW(uint8_t, rows * columns);
    for (size_t at = 0; at < rows * columns; at++)
        if (one_in(sparsity)) cells[at] = (uint8_t)below(colours);
    return trivet_grid_of(cells, rows, columns);
}

static trivet_grid_step random_step(size_t colours) {
    trivet_grid_step step = step_of((trivet_grid_step_kind)below(TRIVET_GRID_NEIGHBOURS + 1));
    if (step.kind == TRIVET_GRID_ROTATE) step.turns = (int)below(13) - 6;
    if (step.kind == TRIVET_GRID_THRESHOLD) step.threshold = (uint8_t)below(colours / 2);
    if (step.kind == TRIVET_GRID_RECOLOUR) {
        step.table_count = below(colours + 1);
        step.table = random_grid(1, step.table_count, colours, 1).cells;
    }
    return step;
}

static const uint8_t *run(const trivet_grid_pipeline *pipeline, const trivet_grid *grids,
                          size_t count, size_t cells) {
    uint8_t *got = OUTPUT(uint8_t, cells);
    DEFAULT(trivet_grid_options, options);
    options.report = new_report();
    OK(trivet_grid_run(here->runtime, pipeline, grids, count, &options, got, &why));
    expect_ran_here(options.report, cells > 0);
    expect_shared(options.report, count, NULL);
    return got;
}

static void check(const trivet_grid_step *steps, size_t step_count, const trivet_grid *grids,
                  size_t count) {
    trivet_grid_pipeline *pipeline = NULL;
    OK(trivet_grid_pipeline_create(steps, step_count, &pipeline, &why));
    defer(destroy, pipeline);
    const trivet_grid wide = grid_after(random_grid(1, 2, 1, 1), steps, step_count);
    size_t shape[2] = {0};
    trivet_grid_pipeline_shape(pipeline, 1, 2, &shape[0], NULL);
    trivet_grid_pipeline_shape(pipeline, 1, 2, NULL, &shape[1]);
    EXPECT(shape[0] == wide.rows && shape[1] == wide.columns);
    size_t cells = 0;
    for (size_t at = 0; at < count; at++) cells += grids[at].rows * grids[at].columns;
    const uint8_t *got = run(pipeline, grids, count, cells);
    const uint8_t *known = recall(cells);
    for (size_t at = 0, done = 0; at < count; at++) {
        const size_t bytes = grids[at].rows * grids[at].columns;
        const uint8_t *due = known ? known + done : grid_after(grids[at], steps, step_count).cells;
        EXPECT_THAT(!memcmp(got + done, due, bytes), "grid %zu, of %zu x %zu, differs", at,
                    grids[at].rows, grids[at].columns);
        done += bytes;
    }
    if (!known) remember(got, cells);
}

CASE(known_grids, small) {
    const trivet_grid grid = trivet_grid_of(CELLS(1, 2, 3, 4, 5, 6), 2, 3);
    const struct {
        const char *steps;
        uint8_t due[6];
    } cases[] = {
        {"", {1, 2, 3, 4, 5, 6}},
        {"rot90", {3, 6, 2, 5, 1, 4}},
        {"rot180", {6, 5, 4, 3, 2, 1}},
        {"rot270", {4, 1, 5, 2, 6, 3}},
        {"rot90:-1", {4, 1, 5, 2, 6, 3}},
        {"flipud", {4, 5, 6, 1, 2, 3}},
        {"fliplr", {3, 2, 1, 6, 5, 4}},
        {"transpose", {1, 4, 2, 5, 3, 6}},
        {"gt:4", {0, 0, 0, 0, 1, 1}},
        {"recolour:9:8:255", {8, 255, 3, 4, 5, 6}},
        {"recolor:1=5:5=1", {5, 2, 3, 4, 1, 6}},
        {"gt:5,neighbours", {0, 0, 1, 0, 1, 0}},
        {" gt : 5 , neighbors,recolour:0=7 ,neighbours\n", {1, 1, 1, 1, 1, 1}},
        {"rot90,flipud,gt:3", {0, 1, 0, 1, 0, 1}},
    };
    for (size_t at = 0; at < COUNT(cases); at++) {
        note("%s", cases[at].steps);
        trivet_grid_pipeline *pipeline = NULL;
        OK(trivet_grid_pipeline_parse(cases[at].steps, &pipeline, &why));
        defer(destroy, pipeline);
        EXPECT(!memcmp(run(pipeline, &grid, 1, 6), cases[at].due, 6));
    }
}

static void check_each_symmetry(const trivet_grid *grids, size_t count) {
    for (int at = 0; at < 8; at++) {
        note("symmetry %d", at);
        const trivet_grid_step steps[] = {turn(at / 2), step_of(TRIVET_GRID_FLIP_LR),
                                          step_of(TRIVET_GRID_NEIGHBOURS)};
        check(steps, 1 + at % 2, grids, count);
        if (at % 4 == 3) check(steps, 3, grids, count);
    }
}

CASE(grids_of_every_shape_in_one_batch, large) {
    const size_t sides = 35;
    trivet_grid *grids = NEW(trivet_grid, sides * sides);
    for (size_t at = 0; at < sides * sides; at++)
        grids[at] = random_grid(at / sides, at % sides, 256, 3);
    check_each_symmetry(grids, sides * sides);
}

CASE(grids_at_any_strides, small) {
    const uint8_t *middle = random_grid(40, 40, 256, 3).cells + 20 * 40 + 20;
    const ptrdiff_t strides[] = {0, 1, -1, 2, 11, 40, -40};
    trivet_grid grids[COUNT(strides) * COUNT(strides)];
    for (size_t at = 0; at < COUNT(grids); at++)
        grids[at] = (trivet_grid){middle, 9, 11, strides[at / COUNT(strides)],
                                  strides[at % COUNT(strides)]};
    check_each_symmetry(grids, COUNT(grids));
}

CASE(random_pipelines, small) {
    for (size_t round = 0; round < 60; round++) {
        note("round %zu", round);
        const size_t colours = ANY_OF(((size_t[]){2, 10, 17, 256}));
        trivet_grid grids[4];
        trivet_grid_step steps[7];
        for (size_t at = 0; at < COUNT(grids); at++) {
            const size_t rows = below(31);
            grids[at] = random_grid(rows, below(31), colours, 1 + at * at * at);
        }
        for (size_t at = 0; at < COUNT(steps); at++) steps[at] = random_step(colours);
        check(steps, round % (COUNT(steps) + 1), grids, COUNT(grids));
    }
}

CASE(any_number_of_turns, small) {
    const trivet_grid grid = random_grid(3, 5, 256, 1);
    const trivet_grid_step steps[] = {turn(INT_MIN), turn(INT_MIN + 1), turn(INT_MAX)};
    for (size_t at = 0; at < COUNT(steps); at++) check(&steps[at], 1, &grid, 1);
}

/* A mark moves one cell with each step, so the last step still changes this grid. */
CASE(the_most_markings, large) {
    trivet_grid_step steps[TRIVET_MAX_GRID_STEPS];
    for (size_t at = 0; at < COUNT(steps); at++) steps[at] = step_of(TRIVET_GRID_NEIGHBOURS);
    uint8_t *cells = NEW(uint8_t, 2 * 300);
    cells[0] = 9;
    const trivet_grid grids[] = {trivet_grid_of(cells, 2, 300), trivet_grid_of(cells, 300, 2)};
    check(steps, COUNT(steps), grids, COUNT(grids));
}

CASE(empty_grids_write_nothing, small) {
    const trivet_grid_step steps[] = {turn(1), step_of(TRIVET_GRID_NEIGHBOURS)};
    const trivet_grid grids[] = {
        {0}, trivet_grid_of(NULL, 0, 3), random_grid(2, 3, 9, 1), trivet_grid_of(NULL, 3, 0)};
    check(steps, COUNT(steps), NULL, 0);
    check(steps, COUNT(steps), grids, 2);
    check(steps, COUNT(steps), grids, COUNT(grids));
}

/* These take a GPU several pieces, and more work-groups than 16 bits count. */
CASE(the_largest_grids_among_many_small, large) {
    const size_t count = 70000;
    trivet_grid *grids = NEW(trivet_grid, count);
    const trivet_grid largest = random_grid(TRIVET_MAX_GRID_SIDE, TRIVET_MAX_GRID_SIDE, 256, 9);
    for (size_t at = 0; at < count; at++)
        grids[at] = trivet_grid_of(largest.cells + at, at % 3, at % 5);
    for (size_t at = 0; at < 4; at++) grids[count - 1 - at * at] = largest;
    const trivet_grid_step steps[] = {step_of(TRIVET_GRID_NEIGHBOURS), turn(3)};
    check(steps, COUNT(steps), grids, count);
}

static trivet_device_stats traffic(void) {
    trivet_stats *stats = NULL;
    OK(trivet_stats_create(here->runtime, &stats, &why));
    trivet_device_stats found = {0};
    for (size_t at = 0; at < stats->device_count; at++)
        if (!strcmp(stats->devices[at]->info->name, here->device.name)) found = *stats->devices[at];
    trivet_stats_destroy(stats);
    return found;
}

CASE(a_batch_of_grids_is_one_transfer_each_way, small) {
    trivet_grid grids[200];
    for (size_t at = 0; at < COUNT(grids); at++) grids[at] = random_grid(25, at % 30, 10, 9);
    const trivet_grid_step mark = step_of(TRIVET_GRID_NEIGHBOURS);
    const trivet_device_stats before = traffic();
    check((trivet_grid_step[]){mark, turn(1), mark}, 3, grids, COUNT(grids));
    if (here->sharing) return; /* each of several devices has transfers of its own */
    const trivet_device_stats after = traffic();
    const bool is_remote = strcmp(here->device.name, "cpu") != 0 && !here->device.screens_only;
    EXPECT(before.size && after.uploads - before.uploads == is_remote);
    EXPECT(after.downloads - before.downloads == is_remote);
}
