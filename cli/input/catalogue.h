/* The ids, names and tags of a file's agents or rows, by their places in it. Of a team, only the
 * first has the ids and names, which it prints. */
#ifndef TRIVET_CLI_INPUT_CATALOGUE_H
#define TRIVET_CLI_INPUT_CATALOGUE_H

#include "cli/json/fields.h"

/* Zeroed, it is empty. */
typedef struct catalogue {
    arena memory;
    size_t count;
    given_id *ids;
    const char **names; /* NULL for one that has none */
    trivet_names *tags; /* of this member's own, in order */
    size_t own_count;
    bool has_names;
    trivet_id *library_ids; /* ascending; NULL where they are the places */
    json_t *indices;        /* an id's text -> its place */
    json_t *tag_set;        /* every tag, as a key */
} catalogue;

/* Adds the current record's "id" (by default, its place), "name" and "tags". Refuses an id that is
 * there, also as a string where that is a number, since an option could not tell them apart. */
bool catalogue_add(catalogue *entries, records *input, bool is_own);

/* Adds one with no tags of its own. False, with nothing said, if an id with that text is there. */
bool catalogue_append(catalogue *entries, given_id id, const char *name);

/* Makes these tags known. */
void catalogue_note_tags(catalogue *entries, trivet_names tags);

trivet_id catalogue_library_id(const catalogue *entries, trivet_id index);

/* Turns the library's ids into places, and leaves TRIVET_NO_ID. */
void catalogue_to_indices(const catalogue *entries, trivet_id *ids, size_t count);

/* The place of the id with this text, or TRIVET_NO_ID. */
trivet_id catalogue_find(const catalogue *entries, const char *text);

/* Prints a JSON array of the ids, or of the names, at these places. */
void catalogue_print_ids(const catalogue *entries, const trivet_id *indices, size_t count);
void catalogue_print_names(const catalogue *entries, const trivet_id *indices, size_t count);

/* Orders trivet_ids, for qsort and bsearch. */
int compare_ids(const void *a, const void *b);

/* Prints a JSON string, or null for NULL. */
void print_string(const char *text);

#endif
