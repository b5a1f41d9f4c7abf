#include "native.h"

static void destroy(void *table, void *Py_UNUSED(owner)) { trivet_table_destroy(table); }

const trivet_py_kind trivet_py_table_kind = {"table", destroy};

static int metric_named(PyObject *given, void *out_metric) {
    const char *name = NULL;
    if (!PyArg_Parse(given, "s;a metric is named by a string", &name)) return false;
    for (trivet_metric metric = 0; metric <= TRIVET_METRIC_EUCLIDEAN; metric++) {
        *(trivet_metric *)out_metric = metric;
        if (strcmp(name, trivet_metric_name(metric)) == 0) return true;
    }
    return trivet_py_refuse("\"%.40s\" is not a metric; they are cosine, dot and euclidean", name);
}

/* Returns (handle, dimension, metric, storage, attributes, origin). */
static PyObject *wrap_table(trivet_py_call *call, trivet_table *table, PyObject *owner) {
    PyObject *handle = trivet_py_keep(call, trivet_py_wrap(&trivet_py_table_kind, table, owner));
    PyObject *names = handle ? trivet_py_keep(call, PyList_New(0)) : NULL;
    if (!names) return NULL;
    for (size_t at = 0; trivet_table_attribute_name(table, at); at++) {
        PyObject *name =
            trivet_py_keep(call, trivet_py_text(trivet_table_attribute_name(table, at)));
        if (!name || PyList_Append(names, name) < 0) return NULL;
    }
    return Py_BuildValue("OnssNN", handle, (Py_ssize_t)trivet_table_dimension(table),
                         trivet_metric_name(trivet_table_metric(table)),
                         trivet_py_storage_name(trivet_table_storage(table)), PyList_AsTuple(names),
                         trivet_py_encoder_info(trivet_table_origin(table)));
}

static PyObject *table_create(trivet_py_call *call, PyObject *args) {
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    size_t dimension = 0;
    PyObject *attributes = NULL;
    PyObject *encoder = NULL;
    int texts_only = 0;
    trivet_runtime *runtime = PARSE_AND_USE(
        call, args, &trivet_py_runtime_kind, "O&O&O&O&OOp", trivet_py_size, &dimension,
        trivet_py_size, &options.expected_rows, metric_named, &options.metric, trivet_py_storage,
        &options.storage, &attributes, &encoder, &texts_only);
    if (!runtime || !trivet_py_names(call, attributes, &options.attributes) ||
        !trivet_py_optional_encoder(call, encoder, &options.encoder))
        return NULL;
    options.texts_only = texts_only;
    trivet_table *table = NULL;
    if (!SUCCEEDS(call, trivet_table_create(runtime, dimension, &options, &table, &call->error)))
        return NULL;
    return wrap_table(call, table, options.encoder ? encoder : call->subject);
}

static PyObject *table_set_encoder(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    trivet_table *table = PARSE_AND_USE(call, args, &trivet_py_table_kind, "O", &given);
    trivet_encoder *encoder = table ? trivet_py_use(call, given, &trivet_py_encoder_kind) : NULL;
    if (!encoder || !SUCCEEDS(call, trivet_table_set_encoder(table, encoder, &call->error)))
        return NULL;
    trivet_py_set_owner(call->subject, given);
    return Py_NewRef(Py_None);
}

static bool are_int64(const trivet_given_id *ids, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (ids[at].kind != TRIVET_ID_NUMBER || ids[at].number > INT64_MAX) return false;
    return true;
}

/* Returns whether int64 holds the rows' ids. */
static bool choose_numbering(trivet_insert_options *options, size_t rows, bool may_tie_by_id) {
    const bool fits = !options->given_ids || are_int64(options->given_ids, rows);
    options->ties_by_id = fits && may_tie_by_id;
    options->id_limit = (trivet_id)INT64_MAX + 1;
    return fits;
}

/* Returns the array for the texts' verdicts: `given`, unless that is None. */
static PyObject *verdicts_in(trivet_py_call *call, PyObject *given,
                             trivet_insert_options *options) {
    if (given == Py_None) return trivet_py_verdicts(call, options->texts.count, &options->verdicts);
    const npy_intp count = (npy_intp)options->texts.count;
    PyArrayObject *array = trivet_py_output(call, given, 1, &count, NPY_INT);
    if (array) options->verdicts = PyArray_DATA(array);
    return (PyObject *)array;
}

/* Inserts or upserts, and warns of zero rows. Returns the first row's plain id, the number of rows,
 * whether int64 holds their ids, and the verdicts. */
