#include "cli/report/comparison.h"

#include "cli/report/wording.h"

#include <stdlib.h>
#include <string.h>

static bool same(const char *a, const char *b) { return strcmp(a, b) == 0; }

static bool label_is_taken(const run *runs, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (same(runs[i].label, runs[index].label)) return true;
    return false;
}

static void number_labels(arena *memory, run *runs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *given = runs[i].label;
        for (int number = 2; label_is_taken(runs, i); number++)
            runs[i].label = arena_format(memory, "%s (%d)", given, number);
    }
}

const contender *comparison_find(const comparison *all, const run *owner, const char *device) {
    for (size_t i = 0; i < all->contender_count; i++)
        if (all->contenders[i]->run == owner && same(all->contenders[i]->device, device))
            return all->contenders[i];
    return NULL;
}

static const contender *enter(comparison *all, const run *owner, const char *device) {
    const contender *found = comparison_find(all, owner, device);
    if (found) return found;
    contender *added = arena_take(all->memory, 1, sizeof *added);
    *added = (contender){all->contender_count, owner, device, device, all->contender_count};
    if (all->run_count > 1) added->side = (size_t)(owner - all->runs);
    if (all->run_count > 1 || !*device)
        added->name = words_join(all->memory, owner->label, " · ", device);
    all->contenders =
        arena_extend(all->memory, all->contenders, all->contender_count, sizeof(contender *));
    all->contenders[all->contender_count++] = added;
    return added;
}

static void enter_devices(comparison *all, const run *owner) {
    for (size_t i = 0; i < owner->device_count; i++)
        for (size_t j = 0; j < owner->series_count; j++)
            if (same(owner->series[j].device, owner->devices[i].name))
                enter(all, owner, owner->devices[i].name);
}

static bool has_parameter(const series *measured, const parameter *wanted) {
    for (size_t i = 0; i < measured->parameter_count; i++) {
        const parameter *own = &measured->parameters[i];
        if (same(own->name, wanted->name) && own->number == wanted->number &&
            (own->text && wanted->text ? same(own->text, wanted->text) : own->text == wanted->text))
            return true;
    }
    return false;
}

static bool have_same_name(const series *a, const series *b) {
    return a->group == b->group && same(a->name, b->name);
}

static bool measure_the_same(const series *a, const series *b) {
    bool equal = have_same_name(a, b) && same(a->unit, b->unit) && same(a->x_name, b->x_name) &&
                 a->higher_wins == b->higher_wins && a->parameter_count == b->parameter_count;
    for (size_t i = 0; equal && i < a->parameter_count; i++)
        equal = has_parameter(b, &a->parameters[i]);
    return equal;
}

static bool inputs_differ(const chart *subject, const series *measured) {
    for (size_t i = 0; i < subject->line_count; i++)
        for (size_t j = 0; j < measured->point_count; j++) {
            const point *own = &measured->points[j];
            const point *other = series_point_at(subject->lines[i].series, own->x);
            if (other && *own->inputs && *other->inputs && !same(own->inputs, other->inputs))
                return true;
        }
    return false;
}

static chart *find_chart(comparison *all, const series *measured) {
    size_t place = all->chart_count;
    bool other_inputs = false;
    for (size_t i = 0; i < all->chart_count; i++) {
        chart *each = &all->charts[i];
        if (have_same_name(each->first, measured)) place = i + 1;
        if (!measure_the_same(each->first, measured)) continue;
        if (!inputs_differ(each, measured)) return each;
        each->other_inputs = other_inputs = true;
    }
    all->charts = arena_extend(all->memory, all->charts, all->chart_count, sizeof(chart));
    chart *added = &all->charts[place];
    memmove(added + 1, added, (all->chart_count++ - place) * sizeof(chart));
    *added = (chart){.first = measured, .other_inputs = other_inputs};
    return added;
}

