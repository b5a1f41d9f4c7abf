/* Describes the values of a record without reading them, so that its keys can be chosen. */
#ifndef TRIVET_FORMATS_RECORDS_KEYS_SURVEY_H
#define TRIVET_FORMATS_RECORDS_KEYS_SURVEY_H

#include "formats/records/keys/meanings.h"
#include "formats/records/reader.h"

typedef enum trivet_shape {
    TRIVET_SHAPE_BLANK, /* null, or an empty list or cell */
    TRIVET_SHAPE_OTHER,
    TRIVET_SHAPE_INTEGER,
    TRIVET_SHAPE_TEXT,
    TRIVET_SHAPE_TEXTS,
    TRIVET_SHAPE_VECTOR,
    TRIVET_SHAPE_VECTORS,
    TRIVET_SHAPE_OBJECT,
    TRIVET_SHAPE_OBJECTS,
    TRIVET_SHAPE_TUPLES /* such as [["a text", "its label"], ...] */
} trivet_shape;

enum { TRIVET_PATH_BYTES = 200, TRIVET_MOST_NESTING = 5, TRIVET_MOST_FIELDS = 128 };

/* A list of so many fractions is an embedding, whatever it is called. */
enum { TRIVET_SURE_LENGTH = 8 };

/* A key of a record, at any depth, or a column. */
typedef struct trivet_field {
    char path[TRIVET_PATH_BYTES]; /* "a.b" for b within a */
    size_t name_at;               /* where the last key begins in the path */
    size_t depth;                 /* 0 for a key of the record itself */
    unsigned meanings;
    trivet_key key; /* if it is one of Trivet's own, in this read */
    trivet_shape shape;
    size_t length;     /* of a vector */
    bool has_fraction; /* so a vector is no list of tokens or of years */
    bool is_prose;     /* a text has several words */
    bool is_attribute; /* of a row, or it holds one; so it is no element of the vector */
    trivet_span value; /* in JSON */
} trivet_field;

static inline const char *trivet_field_name(const trivet_field *field) {
    return field->path + field->name_at;
}

/* Describes the member `name` of `parent`, or of the record for NULL, but not its value. False if
 * the path is too long. */
bool trivet_field_begin(trivet_field *field, const trivet_read_request *request,
                        const trivet_field *parent, const char *name);

/* Whether a key of a row is an attribute that is wanted by name, or begins the path of one. */
bool trivet_key_has_attribute(const trivet_read_request *request, const char *key);

/* Whether it is one of the keys that the user named. */
bool trivet_field_is_named(const trivet_field *field, const trivet_key_option *option);

/* Whether a string in it may be a vector in base64. */
bool trivet_field_is_for_vectors(const trivet_json_reader *reader, const trivet_field *field);

bool trivet_is_prose(trivet_span text);
bool trivet_is_base64_vector(trivet_span text);

/* Describes the next member of an object, which is the value of `parent` or a record. */
bool trivet_survey_member(const trivet_json_reader *reader, const trivet_read_request *request,
                          const trivet_field *parent, trivet_cursor *cursor,
                          trivet_field *out_field);

/* Whether it is an object in which the record's vector, text or id may be. */
bool trivet_field_is_searched(const trivet_field *field);

/* Lists an object's fields and those of the objects within it, up to TRIVET_MOST_FIELDS. The caller
 * frees them. NULL after a failure. */
trivet_field *trivet_survey(trivet_json_reader *reader, const trivet_read_request *request,
                            const char *object, size_t *out_count);

/* Gives the name that a quoted key spells, or false if it is too long or not valid. */
bool trivet_key_spell(trivet_span quoted, char out_name[TRIVET_PATH_BYTES]);

/* Returns the value at a path within an object, or a span that begins at NULL. */
trivet_span trivet_value_at(const char *object, const char *path);

/* Returns a list's first item, or a span that begins at NULL. */
trivet_span trivet_first_item(const char *list);

/* Whether a list is a record's values in order, as in ["oak", [1, 0]], rather than a vector. */
bool trivet_is_tuple(trivet_span list);

#endif
