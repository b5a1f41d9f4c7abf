/* Finds the runs of columns that could be a vector, has the keys chosen, and gives each column its
 * use. */
#include "formats/records/adapter/keys.h"
#include "formats/records/csv/table.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* A column of numbers whose name ends in a number, such as "dim_7" or "emb[7]". */
typedef struct numbered {
    trivet_span stem;
    size_t number, column;
} numbered;

/* The columns of a field: one, or those from `first` in a list of them. */
typedef struct extent {
    size_t first, count;
    bool is_run;
} extent;

typedef struct column_choice {
    trivet_json_reader *reader;
    const trivet_request *request;
    trivet_csv *csv;
    trivet_field fields[TRIVET_MOST_FIELDS];
    extent extents[TRIVET_MOST_FIELDS];
    size_t count;
    size_t *runs; /* the columns of all the runs, one run after another */
    size_t run_columns;
} column_choice;

static bool has_numbers(const trivet_column *column) {
    return column->numbers && column->numbers >= column->texts + column->vectors;
}

/* Whether nothing says that the column has another purpose than to be in the vector. */
static bool is_spare(const column_choice *work, const trivet_column *column) {
    const trivet_file_options *given = &work->reader->adapter->given;
    trivet_field field;
    return !column->is_element && trivet_field_begin(&field, work->request, NULL, column->name) &&
           field.key == TRIVET_NO_KEY &&
           !(field.meanings &
             (TRIVET_MEANS_ID | TRIVET_MEANS_INDEX | TRIVET_MEANS_NAME | TRIVET_MEANS_LABEL)) &&
           strncmp(column->name, TRIVET_ATTRIBUTE_PREFIX, strlen(TRIVET_ATTRIBUTE_PREFIX)) != 0 &&
           !trivet_field_is_named(&field, &given->id) &&
           !trivet_field_is_named(&field, &given->text) &&
           !trivet_field_is_named(&field, &given->label);
}

/* Makes a field of the columns that were added to `runs` since `first`. */
static void add_run(column_choice *work, size_t first, const char *name, bool is_sure) {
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
    work->extents[work->count++] = (extent){first, count, true};
}

static size_t find_column(const trivet_csv *csv, trivet_span name) {
    size_t at = 0;
    while (at < csv->column_count &&
           !(strlen(csv->columns[at].name) == trivet_span_length(name) &&
             strncasecmp(csv->columns[at].name, name.begin, trivet_span_length(name)) == 0))
        at++;
    return at;
}

