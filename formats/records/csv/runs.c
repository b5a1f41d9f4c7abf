#include "formats/records/csv/runs.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* A column of numbers whose name ends in a number, such as "dim_7" or "emb[7]". */
typedef struct numbered {
    trivet_span stem;
    size_t number, column;
} numbered;

static bool has_numbers(const trivet_column *column) {
    return column->numbers && column->numbers >= column->texts + column->vectors;
}

/* Whether nothing says that the column has another purpose than to be in the vector. */
static bool is_spare(const trivet_column_fields *work, const trivet_column *column) {
    const trivet_file_options *given = &work->reader->adapter->given;
    trivet_field field;
    return !column->is_element && trivet_field_begin(&field, work->request, NULL, column->name) &&
           field.key == TRIVET_NO_KEY && !field.is_attribute &&
           !(field.meanings &
             (TRIVET_MEANS_ID | TRIVET_MEANS_INDEX | TRIVET_MEANS_NAME | TRIVET_MEANS_LABEL)) &&
           strncmp(column->name, TRIVET_ATTRIBUTE_PREFIX, strlen(TRIVET_ATTRIBUTE_PREFIX)) != 0 &&
           !trivet_field_is_named(&field, &given->id) &&
           !trivet_field_is_named(&field, &given->text) &&
           !trivet_field_is_named(&field, &given->label);
}

/* Makes a field of the columns that were added to `runs` since `first`. */
static void add_run(trivet_column_fields *work, size_t first, const char *name, bool is_sure) {
    trivet_column *columns = work->csv->columns;
    const size_t count = work->run_columns - first;
    if (work->count == TRIVET_MOST_FIELDS) return;
    trivet_field *field = &work->fields[work->count];
    *field = (trivet_field){.key = TRIVET_NO_KEY,
                            .shape = TRIVET_SHAPE_VECTOR,
                            .length = count,
                            .meanings = is_sure ? TRIVET_MEANS_VECTOR : 0};
    if (name)
        (void)snprintf(field->path, sizeof field->path, "%s", name);
    else
        (void)snprintf(field->path, sizeof field->path, "%.90s:%.90s",
                       columns[work->runs[first]].name,
                       columns[work->runs[work->run_columns - 1]].name);
    for (size_t at = first; at < work->run_columns; at++) columns[work->runs[at]].is_element = true;
    field->has_fraction = true;
    work->extents[work->count++] = (trivet_column_extent){first, count, true};
}

static size_t find_column(const trivet_csv *csv, trivet_span name) {
    size_t at = 0;
    while (at < csv->column_count &&
           !(strlen(csv->columns[at].name) == trivet_span_length(name) &&
             strncasecmp(csv->columns[at].name, name.begin, trivet_span_length(name)) == 0))
        at++;
    return at;
}

static bool has_fractions(const trivet_column_fields *work, size_t first) {
    for (size_t at = first; at < work->run_columns; at++) {
        const trivet_column *column = &work->csv->columns[work->runs[at]];
        if (column->integers < column->numbers) return true;
    }
    return false;
}

static int compare_stems(trivet_span a, trivet_span b) {
    const int order =
        memcmp(a.begin, b.begin, trivet_min(trivet_span_length(a), trivet_span_length(b)));
    return order ? order
                 : (trivet_span_length(a) > trivet_span_length(b)) -
                       (trivet_span_length(a) < trivet_span_length(b));
}

