/* A pipe whose read end is readable while the doorbell is set. The owner's lock guards it. */
#ifndef TRIVET_OPS_QUEUE_DOORBELL_H
#define TRIVET_OPS_QUEUE_DOORBELL_H

#include <trivet/status.h>

typedef struct trivet_doorbell {
    int reader, writer;
    bool is_set;
} trivet_doorbell;

trivet_status trivet_doorbell_open(trivet_doorbell *bell, trivet_error *error);
void trivet_doorbell_close(trivet_doorbell *bell);

void trivet_doorbell_set(trivet_doorbell *bell, bool value);

/* For the child of a fork: replaces the pipe with a new, unset one whose reader has the same
 * descriptor number. If the pipe cannot be made, the reader becomes -1. */
void trivet_doorbell_renew(trivet_doorbell *bell);

#endif
