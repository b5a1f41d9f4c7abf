/* What the files of the extension share. The classes that users see are Python, in ../trivet; this
 * is the flat layer under them, and _native.pyi gives its signatures.
 *
 * Every function needs the GIL. One that returns NULL or false has set an exception. What a
 * function with a `call` argument returns is borrowed, and lasts until that call ends. */
#ifndef TRIVET_PY_NATIVE_H
#define TRIVET_PY_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL trivet_py_numpy
#ifndef TRIVET_PY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <trivet/trivet.h>

#include <stdlib.h>
#include <string.h>

/* call.c: one call from Python. It records the references and handles to release at its end, so
 * that a function may return at any point. */

enum { TRIVET_PY_MOST_KEPT = 12, TRIVET_PY_MOST_USED = 4 };

typedef struct trivet_py_call {
    PyObject *kept[TRIVET_PY_MOST_KEPT]; /* the first references; enough for a hot call */
    size_t kept_count;
    PyObject *overflow; /* a list of the rest, or NULL */
    struct trivet_py_handle *used[TRIVET_PY_MOST_USED];
    size_t used_count;
    PyObject *subject;       /* the handle that PARSE_AND_USE found; borrowed */
    PyArrayObject *accepted; /* in a retained call: see trivet_py_ticket_expect_accepted */
    PyThreadState *thread;
    /* For signals.c. What a handler raised is what the call raises, however its body ends. */
    struct {
        PyObject *type, *value, *traceback;
    } raised;
    const char *name;
    PyObject *args; /* borrowed */
    const struct trivet_py_call *interrupted_before;
    bool is_watched;
    uint64_t next_check_ns;
    trivet_cancel_check earlier_check;
    trivet_error error;
} trivet_py_call;

typedef struct trivet_py_function {
    PyMethodDef definition;
    PyObject *(*body)(trivet_py_call *call, PyObject *args); /* returns a new reference */
} trivet_py_function;

