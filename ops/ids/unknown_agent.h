/* The words for an id that should be an agent's, and is not. */
#ifndef TRIVET_OPS_IDS_UNKNOWN_AGENT_H
#define TRIVET_OPS_IDS_UNKNOWN_AGENT_H

#include <trivet/ids.h>

/* Writes `"7", but the agent's id is 7`, or `"biling", which is no agent's id; did you mean
 * "billing"?`. False if memory runs out. */
bool trivet_describe_unknown_agent(const trivet_given_id *id, const trivet_identities *agents,
                                   char out_text[TRIVET_MESSAGE_BYTES]);

#endif
