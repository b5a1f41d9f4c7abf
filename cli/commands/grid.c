#include "cli/base/message.h"
#include "cli/base/session.h"
#include "cli/commands/commands.h"
#include "cli/input/grid_file.h"

#include <stdio.h>
#include <string.h>

/* Runs every grid in one call, and points the file's grids at their results. */
static bool transform(session *run, const trivet_grid_pipeline *pipeline, grid_file *file) {
    trivet_grid *results = arena_take(&run->memory, file->count, sizeof *results);
    size_t cell_count = 0;
    for (size_t at = 0; at < file->count; at++) {
        trivet_grid_pipeline_shape(pipeline, file->grids[at].rows, file->grids[at].columns,
                                   &results[at].rows, &results[at].columns);
        cell_count += results[at].rows * results[at].columns;
    }
    uint8_t *cells = arena_take(&run->memory, cell_count, 1);
    trivet_grid_options options;
    trivet_grid_options_init(&options, sizeof options);
    options.report = &run->report;
    trivet_error error;
    const trivet_status status =
        trivet_grid_run(run->runtime, pipeline, file->grids, file->count, &options, cells, &error);
    if (!session_computed(run, status, &error)) return false;
    for (size_t at = 0; at < file->count; at++) {
        file->grids[at] = trivet_grid_of(cells, results[at].rows, results[at].columns);
        cells += results[at].rows * results[at].columns;
    }
    return true;
}

static void print_grid(const trivet_grid *grid) {
    const uint8_t *cell = grid->cells;
    putchar('[');
    for (size_t row = 0; row < grid->rows; row++) {
        char line[sizeof ",255" * TRIVET_MAX_GRID_SIDE];
        char *end = stpcpy(line, row ? ",[" : "[");
        for (size_t column = 0; column < grid->columns; column++, cell++) {
            if (column) *end++ = ',';
            if (*cell >= 100) *end++ = (char)('0' + *cell / 100);
            if (*cell >= 10) *end++ = (char)('0' + *cell / 10 % 10);
            *end++ = (char)('0' + *cell % 10);
        }
        *end++ = ']';
        (void)fwrite(line, 1, (size_t)(end - line), stdout);
    }
    putchar(']');
}

/* With several documents, each is printed on one line, so that the output is JSON Lines too. */
static void print_documents(const grid_file *file) {
    const char *between = file->document_count > 1 ? "," : ",\n ";
    for (size_t index = 0; index < file->document_count; index++) {
        const grid_document *document = &file->documents[index];
        if (!document->is_single) putchar('[');
        for (size_t at = 0; at < document->count; at++) {
            if (at) (void)fputs(between, stdout);
            print_grid(&file->grids[document->first + at]);
        }
        puts(document->is_single ? "" : "]");
    }
}

static void print_objects(const grid_file *file) {
    for (size_t at = 0; at < file->count; at++) {
        printf("{\"grid\":%zu,\"cells\":", at);
        print_grid(&file->grids[at]);
        puts("}");
    }
}

static bool are_equal(const trivet_grid *a, const trivet_grid *b) {
    return a->rows == b->rows && a->columns == b->columns &&
           memcmp(a->cells, b->cells, a->rows * a->columns) == 0;
}

static void compare_with_tasks(const grid_file *file) {
    size_t given = 0;
    size_t equal = 0;
    for (size_t index = 0; index < file->document_count; index++) {
        const grid_document *task = &file->documents[index];
        for (size_t at = 0; task->outputs && at < task->count; at++) {
            if (!task->outputs[at].cells) continue;
            given++;
            equal += are_equal(&task->outputs[at], &file->grids[task->first + at]);
        }
    }
    if (given) say("the results for the ARC inputs match %zu of %zu outputs", equal, given);
}

static bool run_grid(const command *self, char **words) {
    session run = {0};
    const char *steps = NULL;
    const char *path = NULL;
    option options[] = {
        OPTION("GRIDS.json", NULL, INPUT, &path,
               "an array of grids, each an array of rows of whole numbers from 0 to 255; or one "
               "grid; or an ARC task, whose inputs are taken",
               .required = true),
        OPTION("--steps", "A,B,...", TEXT, &steps, "what to do to each grid, in order",
               .required = true),
        {0}};
    session_parse(&run, self, words, options);
    trivet_grid_pipeline *pipeline = NULL;
    trivet_error error;
    if (!steps[strspn(steps, " \t\r\n")]) usage_error(self, "--steps names no step");
    if (trivet_grid_pipeline_parse(steps, &pipeline, &error) != TRIVET_OK)
        usage_error(self, "--steps: %s", error.message);

    grid_file file;
    const bool done = session_start(&run) && grid_file_read(&run.memory, path, &file) &&
                      transform(&run, pipeline, &file);
    if (done) {
        compare_with_tasks(&file);
        (run.json ? print_objects : print_documents)(&file);
    }
    trivet_grid_pipeline_destroy(pipeline);
    session_end(&run);
    return done;
}

const command grid_command = {
    .name = "grid",
    .summary = "Run a pipeline of steps on each of a file's grids",
    .synopsis = "--steps A,B,... GRIDS.json [OPTION]...",
    .details = "steps:\n"
               "  rot90, rot180, rot270     turn anticlockwise, as NumPy does\n"
               "  rot90:K                   turn K times; -1 is clockwise\n"
               "  flipud, fliplr            reverse the order of the rows, or of the columns\n"
               "  transpose                 exchange rows and columns\n"
               "  recolour:A:B:...          0 becomes A, 1 becomes B, and so on; the rest stay\n"
               "  recolour:A=B:C=D:...      A becomes B and C becomes D, at once\n"
               "  gt:N                      1 where a cell is greater than N, else 0\n"
               "  neighbours                1 where the cell above, below, left or right is not\n"
               "                            0, else 0\n\n"
               "The results are printed as a JSON array. A file of - is standard input.\n\n"
               "examples:\n"
               "  trivet grid --steps rot90,flipud,gt:5 grids.json\n"
               "  trivet grid --steps recolour:1=5:5=1,fliplr task.json\n",
    .run = run_grid};
