#include "cli/report/render/render.h"
#include "cli/report/verdicts.h"
#include "cli/report/wording.h"

#include <string.h>

/* The header and the rows are written by the same code, so that they cannot drift apart. */
typedef struct csv_row {
    FILE *stream;
    bool is_header, begun;
} csv_row;

/* Starts a field. In the header row, writes the title and returns false. */
static bool begin_field(csv_row *row, const char *title) {
    PUT(row, "%s%s", row->begun ? "," : "", row->is_header ? title : "");
    row->begun = true;
    return !row->is_header;
}

static bool opens_formula(const char *text) {
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

/* An apostrophe stops a spreadsheet from running text as a formula. Some locales also start a cell
 * after a semicolon, even inside quotes, so those places are guarded too. */
static void put_text(csv_row *row, const char *title, const char *text) {
    if (!begin_field(row, title)) return;
    const char *quote = strpbrk(text, ",\";") ? "\"" : "";
    PUT(row, "%s", quote);
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && opens_formula(at)) PUT(row, "'");
        if (*at == '"') PUT(row, "\"");
        (void)fputc(*at, row->stream);
    }
    PUT(row, "%s", quote);
}

static void put_number(csv_row *row, const char *title, double number) {
    if (begin_field(row, title) && known(number)) PUT(row, "%.15g", number);
}

static const char *list_parameters(arena *memory, const series *measured) {
    const char *list = "";
    for (size_t i = 0; i < measured->parameter_count; i++) {
        const parameter *each = &measured->parameters[i];
        list = words_join(memory, list, " ",
                          each->text ? arena_format(memory, "%s=%s", each->name, each->text)
                                     : arena_format(memory, "%s=%.15g", each->name, each->number));
    }
    return list;
}

static const char *describe_place(arena *memory, const chart *subject, const chart_line *line,
                                  const point *measured, contest kind) {
    if (!measured->ok || line->series->group != GROUP_WORKLOAD) return "";
    if (kind == BY_COST && !known(cost_per_million(line, measured))) return "";
    const standing result = judge_contest(memory, subject, measured->x, kind);
    if (result.disputed) return "disputed";
    if (!standing_is_led_by(&result, line)) return "no";
    return result.leader_count > 1 ? "tie" : "yes";
}

static void put_row(csv_row row, const chart *subject, const chart_line *line, const point *at) {
    arena memory = {0};
    const series *own = line->series;
    put_text(&row, "machine", line->who->run->label);
    put_text(&row, "device", own->device);
    put_text(&row, "group", group_names[own->group]);
    put_text(&row, "name", own->name);
    put_text(&row, "parameters", list_parameters(&memory, subject->first));
    put_text(&row, "variant", own->variant);
    put_text(&row, "x_name", own->x_name);
    put_number(&row, "x", *own->x_name ? at->x : NAN);
    put_text(&row, "status", at->status);
    put_text(&row, "reason", at->reason);
    put_text(&row, "unit", own->unit);
    put_number(&row, "value", at->value);
    put_number(&row, "spread", at->spread);
    put_number(&row, "p99", at->p99);
    put_number(&row, "cold", at->cold);
    put_number(&row, "first_answer", own->cold);
    put_number(&row, "samples", at->samples);
    put_text(&row, "rate_unit", own->rate_unit);
    put_number(&row, "rate", at->rate);
    put_number(&row, "speedup", at->speedup);
    put_number(&row, "overtakes_at", own->overtakes_at);
    put_number(&row, "efficiency", at->efficiency);
    put_number(&row, "peak_bytes", at->peak_bytes);
    put_number(&row, "peak_device_bytes", at->peak_device_bytes);
    put_number(&row, "price_per_hour", line->who->run->price_per_hour);
    put_number(&row, "cost_per_million", cost_per_million(line, at));
    put_text(&row, "fastest", describe_place(&memory, subject, line, at, BY_VALUE));
    put_text(&row, "cheapest", describe_place(&memory, subject, line, at, BY_COST));
    put_text(&row, "source", own->source);
    put_text(&row, "inputs", at->inputs);
    put_text(&row, "answers", at->answers);
    PUT(&row, "\r\n");
    arena_free(&memory);
}

/* A placeholder for the points that a series lacks because it was cut short. */
static point missing_point(const series *own) {
    return (point){.x = NAN,
                   .status = own->status,
                   .reason = own->reason,
                   .inputs = "",
                   .answers = "",
                   .value = NAN,
                   .spread = NAN,
                   .p99 = NAN,
                   .cold = NAN,
                   .samples = NAN,
                   .rate = NAN,
                   .speedup = NAN,
                   .efficiency = NAN,
                   .peak_bytes = NAN,
                   .peak_device_bytes = NAN};
}

void write_csv(const comparison *all, FILE *stream) {
    const csv_row row = {.stream = stream};
    for (size_t i = 0; i < all->chart_count; i++) {
        const chart *subject = &all->charts[i];
        for (size_t j = 0; j < subject->line_count; j++) {
            const chart_line *line = &subject->lines[j];
            const point missing = missing_point(line->series);
            if (i == 0 && j == 0)
                put_row((csv_row){.stream = stream, .is_header = true}, subject, line, &missing);
            for (size_t k = 0; k < line->series->point_count; k++)
                put_row(row, subject, line, &line->series->points[k]);
            if (strcmp(missing.status, "ok") != 0) put_row(row, subject, line, &missing);
        }
    }
}
