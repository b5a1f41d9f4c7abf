/* Which encoder made a table's or roster's vectors, and so what may be mixed with them. */
#ifndef TRIVET_OPS_COLLECTION_ORIGIN_H
#define TRIVET_OPS_COLLECTION_ORIGIN_H

#include "ops/snapshot/parts.h"

#include <stdatomic.h>

/* Zeroed, the origin is unknown. It has no lock, since texts are encoded before any is taken. */
typedef struct trivet_origin {
    trivet_encoder_info *_Atomic info; /* it is set once, and owns its strings */
    trivet_encoder *_Atomic encoder;   /* NULL, or one with the same fingerprint */
    bool texts_only;                   /* it is fixed before another thread has the collection */
} trivet_origin;

const trivet_origin *trivet_origin_of_table(const trivet_table *table);
const trivet_origin *trivet_origin_of_roster(const trivet_roster *roster);

void trivet_origin_clear(trivet_origin *origin);

/* trivet_table_set_encoder, for vectors of this dimension. The caller checks the runtime. */
trivet_status trivet_origin_set_encoder(trivet_origin *origin, trivet_encoder *encoder,
                                        size_t dimension, trivet_error *error);

/* Refuses vectors where only texts are taken. */
trivet_status trivet_origin_check_vectors(const trivet_origin *origin, trivet_error *error);

/* Gives the encoder, or refuses texts if there is none. */
trivet_status trivet_origin_check_texts(const trivet_origin *origin, trivet_encoder **out_encoder,
                                        trivet_error *error);

/* An unknown origin has no parts. */
void trivet_origin_add_parts(const trivet_origin *origin, trivet_part_writer *writer);

/* `texts_only` is the caller's option, which takes effect only if the saved origin had it too. */
void trivet_origin_restore(trivet_origin *origin, size_t dimension, bool texts_only,
                           trivet_part_reader *reader);

#endif
