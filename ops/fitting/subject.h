/* The roster that is evaluated or fitted: a private copy, with its agents numbered by position. */
#ifndef TRIVET_OPS_FITTING_SUBJECT_H
#define TRIVET_OPS_FITTING_SUBJECT_H

#include <trivet/fitting.h>

#include "ops/roster/roster.h"
#include "runtime/base/arena.h"

/* Zeroed, it holds nothing. Close it even after a failure. */
typedef struct trivet_subject {
    trivet_roster *roster; /* no other thread has it, so it may be read without its lock */
    trivet_identities *identities;
    size_t count, dimension;
    trivet_agent_copy **copies; /* from trivet_subject_read_agents */
    trivet_arena memory;        /* for whatever lasts as long as the call */
} trivet_subject;

/* `blend` is as in loading a roster. */
trivet_status trivet_subject_open(trivet_subject *subject, trivet_roster *roster, float blend,
                                  trivet_error *error);
void trivet_subject_close(trivet_subject *subject);

/* Copies every agent whole, for trivet_subject_agent. */
trivet_status trivet_subject_read_agents(trivet_subject *subject, trivet_error *error);

static inline const trivet_agent *trivet_subject_agent(const trivet_subject *subject,
                                                       size_t index) {
    return subject->copies[index]->agent;
}

/* The index of the agent at this position, or TRIVET_NO_AGENT. */
size_t trivet_subject_index(const trivet_subject *subject, uint64_t position);

/* Checks that tasks and labels come together, and reads the tasks, which may be NULL for none.
 * Gives each label's agent, or TRIVET_NO_AGENT for a null label. */
trivet_status trivet_subject_read_labels(trivet_subject *subject, const trivet_tasks *tasks,
                                         const trivet_given_id *labels, trivet_tasks *out_tasks,
                                         size_t **out_agents, trivet_error *error);

/* A change to one agent that changes nothing yet. It needs trivet_subject_read_agents. */
trivet_agent_change trivet_subject_change(const trivet_subject *subject, size_t index);

/* Takes the agents' least scores off the roster. Their copies, which it needs, keep them. */
trivet_status trivet_subject_remove_min_scores(trivet_subject *subject, trivet_error *error);

/* Copies a roster, with its encoder. A `blend` that is not NaN replaces its blend and any head. */
trivet_status trivet_roster_clone(trivet_roster *roster, float blend, trivet_roster **out_roster,
                                  trivet_error *error);

/* The same from a snapshot of `roster`, which may have gained parts. */
trivet_status trivet_roster_restore_like(const trivet_roster *roster,
                                         const trivet_snapshot *snapshot, float blend,
                                         trivet_roster **out_roster, trivet_error *error);

#endif
