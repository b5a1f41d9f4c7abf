/* The ids, names and tags of a file's agents or rows, indexed in file order. Only rank 0, which
 * prints the results, holds the ids and names. */
#ifndef TRIVET_CLI_INPUT_CATALOGUE_H
#define TRIVET_CLI_INPUT_CATALOGUE_H

#include "cli/json/fields.h"

/* A zeroed catalogue is empty. */
typedef struct catalogue {
    arena memory;
    size_t count;
    given_id *ids;
    const char **names; /* NULL for an entry with no name */
    trivet_names *tags; /* of the entries in this rank's shard, in order */
    size_t own_count;
    bool has_names;
    trivet_id *library_ids; /* ascending; NULL if the library's ids are the indices */
    json_t *indices;        /* an id's text -> its index */
    json_t *tag_set;        /* every tag, as a key */
} catalogue;

/* Adds the current record's "id" (by default, its index), "name" and "tags". Refuses a repeated id.
 * 7 and "7" count as the same, since an option could not tell them apart. */
bool catalogue_add(catalogue *entries, records *input, bool is_own);

/* Adds an entry with no tags. Returns false, printing nothing, if the id's text is taken. */
bool catalogue_append(catalogue *entries, given_id id, const char *name);

/* Adds the tags to entries->tag_set. */
void catalogue_note_tags(catalogue *entries, trivet_names tags);

trivet_id catalogue_library_id(const catalogue *entries, trivet_id index);

/* Replaces the library's ids with indices. TRIVET_NO_ID is left unchanged. */
void catalogue_to_indices(const catalogue *entries, trivet_id *ids, size_t count);

/* Returns the index of the id with this text, or TRIVET_NO_ID. */
trivet_id catalogue_find(const catalogue *entries, const char *text);

/* Prints a JSON array of the ids, or of the names, at these indices. */
void catalogue_print_ids(const catalogue *entries, const trivet_id *indices, size_t count);
void catalogue_print_names(const catalogue *entries, const trivet_id *indices, size_t count);

/* Orders trivet_ids, for qsort and bsearch. */
int compare_ids(const void *a, const void *b);

/* Prints a JSON string, or null for NULL. */
void print_string(const char *text);

#endif
