/* Grids come as one array of two or three axes, or as an iterable of grids, and the results take
 * the same form. Bytes are read in place; other numbers are checked and narrowed. */
#include "native.h"

typedef struct batch {
    trivet_grid *grids;
    size_t count;
    PyArrayObject *whole; /* if they came as one array */
} batch;

static PyArrayObject *as_array(trivet_py_call *call, PyObject *given) {
    return (PyArrayObject *)(PyArray_Check(given) ? given
                                                  : trivet_py_keep(call, PyArray_FROM_O(given)));
}

static bool is_bytes(PyArrayObject *array) {
    return PyArray_TYPE(array) == NPY_UINT8 || PyArray_TYPE(array) == NPY_BOOL;
}

/* Each converts values to bytes until one does not fit, and returns how many it converted. */

static size_t narrow_integers(const int64_t *restrict values, size_t count,
                              uint8_t *restrict out_cells) {
    int64_t all_bits = 0;
    size_t at = 0;
    /* At -O2, compilers vectorise only loops of a known length. */
    for (; at + 16 <= count; at += 16)
        for (size_t lane = at; lane < at + 16; lane++) {
            all_bits |= values[lane];
            out_cells[lane] = (uint8_t)values[lane];
        }
    if (all_bits & ~UINT8_MAX) at = 0;
    for (; at < count && !(values[at] & ~UINT8_MAX); at++) out_cells[at] = (uint8_t)values[at];
    return at;
}

static size_t narrow_floats(const double *values, size_t count, uint8_t *out_cells) {
    size_t at = 0;
    for (; at < count && values[at] >= 0 && values[at] <= UINT8_MAX; at++) {
        out_cells[at] = (uint8_t)values[at];
        if (out_cells[at] != values[at]) break;
    }
    return at;
}

/* Converts an array of `count` grids to bytes. Messages number the grids from `first`. */
static bool narrow(PyArrayObject *array, size_t first, const trivet_grid *shape, size_t count,
                   uint8_t *out_cells) {
    const bool is_whole = PyArray_ISINTEGER(array);
    PyArrayObject *wide =
        (PyArrayObject *)PyArray_FROM_OTF((PyObject *)array, is_whole ? NPY_INT64 : NPY_FLOAT64,
                                          NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST);
    if (!wide) return false;
    const size_t cells = shape->rows * shape->columns;
    const size_t wanted = count * cells;
    const bool is_unchanged = (size_t)PyArray_SIZE(wide) == wanted;
    const size_t done = !is_unchanged ? 0
                        : is_whole    ? narrow_integers(PyArray_DATA(wide), wanted, out_cells)
                                      : narrow_floats(PyArray_DATA(wide), wanted, out_cells);
    Py_DECREF((PyObject *)wide);
    return done == wanted ||
           trivet_py_refuse("grid %zu, row %zu, column %zu: expected a whole number from 0 to 255",
                            first + done / cells, done % cells / shape->columns,
                            done % shape->columns);
}

/* The view of an array's last two axes. Its `cells` is NULL unless the array holds bytes. */
static bool describe(PyArrayObject *array, size_t number, trivet_grid *out_grid) {
    if (!PyArray_ISINTEGER(array) && !PyArray_ISFLOAT(array) && !PyArray_ISBOOL(array))
        return PyErr_Format(PyExc_TypeError, "grid %zu: expected real numbers, got dtype %S",
                            number, PyArray_DESCR(array));
    const npy_intp *shape = PyArray_DIMS(array) + PyArray_NDIM(array) - 2;
    const npy_intp *strides = PyArray_STRIDES(array) + PyArray_NDIM(array) - 2;
    if (shape[0] > TRIVET_MAX_GRID_SIDE || shape[1] > TRIVET_MAX_GRID_SIDE) {
        trivet_error error;
        trivet_error_set(&error, TRIVET_ERROR_LIMIT,
                         "grid %zu is %zd x %zd, past the limit of %d a side", number, shape[0],
                         shape[1], TRIVET_MAX_GRID_SIDE);
        return trivet_py_fail(error.status, error.message);
    }
    *out_grid = is_bytes(array) ? (trivet_grid){PyArray_DATA(array), (size_t)shape[0],
                                                (size_t)shape[1], strides[0], strides[1]}
                                : trivet_grid_of(NULL, (size_t)shape[0], (size_t)shape[1]);
    return true;
}

