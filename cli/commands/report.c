#include "cli/base/message.h"
#include "cli/commands/commands.h"
#include "cli/output/output_file.h"
#include "cli/report/render/render.h"
#include "cli/report/sections/sections.h"

#include <string.h>
#include <strings.h>

enum { MAX_RUNS = 32 };

typedef enum report_format { FORMAT_MARKDOWN, FORMAT_HTML, FORMAT_CSV } report_format;

static const char *const format_names[] = {"markdown", "html", "csv", NULL};

static report_format format_of_path(const command *self, const char *path) {
    static const struct {
        const char *ending;
        report_format format;
    } endings[] = {{".html", FORMAT_HTML},
                   {".htm", FORMAT_HTML},
                   {".md", FORMAT_MARKDOWN},
                   {".markdown", FORMAT_MARKDOWN},
                   {".csv", FORMAT_CSV}};
    if (strcmp(path, "-") == 0) return FORMAT_MARKDOWN;
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i].ending) == 0) return endings[i].format;
    usage_error(self, "end --output in .html, .md or .csv, or give --format");
}

/* Duplicate runs are dropped, since a copy would seem to confirm the original's answers. */
static bool is_copy(const run *runs, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (!json_equal(runs[i].json, runs[index].json)) continue;
        say("%s: left out, as it is the same run as %s", runs[index].file, runs[i].file);
        return true;
    }
    return false;
}

static bool read_runs(arena *memory, trivet_names paths, comparison *out_all) {
    run *runs = arena_take(memory, paths.count, sizeof *runs);
    size_t count = 0;
    for (size_t i = 0; i < paths.count; i++) {
        if (!run_read(memory, paths.items[i], &runs[count])) return false;
        if (!runs[count].series_count) return FAIL("%s: holds no measurements", runs[count].file);
        count += !is_copy(runs, count);
    }
    *out_all = comparison_make(memory, runs, count);
    return true;
}

static bool write_report(const comparison *all, report_format format, const char *path) {
    output_file file;
    bool done = output_file_open(&file, path);
    if (done && format == FORMAT_CSV)
        write_csv(all, file.stream);
    else if (done)
        write_document(all, format == FORMAT_HTML ? &html_format : &markdown_format, file.stream);
    done = done && output_file_commit(&file);
    output_file_close(&file);
    if (done && has_differences(all)) say("warning: some answers differ");
    return done;
}

static bool run_report(const command *self, char **words) {
    arena memory = {0};
    trivet_names paths = {0};
    const char *output = "-";
    choice chosen = {0};
    option options[] = {
        OPTION("RUN.json", NULL, INPUTS, &paths,
               "one or more files of trivet bench or trivet-mpi bench", .required = true),
        OPTION("--output", "FILE", OUTPUT, &output, "the file to write; default: standard output"),
        OPTION("--format", "NAME", CHOICE, &chosen,
               "html, markdown or csv; default: by the ending of --output, or markdown",
               .choices = format_names),
        {0}};
    options_parse(self, words, options, (option[]){{0}}, &memory);
    if (paths.count > MAX_RUNS) usage_error(self, "a report holds at most %d runs", MAX_RUNS);
    options_refuse_overwrite(self, options, "run");
    const report_format format =
        chosen.given ? (report_format)chosen.index : format_of_path(self, output);
    comparison all;
    const bool done = read_runs(&memory, paths, &all) && write_report(&all, format, output);
    arena_free(&memory);
    return done;
}

const command report_command = {
    .name = "report",
    .summary = "Compare benchmark runs in one page, Markdown or CSV",
    .synopsis = "RUN.json... [--output FILE] [--format NAME]",
    .details = "The report says whether the machines gave the same answers, and which is fastest\n"
               "and cheapest for each workload and batch. The page needs no network.\n\n"
               "examples:\n"
               "  trivet report laptop.json server.json --output report.html\n"
               "  trivet report run.json --format csv\n",
    .run = run_report};
