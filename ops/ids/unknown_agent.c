#include "ops/ids/unknown_agent.h"

#include "ops/ids/given_id.h"

#include <stdio.h>
#include <stdlib.h>

bool trivet_describe_unknown_agent(const trivet_given_id *id, const trivet_identities *agents,
                                   char out_text[TRIVET_MESSAGE_BYTES]) {
    const size_t count = trivet_identities_count(agents);
    const char **strings = calloc(count + 1, sizeof *strings);
    if (!strings) return false;
    char digits[TRIVET_ID_DIGITS];
    const trivet_given_id lookalike = trivet_id_lookalike(id, digits);
    trivet_given_id named = {0};
    bool is_mistyped = false;
    bool are_all_strings = true;
    for (size_t at = 0; at < count; at++) {
        const trivet_identity agent = trivet_identities_at(agents, at);
        const trivet_given_id known = agent.id;
        if (agent.name && trivet_id_equals(*id, trivet_id_of_string(agent.name))) named = known;
        is_mistyped |= trivet_id_equals(known, lookalike);
        are_all_strings &= known.kind == TRIVET_ID_STRING;
        if (known.kind == TRIVET_ID_STRING) strings[at] = known.text;
    }
    /* A caller's text need not end in a NUL. */
    char text[TRIVET_MESSAGE_BYTES];
    char hint[TRIVET_MESSAGE_BYTES] = "";
    if (id->kind == TRIVET_ID_STRING && id->text && id->length < sizeof text && are_all_strings) {
        (void)snprintf(text, sizeof text, "%.*s", (int)id->length, id->text);
        trivet_suggest(text, (trivet_names){strings, count}, hint);
    }
    free((void *)strings);
    if (is_mistyped)
        (void)snprintf(out_text, TRIVET_MESSAGE_BYTES, "%s, but the agent's id is %s",
                       trivet_id_show(id).text, trivet_id_show(&lookalike).text);
    else if (trivet_id_is_set(&named))
        (void)snprintf(out_text, TRIVET_MESSAGE_BYTES, "%s, an agent's name, but its id is %s",
                       trivet_id_show(id).text, trivet_id_show(&named).text);
    else if (trivet_id_equals(*id, trivet_id_of_string("")) ||
             trivet_id_equals(*id, trivet_id_of_string("null")))
        (void)snprintf(out_text, TRIVET_MESSAGE_BYTES,
                       "%s, which is no agent's id; for no agent, give null without quotes",
                       trivet_id_show(id).text);
    else
        (void)snprintf(out_text, TRIVET_MESSAGE_BYTES, "%s, which is no agent's id%.250s",
                       trivet_id_show(id).text, hint);
    return true;
}
