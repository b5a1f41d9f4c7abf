/* What the files of this folder share. Starting on a table takes three steps: its dialect, its
 * header, and the uses of its columns. */
#ifndef TRIVET_FORMATS_RECORDS_CSV_TABLE_H
#define TRIVET_FORMATS_RECORDS_CSV_TABLE_H

#include "formats/records/adapter/adapter.h"
#include "formats/records/syntax/lines.h"

/* Room for the widest vectors, and some columns beside them. */
enum { TRIVET_MOST_COLUMNS = 1 << 16 };

/* An agent's or a row's attribute has a column such as "attributes.load". */
#define TRIVET_ATTRIBUTE_PREFIX "attributes."

typedef struct trivet_csv_row {
    trivet_line place;  /* of all its lines */
    trivet_list text;   /* the cells, each followed by a NUL */
    trivet_list starts; /* of each cell in `text` */
    size_t count;       /* of the cells, up to the last that is not blank */
    size_t width;       /* of all the cells */
    bool has_point;     /* anywhere in it */
    bool has_bad_quote, lacks_memory;
} trivet_csv_row;

/* How a column's cells are written in a record. */
typedef enum trivet_column_use {
    TRIVET_USE_NONE,
    TRIVET_USE_TEXT,
    TRIVET_USE_TEXTS, /* a list of strings if it is spelt as one, or else a text */
    TRIVET_USE_ID,
    TRIVET_USE_LIST, /* of tags or ids */
    TRIVET_USE_NUMBER,
    TRIVET_USE_VECTOR,
    TRIVET_USE_OBJECT,
    TRIVET_USE_ATTRIBUTE
} trivet_column_use;

typedef struct trivet_column {
    const char *name;
    trivet_column_use use;
    /* Of its cells in the sample: how many are of each kind. Integers are among the numbers. */
    size_t numbers, integers, vectors, texts, prose, capitals;
    size_t vector_length;
    bool has_fraction;   /* in a vector */
    bool has_base64;     /* or texts that look like it */
    bool counts_rows;    /* it has 0, 1, 2 or 1, 2, 3 */
    bool repeats_first;  /* a later row has the cell of the file's first row, */
    bool repeats_second; /* or of its second */
    const char *second;
    bool is_element; /* it has one number of each row's vector, or could have */
} trivet_column;

typedef struct trivet_csv {
    char delimiter;    /* NUL for one column */
    char decimal_mark; /* NUL until a number has shown it */
    bool has_header;
    const char *header; /* as it is written, to find it again where files were joined */
    trivet_column *columns;
    size_t column_count, sampled_rows;
    size_t most_cells;      /* that a row may have, if those past the header are blank */
    size_t needed_cells;    /* up to the last column that is used */
    size_t attribute_cells; /* up to the last that has TRIVET_USE_ATTRIBUTE */
    size_t *elements;       /* the columns that make the vector, in its order */
    size_t element_count;
    float *vector; /* of the current row */
    trivet_csv_row row;
} trivet_csv;

/* Splits the row that begins with `line` into the table's `row`. False after a failure. */
bool trivet_csv_split(trivet_json_reader *reader, const trivet_read_request *request,
                      trivet_line line, bool waits);

/* Moves on to the next row that is not blank, as trivet_line_sample does. */
bool trivet_csv_sample(trivet_json_reader *reader, const trivet_read_request *request);

/* A cell of the current row, which is empty past its end. A NUL follows it. */
static inline trivet_span trivet_csv_cell(const trivet_csv *csv, size_t column) {
    if (column >= csv->row.starts.count) return trivet_span_of("");
    const size_t *starts = csv->row.starts.items;
    const char *text = csv->row.text.items;
    return (trivet_span){text + starts[column], text + starts[column + 1] - 1};
}

/* Whether the current row has names that a header would, and no data. */
bool trivet_csv_row_is_header(const trivet_json_reader *reader, const trivet_read_request *request);

/* Returns whether the file is a table. If so, sets the delimiter and consumes any title. */
bool trivet_csv_find_dialect(trivet_json_reader *reader, const trivet_read_request *request);

/* Names and describes the columns, and consumes any header. */
bool trivet_csv_read_header(trivet_json_reader *reader, const trivet_read_request *request);

/* Settles the adapter, and gives each column its use. */
bool trivet_csv_choose_columns(trivet_json_reader *reader, const trivet_read_request *request);

/* Returns the decimal mark that a number shows, '?' if it has a comma that may separate thousands,
 * or NUL. */
char trivet_csv_mark_of(trivet_span cell);

bool trivet_csv_is_number(trivet_span cell);

#endif
