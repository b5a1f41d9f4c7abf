/* Turns JSON into rows, agents, tasks, filters and policies, and results into JSON.
 *
 * The program and the Python package read their records through this header, so every front end
 * takes the same input. docs/records.md lists the keys.
 *
 * A record that has "text" and no "embedding" is given as text if its table or roster has an origin
 * (see trivet_table_origin), even while that lacks its encoder. For one that does not exist yet,
 * the options decide. Any other "text" is only a label. */
#ifndef TRIVET_JSON_H
#define TRIVET_JSON_H

#include <trivet/explanations.h>
#include <trivet/file_options.h>
#include <trivet/fitting.h>
#include <trivet/roster.h>
#include <trivet/table.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_RECORD_BYTES (64 << 20) /* in a file or pipe */

/* Reads a stream of records: objects one after another, or all in one array. With file options, it
 * reads other formats too. Only one thread may use it at a time. What a read gives is valid until
 * the next read, or until it is destroyed. */
typedef struct trivet_json_reader trivet_json_reader;

typedef enum trivet_json_problem {
    TRIVET_JSON_SYNTAX = 0,     /* the text is not JSON records, or cannot be read */
    TRIVET_JSON_WRONG_TYPE = 1, /* such as a string where a number belongs */
    TRIVET_JSON_BAD_VALUE = 2,
    TRIVET_JSON_MISSING = 3, /* a key that is needed */
    TRIVET_JSON_WARNING = 4, /* the record was read all the same */
    /* It would mix texts with vectors of unknown origin. Naming the encoder allows that. */
    TRIVET_JSON_NEEDS_ENCODER = 5,
    TRIVET_JSON_NOTE = 6 /* no fault: it says, once, which keys or columns the reader took */
} trivet_json_problem;

/* Where a record is at fault, and why. The library owns it, and it may gain fields. */
typedef struct trivet_json_fault {
    size_t size; /* set by the library */
    trivet_json_problem problem;
    size_t index;    /* of the record, from 0 */
    size_t line;     /* from 1 */
    const char *key; /* empty if no single key is at fault */
    /* The record's id, if that could be read. If it is known to have none, `number` is its index,
     * and otherwise TRIVET_NO_ID. */
    trivet_given_id id;
    const char *cause;   /* the same words wherever the record stands */
    const char *message; /* the line, the item if the records are in an array, and the cause */
    bool is_skipped;     /* the next read goes on after this record */
    size_t good_before;  /* in a list of `faults`: how many of the read's tasks came before it */
} trivet_json_fault;

typedef struct trivet_json_reader_options {
    size_t size;
    /* The text, which is copied. With a descriptor, it is what was already read from there. */
    const char *text;
    size_t bytes;
    /* A file or pipe to read on from. The library does not close it. Default: -1, for none. */
    int descriptor;
    /* Keys that are the caller's own business: they get no warning. */
    trivet_names other_keys;
    /* Called once for each unknown key, and the like, and at most 100 times. May be NULL. */
    void (*on_warning)(void *user_data, const trivet_json_fault *warning);
    /* Called as each record begins, with how many came before it. May be NULL. */
    void (*on_progress)(void *user_data, size_t records);
    void *user_data;
    /* For a user's file. The first read finds its format and its keys, so all reads must be of one
     * kind. Default: NULL, for JSON with Trivet's own keys alone, as in a request. */
    const trivet_file_options *file;
} trivet_json_reader_options;

/* Options for one read. Passing NULL means the defaults. */
typedef struct trivet_json_options {
    size_t size;
    size_t most; /* rows or tasks to read. Default: SIZE_MAX, for all */
    /* If false, a read of rows or tasks ends when it has some and no more input has arrived, since
     * the writer may be waiting for answers. Default: true. */
    bool waits;
    bool reads_vectors; /* if false, no vector or text is read or needed. Default: true */
    /* For rows: whether to read ids, names, tags and attributes. Ids may not repeat within one
     * read. Default: true. */
    bool reads_ids;
    trivet_type storage; /* for agents of a roster that does not exist yet. Default: float32 */
    /* For rows and agents that several processes share: the vectors of record i are read only if
     * i % shard_count is `shard`. Default: 0 and 1. */
    size_t shard, shard_count;
    /* For tasks, if their roster is one shard: a roster with every agent's id. Default: NULL. */
    trivet_roster *all_agents;
    const trivet_table *table; /* that rows or queries are for, if it exists. Default: NULL */
    /* For a table or roster that does not exist yet: the encoder that the user named, with which
     * texts and vectors may mix. Default: NULL. */
    const trivet_encoder *encoder;
    /* Failing that: gives texts if the records have no vectors at all. The caller then makes the
     * table or roster with its default encoder and `texts_only`. Default: false. */
    bool has_default_encoder;
    /* For labelled tasks: the key, such as "label", under which each must have an agent's id or
     * null. Default: NULL, for tasks whose "label" is not read. */
    const char *label_key;
    /* For tasks that must be assigned together: only `most`, which then counts bad records too,
     * ends the read early. Records that can be skipped are listed in `faults`. Default: false. */
    bool lists_faults;
    /* For rows of a table that does not exist yet: attributes to take from keys or columns of these
     * names, besides the numbers under "attributes". For a `table`, they are that table's own. All
     * reads of one file need the same names. Default: none. */
    trivet_names attributes;
} trivet_json_options;

