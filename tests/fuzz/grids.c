/* Fuzzes grid steps and files. The input's first line is the steps, and the rest is the file. */
#include "cli/input/grid_file.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void run(arena *memory, const trivet_grid_pipeline *pipeline, const grid_file *file) {
    const grid_document *last = &file->documents[file->document_count - 1];
    FUZZ_REQUIRE(last->first + last->count == file->count);
    size_t cell_count = 0;
    for (size_t at = 0; at < file->count; at++) {
        trivet_grid result = file->grids[at];
        trivet_grid_pipeline_shape(pipeline, result.rows, result.columns, &result.rows,
                                   &result.columns);
        cell_count += result.rows * result.columns;
    }
    uint8_t *cells = arena_take(memory, cell_count, 1);
    FUZZ_REQUIRE(trivet_grid_run(fuzz_runtime(), pipeline, file->grids, file->count, NULL, cells,
                                 NULL) == TRIVET_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = memchr(data, '\n', size);
    const size_t length = line_end ? (size_t)(line_end - data) : 0;
    arena memory = {0};
    trivet_grid_pipeline *pipeline = NULL;
    trivet_error error;
    if (trivet_grid_pipeline_parse(arena_copy(&memory, (const char *)data, length), &pipeline,
                                   &error) != TRIVET_OK)
        FUZZ_REQUIRE(!pipeline && !strchr(error.message, '\n'));
    grid_file file;
    if (grid_file_read(&memory, fuzz_file(0, data + length, size - length), &file) && pipeline)
        run(&memory, pipeline, &file);
    trivet_grid_pipeline_destroy(pipeline);
    arena_free(&memory);
    return 0;
}