/* Lines are kept in the contenders' order, so that every legend has the same order. */
static void add_line(comparison *all, const contender *who, const series *measured) {
    chart *subject = find_chart(all, measured);
    subject->lines =
        arena_extend(all->memory, subject->lines, subject->line_count, sizeof(chart_line));
    size_t place = subject->line_count++;
    for (; place && subject->lines[place - 1].who->index > who->index; place--)
        subject->lines[place] = subject->lines[place - 1];
    subject->lines[place] =
        (chart_line){who, measured, words_join(all->memory, who->name, ", ", measured->variant)};
    if (!subject->first->point_count) subject->first = measured;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static size_t sort_without_repeats(double *xs, size_t count) {
    if (!count) return 0;
    qsort(xs, count, sizeof *xs, ascending);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (xs[i] != xs[kept - 1]) xs[kept++] = xs[i];
    return kept;
}

static void gather_xs(arena *memory, chart *subject) {
    for (size_t i = 0; i < subject->line_count; i++) {
        const series *measured = subject->lines[i].series;
        for (size_t j = 0; j < measured->point_count; j++) {
            subject->xs = arena_extend(memory, subject->xs, subject->x_count, sizeof(double));
            subject->xs[subject->x_count++] = measured->points[j].x;
        }
    }
    subject->x_count = sort_without_repeats(subject->xs, subject->x_count);
}

double *comparison_xs(const comparison *all, series_group group, size_t *out_count) {
    double *xs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < all->chart_count; i++)
        for (size_t j = 0; all->charts[i].first->group == group && j < all->charts[i].x_count;
             j++) {
            xs = arena_extend(all->memory, xs, count, sizeof *xs);
            xs[count++] = all->charts[i].xs[j];
        }
    *out_count = sort_without_repeats(xs, count);
    return xs;
}

/* "4,462 agents", but "dimension 384". */
static const char *describe_parameter(arena *memory, const parameter *given) {
    const size_t length = strlen(given->name);
    char *name = arena_copy(memory, given->name, length);
    for (char *at = name; (at = strchr(at, '_'));) *at = ' ';
    if (given->text) return words_join(memory, name, " ", given->text);
    const char *number = words_exact(memory, given->number);
    const bool counts = length && name[length - 1] == 's' && given->number != 1;
    return counts ? words_join(memory, number, " ", name) : words_join(memory, name, " ", number);
}

static const char *list_runs(arena *memory, const chart *subject) {
    word_list labels = {0};
    for (size_t i = 0; i < subject->line_count; i++)
        if (!i || subject->lines[i].who->run != subject->lines[i - 1].who->run)
            word_list_add(&labels, subject->lines[i].who->run->label);
    return word_list_text(memory, &labels);
}

static void name_chart(const comparison *all, chart *subject) {
    arena *memory = all->memory;
    const series *first = subject->first;
    subject->title = first->title;
    subject->parameters = "";
    for (size_t i = 0; i < first->parameter_count; i++) {
        bool tells_apart = false;
        for (size_t j = 0; j < all->chart_count && !tells_apart; j++)
            tells_apart = have_same_name(all->charts[j].first, first) &&
                          !has_parameter(all->charts[j].first, &first->parameters[i]);
        const char **text = tells_apart ? &subject->title : &subject->parameters;
        *text = words_join(memory, *text, tells_apart ? ", " : " · ",
                           describe_parameter(memory, &first->parameters[i]));
    }
    if (subject->other_inputs)
        subject->title =
            arena_format(memory, "%s (inputs of %s)", subject->title, list_runs(memory, subject));
}

comparison comparison_make(arena *memory, run *runs, size_t count) {
    comparison all = {.memory = memory, .runs = runs, .run_count = count};
    number_labels(memory, runs, count);
    for (const run *each = runs; each < runs + count; each++) {
        enter_devices(&all, each);
        for (size_t i = 0; i < each->series_count; i++)
            add_line(&all, enter(&all, each, each->series[i].device), &each->series[i]);
    }
    for (size_t i = 0; i < all.chart_count; i++) {
        gather_xs(memory, &all.charts[i]);
        name_chart(&all, &all.charts[i]);
    }
    return all;
}

bool comparison_has(const comparison *all, series_group group) {
    for (size_t i = 0; i < all->chart_count; i++)
        if (all->charts[i].first->group == group) return true;
    return false;
}

const char *chart_x_text(arena *memory, const chart *subject, double x) {
    if (!*subject->first->x_name) return "";
    return unit_is_bytes(subject->first->x_unit) ? words_quantity(memory, x, "B")
                                                 : words_exact(memory, x);
}

const char *chart_describe_x(arena *memory, const chart *subject, double x) {
    return words_join(memory, subject->first->x_name, " ", chart_x_text(memory, subject, x));
}