static bool read_whole(trivet_py_call *call, PyArrayObject *array, batch *out) {
    const int rank = PyArray_NDIM(array);
    if (rank != 2 && rank != 3)
        return trivet_py_refuse("grids: expected an array of 2 or 3 axes, got %d", rank);
    trivet_grid grid = {0};
    if (!describe(array, 0, &grid)) return false;
    out->whole = array;
    out->count = rank == 3 ? (size_t)PyArray_DIM(array, 0) : 1;
    out->grids = trivet_py_allocate(call, out->count, sizeof grid);
    if (!out->grids) return false;
    ptrdiff_t stride = PyArray_STRIDE(array, 0);
    if (!grid.cells) {
        uint8_t *cells = trivet_py_allocate(call, out->count * grid.rows * grid.columns, 1);
        if (!cells || !narrow(array, 0, &grid, out->count, cells)) return false;
        grid.cells = cells;
        stride = (ptrdiff_t)(grid.rows * grid.columns);
    }
    for (size_t at = 0; at < out->count; at++) {
        out->grids[at] = grid;
        out->grids[at].cells += (ptrdiff_t)at * stride;
    }
    return true;
}

static bool read_each(trivet_py_call *call, PyObject *given, batch *out) {
    PyObject *items = trivet_py_keep(call, PySequence_Tuple(given));
    if (!items) return false;
    out->count = (size_t)PyTuple_Size(items);
    out->grids = trivet_py_allocate(call, out->count, sizeof *out->grids);
    PyArrayObject **arrays =
        out->grids ? trivet_py_allocate(call, out->count, sizeof(void *)) : NULL;
    if (!arrays) return false;
    size_t wide_cells = 0;
    for (size_t at = 0; at < out->count; at++) {
        trivet_grid *grid = &out->grids[at];
        arrays[at] = as_array(call, PyTuple_GetItem(items, (Py_ssize_t)at));
        if (!arrays[at]) return false;
        if (PyArray_NDIM(arrays[at]) != 2)
            return trivet_py_refuse("grid %zu: expected 2 axes, got %d; a single grid goes in a "
                                    "list, or is an array",
                                    at, PyArray_NDIM(arrays[at]));
        if (!describe(arrays[at], at, grid)) return false;
        if (!grid->cells) wide_cells += grid->rows * grid->columns;
    }
    uint8_t *cells = trivet_py_allocate(call, wide_cells, 1);
    for (size_t at = 0; cells && at < out->count; at++) {
        trivet_grid *grid = &out->grids[at];
        if (grid->cells) continue;
        if (!narrow(arrays[at], at, grid, 1, cells)) return false;
        grid->cells = cells;
        cells += grid->rows * grid->columns;
    }
    return cells;
}

static bool read_grids(trivet_py_call *call, PyObject *given, batch *out) {
    *out = (batch){0};
    if (!PyArray_Check(given) && !PyObject_HasAttrString(given, "__array__"))
        return read_each(call, given, out);
    PyArrayObject *array = as_array(call, given);
    if (!array || !trivet_py_keep(call, Py_NewRef((PyObject *)array))) return false;
    /* NumPy keeps grids of mixed shapes as a vector of objects. */
    const bool is_mixed = PyArray_ISOBJECT(array) && PyArray_NDIM(array) == 1;
    return is_mixed ? read_each(call, given, out) : read_whole(call, array, out);
}

/* Gives the shape of a grid's result, and returns its number of cells. */
static npy_intp shape_after(const trivet_grid_pipeline *pipeline, size_t rows, size_t columns,
                            npy_intp out_shape[2]) {
    trivet_grid_pipeline_shape(pipeline, rows, columns, &rows, &columns);
    out_shape[0] = (npy_intp)rows;
    out_shape[1] = (npy_intp)columns;
    return out_shape[0] * out_shape[1];
}

