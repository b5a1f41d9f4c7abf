/* Reads CSV and TSV as records. */
#ifndef TRIVET_FORMATS_RECORDS_CSV_CSV_H
#define TRIVET_FORMATS_RECORDS_CSV_CSV_H

#include "formats/records/reader.h"

struct trivet_csv;

/* Whether the file's ending is that of a table. */
bool trivet_csv_is_named(const trivet_json_reader *reader);

/* Returns whether the file is a table, and if so settles the adapter by its first rows. */
bool trivet_csv_start(trivet_json_reader *reader, const trivet_read_request *request);

bool trivet_csv_next(trivet_json_reader *reader, const trivet_read_request *request);

/* NULL is ignored. */
void trivet_csv_destroy(struct trivet_csv *csv);

#endif
