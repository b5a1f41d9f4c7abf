#include "cli/input/table_file.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

bool table_load_encoder(table_file *file) {
    trivet_error error;
    return trivet_table_encoder(file->table) ||
           (encoder_load(file->encoder, file->runtime, trivet_table_origin(file->table)) &&
            succeeded(trivet_table_set_encoder(file->table, file->encoder->encoder, &error), &error,
                      file->rows.name));
}

/* For a table of the default encoder's. The vector of one of its own rows is of known origin. */
static bool takes_only_texts(const table_file *file) {
    return file->encoder && !file->encoder->model && !file->is_searched_by_row;
}

static bool restore(table_file *file, trivet_runtime *runtime) {
    saved_file *saved = &file->saved;
    if (file->meta_path)
        return FAIL("--meta: %s is a saved table, which has its own ids and tags", file->rows.path);
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    options.texts_only = takes_only_texts(file);
    if (!saved_load_table(saved, file->rows.path, runtime, &options, &file->table)) return false;
    file->labels_name = file->rows.name = saved->name;
    file->rows.columns = trivet_table_dimension(file->table);
    file->rows.rows = saved->count;
    return saved_check_choice(saved, "--metric", file->metric, metric_words,
                              trivet_table_metric(file->table)) &&
           saved_check_choice(saved, "--storage", file->storage, storage_words,
                              trivet_table_storage(file->table) == TRIVET_FLOAT16) &&
           (ranks_self() || !encoder_is_chosen(file->encoder, trivet_table_origin(file->table)) ||
            table_load_encoder(file));
}

/* There must be a record for each row. */
static bool read_labels(table_file *file, const char *name, trivet_json_reader *reader) {
    const vector_file *rows = &file->rows;
    trivet_json_options options;
    trivet_json_options_init(&options, sizeof options);
    options.reads_vectors = false;
    options.most = rows->rows + 1;
    options.attributes = file->attributes;
    trivet_error error;
    if (!succeeded(trivet_json_read_rows(reader, &options, &file->labels, &error), &error, name))
        return false;
    file->labels_name = name;
    if (file->labels->count > rows->rows)
        return FAIL("%s: has too many records: %s has only %zu rows", name, rows->name, rows->rows);
    return file->labels->count == rows->rows || FAIL("%s: describes %zu rows, but %s has %zu", name,
                                                     file->labels->count, rows->name, rows->rows);
}

static bool find_labels(table_file *file) {
    const vector_file *rows = &file->rows;
    file->labels = rows->all_lines;
    if (file->labels) file->labels_name = rows->name;
    if (file->meta_path)
        return records_open(&file->meta, file->meta_path, file->keys) &&
               read_labels(file, file->meta.name, file->meta.reader);
    trivet_json_reader *own = trivet_reader_labels(rows->reader);
    return !own || read_labels(file, rows->name, own);
}

/* A file of texts alone gets the default encoder, unless one was named. */
static bool open_rows(table_file *file) {
    vector_file *rows = &file->rows;
    encoder_source *source = file->encoder;
    if (encoder_is_chosen(source, NULL)) {
        if (!encoder_load_on_all_ranks(source, file->runtime)) return false;
        rows->encoder = source->encoder;
    }
    rows->has_default_encoder = source;
    rows->reads_ids = !file->meta_path;
    rows->attributes = file->attributes;
    rows->keys = (file_keys){file->keys.choices, file->meta_path ? KEY_ALL : file->keys.later};
    if (!vectors_open(rows)) return false;
    const bool may_be_texts = !rows->columns && (rows->encoder || rows->needs_default_encoder);
    return (may_be_texts || vectors_check_dimension(rows)) && vectors_count(rows) &&
           (rows->rows || !may_be_texts || FAIL("%s: has no texts or vectors", rows->name)) &&
           (!rows->needs_default_encoder || encoder_load_on_all_ranks(source, file->runtime));
}

bool table_open(table_file *file, trivet_runtime *runtime) {
    vector_file *rows = &file->rows;
    file->runtime = runtime;
    if (!ranks_check_shared(rows->path) || !ranks_check_shared(file->meta_path)) return false;
    if (!rows->tensor && saved_is_at(rows->path)) return restore(file, runtime);
    if (!open_rows(file)) return false;
    if (rows->own_rows > TRIVET_MAX_ROWS)
        return FAIL("%s: has %zu rows; the limit is %d%s", rows->name, rows->rows, TRIVET_MAX_ROWS,
                    ranks_count() > 1 ? " a rank" : "");
    if (!find_labels(file)) return false;
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    if (rows->rows_verified) options.expected_rows = rows->own_rows;
    options.metric = (trivet_metric)file->metric.index;
    options.storage = storage_of(file->storage);
    options.encoder = file->encoder ? file->encoder->encoder : NULL;
    options.texts_only = rows->needs_default_encoder && takes_only_texts(file);
    const char *attributes[TRIVET_MAX_ATTRIBUTES];
    options.attributes =
        (trivet_names){attributes, file->labels ? file->labels->attribute_count : 0};
    for (size_t at = 0; at < options.attributes.count; at++)
        attributes[at] = file->labels->attributes[at].name;
    trivet_error error;
    if (!succeeded(trivet_table_create(runtime, rows->columns, &options, &file->table, &error),
                   &error, rows->name))
        return false;
    rows->columns = trivet_table_dimension(file->table);
    return true;
}

bool table_find_positions(const table_file *file, uint64_t *indexes, size_t count) {
    if (!file->saved.name) return true;
    arena memory = {0};
    const uint64_t *positions = NULL;
    const bool ok = saved_read_positions(&file->saved, &memory, &positions);
    for (size_t at = 0; ok && at < count; at++) indexes[at] = positions[indexes[at]];
    arena_free(&memory);
    return ok;
}

void table_close_inputs(table_file *file) {
    file->labels = NULL;
    records_close(&file->meta);
    vectors_close(&file->rows);
    saved_close(&file->saved);
}

void table_close(table_file *file) {
    table_close_inputs(file);
    trivet_table_destroy(file->table);
}
