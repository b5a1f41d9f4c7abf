/* The text formats other than JSON and CSV, and the choice among them all. */
#ifndef TRIVET_FORMATS_RECORDS_SYNTAX_FORMATS_H
#define TRIVET_FORMATS_RECORDS_SYNTAX_FORMATS_H

#include "formats/records/reader.h"

/* Finds the file's format and sets the adapter's `next`, or refuses the file. */
bool trivet_format_detect(trivet_json_reader *reader, const trivet_read_request *request);

/* GloVe's and word2vec's text, and rows of numbers with spaces between them. */
typedef struct trivet_word_file {
    size_t columns;
    size_t rows; /* that the first line promises, or SIZE_MAX */
    bool has_words;
} trivet_word_file;

/* Returns whether the file is of that format, and if so starts on it. */
bool trivet_words_start(trivet_json_reader *reader, const trivet_read_request *request);
bool trivet_words_next(trivet_json_reader *reader, const trivet_read_request *request);

/* Plain text, with a text on each line. */
bool trivet_plain_next(trivet_json_reader *reader, const trivet_read_request *request);

/* Replaces all the input, which is YAML, with JSON whose values are on the same lines. */
bool trivet_yaml_convert(trivet_json_reader *reader);

#endif
