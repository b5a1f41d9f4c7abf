/* Draws curves in SVG, and bars. A contender has a colour and a mark, and a variant has a dash, so
 * that no meaning depends on colour alone. */
#include "cli/report/render/axis.h"
#include "cli/report/render/html.h"
#include "cli/report/wording.h"

#include <string.h>

/* About a phone's width, so that the labels keep their size there. */
enum { WIDTH = 340, HEIGHT = 226, LEFT = 58, RIGHT = 326, TOP = 26, BOTTOM = 188 };

void html_define_marks(document *page) {
    static const char *const shapes[MARK_COUNT] = {
        "M-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0",
        "M-3.2-3.2h6.4v6.4h-6.4z",
        "M0-4.6 4.4 3.2h-8.8z",
        "M0-4.6 4.6 0 0 4.6-4.6 0z",
        "M0 4.6 4.4-3.2h-8.8z",
        "M-1.4-4.4h2.8v3h3v2.8h-3v3h-2.8v-3h-3v-2.8h3z"};
    PUT(page, "<svg class=\"marks\" aria-hidden=\"true\"><defs>\n");
    for (int i = 0; i < MARK_COUNT; i++) PUT(page, "<path id=\"m%d\" d=\"%s\"/>\n", i, shapes[i]);
    PUT(page, "</defs></svg>\n");
}

static size_t mark_of(const chart_line *line) { return line->who->index % MARK_COUNT; }

void html_put_name(document *page, const chart_line *line) {
    PUT(page,
        "<span class=\"name\"><svg class=\"c%zu\" viewBox=\"-5 -5 10 10\" aria-hidden=\"true\">"
        "<use href=\"#m%zu\"/></svg>",
        colour_of(line), mark_of(line));
    html_put(page, "<bdi>", line->name, "</bdi></span> ");
}

/* Variants are numbered as they first appear. */
static size_t dash_of(const chart *subject, const chart_line *line) {
    const char *seen[DASH_COUNT];
    size_t count = 0;
    for (const chart_line *each = subject->lines; count < DASH_COUNT; each++) {
        size_t i = 0;
        while (i < count && strcmp(seen[i], each->series->variant) != 0) i++;
        if (i == count) seen[count++] = each->series->variant;
        if (strcmp(seen[i], line->series->variant) == 0) return i;
    }
    return DASH_COUNT - 1;
}

typedef struct plot {
    document *page;
    const chart *subject;
    measure kind;
    const char *unit;
    axis across, up;
} plot;

static double left_of(const plot *frame, double x) {
    return LEFT + (RIGHT - LEFT) * axis_place(&frame->across, x);
}

/* Clamps to the frame, so that whiskers stay inside it. */
static double top_of(const plot *frame, double value) {
    return BOTTOM - (BOTTOM - TOP) * fmin(fmax(axis_place(&frame->up, value), 0), 1);
}

static void draw_axes(const plot *frame, const char *caption) {
    document *page = frame->page;
    const series *first = frame->subject->first;
    const bool bytes = unit_is_bytes(first->x_unit);
    html_put(page, "<text class=\"caption\" x=\"0\" y=\"12\">", caption, "</text>\n");
    for (size_t i = 0; i < frame->up.tick_count; i++) {
        const double top = top_of(frame, frame->up.ticks[i]);
        PUT(page, "<path class=\"rule\" d=\"M%d %.1fH%d\"/><text class=\"up\" x=\"%d\" y=\"%.1f\">",
            LEFT, top, RIGHT, LEFT - 6, top + 3.5);
        html_put(page, "", words_tick(page->memory, frame->up.ticks[i], frame->unit), "</text>\n");
    }
    for (size_t i = 0; i < frame->across.tick_count; i++) {
        const double x = frame->across.ticks[i];
        const double left = left_of(frame, x);
        PUT(page, "<path class=\"rule\" d=\"M%.1f %dV%d\"/><text x=\"%.1f\" y=\"%d\">", left, TOP,
            BOTTOM + 3, left, BOTTOM + 16);
        html_put(page, "",
                 x < 1e5 && !bytes ? words_exact(page->memory, x)
                                   : words_tick(page->memory, x, first->x_unit),
                 "</text>\n");
    }
    const bool says_more = !bytes && strcmp(first->x_unit, first->x_name) != 0;
    PUT(page, "<path class=\"base\" d=\"M%d %dH%d\"/><text x=\"%d\" y=\"%d\">", LEFT, BOTTOM, RIGHT,
        (LEFT + RIGHT) / 2, HEIGHT - 5);
    html_put(page, "",
             words_join(page->memory, first->x_name, ", in ", says_more ? first->x_unit : ""),
             "</text>\n");
}

static void draw_point(const plot *frame, const chart_line *line, const point *measured) {
    document *page = frame->page;
    const double value = point_measure(measured, frame->kind);
    const double left = left_of(frame, measured->x);
    if (measured->spread > 0)
        PUT(page, "<path class=\"whisker\" d=\"M%.1f %.1fV%.1f\"/>", left,
            top_of(frame, value / (1 + measured->spread)),
            top_of(frame, value * (1 + measured->spread)));
    PUT(page, "<use href=\"#m%zu\" x=\"%.1f\" y=\"%.1f\">", mark_of(line), left,
        top_of(frame, value));
    html_put(page, "<title>",
             arena_format(page->memory, "%s, %s: %s", line->name,
                          chart_describe_x(page->memory, frame->subject, measured->x),
                          words_quantity(page->memory, value, frame->unit)),
             "</title></use>\n");
}

