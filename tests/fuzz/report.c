/* The run files of `report`. Whatever is accepted is compared with itself and written in every
 * format, and no coordinate of a chart may be NaN or infinite. */
#include "cli/report/sections.h"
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

static void write_all(const comparison *all) {
    char *text;
    size_t length;
    FILE *stream = allocated(open_memstream(&text, &length));
    write_document(all, &html_format, stream);
    FUZZ_REQUIRE(fflush(stream) == 0);
    check_page(text);
    write_document(all, &markdown_format, stream);
    write_csv(all, stream);
    FUZZ_REQUIRE(fclose(stream) == 0);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    arena memory = {0};
    run runs[2];
    if (run_read(&memory, fuzz_file(0, data, size), &runs[0])) {
        runs[1] = runs[0];
        const comparison all = comparison_make(&memory, runs, 1 + size % 2);
        write_all(&all);
    }
    arena_free(&memory);
    return 0;
}
