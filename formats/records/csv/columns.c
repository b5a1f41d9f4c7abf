/* Has a table's keys chosen, and gives each column its use. */
#include "formats/records/csv/runs.h"
#include "formats/records/keys/keys.h"

static trivet_shape shape_of(const trivet_column_fields *work, const trivet_column *column,
                             const trivet_field *field) {
    if (!column->numbers && !column->vectors && !column->texts) return TRIVET_SHAPE_BLANK;
    if (column->vectors > column->texts ||
        (column->has_base64 && trivet_field_is_for_vectors(work->reader, field)))
        return TRIVET_SHAPE_VECTOR;
    if (column->texts) return TRIVET_SHAPE_TEXT;
    return column->integers == column->numbers || field->meanings ? TRIVET_SHAPE_INTEGER
                                                                  : TRIVET_SHAPE_OTHER;
}

static bool is_named(const trivet_column_fields *work, const trivet_field *field) {
    const trivet_file_options *given = &work->reader->adapter->given;
    return trivet_field_is_named(field, &given->id) || trivet_field_is_named(field, &given->label);
}

static bool has_attribute_prefix(const char *name) {
    return strncmp(name, TRIVET_ATTRIBUTE_PREFIX, strlen(TRIVET_ATTRIBUTE_PREFIX)) == 0;
}

static void add_columns(trivet_column_fields *work) {
    const trivet_csv *csv = work->csv;
    for (size_t at = 0; at < csv->column_count && work->count < TRIVET_MOST_FIELDS; at++) {
        const trivet_column *column = &csv->columns[at];
        trivet_field *field = &work->fields[work->count];
        if (column->is_element || (at && !*column->name) ||
            !trivet_field_begin(field, work->request, NULL, column->name))
            continue;
        if (has_attribute_prefix(column->name) && work->request->content == TRIVET_CONTENT_AGENTS)
            field->key = TRIVET_KEY_ATTRIBUTES;
        if (has_attribute_prefix(column->name) && work->request->attributes)
            field->is_attribute = true;
        field->shape = shape_of(work, column, field);
        /* Many columns of numbers must not crowd out those that could have a role. */
        if (at >= TRIVET_MOST_FIELDS / 2 && column->numbers && !field->meanings &&
            field->key == TRIVET_NO_KEY && !field->is_attribute && !is_named(work, field))
            continue;
        if (!at && trivet_csv_begins_with_ids(csv) &&
            (column->counts_rows || work->request->content != TRIVET_CONTENT_AGENTS))
            field->meanings = column->counts_rows                             ? TRIVET_MEANS_INDEX
                              : work->request->content == TRIVET_CONTENT_ROWS ? TRIVET_MEANS_NAME
                                                                              : 0;
        field->length = column->vector_length;
        field->has_fraction = column->has_fraction;
        field->is_prose = 2 * column->prose > column->texts;
        work->extents[work->count++] = (trivet_column_extent){at, 1, false};
    }
}

/* A column such as "doc_id" has the rows' own ids if no other could, and its first does not repeat.
 */
static void mark_only_id(trivet_column_fields *work) {
    size_t only = 0;
    size_t count = 0;
    for (size_t at = 0; at < work->count; at++) {
        if (!(work->fields[at].meanings &
              (TRIVET_MEANS_ID | TRIVET_MEANS_INDEX | TRIVET_MEANS_SOME_ID)))
            continue;
        only = at;
        count++;
    }
    if (count == 1 && work->fields[only].meanings & TRIVET_MEANS_SOME_ID &&
        !work->csv->columns[work->extents[only].first].repeats_second)
        work->fields[only].meanings = TRIVET_MEANS_ID;
}

