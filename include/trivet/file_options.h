/* Lets a reader take a file as its owner keeps it: CSV, YAML, plain text, word vectors, or JSON
 * with other keys than Trivet's. docs/formats.md lists the files, and docs/reading.md the rules. */
#ifndef TRIVET_FILE_OPTIONS_H
#define TRIVET_FILE_OPTIONS_H

#include <trivet/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A JSON object that holds many records, such as one from names to vectors. */
#define TRIVET_MAX_WRAPPER_BYTES (1 << 30)
/* A YAML file, and the JSON that it comes to once its aliases are expanded. */
#define TRIVET_MAX_YAML_BYTES (64 << 20)

typedef enum trivet_csv_quoting {
    TRIVET_CSV_LENIENT = 0, /* a quote within a cell is part of the cell */
    TRIVET_CSV_STRICT = 1,  /* such a quote must be doubled, and its cell quoted */
    TRIVET_CSV_UNQUOTED = 2 /* no quote has a meaning */
} trivet_csv_quoting;

/* Splits one row, which has no line break at its end, and calls `on_cell` for each cell. Returns
 * TRIVET_ERROR_FORMAT if a quote is left open or breaks the rule. <trivet/libcsv.h> has one. */
typedef trivet_status (*trivet_csv_splitter)(const char *row, size_t bytes, char delimiter,
                                             trivet_csv_quoting quoting,
                                             void (*on_cell)(void *cell, size_t bytes, void *user),
                                             void *user);

/* The user's choice of a key or column. Zeroed, it leaves the choice to the reader. */
typedef struct trivet_key_option {
    /* The first of these that the file has is taken. "a.b" is the key b within a. */
    trivet_names keys;
    const char *name; /* for messages that ask for a choice, such as "--text-key"; may be NULL */
    bool is_optional; /* a file with none of the keys is read as if there were none */
    /* NULL, or a flag for each key, which becomes true when the reader takes that key. */
    bool *found;
} trivet_key_option;

/* A reader copies this and its strings. */
typedef struct trivet_file_options {
    size_t size;
    /* The file's name, whose ending decides where the content leaves doubt. May be NULL. */
    const char *path;
    trivet_key_option id; /* the key "" numbers the records by their places */
    trivet_key_option text;
    trivet_key_option vector; /* "a:b" is the columns from a to b */
    trivet_key_option label;
    trivet_csv_splitter split_csv; /* Default: NULL, which refuses CSV */
} trivet_file_options;

TRIVET_API void trivet_file_options_init(trivet_file_options *options, size_t size);

#ifdef __cplusplus
}
#endif

#endif
