/* Reads CSV with libcsv. Set the file options' `split_csv` to trivet_split_csv, and link with
 * -lcsv.
 *
 * libcsv is under the LGPL, so libtrivet does not link it and <trivet/trivet.h> leaves this out. */
#ifndef TRIVET_LIBCSV_H
#define TRIVET_LIBCSV_H

#include <trivet/file_options.h>

#include <csv.h>

static inline trivet_status trivet_split_csv(const char *row, size_t bytes, char delimiter,
                                             trivet_csv_quoting quoting,
                                             void (*on_cell)(void *cell, size_t bytes, void *user),
                                             void *user) {
    struct csv_parser parser;
    (void)csv_init(&parser, quoting == TRIVET_CSV_STRICT ? CSV_STRICT : 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    if (quoting == TRIVET_CSV_UNQUOTED) csv_set_quote(&parser, 0);
    csv_set_blk_size(&parser, bytes + 1);
    const bool is_parsed = csv_parse(&parser, row, bytes, on_cell, NULL, user) == bytes;
    /* An open quote is an error only with both of these. */
    (void)csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
    const bool is_whole = is_parsed && csv_fini(&parser, on_cell, NULL, user) == 0;
    const bool lacks_memory = csv_error(&parser) == CSV_ENOMEM;
    csv_free(&parser);
    return is_whole ? TRIVET_OK : lacks_memory ? TRIVET_ERROR_MEMORY : TRIVET_ERROR_FORMAT;
}

#endif