static trivet_column_use use_of_key(const trivet_column_fields *work, trivet_key key) {
    const trivet_content content = work->request->content;
    switch (key) {
    case TRIVET_KEY_ID:
    case TRIVET_KEY_INDEX:
    case TRIVET_KEY_LABEL:
        return TRIVET_USE_ID;
    case TRIVET_KEY_TEXT:
        return trivet_read_request_takes_lists(work->request) ? TRIVET_USE_TEXTS : TRIVET_USE_TEXT;
    case TRIVET_KEY_NAME:
        return TRIVET_USE_TEXT;
    case TRIVET_KEY_EMBEDDING:
    case TRIVET_KEY_FEATURES:
        return key == TRIVET_KEY_EMBEDDING && (content == TRIVET_CONTENT_TEXTS ||
                                               !trivet_read_request_has_input(work->request))
                   ? TRIVET_USE_NONE
                   : TRIVET_USE_VECTOR;
    case TRIVET_KEY_TAGS:
    case TRIVET_KEY_REQUIRE:
    case TRIVET_KEY_ANY:
    case TRIVET_KEY_FORBID:
    case TRIVET_KEY_EXCLUDE_AGENTS:
    case TRIVET_KEY_ONLY_AGENTS:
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

static trivet_column_use use_of(const trivet_column_fields *work, const trivet_field *field) {
    for (trivet_key_role role = 0; role < TRIVET_ROLE_COUNT; role++) {
        const trivet_key_choice *choice = &work->reader->adapter->choices[role];
        if (choice->is_made && strcmp(choice->path, field->path) == 0)
            return use_of_key(work, trivet_key_of_role(role));
    }
    if (field->key == TRIVET_KEY_ATTRIBUTES && strchr(field->path, '.'))
        return TRIVET_USE_ATTRIBUTE;
    if (field->is_attribute && field->key == TRIVET_NO_KEY)
        return trivet_key_has_attribute(work->request, field->path) ? TRIVET_USE_NUMBER
                                                                    : TRIVET_USE_ATTRIBUTE;
    if (work->request->content != TRIVET_CONTENT_TEXTS || field->key != TRIVET_NO_KEY)
        return use_of_key(work, field->key);
    /* A record that gets an embedding keeps its other columns, as a later read would take them. */
    const trivet_column_use use = use_of_key(
        work, trivet_key_find((UINT64_C(1) << TRIVET_KEY_COUNT) - 1, trivet_span_of(field->path)));
    if (use != TRIVET_USE_NONE) return use;
    return field->shape == TRIVET_SHAPE_INTEGER ? TRIVET_USE_ID
           : field->shape == TRIVET_SHAPE_OTHER ? TRIVET_USE_NUMBER
                                                : TRIVET_USE_TEXT;
}

/* A record that gets an embedding loses no column, even of those that were too many to be fields.
 */
static void keep_all_columns(trivet_csv *csv) {
    for (size_t at = 0; at < csv->column_count; at++) {
        trivet_column *column = &csv->columns[at];
        if (!*column->name || strcmp(column->name, "embedding") == 0) continue;
        column->use = column->texts || column->vectors ? TRIVET_USE_TEXT : TRIVET_USE_NUMBER;
        csv->needed_cells = at + 1;
    }
}

static bool give_uses(const trivet_column_fields *work) {
    trivet_csv *csv = work->csv;
    if (work->request->content == TRIVET_CONTENT_TEXTS) keep_all_columns(csv);
    for (size_t at = 0; at < work->count; at++) {
        const trivet_column_use use = use_of(work, &work->fields[at]);
        const trivet_column_extent columns = work->extents[at];
        if (use == TRIVET_USE_NONE || (columns.is_run && use != TRIVET_USE_VECTOR)) continue;
        if (use == TRIVET_USE_ATTRIBUTE) {
            csv->columns[columns.first].use = use;
            csv->attribute_cells = columns.first + 1;
            /* A row that stops short of such a column only lacks the attribute. */
            if (work->request->content == TRIVET_CONTENT_ROWS) continue;
        }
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

bool trivet_csv_choose_columns(trivet_json_reader *reader, const trivet_read_request *request) {
    trivet_csv *csv = reader->adapter->csv;
    trivet_column_fields *work = trivet_read_take(reader, 1, sizeof *work);
    size_t *runs = trivet_read_allocated(
        reader, trivet_arena_take(&reader->own_memory, csv->column_count, sizeof *runs));
    if (!work || !runs) return false;
    *work = (trivet_column_fields){.reader = reader, .request = request, .csv = csv, .runs = runs};
    if (request->content != TRIVET_CONTENT_TEXTS && !trivet_csv_add_runs(work)) return false;
    add_columns(work);
    if (request->content == TRIVET_CONTENT_ROWS) mark_only_id(work);
    return trivet_keys_choose(reader, request, work->fields, work->count) && give_uses(work);
}