/* A list of views of `cells`. */
static PyObject *split_views(trivet_py_call *call, const batch *given,
                             const trivet_grid_pipeline *pipeline, PyArrayObject *cells) {
    PyObject *list = trivet_py_keep(call, PyList_New((Py_ssize_t)given->count));
    uint8_t *next = PyArray_DATA(cells);
    for (size_t at = 0; list && at < given->count; at++) {
        npy_intp shape[2];
        const npy_intp cell_count =
            shape_after(pipeline, given->grids[at].rows, given->grids[at].columns, shape);
        PyObject *view = PyArray_SimpleNewFromData(2, shape, NPY_UINT8, next);
        if (!view || PyList_SetItem(list, (Py_ssize_t)at, view) < 0 ||
            PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef((PyObject *)cells)) < 0)
            return NULL;
        next += cell_count;
    }
    return list;
}

static PyArrayObject *make_cells(trivet_py_call *call, const batch *given,
                                 const trivet_grid_pipeline *pipeline) {
    npy_intp shape[3] = {0};
    const int rank = given->whole ? PyArray_NDIM(given->whole) : 1;
    if (given->whole) {
        const npy_intp *sides = PyArray_DIMS(given->whole) + rank - 2;
        shape[0] = (npy_intp)given->count;
        shape_after(pipeline, (size_t)sides[0], (size_t)sides[1], shape + rank - 2);
    } else {
        for (size_t at = 0; at < given->count; at++)
            shape[0] +=
                shape_after(pipeline, given->grids[at].rows, given->grids[at].columns, shape + 1);
    }
    return trivet_py_output(call, Py_None, rank, shape, NPY_UINT8);
}

static PyObject *run(trivet_py_call *call, trivet_runtime *runtime,
                     const trivet_grid_pipeline *pipeline, PyObject *given_grids,
                     PyObject *given_report, PyObject *given_ticket) {
    batch given;
    if (!read_grids(call, given_grids, &given)) return NULL;
    PyArrayObject *output = make_cells(call, &given, pipeline);
    if (!output) return NULL;
    PyObject *results =
        given.whole ? (PyObject *)output : split_views(call, &given, pipeline, output);

    trivet_report report;
    trivet_report_init(&report, sizeof report);
    const trivet_grid_options options = {sizeof options, given_ticket == Py_None ? &report : NULL};
    uint8_t *cells = PyArray_DATA(output);
    trivet_py_ticket ticket;
    if (!results || !trivet_py_ticket_read(call, given_ticket, &ticket) ||
        !RUNS(call, &ticket,
              trivet_grid_run(runtime, pipeline, given.grids, given.count, &options, cells,
                              &call->error),
              trivet_queue_grid_run(ticket.queue, &ticket.request, pipeline, given.grids,
                                    given.count, &options, cells, &call->error)) ||
        !trivet_py_keep(call, trivet_py_report(output, given_report, &report)))
        return NULL;
    return Py_NewRef(results);
}

static PyObject *grid_run(trivet_py_call *call, PyObject *args) {
    PyObject *grids = NULL;
    const char *steps = NULL;
    PyObject *report = NULL;
    PyObject *ticket = NULL;
    trivet_runtime *runtime = PARSE_AND_USE(call, args, &trivet_py_runtime_kind, "OsOO", &grids,
                                            &steps, &report, &ticket);
    trivet_grid_pipeline *pipeline = NULL;
    if (!runtime) return NULL;
    if (trivet_grid_pipeline_parse(steps, &pipeline, &call->error) != TRIVET_OK) {
        trivet_py_fail(call->error.status, call->error.message);
        return NULL;
    }
    PyObject *results = run(call, runtime, pipeline, grids, report, ticket);
    trivet_grid_pipeline_destroy(pipeline);
    return results;
}

trivet_py_function trivet_py_grid_functions[] = {FUNCTION(grid_run), {{0}, NULL}};
