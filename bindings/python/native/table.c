#include "native.h"

static void destroy(void *table, void *Py_UNUSED(owner)) { trivet_table_destroy(table); }

static const trivet_py_kind table_kind = {"table", destroy};

static int metric_named(PyObject *given, void *out_metric) {
    const char *name = NULL;
    if (!PyArg_Parse(given, "s;a metric is named by a string", &name)) return false;
    for (trivet_metric metric = 0; metric <= TRIVET_METRIC_EUCLIDEAN; metric++) {
        *(trivet_metric *)out_metric = metric;
        if (strcmp(name, trivet_metric_name(metric)) == 0) return true;
    }
    return trivet_py_refuse("\"%.40s\" is not a metric; they are cosine, dot and euclidean", name);
}

/* Returns (handle, dimension, metric, storage). */
static PyObject *wrap_table(trivet_table *table, PyObject *runtime) {
    const Py_ssize_t dimension = (Py_ssize_t)trivet_table_dimension(table);
    const char *metric = trivet_metric_name(trivet_table_metric(table));
    const char *storage = trivet_py_storage_name(trivet_table_storage(table));
    return Py_BuildValue("Nnss", trivet_py_wrap(&table_kind, table, runtime), dimension, metric,
                         storage);
}

static PyObject *table_create(trivet_py_call *call, PyObject *args) {
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    size_t dimension = 0;
    trivet_runtime *runtime = PARSE_AND_USE(
        call, args, &trivet_py_runtime_kind, "O&O&O&O&", trivet_py_size, &dimension, trivet_py_size,
        &options.expected_rows, metric_named, &options.metric, trivet_py_storage, &options.storage);
    trivet_table *table = NULL;
    if (!runtime ||
        !SUCCEEDS(call, trivet_table_create(runtime, dimension, &options, &table, &call->error)))
        return NULL;
    return wrap_table(table, call->subject);
}

static bool read_tags(trivet_py_call *call, PyObject *tags, size_t rows,
                      const trivet_names **out_tags) {
    if (tags == Py_None) return true;
    if (PyUnicode_Check(tags)) return trivet_py_refuse("tags: expected a list for each row");
    size_t count = 0;
    *out_tags = trivet_py_read_each(call, tags, sizeof(trivet_names), trivet_py_names, &count);
    return *out_tags &&
           (count == rows || trivet_py_refuse("tags: %zu lists for %zu rows", count, rows));
}

static bool read_labels(trivet_py_call *call, PyObject *ids, PyObject *tags, size_t rows,
                        trivet_insert_options *options) {
    size_t count = 0;
    if (!trivet_py_ids(call, ids, &options->ids, &count)) return false;
    if (ids != Py_None && count != rows)
        return trivet_py_refuse("ids: %zu for %zu rows", count, rows);
    return read_tags(call, tags, rows, &options->tags);
}

static PyObject *table_insert(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    PyObject *ids = NULL;
    PyObject *tags = NULL;
    trivet_table *table = PARSE_AND_USE(call, args, &table_kind, "OOO", &given, &ids, &tags);
    trivet_insert_options options;
    trivet_insert_options_init(&options, sizeof options);
    trivet_id first_id = 0;
    options.first_id = &first_id;
    trivet_matrix vectors;
    if (!table || !trivet_py_view(call, given, "vectors", &vectors) ||
        !read_labels(call, ids, tags, vectors.rows, &options) ||
        !SUCCEEDS(call, trivet_table_insert(table, &vectors, &options, &call->error)))
        return NULL;
    return Py_BuildValue("Kn", (unsigned long long)first_id, (Py_ssize_t)vectors.rows);
}

static PyObject *table_update(trivet_py_call *call, PyObject *args) {
    PyObject *ids = NULL;
    PyObject *given = NULL;
    PyObject *tags = NULL;
    trivet_table *table = PARSE_AND_USE(call, args, &table_kind, "OOO", &ids, &given, &tags);
    trivet_matrix vectors;
    trivet_row_changes changes;
    trivet_row_changes_init(&changes, sizeof changes);
    if (given != Py_None) changes.vectors = &vectors;
    if (!table || !trivet_py_ids(call, ids, &changes.ids, &changes.count) ||
        !trivet_py_optional_view(call, given, "vectors", &vectors) ||
        !read_tags(call, tags, changes.count, &changes.tags) ||
        !SUCCEEDS(call, trivet_table_update(table, &changes, &call->error)))
        return NULL;
    return Py_NewRef(Py_None);
}

