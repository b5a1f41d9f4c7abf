/* A reader's state, and its faults and warnings.
 *
 * Functions in this folder return false after a failure, which the reader then holds. */
#ifndef TRIVET_FORMATS_RECORDS_READER_H
#define TRIVET_FORMATS_RECORDS_READER_H

#include <trivet/json.h>

#include "runtime/base/arena.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/locale.h"
#include "runtime/base/support.h"
#include "runtime/json/strings.h"

/* Every key of every kind of record. */
typedef enum trivet_key {
    TRIVET_KEY_ID,
    TRIVET_KEY_NAME,
    TRIVET_KEY_TEXT,
    TRIVET_KEY_EMBEDDING,
    TRIVET_KEY_TAGS,
    TRIVET_KEY_ATTRIBUTES,
    TRIVET_KEY_CAPACITY,
    TRIVET_KEY_FROM_TEXT,
    TRIVET_KEY_APPEND,
    TRIVET_KEY_REQUIRE,
    TRIVET_KEY_ANY,
    TRIVET_KEY_FORBID,
    TRIVET_KEY_EXCLUDE_AGENTS,
    TRIVET_KEY_EXCLUDE,
    TRIVET_KEY_ONLY_AGENTS,
    TRIVET_KEY_ONLY,
    TRIVET_KEY_RANGES,
    TRIVET_KEY_MIN_SCORE,
    TRIVET_KEY_MAX_DISTANCE,
    TRIVET_KEY_FEATURES,
    TRIVET_KEY_LABEL,
    TRIVET_KEY_WEIGHTS,
    TRIVET_KEY_DEFAULTS,
    TRIVET_KEY_PENALTY,
    TRIVET_KEY_SEED,
    TRIVET_KEY_MODEL_ATTRIBUTES,
    TRIVET_KEY_MODEL_WEIGHT,
    TRIVET_KEY_MODEL_OUTPUT,
    TRIVET_KEY_MODEL_CANDIDATES,
    /* These two are in the items that embedding services return. */
    TRIVET_KEY_INDEX,
    TRIVET_KEY_OBJECT,
    TRIVET_KEY_COUNT,
    TRIVET_NO_KEY = TRIVET_KEY_COUNT
} trivet_key;

/* A set of keys has a bit for each. */
typedef uint64_t trivet_key_set;
#define TRIVET_KEY_BIT(name) (UINT64_C(1) << TRIVET_KEY_##name)

extern const char *const trivet_key_names[TRIVET_KEY_COUNT + 1];

/* Returns the key of this name among a set, or TRIVET_NO_KEY. */
trivet_key trivet_key_find(trivet_key_set keys, trivet_span name);

typedef enum trivet_stream_state {
    TRIVET_STREAM_AT_START,
    TRIVET_STREAM_IN_LINES,
    TRIVET_STREAM_BEFORE_ITEM,
    TRIVET_STREAM_AFTER_ITEM,
    TRIVET_STREAM_AFTER_ARRAY
} trivet_stream_state;

typedef struct trivet_stream {
    char *buffer; /* holds `filled` bytes and a NUL; what is before `start` has been read */
    size_t capacity, filled, start;
    size_t line;  /* of `start` */
    size_t count; /* records so far, the current one included */
    bool has_ended;

    /* The rest is for JSON, whose current value stays in the buffer. */
    size_t length;          /* of that value, from `start` */
    size_t broken_end_line; /* the furthest line that a record with no end has taken in */
    trivet_stream_state state;
    bool is_spread;  /* the current value has several lines */
    bool has_spread; /* a whole one has had */
    bool is_broken;  /* the current value has no end, so `length` does not hold */
} trivet_stream;

/* The current record. Whatever the file's format, it is JSON by now. */
typedef struct trivet_record {
    trivet_span json;
    trivet_matrix
        vector;     /* if it has rows: the "embedding", of which the JSON has only a stand-in */
    size_t line;    /* where it begins; 0 until that differs from the stream's line */
    bool is_item;   /* of an array, all of which may be on one line */
    bool is_unread; /* it is also the next */
} trivet_record;

typedef enum trivet_content {
    TRIVET_CONTENT_OTHER, /* changes, a filter or a policy, which have no other forms */
    TRIVET_CONTENT_ROWS,
    TRIVET_CONTENT_AGENTS,
    TRIVET_CONTENT_TASKS,
    TRIVET_CONTENT_TEXTS
} trivet_content;

/* What a read asks of its records. */
typedef struct trivet_read_request {
    trivet_content content;
    trivet_key_set keys; /* that a record may have; any other gets a warning, except among texts */
    bool takes_vectors, takes_texts;
    bool takes_ids;  /* with names and tags; such a read waits for the whole file */
    bool is_awaited; /* the writer may be waiting for an answer to the line that it sent last */
    /* For rows whose attributes are read, or else NULL: those that are wanted by name. Their keys
     * are not among `keys`, so that they play no part in finding a file's format or its vectors. */
    const trivet_names *attributes;
} trivet_read_request;

static inline bool trivet_read_request_has_input(const trivet_read_request *request) {
    return request->takes_vectors || request->takes_texts;
}

/* Whether a record may have a list of texts or of vectors, and not just one. */
static inline bool trivet_read_request_takes_lists(const trivet_read_request *request) {
    return request->content == TRIVET_CONTENT_AGENTS || request->content == TRIVET_CONTENT_TEXTS;
}