static int compare_numbered(const void *left, const void *right) {
    const numbered *a = left;
    const numbered *b = right;
    const int order = compare_stems(a->stem, b->stem);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

bool trivet_csv_begins_with_ids(const trivet_csv *csv) {
    const trivet_column *first = csv->columns;
    if (csv->has_header || csv->column_count < 2 || csv->sampled_rows < 2 ||
        first->integers < csv->sampled_rows)
        return false;
    size_t integers = 0;
    for (size_t at = 1; at < csv->column_count; at++) integers += first[at].integers;
    return !integers ||
           (first->counts_rows && csv->sampled_rows > 2 && first[1].integers < csv->sampled_rows);
}

static size_t list_numbered(const trivet_column_fields *work, numbered *out) {
    const trivet_csv *csv = work->csv;
    size_t count = 0;
    for (size_t at = 0; at < csv->column_count; at++) {
        const trivet_column *column = &csv->columns[at];
        const char *end = column->name + strlen(column->name);
        end -= end > column->name && end[-1] == ']';
        const char *digits = end;
        while (digits > column->name && isdigit((unsigned char)digits[-1])) digits--;
        const bool may_have_numbers =
            has_numbers(column) || (csv->has_header && !column->vectors && !column->prose);
        trivet_field field;
        const bool is_free = trivet_field_begin(&field, work->request, NULL, column->name) &&
                             !(field.meanings & TRIVET_MEANS_INDEX) &&
                             (is_spare(work, column) || field.meanings & TRIVET_MEANS_VECTOR);
        if (digits < end && may_have_numbers && !(!at && trivet_csv_begins_with_ids(csv)) &&
            is_free && !column->is_element)
            out[count++] = (numbered){{column->name, digits}, strtoull(digits, NULL, 10), at};
    }
    return count;
}

/* Returns the user's name for the run with this stem: "dim" for dim_0, dim_1 and so on. */
static const char *find_stem(const trivet_key_option *option, trivet_span stem) {
    for (size_t at = 0; at < option->keys.count; at++) {
        const char *key = option->keys.items[at];
        const size_t length = strlen(key);
        if (length && length <= trivet_span_length(stem) &&
            strncasecmp(key, stem.begin, length) == 0 &&
            strspn(stem.begin + length, "_-.[ ") >= trivet_span_length(stem) - length)
            return key;
    }
    return NULL;
}

/* The numbers in the names give the order, since a program may have sorted them as text. */
static bool add_numbered_runs(trivet_column_fields *work) {
    numbered *all = trivet_read_take(work->reader, work->csv->column_count, sizeof *all);
    if (!all) return false;
    const size_t count = list_numbered(work, all);
    qsort(all, count, sizeof *all, compare_numbered);
    for (size_t at = 0, end = 0; at < count; at = end) {
        const size_t first = work->run_columns;
        size_t with_numbers = 0;
        for (; end < count && compare_stems(all[at].stem, all[end].stem) == 0; end++) {
            if (end > at && all[end].number == all[end - 1].number)
                return TRIVET_READ_STOP(work->reader, VALUE, "two columns are named \"%.200s\"",
                                        work->csv->columns[all[end].column].name);
            work->runs[work->run_columns++] = all[end].column;
            with_numbers += has_numbers(&work->csv->columns[all[end].column]);
        }
        if (end - at > 1 && 2 * with_numbers > end - at)
            add_run(work, first, find_stem(&work->reader->adapter->given.vector, all[at].stem),
                    end - at > 2 || has_fractions(work, first));
        else
            work->run_columns = first;
    }
    return true;
}

/* A range that a run has as its name needs nothing more. */
static void add_named_range(trivet_column_fields *work) {
    const trivet_csv *csv = work->csv;
    const trivet_names keys = work->reader->adapter->given.vector.keys;
    for (size_t at = 0; at < work->count; at++)
        if (trivet_field_is_named(&work->fields[at], &work->reader->adapter->given.vector)) return;
    for (size_t at = 0; at < keys.count; at++) {
        const char *colon = strchr(keys.items[at], ':');
        if (!colon) continue;
        const size_t first = find_column(csv, (trivet_span){keys.items[at], colon});
        const size_t last = find_column(csv, trivet_span_of(colon + 1));
        if (first > last || last == csv->column_count) continue;
        for (size_t column = 0; column < csv->column_count; column++)
            csv->columns[column].is_element = false;
        work->count = work->run_columns = 0;
        for (size_t column = first; column <= last; column++)
            work->runs[work->run_columns++] = column;
        add_run(work, 0, keys.items[at], true);
        return;
    }
}

/* Columns such as x, y and z. Beside a text, a few with other names are likelier its details. */
static void add_other_numbers(trivet_column_fields *work) {
    const trivet_csv *csv = work->csv;
    for (size_t at = 0; at < csv->column_count; at++) {
        const trivet_column *column = &csv->columns[at];
        if (column->vectors > column->texts + column->numbers) {
            work->run_columns = 0;
            return;
        }
        if (has_numbers(column) && is_spare(work, column) &&
            (at || !trivet_csv_begins_with_ids(csv)))
            work->runs[work->run_columns++] = at;
    }
    bool are_letters = true;
    for (size_t at = 0; at < work->run_columns; at++)
        are_letters = are_letters && strlen(csv->columns[work->runs[at]].name) == 1;
    const bool is_sure =
        has_fractions(work, 0) && work->run_columns >= (are_letters ? 3 : TRIVET_SURE_LENGTH);
    if (work->run_columns > (size_t)work->request->takes_texts) add_run(work, 0, NULL, is_sure);
    if (work->count) work->fields[0].has_fraction = is_sure;
}

bool trivet_csv_add_runs(trivet_column_fields *work) {
    if (!add_numbered_runs(work)) return false;
    add_named_range(work);
    if (!work->count && trivet_read_request_has_input(work->request)) add_other_numbers(work);
    return true;
}
