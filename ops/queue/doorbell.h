/* A descriptor that is readable while it is set. Its owner's lock guards it. */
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

/* In the child of a fork: puts one of its own, not set, under the same number. If the child has no
 * descriptor to spare for that, the reader becomes -1. */
void trivet_doorbell_renew(trivet_doorbell *bell);

#endif