static PyObject *table_remove(trivet_py_call *call, PyObject *args) {
    const trivet_id *ids = NULL;
    size_t count = 0;
    trivet_table *table = trivet_py_use_with_ids(call, args, &table_kind, &ids, &count);
    if (!table || !SUCCEEDS(call, trivet_table_remove(table, ids, count, &count, &call->error)))
        return NULL;
    return PyLong_FromSize_t(count);
}

static PyObject *table_snapshot(trivet_py_call *call, PyObject *args) {
    trivet_table *table = trivet_py_use_sole(call, args, &table_kind);
    trivet_snapshot *snapshot = NULL;
    if (!table || !SUCCEEDS(call, trivet_table_snapshot(table, &snapshot, &call->error)))
        return NULL;
    return trivet_py_wrap_snapshot(snapshot);
}

static PyObject *table_restore(trivet_py_call *call, PyObject *args) {
    trivet_table_options options;
    trivet_table_options_init(&options, sizeof options);
    PyObject *saved = NULL;
    trivet_runtime *runtime = PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "OO&", &saved,
                                            trivet_py_size, &options.expected_rows);
    const trivet_snapshot *snapshot =
        runtime ? trivet_py_use(call, saved, &trivet_py_snapshot_kind) : NULL;
    trivet_table *table = NULL;
    if (!snapshot ||
        !SUCCEEDS(call, trivet_table_restore(runtime, snapshot, &options, &table, &call->error)))
        return NULL;
    return wrap_table(table, call->subject);
}

static PyObject *table_search(trivet_py_call *call, PyObject *args) {
    PyObject *given = NULL;
    PyObject *filters = NULL;
    PyObject *out = NULL;
    PyObject *given_ticket = NULL;
    size_t k = 0;
    trivet_table *table = PARSE_AND_USE(call, args, &table_kind, "OO&OOO", &given, trivet_py_size,
                                        &k, &filters, &out, &given_ticket);
    trivet_matrix queries;
    trivet_py_answer answer;
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    if (given_ticket == Py_None) options.report = &answer.report;
    trivet_py_ticket ticket;
    if (!table || !trivet_py_view(call, given, "queries", &queries) ||
        !trivet_py_filters(call, filters, &options.filters, &options.filter_count) ||
        !trivet_py_answer_prepare(call, out, queries.rows, k, 0, &answer) ||
        !trivet_py_answer_check_apart(&answer, &queries) ||
        !trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket,
              trivet_table_search(table, &queries, k, &options, &answer.results, &call->error),
              trivet_queue_search(ticket.queue, &ticket.request, table, &queries, k, &options,
                                  &answer.results, &call->error)))
        return NULL;
    return trivet_py_answer_tuple(&answer);
}

static PyObject *table_row_count(trivet_py_call *call, PyObject *args) {
    trivet_table *table = trivet_py_use_sole(call, args, &table_kind);
    if (!table) return NULL;
    size_t rows = 0;
    WITHOUT_GIL(call, rows = trivet_table_row_count(table));
    return PyLong_FromSize_t(rows);
}

static PyObject *table_has_id(trivet_py_call *call, PyObject *args) {
    const trivet_id *ids = NULL;
    size_t count = 0;
    trivet_table *table = trivet_py_use_with_ids(call, args, &table_kind, &ids, &count);
    bool found = false;
    if (table && count) WITHOUT_GIL(call, found = trivet_table_has_id(table, *ids));
    return table ? PyBool_FromLong(found) : NULL;
}

static size_t list_ids(void *table, trivet_id *out_ids, size_t most) {
    return trivet_table_list_ids(table, out_ids, most);
}

static PyObject *table_list_ids(trivet_py_call *call, PyObject *args) {
    return trivet_py_list_ids(call, trivet_py_use_sole(call, args, &table_kind), list_ids, 1);
}

static PyObject *table_has_tag(trivet_py_call *call, PyObject *args) {
    const char *tag = NULL;
    trivet_table *table = PARSE_AND_USE(call, args, &table_kind, "s", &tag);
    bool found = false;
    if (table) WITHOUT_GIL(call, found = trivet_table_has_tag(table, tag));
    return table ? PyBool_FromLong(found) : NULL;
}

trivet_py_function trivet_py_table_functions[] = {
    FUNCTION(table_create),   FUNCTION(table_insert),    FUNCTION(table_update),
    FUNCTION(table_remove),   FUNCTION(table_snapshot),  FUNCTION(table_restore),
    FUNCTION(table_search),   FUNCTION(table_row_count), FUNCTION(table_has_id),
    FUNCTION(table_list_ids), FUNCTION(table_has_tag),   {{0}, NULL}};