/* The library owns the next four, and they may gain fields. */

typedef struct trivet_json_rows {
    size_t size;
    size_t count;
    trivet_matrix vectors; /* of this shard's rows; its columns are set even if it has none */
    /* One for each row, of every shard. Without `reads_ids` they are NULL. */
    const trivet_given_id *ids;
    const char *const *names;
    const trivet_names *tags;
    trivet_names distinct_tags;
    trivet_texts texts;  /* of this shard's rows, to go with `vectors`; none if all have vectors */
    const size_t *lines; /* where each of this shard's rows begins, from 1 */
    bool needs_default_encoder; /* see `has_default_encoder`; the vectors have no columns then */
    bool has_ids;               /* false if the `ids` are only the rows' places */
    /* With `reads_ids`: those that were named, and then those that were found. Each has a value or
     * NaN for each row, of every shard. */
    const trivet_attribute_column *attributes;
    size_t attribute_count;
} trivet_json_rows;

typedef struct trivet_json_agents {
    size_t size;
    size_t count;
    const trivet_agent *agents; /* of the library's release, so each is its `size` from the last */
    size_t dimension;           /* 0 if no agent has a vector */
    trivet_names attributes;    /* all that the agents name, in byte order */
    size_t vector_count;        /* of this shard's agents */
    size_t zero_vectors;        /* among those: see trivet_describe_zero_vectors */
    /* Of this shard's agents. Each agent that has texts has `verdicts` too, for a write to fill. */
    size_t text_count;
    const size_t *lines;        /* where each agent begins, from 1 */
    bool needs_default_encoder; /* see `has_default_encoder`; the dimension is 0 then */
    const size_t *text_lines;   /* for each of the `text_count` texts, its record's line */
} trivet_json_agents;

typedef struct trivet_json_tasks {
    size_t size;
    /* A task without an id has TRIVET_ID_NONE, and its place in the stream as the `number`. */
    const trivet_tasks *tasks;
    const char *const *written_ids; /* each task's id as the JSON spelt it, or NULL */
    const char *const *texts;       /* each task's "text", or the first of them, or NULL */
    const size_t *lines;            /* where each task begins, from 1 */
    const trivet_given_id *labels;  /* with the options' `label_key`, as fitting.h takes them */
    const trivet_json_fault *const *faults; /* with the options' `lists_faults` */
    size_t fault_count;
} trivet_json_tasks;

/* Records of any kind, for adding "embedding" to each. */
typedef struct trivet_json_texts {
    size_t size;
    size_t count;
    trivet_texts texts;   /* of all the records, in order */
    const size_t *starts; /* count + 1: record i has the texts from starts[i] to starts[i + 1] */
    const size_t *lines;  /* where each record begins, from 1 */
} trivet_json_texts;

/* The results of a search, score or assign, for writing. */
typedef struct trivet_json_answer {
    size_t size;
    const trivet_results *results; /* with scores, counts, outcomes, and identities or ids */
    size_t k;
    /* Both are needed only to write the results' terms. The policy may be NULL. */
    const trivet_roster *roster;
    const trivet_policy *policy;
    const bool *replayed;    /* or NULL */
    const size_t *lines;     /* each task's or query's line, to begin its "error"; or NULL */
    const bool *better_busy; /* or NULL */
    const trivet_hold_token *tokens; /* or NULL */
} trivet_json_answer;

TRIVET_API void trivet_json_reader_options_init(trivet_json_reader_options *options, size_t size);
TRIVET_API void trivet_json_options_init(trivet_json_options *options, size_t size);
TRIVET_API void trivet_json_answer_init(trivet_json_answer *answer, size_t size);