enum { TRIVET_MOST_WARNINGS = 100, TRIVET_READER_LISTS = 11 };

struct trivet_json_reader {
    trivet_json_reader_options options;
    trivet_arena own_memory; /* of the options' keys */
    trivet_stream stream;
    struct trivet_adapter *adapter;              /* NULL unless there are file options */
    const char *key_names[TRIVET_KEY_COUNT + 1]; /* what the file calls each key */
    size_t columns;                              /* of the first row's vector */
    bool rows_are_texts;                         /* the first was, and no encoder is named */
    uint64_t warned[TRIVET_MOST_WARNINGS];       /* the hashes of their topics */
    size_t warning_count;

    trivet_record record;
    trivet_span values[TRIVET_KEY_COUNT]; /* empty for a key that it lacks */
    trivet_given_id id;

    /* The current read. */
    const char *
        label_key; /* if labels are read: the key that has them, unless the adapter finds another */
    locale_t callers_locale;
    trivet_float_mode callers_mode;
    trivet_arena memory;
    trivet_list lists[TRIVET_READER_LISTS]; /* each kind of read has its own uses for them */
    trivet_error error;                     /* its status is the read's */
    bool is_stuck;           /* the failure lasts, since no next record can be found */
    trivet_json_fault fault; /* its cause is NULL unless a record is at fault */
    char cause[TRIVET_MESSAGE_BYTES];
};

/* Comes before a read's arguments are checked, so that a wrong one is not blamed on an earlier
 * record. NULL is ignored. */
void trivet_read_forget_fault(trivet_json_reader *reader);

/* Begins a read, in the C locale and the defined float mode. Even if it fails, end it. */
bool trivet_read_begin(trivet_json_reader *reader);
trivet_status trivet_read_end(trivet_json_reader *reader, trivet_error *error);

/* Takes the status of a call that was given `&reader->error`, and blames no record. */
bool trivet_read_check(trivet_json_reader *reader, trivet_status status);

/* Tells the caller, if it has asked, how many records there have been. */
void trivet_read_report_progress(trivet_json_reader *reader);

/* Reads a caller's options, which may be NULL. */
trivet_status trivet_json_options_read(trivet_json_options *known, const trivet_json_options *given,
                                       trivet_error *error);

/* These fail only if memory runs out. They return NULL then. */
void *trivet_read_allocated(trivet_json_reader *reader, void *memory);
void *trivet_read_take(trivet_json_reader *reader, size_t count, size_t size);
void *trivet_read_append(trivet_json_reader *reader, size_t list, size_t count, size_t size);
char *trivet_read_copy(trivet_json_reader *reader, trivet_span text);

/* Why a record is refused. */
typedef enum trivet_refusal {
    TRIVET_REFUSE_SYNTAX = TRIVET_JSON_SYNTAX,
    TRIVET_REFUSE_TYPE = TRIVET_JSON_WRONG_TYPE,
    TRIVET_REFUSE_VALUE = TRIVET_JSON_BAD_VALUE,
    TRIVET_REFUSE_MISSING = TRIVET_JSON_MISSING,
    TRIVET_REFUSE_ORIGIN = TRIVET_JSON_NEEDS_ENCODER,
    /* Bad values that have a status of their own. */
    TRIVET_REFUSE_LIMIT,
    TRIVET_REFUSE_UNKNOWN
} trivet_refusal;

/* Fails the read, blaming the current record. The next read goes on after that record. */
void trivet_record_refuse(trivet_json_reader *reader, trivet_refusal why, trivet_key key,
                          const char *format, ...) TRIVET_PRINTF(4, 5);

#define TRIVET_RECORD_FAIL(reader, why, key, ...) \
    (trivet_record_refuse(reader, TRIVET_REFUSE_##why, key, __VA_ARGS__), false)

/* A refusal after which no next record can be found. */
#define TRIVET_READ_STOP(reader, why, ...) \
    ((reader)->is_stuck = true, TRIVET_RECORD_FAIL(reader, why, TRIVET_NO_KEY, __VA_ARGS__))

/* The same, for bad syntax at `at`, which is in the current record. */
void trivet_record_expect(trivet_json_reader *reader, trivet_key key, const char *at,
                          const char *expected);

/* Where a warning or a refusal applies. */
typedef struct trivet_record_place {
    size_t index, line;
    trivet_given_id id;
} trivet_record_place;

trivet_record_place trivet_record_here(const trivet_json_reader *reader);

/* As trivet_record_refuse, for an earlier record. */
void trivet_record_refuse_at(trivet_json_reader *reader, trivet_record_place place,
                             trivet_refusal why, trivet_key key, const char *cause);

/* Whether there has been no warning on this topic, and there is room for one. */
bool trivet_record_should_warn(trivet_json_reader *reader, const char *topic);

void trivet_record_warn(trivet_json_reader *reader, trivet_record_place place, const char *key,
                        const char *format, ...) TRIVET_PRINTF(4, 5);

static inline trivet_json_fault trivet_note_of(const char *note) {
    return (trivet_json_fault){.size = sizeof(trivet_json_fault),
                               .problem = TRIVET_JSON_NOTE,
                               .line = 1,
                               .key = "",
                               .id.number = TRIVET_NO_ID,
                               .cause = note,
                               .message = note};
}

/* Passes on a note about the whole file. */
void trivet_read_note(trivet_json_reader *reader, const char *note);

#endif