#define FUNCTION(name) \
    { {#name, trivet_py_enter, METH_VARARGS, NULL}, name }

/* Each file's functions, ended by a zeroed entry. */
extern trivet_py_function trivet_py_agent_functions[], trivet_py_arrow_functions[],
    trivet_py_content_functions[], trivet_py_cosine_functions[], trivet_py_encoder_functions[],
    trivet_py_explanation_functions[], trivet_py_file_functions[], trivet_py_fitting_functions[],
    trivet_py_grid_functions[], trivet_py_handle_functions[], trivet_py_hold_functions[],
    trivet_py_hold_list_functions[], trivet_py_id_functions[], trivet_py_mailbox_functions[],
    trivet_py_memory_functions[], trivet_py_model_functions[], trivet_py_probe_functions[],
    trivet_py_query_functions[], trivet_py_queue_functions[], trivet_py_roster_functions[],
    trivet_py_routing_functions[], trivet_py_runtime_functions[], trivet_py_search_functions[],
    trivet_py_snapshot_functions[], trivet_py_stats_functions[], trivet_py_table_functions[],
    trivet_py_text_functions[];

/* `function` is a capsule of a trivet_py_function. */
PyObject *trivet_py_enter(PyObject *function, PyObject *args);

/* Steals a new reference and keeps it until the call ends. NULL is passed through. */
PyObject *trivet_py_keep(trivet_py_call *call, PyObject *reference);
void *trivet_py_allocate(trivet_py_call *call, size_t count, size_t size);

/* A new capsule of `value` that holds on to all that the call has kept. */
PyObject *trivet_py_capsule(trivet_py_call *call, void *value, const char *name);

/* Returns a copy of `call` that keeps its references and handles until trivet_py_release. */
trivet_py_call *trivet_py_retain(const trivet_py_call *call);
void trivet_py_release(trivet_py_call *retained);

/* As trivet_py_end_pause. Then raises the exception for a status other than TRIVET_OK, with the
 * message in call->error. */
bool trivet_py_resume(trivet_py_call *call, trivet_status status);

/* Whether a library call, made without the GIL, succeeded. */
#define SUCCEEDS(call, expression) (trivet_py_pause(call), trivet_py_resume(call, expression))

/* For a call that cannot be cancelled, and for other libraries' calls, which may enter Python. */
#define WITHOUT_GIL(call, expression) \
    ((call)->thread = PyEval_SaveThread(), (void)(expression), PyEval_RestoreThread((call)->thread))

/* These raise the exception for a status, or ArgumentError, and return false. */
bool trivet_py_fail(trivet_status status, const char *message);
bool trivet_py_refuse(const char *format, ...) TRIVET_PRINTF(1, 2);

/* Raises WrongTypeError with PyErr_Format's arguments, and returns false. */
bool trivet_py_refuse_type(const char *format, ...);

/* signals.c */

bool trivet_py_signals_setup(void);

/* Raises BusyError for a handler's call that would wait for, or upset, the one it interrupted. */
bool trivet_py_check_reentry(const trivet_py_call *call);

/* These release and reacquire the GIL. Between them, on the main thread, a long call runs Python's
 * signal handlers, and is cancelled if one raises. */
void trivet_py_pause(trivet_py_call *call);
void trivet_py_end_pause(trivet_py_call *call);

/* For a long loop that keeps the GIL: runs the handlers now and then. False if one raised. */
static inline bool trivet_py_may_go_on(size_t step) {
    return (step + 1) % 65536 || PyErr_CheckSignals() == 0;
}

/* handle.c: a handle destroys its library object once it is closed or collected, and unused. */

typedef struct trivet_py_kind {
    const char *name;
    /* Called without the GIL. `owner` is the object of the handle's owner, or NULL. */
    void (*destroy)(void *object, void *owner);
} trivet_py_kind;

typedef struct trivet_py_handle trivet_py_handle;

extern const trivet_py_kind trivet_py_runtime_kind, trivet_py_encoder_kind, trivet_py_model_kind,
    trivet_py_roster_kind, trivet_py_snapshot_kind, trivet_py_table_kind;

bool trivet_py_handle_setup(PyObject *module);
bool trivet_py_is_handle(PyObject *given);

/* A new handle, which takes over `object` even on failure. `owner` is NULL, or a handle that the
 * call is using, whose object is then kept alive for as long as the new one. */
PyObject *trivet_py_wrap(const trivet_py_kind *kind, void *object, PyObject *owner);

/* The owner of a handle that the call is using, as trivet_py_wrap takes it. */
PyObject *trivet_py_owner(PyObject *handle);

/* Makes `owner`, which the call is using, the owner of an open handle in place of its present one.
 * That must be the owner of both. */
void trivet_py_set_owner(PyObject *handle, PyObject *owner);

/* Returns the object of an open handle of `kind`, or of any kind for NULL. If the handle is closed
 * meanwhile, the object lives until the call ends. */
void *trivet_py_use(trivet_py_call *call, PyObject *handle, const trivet_py_kind *kind);

/* Parses arguments that begin with a handle, and returns trivet_py_use of it. `format` and what
 * follows are PyArg_ParseTuple's, for the arguments after the handle. */
#define PARSE_AND_USE(call, args, kind, format, ...)                   \
    (PyArg_ParseTuple(args, "O" format, &(call)->subject, __VA_ARGS__) \
         ? trivet_py_use(call, (call)->subject, kind)                  \
         : NULL)

/* As PARSE_AND_USE, when the handle is the only argument. */
void *trivet_py_use_sole(trivet_py_call *call, PyObject *args, const trivet_py_kind *kind);

/* As PARSE_AND_USE, when the arguments are the handle and ids to look for. */
void *trivet_py_use_with_ids(trivet_py_call *call, PyObject *args, const trivet_py_kind *kind,
                             const trivet_given_id **out_ids, size_t *out_count);

/* Begins another use of a handle that is in use, with a reference of its own. */
trivet_py_handle *trivet_py_use_again(trivet_py_handle *handle);

/* Ends one use, and drops its reference. NULL is ignored. */
void trivet_py_done(trivet_py_handle *handle);

/* arrays.c */

/* Fills `out_matrix` with a view of a vector, a matrix or a column of vectors, and returns the
 * array that holds its memory. Only what the library cannot read in place is copied. `name` is for
 * messages. */
PyArrayObject *trivet_py_view(trivet_py_call *call, PyObject *given, const char *name,
                              trivet_matrix *out_matrix);

/* As trivet_py_view, but None is an empty matrix. */
bool trivet_py_optional_view(trivet_py_call *call, PyObject *given, const char *name,
                             trivet_matrix *out_matrix);

/* An array to write results to: a new one if `out` is None, a new one from the pool if it is a
 * runtime's handle, and otherwise `out` itself, if its shape and type are right. */
PyArrayObject *trivet_py_output(trivet_py_call *call, PyObject *out, int rank,
                                const npy_intp *shape, int type);

bool trivet_py_check_apart(PyArrayObject *output, const trivet_matrix *input);

/* A new array of the matrix's own type, with bfloat16 as its bits. */
PyObject *trivet_py_matrix_copy(trivet_py_call *call, const trivet_matrix *matrix);

/* memory.c */

/* Returns a new reference. */
PyObject *trivet_py_pool_array(trivet_py_call *call, PyObject *runtime, int rank,
                               const npy_intp *shape, int type);

/* values.c: converts Python values to the library's. None gives an empty value. */

/* An array with an element of `size` bytes for each item of an iterable, filled by `read`. */
typedef bool trivet_py_reader(trivet_py_call *call, PyObject *item, void *out_element);
void *trivet_py_read_each(trivet_py_call *call, PyObject *given, size_t size,
                          trivet_py_reader *read, size_t *out_count);

/* Readers of a `const char *`, and of a trivet_names, for which a lone string is a list of one. */
trivet_py_reader trivet_py_name, trivet_py_names;

/* A reader of a trivet_exact_attribute, from a pair of a name and a number. */
trivet_py_reader trivet_py_attribute;

/* Converters for "O&", to size_t and uint64_t. None leaves the default in place. */
int trivet_py_size(PyObject *given, void *out_size);
int trivet_py_uint64(PyObject *given, void *out_value);

/* These read a real number, and refuse NaN. None leaves the default in place. `name` is for
 * messages. */
bool trivet_py_double(PyObject *given, const char *name, double *out_value);
bool trivet_py_float(PyObject *given, const char *name, float *out_value);

/* A new float, or None for an infinity or NaN. */
PyObject *trivet_py_finite(double value);

/* A converter for "O&", from a NumPy dtype to the trivet_type that vectors are stored in. */
int trivet_py_storage(PyObject *given, void *out_type);
const char *trivet_py_storage_name(trivet_type type);

/* A new string from the library's text, which may quote bytes that are not UTF-8. */
PyObject *trivet_py_text(const char *text);
PyObject *trivet_py_optional_text(const char *text); /* None for NULL */

/* texts.c */

/* Views a str as UTF-8, for as long as the str lives. Half of a surrogate pair, which a file's name
 * from os.fsdecode may hold, is kept as three bytes that are not UTF-8. */
bool trivet_py_utf8(trivet_py_call *call, PyObject *string, trivet_text *out_text);

/* Views each str of an iterable, and refuses any other item by its index. None is no texts. */
bool trivet_py_texts(trivet_py_call *call, PyObject *given, trivet_texts *out_texts);

/* Views the vectors, the texts, or both. With both, the text of a row that is a vector is None. */
bool trivet_py_view_rows(trivet_py_call *call, PyObject *vectors, PyObject *texts, const char *name,
                         trivet_matrix *out_vectors, trivet_texts *out_texts);

static inline size_t trivet_py_row_count(const trivet_matrix *vectors, trivet_texts texts) {
    return texts.count ? texts.count : vectors->rows;
}

/* Returns an array of verdicts, each of them TRIVET_TEXT_WHOLE, and gives its elements. */
PyObject *trivet_py_verdicts(trivet_py_call *call, size_t count,
                             trivet_text_verdict **out_verdicts);

/* As trivet_py_use of an encoder, but None gives NULL. */
bool trivet_py_optional_encoder(trivet_py_call *call, PyObject *given,
                                trivet_encoder **out_encoder);

/* A new tuple of the fields in their order, or None for NULL. */
PyObject *trivet_py_encoder_info(const trivet_encoder_info *info);

/* ids.c */

/* Readers of a trivet_given_id. The second takes None, which pads results, as matching nothing. */
trivet_py_reader trivet_py_id, trivet_py_id_or_none;

/* Reads ids to look for, from an iterable or from a flat array of int64. The result is not NULL
 * even if there are none. */
const trivet_given_id *trivet_py_sought_ids(trivet_py_call *call, PyObject *given,
                                            size_t *out_count);

/* The ids in a capsule from ids_create. */
const trivet_given_id *trivet_py_ids_in(PyObject *capsule);

/* A new str, int or float, or None for no id. */
PyObject *trivet_py_id_object(trivet_given_id id);

/* Creates an empty list, and returns the capsule that owns it. */
PyObject *trivet_py_identities(trivet_py_call *call, trivet_identities **out_list);

/* A new Python list of the ids. */
PyObject *trivet_py_id_list(trivet_py_call *call, const trivet_identities *list);

/* A new reference to the rows' own ids: `plain_ids` if that is what it holds, or else an array of
 * objects of the same shape. The caller's own `out=` cannot be replaced, so that is refused. */
PyObject *trivet_py_row_ids(trivet_py_call *call, const trivet_identities *list,
                            PyArrayObject *plain_ids, bool is_callers);

/* records.c. A source is a str of JSON Lines with Trivet's own keys, or a Python Source, which may
 * be in any format. */

enum { TRIVET_PY_KEY_OPTIONS = 4 };

typedef struct trivet_py_records {
    trivet_py_call *call;
    PyObject *source; /* borrowed */
    const char *noun; /* such as "agent", for messages */
    const char *path; /* empty unless the source is a file */
    trivet_json_reader *reader;
    const trivet_key_option *keys[TRIVET_PY_KEY_OPTIONS]; /* NULL for dicts in Trivet's own shape */
} trivet_py_records;

/* Gives the options for a reader of the source. The records must not move while that reads. */
bool trivet_py_records_prepare(trivet_py_call *call, PyObject *source, const char *noun,
                               trivet_py_records *out_records,
                               trivet_json_reader_options *out_options);

/* Opens a reader of the source. The call keeps the reader, and so what it has read. */
bool trivet_py_records_open(trivet_py_call *call, PyObject *source, const char *noun,
                            trivet_py_records *out_records);
bool trivet_py_records_resume(const trivet_py_records *records, trivet_status status);

/* As SUCCEEDS, for a read of these records. */
#define READS(records, expression) \
    (trivet_py_pause((records)->call), trivet_py_records_resume(records, expression))

/* Returns an array of the records' line numbers. */
PyObject *trivet_py_lines(trivet_py_call *call, const size_t *lines, size_t count);

bool trivet_py_warn_of_zeros(trivet_py_call *call, size_t zeros, size_t total);

/* files.c */

/* Opens a reader of a file of vectors, and returns the handle that owns it and the records. */
PyObject *trivet_py_reader_open(trivet_py_call *call, PyObject *source,
                                trivet_reader_options options, trivet_py_records **out_records,
                                trivet_reader **out_reader);

/* The reader in a handle from trivet_py_reader_open. */
trivet_reader *trivet_py_use_reader(trivet_py_call *call, PyObject *handle);

/* agents.c */

/* `given` is a source, or a capsule from agents_read. `roster` is NULL for the agents of a roster
 * that is yet to be made with the `planned` options. Without an encoder, their texts are labels. */
const trivet_json_agents *trivet_py_agents(trivet_py_call *call, PyObject *given,
                                           const trivet_roster *roster,
                                           const trivet_roster_options *planned);

/* query.c */

typedef struct trivet_py_answer {
    PyArrayObject *scores, *ids, *counts, *outcomes, *terms, *replayed;
    PyObject *identities, *verdicts;
    trivet_results results;
    trivet_report report;
} trivet_py_answer;

/* `out` is as for trivet_py_output, with a pair (scores, ids) in place of an array. With NULL the
 * answer has no array of ids. */
bool trivet_py_answer_prepare(trivet_py_call *call, PyObject *out, size_t queries, size_t k,
                              size_t terms, trivet_py_answer *out_answer);
/* Has the answer keep verdicts, if there are texts. */
bool trivet_py_answer_expect(trivet_py_call *call, trivet_py_answer *answer, trivet_texts texts);
bool trivet_py_answer_check_apart(const trivet_py_answer *answer, const trivet_matrix *input);
PyObject *trivet_py_answer_tuple(const trivet_py_answer *answer);

/* `given` is None, a filter's capsule or an iterable of them. */
bool trivet_py_filters(trivet_py_call *call, PyObject *given, const trivet_filter **out_filters,
                       size_t *out_count);

/* row_labels.c */

/* `given` is a tuple of the ids, the names, the tags, and pairs of an attribute's name and its
 * float64 array. Each may be None. Fills those four in `out_labels`. */
bool trivet_py_row_labels(trivet_py_call *call, PyObject *given, size_t rows,
                          trivet_insert_options *out_labels);

/* roster.c */

/* A new tuple of a handle, which takes over the roster, and its dimension, attributes, storage and
 * origin. `owner` is as for trivet_py_wrap. */
PyObject *trivet_py_wrap_roster(trivet_py_call *call, trivet_roster *roster, PyObject *owner);

/* routing.c */

/* The model is apart from the policy's capsule, so that it can be closed while a policy names it.
 */
bool trivet_py_policy(trivet_py_call *call, PyObject *capsule, PyObject *model,
                      trivet_policy *out_policy);

/* The records in a capsule from tasks_read. */
const trivet_json_tasks *trivet_py_task_records(PyObject *capsule);

/* `given` is a capsule from tasks_read, or a tuple of columns. */
bool trivet_py_tasks(trivet_py_call *call, PyObject *given, trivet_tasks *out_tasks);

/* explanations.c */

/* Creates an empty list, and returns the capsule that owns it. */
PyObject *trivet_py_explanations(trivet_py_call *call, trivet_explanations **out_list);

/* holds.c */

/* A reader of a trivet_hold_token, from a Python or NumPy integer. */
trivet_py_reader trivet_py_token;

/* queue.c */

/* The queue and request for an operation. If `queue` is NULL, it runs directly. */
typedef struct trivet_py_ticket {
    trivet_queue *queue;
    trivet_request request;
    PyObject *accepted, *id, *record; /* borrowed */
} trivet_py_ticket;

/* `given` is None, or a tuple of a queue's handle, an id, whether to borrow the inputs, a dict and
 * a record. Once the request is accepted, the dict has the record under the id, even if a signal's
 * exception then takes the call's result away.
 *
 * Read it last, just before RUNS: the request holds on to what the call has kept and used until
 * then. */
bool trivet_py_ticket_read(trivet_py_call *call, PyObject *given, trivet_py_ticket *out_ticket);
bool trivet_py_ticket_resume(trivet_py_call *call, const trivet_py_ticket *ticket,
                             trivet_status status);

/* With a queue, has the completion's `accepted` copied to an array that the call has kept. */
void trivet_py_ticket_expect_accepted(const trivet_py_ticket *ticket, PyArrayObject *accepted);

/* Whether the `direct` call succeeded or, with a queue, the `queued` one was accepted. */
#define RUNS(call, ticket, direct, queued) \
    (trivet_py_pause(call),                \
     trivet_py_ticket_resume(call, ticket, (ticket)->queue ? (queued) : (direct)))

/* runtime.c */

/* Fills the trivet.Report `given`, unless it is None, and returns a new reference to `output`. */
PyObject *trivet_py_report(PyArrayObject *output, PyObject *given, const trivet_report *report);
PyObject *trivet_py_device(const trivet_device_info *info);

/* snapshot.c */

/* A new tuple of a handle, which takes over the snapshot, and its kind and version. */
PyObject *trivet_py_wrap_snapshot(trivet_snapshot *snapshot);

/* What a table or roster is loaded from. One of the two is NULL. */
typedef struct trivet_py_saved {
    const char *path;
    const trivet_snapshot *snapshot;
} trivet_py_saved;

/* `given` is a path as bytes, or a snapshot's handle. */
bool trivet_py_saved_read(trivet_py_call *call, PyObject *given, trivet_py_saved *out_saved);

/* mailbox.c. These two need no GIL; `user_data` is the address of a Python Listener. */

trivet_log_callback trivet_py_post_log;
trivet_event_callback trivet_py_post_event;

#endif
