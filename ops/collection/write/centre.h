/* Chooses the centre that is subtracted from a store's rows before they are quantised. Any centre
 * gives right answers; one near the mean of the rows gives tight bounds. */
#ifndef TRIVET_OPS_COLLECTION_WRITE_CENTRE_H
#define TRIVET_OPS_COLLECTION_WRITE_CENTRE_H

#include "ops/collection/write/write.h"

/* Counts the round's changed rows. Once they are enough, and if the mean has drifted, gives the
 * store a new centre. Its tiles keep theirs until they are quantised again. */
void trivet_write_check_centre(trivet_write *write);

#endif