/* A logarithmic axis has no place for 0. */
static bool can_draw(const plot *frame, double value) {
    return value > 0 || frame->subject->shows_shares;
}

static void draw_line(const plot *frame, const chart_line *line) {
    const series *own = line->series;
    PUT(frame->page, "<g class=\"c%zu\"><path class=\"line d%zu\" d=\"", colour_of(line),
        dash_of(frame->subject, line));
    /* A point without a figure leaves a gap. */
    bool drawing = false;
    for (size_t i = 0; i < own->point_count; i++) {
        const double value = point_measure(&own->points[i], frame->kind);
        if (can_draw(frame, value))
            PUT(frame->page, "%c%.1f %.1f", drawing ? 'L' : 'M', left_of(frame, own->points[i].x),
                top_of(frame, value));
        drawing = can_draw(frame, value);
    }
    PUT(frame->page, "\"/>\n");
    for (size_t i = 0; i < own->point_count; i++)
        if (can_draw(frame, point_measure(&own->points[i], frame->kind)))
            draw_point(frame, line, &own->points[i]);
    PUT(frame->page, "</g>\n");
}

typedef struct range {
    double least, greatest; /* NaN if no value is above 0 */
} range;

static range widen(range found, const series *own, measure kind) {
    for (size_t i = 0; i < own->point_count; i++) {
        const double value = point_measure(&own->points[i], kind);
        if (value > 0) found = (range){fmin(found.least, value), fmax(found.greatest, value)};
    }
    return found;
}

static range range_of(const chart *subject, measure kind) {
    range found = {NAN, NAN};
    for (size_t i = 0; i < subject->line_count; i++)
        found = widen(found, subject->lines[i].series, kind);
    return found;
}

static const char *describe_measure(arena *memory, const series *first, measure kind) {
    if (kind == MEASURE_EFFICIENCY) return "Parallel efficiency";
    if (kind == MEASURE_RATE)
        return strcmp(first->rate_unit, "B/s") == 0
                   ? "Bandwidth"
                   : words_join(memory, "Rate", ", in ", first->rate_unit);
    return strcmp(first->unit, "s") == 0 ? "Median time" : first->unit;
}

static void draw_curves(document *page, const chart *subject, measure kind) {
    const series *first = subject->first;
    const range values = range_of(subject, kind);
    const bool shares = subject->shows_shares;
    if (!known(values.least) && !shares) return;
    const char *const units[] = {[MEASURE_VALUE] = first->unit,
                                 [MEASURE_RATE] = first->rate_unit,
                                 [MEASURE_EFFICIENCY] = "%"};
    const plot frame = {
        page,
        subject,
        kind,
        units[kind],
        shares ? axis_for_steps(subject->xs, subject->x_count)
               : axis_for_sweep(subject->xs, subject->x_count, unit_is_bytes(first->x_unit)),
        kind == MEASURE_EFFICIENCY || shares ? axis_for_fractions(values.greatest)
                                             : axis_for_values(values.least, values.greatest)};
    const char *caption = shares ? first->title : describe_measure(page->memory, first, kind);
    PUT(page, "<svg class=\"plot\" viewBox=\"0 0 %d %d\" role=\"img\"", WIDTH, HEIGHT);
    html_put(page, " aria-label=\"",
             arena_format(page->memory, "%s. %s, by %s", subject->title, caption, first->x_name),
             "\">\n");
    draw_axes(&frame, caption);
    for (size_t i = 0; i < subject->line_count; i++) draw_line(&frame, &subject->lines[i]);
    PUT(page, "</svg>\n");
}

static void draw_legend(document *page, const chart *subject) {
    PUT(page, "<ul class=\"legend\">\n");
    for (size_t i = 0; i < subject->line_count; i++) {
        const chart_line *line = &subject->lines[i];
        if (!subject->shows_shares &&
            !known(widen((range){NAN, NAN}, line->series, MEASURE_VALUE).least))
            continue;
        PUT(page,
            "<li><svg class=\"c%zu\" viewBox=\"-16 -6 32 12\" aria-hidden=\"true\">"
            "<path class=\"line d%zu\" d=\"M-16 0H16\"/><use href=\"#m%zu\"/></svg>",
            colour_of(line), dash_of(subject, line), mark_of(line));
        html_put(page, "<bdi>", line->name, "</bdi></li>\n");
    }
    PUT(page, "</ul>\n");
}

static void draw_bars(document *page, const chart *subject) {
    const double greatest = range_of(subject, MEASURE_VALUE).greatest;
    PUT(page, "<ul class=\"bars\">\n");
    for (size_t i = 0; i < subject->line_count; i++) {
        const chart_line *line = &subject->lines[i];
        const point *measured = line->series->points;
        if (!line->series->point_count || !measured->ok) continue;
        PUT(page, "<li>");
        html_put_name(page, line);
        html_put(page, "<span>", words_quantity(page->memory, measured->value, line->series->unit),
                 "</span>");
        PUT(page, "<i class=\"c%zu\" style=\"width:%.1f%%\"></i></li>\n", colour_of(line),
            greatest > 0 ? 100 * measured->value / greatest : 0);
    }
    PUT(page, "</ul>\n");
}

void html_draw(document *page, const chart *subject, const measure *measures, size_t count) {
    if (!*subject->first->x_name) {
        draw_bars(page, subject);
        return;
    }
    for (size_t i = 0; i < count; i++) draw_curves(page, subject, measures[i]);
    draw_legend(page, subject);
}
