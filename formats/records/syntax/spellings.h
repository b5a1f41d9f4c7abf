/* Turns numbers and lists into JSON from the ways in which Python, NumPy, spreadsheets and
 * databases print them. Each text must be followed by a byte that is no part of a number. */
#ifndef TRIVET_FORMATS_RECORDS_SYNTAX_SPELLINGS_H
#define TRIVET_FORMATS_RECORDS_SYNTAX_SPELLINGS_H

#include "formats/records/syntax/json_text.h"

/* A number of n bytes takes at most n + this many as JSON. */
enum { TRIVET_NUMBER_GROWTH = 5 };

/* Copies the number at `at`, such as "+.5", "1." or "-inf", to `*out`, and moves that on. `mark` is
 * the decimal mark. Returns where the number ends, or NULL if there is none. */
const char *trivet_spelt_number_copy(const char *at, char mark, char **out);

/* Whether the whole text is such a number. */
bool trivet_is_spelt_number(trivet_span text, char mark);

/* Whether it is digits alone, or with a minus sign, and with no zero before them. */
bool trivet_is_spelt_integer(trivet_span text);

/* Adds the text if it is a number, and returns whether it is. */
bool trivet_spelt_number_add(trivet_json_text *json, trivet_span text, char mark);

typedef enum trivet_spelt_verdict {
    TRIVET_SPELT_WHOLE,
    TRIVET_SPELT_OTHER,     /* it is no list of numbers */
    TRIVET_SPELT_SHORTENED, /* "..." stands for most of the numbers */
    TRIVET_SPELT_UNCLOSED
} trivet_spelt_verdict;

typedef struct trivet_spelt_list {
    trivet_spelt_verdict verdict;
    size_t count;     /* of the numbers, up to any fault */
    const char *stop; /* where the fault is */
    bool has_brackets;
} trivet_spelt_list;

/* Adds a list of numbers, or of such lists, from a string: "[1, 2]", "[1. 2.]", "{1,2}", "1 2" or
 * "array([1, 2], dtype=float32)". It adds nothing unless the list is whole. */
trivet_spelt_list trivet_spelt_list_add(trivet_json_text *json, const char *text);

/* Adds a list of strings, as JSON or Python writes it, and returns whether the string is one. */
bool trivet_spelt_strings_add(trivet_json_text *json, const char *text);

#endif