static PyObject *table_insert(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    PyObject *texts = NULL;
    PyObject *given_labels = NULL;
    PyObject *given_verdicts = Py_None;
    int replaces = 0;
    int may_tie_by_id = 1;
    trivet_table *table =
        PARSE_AND_USE(call, args, &trivet_py_table_kind, "OOOp|pO", &given, &texts, &given_labels,
                      &replaces, &may_tie_by_id, &given_verdicts);
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    trivet_matrix vectors;
    if (!table || !trivet_py_view_rows(call, given, texts, "vectors", &vectors, &options.texts))
        return NULL;
    const size_t rows = trivet_py_row_count(&vectors, options.texts);
    if (!trivet_py_row_labels(call, given_labels, rows, &options)) return NULL;
    trivet_id first_id = 0;
    options.first_id = &first_id;
    const bool fits = choose_numbering(&options, rows, may_tie_by_id);
    size_t zeros = 0;
    options.zero_rows = &zeros;
    PyObject *verdicts = verdicts_in(call, given_verdicts, &options);
    if (!verdicts ||
        !SUCCEEDS(call, (replaces ? trivet_table_upsert : trivet_table_insert)(
                            table, &vectors, &options, &call->error)) ||
        !trivet_py_warn_of_zeros(call, zeros, rows))
        return NULL;
    return Py_BuildValue("LnNO", (long long)first_id, (Py_ssize_t)rows, PyBool_FromLong(fits),
                         verdicts);
}

/* Inserts the reader's next `count` rows, whose labels begin at `first`. */
static trivet_status insert_batch(trivet_table *table, trivet_reader *reader,
                                  trivet_insert_options options, size_t first, size_t count,
                                  trivet_error *error) {
    trivet_attribute_column columns[TRIVET_MAX_ATTRIBUTES];
    for (size_t at = 0; at < options.attribute_count; at++)
        columns[at] = (trivet_attribute_column){options.attributes[at].name,
                                                options.attributes[at].values + first};
    options.attributes = columns;
    if (options.given_ids) options.given_ids += first;
    if (options.names) options.names += first;
    if (options.tags) options.tags += first;
    trivet_matrix vectors;
    const trivet_status status = trivet_reader_read(reader, count, &vectors, error);
    return status == TRIVET_OK ? trivet_table_insert(table, &vectors, &options, error) : status;
}

/* Fills a new table from the reader of a binary file, a batch at a time, and warns of zero rows.
 * After a failure the table has some of the rows, and the message counts rows within a batch. */
static PyObject *table_fill(trivet_py_call *call, PyObject *args) {
    enum { BATCH_BYTES = 4 << 20 };
    PyObject *file = NULL;
    PyObject *given_labels = NULL;
    int may_tie_by_id = 0;
    trivet_table *table = PARSE_AND_USE(call, args, &trivet_py_table_kind, "OOp", &file,
                                        &given_labels, &may_tie_by_id);
    trivet_reader *reader = table ? trivet_py_use_reader(call, file) : NULL;
    if (!reader) return NULL;
    const size_t rows = trivet_reader_rows(reader);
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    if (!trivet_py_row_labels(call, given_labels, rows, &options)) return NULL;
    if (options.attribute_count > TRIVET_MAX_ATTRIBUTES) {
        trivet_py_refuse("attributes: there are too many");
        return NULL;
    }
    (void)choose_numbering(&options, rows, may_tie_by_id);
    const size_t batch = BATCH_BYTES / (trivet_reader_columns(reader) * sizeof(float) + 1) + 1;
    size_t zeros = 0;
    for (size_t first = 0; first < rows; first += batch) {
        size_t more_zeros = 0;
        options.zero_rows = &more_zeros;
        if (!SUCCEEDS(call, insert_batch(table, reader, options, first, batch, &call->error)) ||
            PyErr_CheckSignals() < 0)
            return NULL;
        zeros += more_zeros;
    }
    return trivet_py_warn_of_zeros(call, zeros, rows) ? Py_NewRef(Py_None) : NULL;
}

/* Returns the verdicts. */
static PyObject *table_update(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    PyObject *texts = NULL;
    PyObject *given_labels = NULL;
    trivet_row_changes changes;
    trivet_row_changes_init(&changes, sizeof changes);
    trivet_table *table = PARSE_AND_USE(call, args, &trivet_py_table_kind, "O&OOO", trivet_py_size,
                                        &changes.count, &given, &texts, &given_labels);
    trivet_matrix vectors;
    trivet_insert_options labels = {0};
    if (!table || !trivet_py_optional_view(call, given, "vectors", &vectors) ||
        !trivet_py_texts(call, texts, &changes.texts) ||
        !trivet_py_row_labels(call, given_labels, changes.count, &labels))
        return NULL;
    if (given != Py_None) changes.vectors = &vectors;
    changes.given_ids = labels.given_ids;
    changes.names = labels.names;
    changes.tags = labels.tags;
    changes.attributes = labels.attributes;
    changes.attribute_count = labels.attribute_count;
    PyObject *verdicts = trivet_py_verdicts(call, changes.texts.count, &changes.verdicts);
    return verdicts && SUCCEEDS(call, trivet_table_update(table, &changes, &call->error))
               ? Py_NewRef(verdicts)
               : NULL;
}

