/* Bad steps, and bad grids. */
#include "tests/conformance/support/target.h"

static trivet_status try_text(const char *steps) {
    trivet_grid_pipeline *made = NULL;
    const trivet_status status = trivet_grid_pipeline_parse(steps, &made, &why);
    EXPECT(!made == (status != TRIVET_OK));
    trivet_grid_pipeline_destroy(made);
    return status;
}

static const char *repeat(const char *start, const char *part, size_t times) {
    while (times--) start = text("%s%s", start, part);
    return start;
}

CASE(bad_grid_steps_are_named_in_text, small) {
    const char *const cases[][2] = {
        {"rot90,rot45", "step 2, \"rot45\": there is no such step"},
        {"flip", "no such step"},
        {"flipudd", "no such step"},
        {":1", "no such step"},
        {"rot90,,flipud", "step 2, \"\": it is empty"},
        {"rot90,", "empty"},
        {"flipud\nfliplr", "a comma"},
        {"flipud:1", "no value"},
        {"rot90:", "turns"},
        {"rot90:99999999999999999999", "turns"},
        {"gt", "0 to 255"},
        {"gt:-1", "0 to 255"},
        {"gt:256", "0 to 255"},
        {"gt:4.5", "\"gt:4.5\""},
        {"recolour", "as a table"},
        {"recolour:1:256", "0 to 255"},
        {"recolour:1:2=3", "as changes"},
        {"recolour:1=2:3", "as changes"},
        {"recolour:1=2:1=3", "twice"},
        {repeat("recolour", ":1", 257), "256 entries"},
        {repeat("x", "é", 30), "éé\":"},
        {NULL, "text"},
    };
    for (size_t at = 0; at < COUNT(cases); at++)
        REFUSED(try_text(cases[at][0]), ARGUMENT, cases[at][1]);
    OK(try_text(repeat("recolour", ":1", 256)));
    OK(try_text(repeat("rot90", ",neighbours", TRIVET_MAX_GRID_STEPS - 1)));
    REFUSED(try_text(repeat("rot90", ",neighbours", TRIVET_MAX_GRID_STEPS)), LIMIT, "256");
}

static trivet_status try_step(trivet_grid_step step) {
    step.size = sizeof step;
    trivet_grid_pipeline *made = NULL;
    const trivet_status status = trivet_grid_pipeline_create(&step, 1, &made, &why);
    trivet_grid_pipeline_destroy(made);
    return status;
}

CASE(bad_grid_steps_are_named_in_structs, small) {
    const uint8_t table[257] = {0};
    const trivet_grid_step_kind recolour = TRIVET_GRID_RECOLOUR;
    trivet_grid_pipeline *made = NULL;
    REFUSED(try_step((trivet_grid_step){.kind = 7, .turns = 1}), ARGUMENT, "kind 7");
    REFUSED(try_step((trivet_grid_step){.kind = recolour, .turns = 2}), ARGUMENT, "turns");
    REFUSED(try_step((trivet_grid_step){.threshold = 1}), ARGUMENT, "threshold");
    REFUSED(try_step((trivet_grid_step){.table = table}), ARGUMENT, "table");
    trivet_grid_step step = {.kind = recolour, .turns = 1, .table_count = sizeof table};
    step.table = table;
    REFUSED(try_step(step), LIMIT, "257");
    step.table = NULL;
    step.table_count = 1;
    REFUSED(try_step(step), ARGUMENT, "NULL");
    REFUSED(trivet_grid_pipeline_create(&step, 1, &made, &why), ARGUMENT, "trivet_grid_step_init");
    REFUSED(trivet_grid_pipeline_create(NULL, 1, &made, &why), ARGUMENT, "steps");
    REFUSED(trivet_grid_pipeline_create(NULL, 0, NULL, &why), ARGUMENT, "out_pipeline");
}

static void destroy(void *pipeline) { trivet_grid_pipeline_destroy(pipeline); }

CASE(bad_grids_are_named, small) {
    trivet_runtime *runtime = here->runtime;
    trivet_grid_pipeline *copy = NULL;
    OK(trivet_grid_pipeline_create(NULL, 0, &copy, &why));
    defer(destroy, copy);
    uint8_t *out = OUTPUT(uint8_t, 1);
    const uint8_t cell = 1;
    const trivet_grid grids[] = {trivet_grid_of(&cell, 1, 1), trivet_grid_of(NULL, 1, 1),
                                 trivet_grid_of(&cell, TRIVET_MAX_GRID_SIDE + 1, 1),
                                 trivet_grid_of(&cell, 0, SIZE_MAX)};
    REFUSED(trivet_grid_run(NULL, copy, grids, 1, NULL, out, &why), ARGUMENT, "runtime");
    REFUSED(trivet_grid_run(runtime, NULL, grids, 1, NULL, out, &why), ARGUMENT, "pipeline");
    REFUSED(trivet_grid_run(runtime, copy, NULL, 1, NULL, out, &why), ARGUMENT, "grids");
    REFUSED(trivet_grid_run(runtime, copy, grids, 1, NULL, NULL, &why), ARGUMENT, "out_cells");
    REFUSED(trivet_grid_run(runtime, copy, grids, 2, NULL, out, &why), ARGUMENT, "grid 1");
    REFUSED(trivet_grid_run(runtime, copy, grids + 2, 1, NULL, out, &why), LIMIT, "1025 x 1");
    REFUSED(trivet_grid_run(runtime, copy, grids + 3, 1, NULL, out, &why), LIMIT, "1024");
    REFUSED(trivet_grid_run(runtime, copy, grids, SIZE_MAX, NULL, out, &why), LIMIT, "too many");
    REFUSED(trivet_grid_run(runtime, copy, grids, 1, &(trivet_grid_options){0}, out, &why),
            ARGUMENT, "trivet_grid_options_init");
}
