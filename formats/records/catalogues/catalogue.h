/* Writes Trivet's own record for an agent that a file has in another form: a tool of MCP's or of a
 * function list, an A2A card, a route of semantic-router's, an intent, or the rows of one label. */
#ifndef TRIVET_FORMATS_RECORDS_CATALOGUES_CATALOGUE_H
#define TRIVET_FORMATS_RECORDS_CATALOGUES_CATALOGUE_H

#include "formats/records/reader.h"

typedef struct trivet_catalogue trivet_catalogue;

/* Replaces the current record. If rows are grouped, it reads all the rest and gives the first
 * group. */
bool trivet_catalogue_rewrite(trivet_json_reader *reader, const trivet_read_request *request);

/* Whether it reads this key in place of one of Trivet's own. */
bool trivet_catalogue_reads_key(const char *name);

/* Leaves out the current record, with a warning, if it is a tool that its provider has built in,
 * such as {"type":"web_search"}. Returns whether it is. */
bool trivet_catalogue_skips(trivet_json_reader *reader);

/* Whether the rows have been grouped, so that only trivet_catalogue_next_group gives more. */
bool trivet_catalogue_has_groups(const trivet_catalogue *catalogue);
bool trivet_catalogue_next_group(trivet_json_reader *reader);

/* Returns the line that the current agent's text at `index` came from. */
size_t trivet_catalogue_text_line(const trivet_json_reader *reader, size_t index);

/* NULL is ignored. */
void trivet_catalogue_destroy(trivet_catalogue *catalogue);

#endif