static bool has_fractions(const column_choice *work, size_t first) {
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

static size_t list_numbered(const column_choice *work, numbered *out) {
    const trivet_csv *csv = work->csv;
    size_t count = 0;
    for (size_t at = 0; at < csv->column_count; at++) {
        const trivet_column *column = &csv->columns[at];
        const char *end = column->name + strlen(column->name);
        end -= end > column->name && end[-1] == ']';
        const char *digits = end;
        while (digits > column->name && isdigit((unsigned char)digits[-1])) digits--;
        /* Without a header, a first column that counts the rows is their index. */
        const bool is_index = !csv->has_header && !at && column->counts_rows &&
                              csv->sampled_rows > 2 && csv->column_count > 1 &&
                              column[1].integers < csv->sampled_rows;
        const bool may_have_numbers =
            has_numbers(column) || (csv->has_header && !column->vectors && !column->prose);
        trivet_field field;
        const bool is_free = trivet_field_begin(&field, work->request, NULL, column->name) &&
                             !(field.meanings & TRIVET_MEANS_INDEX) &&
                             (is_spare(work, column) || field.meanings & TRIVET_MEANS_VECTOR);
        if (digits < end && may_have_numbers && !is_index && is_free && !column->is_element)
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
static bool add_numbered_runs(column_choice *work) {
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
static void add_named_range(column_choice *work) {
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

/* Columns such as x, y and z. Beside a text, two of them or whole numbers are likelier its details.
 */
static void add_other_numbers(column_choice *work) {
    const trivet_csv *csv = work->csv;
    for (size_t at = 0; at < csv->column_count; at++) {
        const trivet_column *column = &csv->columns[at];
        if (column->vectors > column->texts + column->numbers) {
            work->run_columns = 0;
            return;
        }
        if (has_numbers(column) && is_spare(work, column)) work->runs[work->run_columns++] = at;
    }
    const bool is_sure = work->run_columns > 2 && has_fractions(work, 0);
    if (work->run_columns > (size_t)work->request->takes_texts) add_run(work, 0, NULL, is_sure);
    if (work->count) work->fields[0].has_fraction = is_sure;
}

static trivet_shape shape_of(const column_choice *work, const trivet_column *column,
                             const trivet_field *field) {
    if (!column->numbers && !column->vectors && !column->texts) return TRIVET_SHAPE_BLANK;
    if (column->vectors > column->texts ||
        (column->has_base64 && trivet_field_is_for_vectors(work->reader, field)))
        return TRIVET_SHAPE_VECTOR;
    if (column->texts) return TRIVET_SHAPE_TEXT;
    return column->integers == column->numbers || field->meanings ? TRIVET_SHAPE_INTEGER
                                                                  : TRIVET_SHAPE_OTHER;
}

static void add_columns(column_choice *work) {
    const trivet_csv *csv = work->csv;
    for (size_t at = 0; at < csv->column_count && work->count < TRIVET_MOST_FIELDS; at++) {
        const trivet_column *column = &csv->columns[at];
        trivet_field *field = &work->fields[work->count];
        if (column->is_element || (at && !*column->name) ||
            !trivet_field_begin(field, work->request, NULL, column->name))
            continue;
        if (strncmp(column->name, TRIVET_ATTRIBUTE_PREFIX, strlen(TRIVET_ATTRIBUTE_PREFIX)) == 0 &&
            work->request->content == TRIVET_CONTENT_AGENTS)
            field->key = TRIVET_KEY_ATTRIBUTES;
        field->shape = shape_of(work, column, field);
        if (!csv->has_header && !at && field->shape == TRIVET_SHAPE_INTEGER)
            field->meanings = column->counts_rows ? TRIVET_MEANS_INDEX : 0;
        field->length = column->vector_length;
        field->has_fraction = column->has_fraction;
        field->is_prose = 2 * column->prose > column->texts;
        work->extents[work->count++] = (extent){at, 1, false};
    }
}

static trivet_column_use use_of_key(const column_choice *work, trivet_key key) {
    const trivet_content content = work->request->content;
    switch (key) {
    case TRIVET_KEY_ID:
    case TRIVET_KEY_INDEX:
    case TRIVET_KEY_LABEL:
        return TRIVET_USE_ID;
    case TRIVET_KEY_TEXT:
        return content == TRIVET_CONTENT_AGENTS || content == TRIVET_CONTENT_TEXTS
                   ? TRIVET_USE_TEXTS
                   : TRIVET_USE_TEXT;
    case TRIVET_KEY_NAME:
        return TRIVET_USE_TEXT;
    case TRIVET_KEY_EMBEDDING:
    case TRIVET_KEY_FEATURES:
        return key == TRIVET_KEY_EMBEDDING &&
                       (content == TRIVET_CONTENT_TEXTS || !trivet_request_has_input(work->request))
                   ? TRIVET_USE_NONE
                   : TRIVET_USE_VECTOR;
    case TRIVET_KEY_TAGS:
    case TRIVET_KEY_REQUIRE:
    case TRIVET_KEY_ANY:
    case TRIVET_KEY_FORBID:
    case TRIVET_KEY_EXCLUDE_AGENTS:
        return TRIVET_USE_LIST;
    case TRIVET_KEY_CAPACITY:
    case TRIVET_KEY_MIN_SCORE:
    case TRIVET_KEY_FROM_TEXT:
        return TRIVET_USE_NUMBER;
    case TRIVET_KEY_ATTRIBUTES:
    case TRIVET_KEY_RANGES:
        return TRIVET_USE_OBJECT;
    default:
        return TRIVET_USE_NONE;
    }
}

static trivet_column_use use_of(const column_choice *work, const trivet_field *field) {
    for (trivet_role role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const trivet_choice *choice = &work->reader->adapter->choices[role];
        if (choice->is_made && strcmp(choice->path, field->path) == 0)
            return use_of_key(work, trivet_key_of_role(role));
    }
    if (field->key == TRIVET_KEY_ATTRIBUTES && strchr(field->path, '.'))
        return TRIVET_USE_ATTRIBUTE;
    if (work->request->content != TRIVET_CONTENT_TEXTS || field->key != TRIVET_NO_KEY)
        return use_of_key(work, field->key);
    /* A record that gets an embedding keeps its other columns, as a later read would take them. */
    const trivet_column_use use = use_of_key(
        work, trivet_key_find((1U << TRIVET_KEY_COUNT) - 1, trivet_span_of(field->path)));
    if (use != TRIVET_USE_NONE) return use;
    return field->shape == TRIVET_SHAPE_INTEGER ? TRIVET_USE_ID
           : field->shape == TRIVET_SHAPE_OTHER ? TRIVET_USE_NUMBER
                                                : TRIVET_USE_TEXT;
}

static bool give_uses(const column_choice *work) {
    trivet_csv *csv = work->csv;
    for (size_t at = 0; at < work->count; at++) {
        const trivet_column_use use = use_of(work, &work->fields[at]);
        const extent columns = work->extents[at];
        if (use == TRIVET_USE_NONE || (columns.is_run && use != TRIVET_USE_VECTOR)) continue;
        for (size_t other = 0; other < at; other++)
            if (strcmp(work->fields[other].path, work->fields[at].path) == 0)
                return TRIVET_READ_STOP(work->reader, VALUE, "two columns are named \"%s\"",
                                        work->fields[at].path);
        if (!columns.is_run) {
            csv->columns[columns.first].use = use;
            csv->needed_cells = trivet_max(csv->needed_cells, columns.first + 1);
            continue;
        }
        csv->elements = work->runs + columns.first;
        csv->element_count = columns.count;
        csv->vector =
            trivet_arena_take(&work->reader->own_memory, columns.count, sizeof *csv->vector);
        if (!trivet_read_allocated(work->reader, csv->vector)) return false;
        for (size_t i = 0; i < columns.count; i++)
            csv->needed_cells = trivet_max(csv->needed_cells, csv->elements[i] + 1);
    }
    return true;
}

bool trivet_csv_choose_columns(trivet_json_reader *reader, const trivet_request *request) {
    trivet_csv *csv = reader->adapter->csv;
    column_choice *work = trivet_read_take(reader, 1, sizeof *work);
    size_t *runs = trivet_read_allocated(
        reader, trivet_arena_take(&reader->own_memory, csv->column_count, sizeof *runs));
    if (!work || !runs) return false;
    *work = (column_choice){.reader = reader, .request = request, .csv = csv, .runs = runs};
    if (request->content != TRIVET_CONTENT_TEXTS) {
        if (!add_numbered_runs(work)) return false;
        add_named_range(work);
        if (!work->count && trivet_request_has_input(request)) add_other_numbers(work);
    }
    add_columns(work);
    return trivet_keys_choose(reader, request, work->fields, work->count) && give_uses(work);
}
