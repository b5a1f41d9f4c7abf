/* Why a task got each of its agents, or none. */
#ifndef TRIVET_EXPLANATIONS_H
#define TRIVET_EXPLANATIONS_H

#include <trivet/ids.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_NO_SKILL SIZE_MAX

/* What kept a task from its nearest agent. If several apply, the first in this list is reported. */
typedef enum trivet_obstacle {
    TRIVET_OBSTACLE_NONE = 0,
    TRIVET_OBSTACLE_TAGS = 1,      /* the agent fails the filter's tags */
    TRIVET_OBSTACLE_RANGE = 2,     /* or one of its ranges */
    TRIVET_OBSTACLE_EXCLUDED = 3,  /* the filter excludes it, or lists only others */
    TRIVET_OBSTACLE_ATTRIBUTE = 4, /* it lacks one that the policy uses */
    TRIVET_OBSTACLE_MIN_SCORE = 5,
    TRIVET_OBSTACLE_CAPACITY = 6,
    TRIVET_OBSTACLE_OUTRANKED = 7 /* it was outside the margin, or the model's candidates */
} trivet_obstacle;

/* About one slot of the results. It never gains fields. */
typedef struct trivet_explanation {
    /* The slot's agent. In the first slot of a task that got nobody, it is the nearest agent: the
     * eligible one that scores most, the model's term aside, or else the most similar of all. */
    trivet_identity agent;
    size_t skill;           /* the agent's skill that matched, from 0; or TRIVET_NO_SKILL */
    const char *skill_name; /* its text, or NULL */
    /* These three are for a nearest agent alone. */
    trivet_obstacle obstacle;
    float score;     /* only the similarity's share, if the agent is not eligible */
    float min_score; /* the highest of the policy's, the filter's and the agent's */
} trivet_explanation;

/* A list that a score or an assignment fills, as it does a list of identities. Each task that gets
 * nobody then costs a search of its own. */
typedef struct trivet_explanations trivet_explanations;

TRIVET_API TRIVET_MUST_USE trivet_status trivet_explanations_create(trivet_explanations **out_list,
                                                                    trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_explanations_destroy(trivet_explanations *list);

/* An unused slot, or one past the end, has no agent, no skill and no obstacle. */
TRIVET_API trivet_explanation trivet_explanations_at(const trivet_explanations *list, size_t slot);

/* Returns a static lower-case name, such as "min_score". */
TRIVET_API const char *trivet_obstacle_name(trivet_obstacle obstacle);

#ifdef __cplusplus
}
#endif

#endif
