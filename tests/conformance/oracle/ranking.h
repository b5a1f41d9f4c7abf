/* Search, scoring and assignment by brute force: score every pair, and sort. A table's row is taken
 * as an agent with one vector, and a search as scoring under the default policy. */
#ifndef CONFORMANCE_ORACLE_RANKING_H
#define CONFORMANCE_ORACLE_RANKING_H

#include "tests/conformance/oracle/arithmetic.h"
#include "tests/conformance/oracle/network.h"
#include "tests/conformance/support/answer.h"

typedef struct member {
    trivet_agent agent; /* what it points to must last, unchanged, until the run ends */
    size_t held;
    const vector *vectors; /* made when first needed */
} member;

typedef struct hold {
    trivet_id task;
    member *holder;
    answer pick;
    trivet_filter filter; /* the task's, when it took the hold */
    struct hold *next;
} hold;

/* What a table or roster should contain. It starts zeroed. */
typedef struct mirror {
    trivet_metric metric;
    trivet_type storage;
    float blend;
    trivet_names attributes;
    size_t term_count;
    member **members;
    size_t count;
    hold *holds;
    /* With given ids, each member's `id` is its position, and so are the ids in answers. */
    bool has_given_ids;
    uint64_t next_position;
} mirror;

typedef struct request {
    trivet_tasks tasks;
    trivet_policy policy;
    const network *model; /* the steps of policy.model */
    bool include_busy;
    /* For an assignment. */
    bool keep_holds, optimal;
    bool is_curious; /* it asks whether better agents were busy, and for explanations */
    float margin;
} request;

/* Tasks with these vectors, and the defaults for all else. */
request request_for(trivet_matrix vectors);

/* The same request for some of its tasks. */
request some_tasks(const request *whole, size_t first, size_t count);

static inline trivet_given_id given_id_of(const trivet_agent *agent) {
    return agent->given_id ? *agent->given_id : trivet_id_of_number(agent->id);
}

/* NULL if no member has the id. */
member *mirror_find(const mirror *copy, trivet_given_id id);

void mirror_insert(mirror *copy, const trivet_agent *agents, size_t count);
/* Either all of a mirror's agents have given ids, or none has. */
void mirror_upsert(mirror *copy, trivet_agent agent);
void mirror_update(mirror *copy, const trivet_agent_change *change);
size_t mirror_remove(mirror *copy, const trivet_id *ids, size_t count);
bool mirror_has_tag(const mirror *copy, const char *tag);
answer mirror_score(mirror *copy, const request *asked, size_t k);
/* In assignment.c. */
answer mirror_assign(mirror *copy, const request *asked);
size_t mirror_release(mirror *copy, const trivet_id *task_ids, size_t count);

#endif