static PyObject *table_remove(trivet_py_call *call, PyObject *args) {
    const trivet_given_id *ids = NULL;
    size_t count = 0;
    trivet_table *table = trivet_py_use_with_ids(call, args, &trivet_py_table_kind, &ids, &count);
    if (!table ||
        !SUCCEEDS(call, trivet_table_remove_given(table, ids, count, &count, &call->error)))
        return NULL;
    return PyLong_FromSize_t(count);
}

static PyObject *table_snapshot(trivet_py_call *call, PyObject *args) {
    trivet_table *table = trivet_py_use_sole(call, args, &trivet_py_table_kind);
    trivet_snapshot *snapshot = NULL;
    if (!table || !SUCCEEDS(call, trivet_table_snapshot(table, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *table_save(trivet_py_call *call, PyObject *args) {
    const char *path = NULL;
    trivet_table *table = PARSE_AND_USE(call, args, &trivet_py_table_kind, "y", &path);
    if (!table || !SUCCEEDS(call, trivet_table_save(table, path, &call->error))) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *table_load(trivet_py_call *call, PyObject *args) {
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    PyObject *given = NULL;
    PyObject *attributes = NULL;
    int texts_only = 0;
    trivet_runtime *runtime =
        PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "OO&Op", &given, trivet_py_size,
                      &options.expected_rows, &attributes, &texts_only);
    options.texts_only = texts_only;
    trivet_py_saved saved;
    trivet_table *table = NULL;
    if (!runtime || !trivet_py_saved_read(call, given, &saved) ||
        !trivet_py_names(call, attributes, &options.attributes) ||
        !SUCCEEDS(call, saved.path
                            ? trivet_table_load(runtime, saved.path, &options, &table, &call->error)
                            : trivet_table_restore(runtime, saved.snapshot, &options, &table,
                                                   &call->error)))
        return NULL;
    return wrap_table(call, table, call->subject);
}

static PyObject *table_row_count(trivet_py_call *call, PyObject *args) {
    trivet_table *table = trivet_py_use_sole(call, args, &trivet_py_table_kind);
    if (!table) return NULL;
    size_t rows = 0;
    WITHOUT_GIL(call, rows = trivet_table_row_count(table));
    return PyLong_FromSize_t(rows);
}

static PyObject *table_has_id(trivet_py_call *call, PyObject *args) {
    const trivet_given_id *ids = NULL;
    size_t count = 0;
    trivet_identities *rows = NULL;
    trivet_table *table = trivet_py_use_with_ids(call, args, &trivet_py_table_kind, &ids, &count);
    if (!table || !trivet_py_identities(call, &rows) ||
        !SUCCEEDS(call, trivet_table_find(table, ids, count, rows, &call->error)))
        return NULL;
    return PyBool_FromLong(trivet_identities_at(rows, 0).position != TRIVET_NO_ID);
}

static PyObject *table_ids(trivet_py_call *call, PyObject *args) {
    trivet_table *table = trivet_py_use_sole(call, args, &trivet_py_table_kind);
    trivet_identities *rows = NULL;
    if (!table || !trivet_py_identities(call, &rows) ||
        !SUCCEEDS(call, trivet_table_list(table, rows, &call->error)))
        return NULL;
    const npy_intp count = (npy_intp)trivet_identities_count(rows);
    PyArrayObject *ids = trivet_py_output(call, Py_None, 1, &count, NPY_INT64);
    if (!ids) return NULL;
    trivet_id *plain = PyArray_DATA(ids);
    for (size_t at = 0; at < (size_t)count; at++)
        plain[at] = trivet_identities_at(rows, at).plain_id;
    return trivet_py_row_ids(call, rows, ids, false);
}

static PyObject *table_has_tag(trivet_py_call *call, PyObject *args) {
    const char *tag = NULL;
    trivet_table *table = PARSE_AND_USE(call, args, &trivet_py_table_kind, "s", &tag);
    bool found = false;
    if (table) WITHOUT_GIL(call, found = trivet_table_has_tag(table, tag));
    return table ? PyBool_FromLong(found) : NULL;
}

trivet_py_function trivet_py_table_functions[] = {
    FUNCTION(table_create),  FUNCTION(table_set_encoder),
    FUNCTION(table_insert),  FUNCTION(table_fill),
    FUNCTION(table_save),    FUNCTION(table_update),
    FUNCTION(table_remove),  FUNCTION(table_snapshot),
    FUNCTION(table_load),    FUNCTION(table_row_count),
    FUNCTION(table_has_id),  FUNCTION(table_ids),
    FUNCTION(table_has_tag), {{0}, NULL}};
