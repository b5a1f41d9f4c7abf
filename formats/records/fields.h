/* Typed readers for the values of the current record. A key that is missing or null leaves the
 * output unchanged. What they give lasts as long as the read. */
#ifndef TRIVET_FORMATS_RECORDS_FIELDS_H
#define TRIVET_FORMATS_RECORDS_FIELDS_H

#include "formats/records/record.h"

/* Reads a quoted string, which must be Unicode with no NUL. */
bool trivet_field_unquote(trivet_json_reader *reader, trivet_key key, trivet_span quoted,
                          const char **out_string);

/* Ends a walk over a list or an object, and refuses bad syntax. */
bool trivet_field_end(trivet_json_reader *reader, trivet_key key, const trivet_cursor *cursor);

bool trivet_field_string(trivet_json_reader *reader, trivet_key key, const char **out_string);

/* Reads text to display: a string or a list's first item, up to any NUL. Ignores other types. */
bool trivet_field_prose(trivet_json_reader *reader, trivet_key key, const char **out_text);

bool trivet_field_boolean(trivet_json_reader *reader, trivet_key key, bool *out_flag);

/* Reads a list of tags or of attributes' names, or a lone one. */
bool trivet_field_names(trivet_json_reader *reader, trivet_key key, trivet_names *out_names);

/* Reads a list of ids, or a lone one. */
bool trivet_field_ids(trivet_json_reader *reader, trivet_key key, const trivet_given_id **out_ids,
                      size_t *out_count);

/* Whether the value is a number, NaN or an infinity. It fails no read. */
bool trivet_value_number(trivet_span json, double *out_number);

/* These refuse NaN. */
bool trivet_field_float(trivet_json_reader *reader, trivet_key key, float *out_number);
/* Reads a whole number, 0 or more. One that is too large, or Infinity, becomes UINT64_MAX. */
bool trivet_field_count(trivet_json_reader *reader, trivet_key key, uint64_t *out_count);

/* A member of an object whose keys are attributes' names. */
typedef struct trivet_member {
    const char *name;
    trivet_span value;
} trivet_member;

/* Splits such an object, and refuses a repeated name. */
bool trivet_field_members(trivet_json_reader *reader, trivet_key key, trivet_member **out_members,
                          size_t *out_count);

/* Reads an attribute's value, weight or default. `noun` is a word such as "attribute". */
bool trivet_member_number(trivet_json_reader *reader, trivet_key key, const char *noun,
                          trivet_member member, double *out_number);

/* Refuses a name that is not one of the roster's attributes. */
bool trivet_member_check(trivet_json_reader *reader, trivet_key key, const trivet_roster *roster,
                         const char *name);

#endif
