/* Decides whether a record is given as its "text" or its "embedding", and reads the texts. */
#ifndef TRIVET_FORMATS_RECORDS_TEXTS_H
#define TRIVET_FORMATS_RECORDS_TEXTS_H

#include "formats/records/record.h"

/* What the records of one read may be given as. */
typedef enum trivet_input_rule {
    TRIVET_VECTORS_ONLY, /* "text" is a label */
    TRIVET_TEXTS_ONLY,
    TRIVET_TEXTS_OR_VECTORS,
    TRIVET_EITHER_BUT_NOT_BOTH /* the records decide between the first two */
} trivet_input_rule;

trivet_input_rule trivet_rule_of_table(const trivet_table *table);
trivet_input_rule trivet_rule_of_roster(const trivet_roster *roster);
/* For a table or roster that does not exist yet. */
trivet_input_rule trivet_rule_of_options(const trivet_json_options *options);

/* A request for records that are given as the rule says. */
static inline trivet_read_request trivet_read_request_of(trivet_content content,
                                                         trivet_key_set keys, bool reads_input,
                                                         trivet_input_rule rule) {
    return (trivet_read_request){.content = content,
                                 .keys = keys,
                                 .takes_vectors = reads_input && rule != TRIVET_TEXTS_ONLY,
                                 .takes_texts = reads_input && rule != TRIVET_VECTORS_ONLY};
}

/* Whether the record has a "text", and no vector to take its place. */
bool trivet_record_is_text(const trivet_json_reader *reader);

/* Whether it is to be read with trivet_record_texts, rather than for its vectors. */
static inline bool trivet_record_gives_text(const trivet_json_reader *reader,
                                            trivet_input_rule rule) {
    return rule != TRIVET_VECTORS_ONLY && trivet_record_is_text(reader);
}

/* For a record that does not give text: refuses a vector where only texts are taken. */
bool trivet_record_check_vectors(trivet_json_reader *reader, trivet_input_rule rule);

/* Refuses a row or task that has no vector. `complaint` is the start of the message. */
bool trivet_record_refuse_missing(trivet_json_reader *reader, trivet_input_rule rule,
                                  const char *complaint);

/* Reads "text": a string, or a list of them. Bytes that are not UTF-8 are left for the encoder to
 * find, so that they spoil one text and no more. */
bool trivet_record_texts(trivet_json_reader *reader, trivet_texts *out_texts);

/* The same for a row or task, as `noun` says, which has one. */
bool trivet_record_text(trivet_json_reader *reader, const char *noun, trivet_text *out_text);

/* Fills a list of floats up to `count` with zeros, which stand for the rows that are texts. */
bool trivet_read_pad(trivet_json_reader *reader, size_t list, size_t count);

#endif
