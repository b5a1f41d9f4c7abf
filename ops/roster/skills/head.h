/* A head is a linear classifier that was fitted to a roster's skills. It gives each agent that has
 * skills a row of weights w and a bias b, and the agent's similarity to a task t is w . t / |t| +
 * b.
 *
 * The weights are the agent's one row in the store. They are given the inverse norm of a unit
 * vector, so a search's cosine is that product. The screen's bound holds for any row that is no
 * longer than a unit vector. The bias is a term, like an attribute's. */
#ifndef TRIVET_OPS_ROSTER_SKILLS_HEAD_H
#define TRIVET_OPS_ROSTER_SKILLS_HEAD_H

#include "ops/collection/write/write.h"
#include "ops/roster/roster.h"

/* Each has an entry for each agent of an insert. */
typedef struct trivet_head {
    trivet_matrix weights;
    const float *biases;
} trivet_head;

/* Writes the row of `item`, which is the head's agent `index`. */
trivet_status trivet_head_write_row(const trivet_head *head, size_t index, trivet_write *write,
                                    size_t item, trivet_error *error);

#endif
