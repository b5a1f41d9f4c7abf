/* A stream of JSON objects: one to a line, pretty-printed, or all in one array. */
#ifndef TRIVET_CLI_JSON_RECORDS_H
#define TRIVET_CLI_JSON_RECORDS_H

#include "cli/base/arena.h"
#include "cli/json/span.h"

enum { MAX_RECORD_BYTES = 64 << 20, MAX_RECORD_KEYS = 16 };

typedef enum records_state {
    RECORDS_AT_START,
    RECORDS_IN_LINES,
    RECORDS_BEFORE_ITEM,
    RECORDS_AFTER_ITEM,
    RECORDS_AFTER_ARRAY
} records_state;

typedef struct records {
    const char *name; /* of the file */
    trivet_names keys;
    span values[MAX_RECORD_KEYS]; /* the current record's value for each key, or empty */
    size_t count;                 /* records so far, the current one included */
    size_t line;                  /* where the current record begins */
    bool failed;
    bool takes_lists; /* a bare list counts as a record, and is the value of its first key */

    int descriptor;
    bool ended;
    records_state state;
    char *buffer; /* holds `filled` bytes and a NUL; the current record is `length` from `start` */
    size_t capacity, filled, start, length;
    json_t *warned; /* a set of the warnings that were given */
} records;

/* "-" is standard input. Each key not in `keys` gets one warning. Close even if this fails. */
bool records_open(records *input, const char *path, trivet_names keys);

/* As records_open, for a descriptor from which `taken` was read. records_close closes it. */
void records_resume(records *input, const char *name, int descriptor, span taken,
                    trivet_names keys);

void records_close(records *input);

/* Moves to the next record. False at the end, and also on a failure, which sets input->failed. */
bool records_next(records *input);

/* Whether more input has arrived. If not, the writer may be waiting for answers before it sends. */
bool records_ready(const records *input);

/* Returns the value of one of the known keys, or an empty span if it is missing or null. */
span records_value(const records *input, const char *key);

/* Prints an error about the current record, with its file and line, and sets input->failed. */
void records_refuse(records *input, const char *format, ...) TRIVET_PRINTF(2, 3);

#define RECORDS_FAIL(input, ...) (records_refuse(input, __VA_ARGS__), false)

/* As records_refuse, for bad syntax at `at`, which is in the current record. */
void records_refuse_syntax(records *input, const char *at, const char *expected);

/* Returns true only on the first call for each `topic`, for a bounded number of topics. */
bool records_should_warn(records *input, const char *topic);

#endif