TRIVET_API TRIVET_MUST_USE trivet_status
trivet_json_reader_create(const trivet_json_reader_options *options,
                          trivet_json_reader **out_reader, trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_json_reader_destroy(trivet_json_reader *reader);

/* Describes the failure of the last read, or returns NULL if no record was at fault. */
TRIVET_API const trivet_json_fault *trivet_json_reader_fault(const trivet_json_reader *reader);

/* Reads the next rows, and gives none at the end. A bare list of numbers is a row too. With a
 * `most` of 0, it reads ahead to find the vectors' columns, or that they are texts. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_rows(trivet_json_reader *reader,
                                                               const trivet_json_options *options,
                                                               const trivet_json_rows **out_rows,
                                                               trivet_error *error);

/* Reads all the agents. With a roster, they must fit it, and one without an id gets its position
 * when it is inserted. With NULL, they describe a new roster, and the default id is the place. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_agents(
    trivet_json_reader *reader, const trivet_roster *roster, const trivet_json_options *options,
    const trivet_json_agents **out_agents, trivet_error *error);

/* Reads all the records as changes, for trivet_roster_update. Only the keys that a record has
 * change, and null resets one. With "append", its skills are added to the agent's. The changes have
 * the library's own size, and those with texts have `verdicts`. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_changes(
    trivet_json_reader *reader, const trivet_roster *roster,
    const trivet_agent_change **out_changes, size_t *out_count, trivet_error *error);

/* Reads the next tasks, with what the roster and the policy need of them, and gives none at the
 * end. After a failure, `out_tasks` has the good tasks that came before the record at fault. It
 * takes the roster's lock only for tasks that list agents. `policy` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_tasks(
    trivet_json_reader *reader, trivet_roster *roster, const trivet_policy *policy,
    const trivet_json_options *options, const trivet_json_tasks **out_tasks, trivet_error *error);

/* Reads the next records for their "text", a string or a list of strings, and gives none at the
 * end. Null or an empty list is one empty text. No other key is read, but for a fault's id. Of the
 * options, `most` and `waits` apply. After a failure, `out_texts` has the good records that came
 * before the one at fault. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_texts(trivet_json_reader *reader,
                                                                const trivet_json_options *options,
                                                                const trivet_json_texts **out_texts,
                                                                trivet_error *error);

/* Each reads one record, into a struct that its `_init` has filled. Missing keys change nothing. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_filter(trivet_json_reader *reader,
                                                                 trivet_filter *out_filter,
                                                                 trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_json_read_policy(trivet_json_reader *reader,
                                                                 trivet_policy *out_policy,
                                                                 trivet_error *error);

/* The rest write one JSON value, with no line break. Like snprintf, each writes at most `room`
 * bytes, the last of them a NUL, and returns the length of the whole text. Wrong arguments give 0.
 */

/* {"task":"t1","status":"ok","agents":["review"],"scores":[0.7]}, and "names", "terms", "token",
 * "better_busy" and "replayed" where there are any. With the results' explanations, it has "skills"
 * or "nearest". With the results' verdicts, a bad text has an "error".
 * `task_json` is the JSON for "task", as from trivet_json_write_id, or NULL for null. */
TRIVET_API size_t trivet_json_write_pick(const trivet_json_answer *answer, size_t task,
                                         const char *task_json, char *out_text, size_t room);

/* The same for a task that could not be read: its status is "bad_input", and it has an "error". */
TRIVET_API size_t trivet_json_write_bad_task(const trivet_json_fault *fault, char *out_text,
                                             size_t room);

/* {"query":0,"status":"ok","ids":[7,2],"scores":[0.9,0.8]}, and "names" if rows have any, and
 * "error" as in a pick. */
TRIVET_API size_t trivet_json_write_hits(const trivet_json_answer *answer, size_t query,
                                         const char *query_json, char *out_text, size_t room);

/* One of the records as it was read, with "embedding" added or replaced: a vector or, if its "text"
 * is a list, a list of vectors. `vectors` has a row for each text of all the records, or is NULL to
 * write null. A byte that is not UTF-8 is written as the escape of a lone surrogate. */
TRIVET_API size_t trivet_json_write_embedded(const trivet_json_texts *records, size_t record,
                                             const trivet_matrix *vectors, char *out_text,
                                             size_t room);

/* An agent's record, which trivet_json_read_agents reads as the same agent. No record has both
 * vectors and texts as its skills, so such an agent gives 0. */
TRIVET_API size_t trivet_json_write_agent(const trivet_agent *agent, char *out_text, size_t room);

/* {"tasks":4500,"accuracy":0.921,...}, as docs/fitting.md lists. `tasks` are those that were
 * evaluated, to give each mistake its id, line and text; with NULL, a mistake has its index. */
TRIVET_API size_t trivet_json_write_evaluation(const trivet_evaluation *evaluation,
                                               const trivet_json_tasks *tasks, char *out_text,
                                               size_t room);

/* {"rule":"head","accuracy":0.95,"given_accuracy":0.92,...}, as docs/fitting.md lists. */
TRIVET_API size_t trivet_json_write_fit_summary(const trivet_fit_summary *summary, char *out_text,
                                                size_t room);

/* No id is null. */
TRIVET_API size_t trivet_json_write_id(trivet_given_id id, char *out_text, size_t room);

/* A float has the fewest digits that read back as the same float32, or is null if not finite. */
TRIVET_API size_t trivet_json_write_float(float value, char *out_text, size_t room);

#ifdef __cplusplus
}
#endif

#endif
