/* Fuzzes run files. An accepted run is reported, alone or compared with itself, in a format chosen
 * by the input's length. No coordinate of a chart may be NaN or infinite. */
#include "cli/report/render/render.h"
#include "cli/report/sections/sections.h"
#include "tests/fuzz/fuzz.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

/* Text from the run has no '<' or '"' left, so every tag here is the page's own. */
static void check_page(const char *page) {
    for (const char *tag = page; (tag = strchr(tag, '<')); tag++) {
        FUZZ_REQUIRE(strncmp(tag, "<script", strlen("<script")) != 0);
        if (strncmp(tag, "<path", strlen("<path")) != 0) continue;
        for (const char *at = tag; *at != '>'; at++)
            FUZZ_REQUIRE(strncmp(at, "nan", 3) != 0 && strncmp(at, "inf", 3) != 0);
    }
}

static void write_one(const comparison *all, size_t format) {
    char *text;
    size_t length;
    FILE *stream = allocated(open_memstream(&text, &length));
    if (format == 0)
        write_csv(all, stream);
    else
        write_document(all, format == 1 ? &html_format : &markdown_format, stream);
    FUZZ_REQUIRE(fclose(stream) == 0);
    if (format == 1) check_page(text);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    arena memory = {0};
    run runs[2];
    if (run_read(&memory, fuzz_file(0, data, size), &runs[0])) {
        runs[1] = runs[0];
        const comparison all = comparison_make(&memory, runs, 1 + size % 2);
        write_one(&all, size % 3);
    }
    arena_free(&memory);
    return 0;
}
