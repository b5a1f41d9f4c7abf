/* Measures how well a roster routes, and fits one that routes better. docs/fitting.md has the
 * rules in full.
 *
 * Both calls take labelled tasks: a trivet_tasks, and a label for each. A label is the id of the
 * agent that should take the task, or a null label (no id, zeroed) if none should. A label that is
 * no agent's id fails the call with TRIVET_ERROR_NOT_FOUND. Both work on a copy of the roster, and
 * give the same bits on every backend. */
#ifndef TRIVET_FITTING_H
#define TRIVET_FITTING_H

#include <trivet/roster.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In place of an index into trivet_evaluation.agents. */
#define TRIVET_NO_AGENT SIZE_MAX

typedef struct trivet_evaluate_options {
    size_t size;
    size_t k; /* for `top_k_accuracy`; at least 1. Default: 3 */
    /* If not NULL, gets for each task why its text was bad input, or that it was cut. */
    trivet_text_verdict *verdicts;
} trivet_evaluate_options;

/* The next five never gain fields. */

/* What became of the tasks. Each is counted once. */
typedef struct trivet_tally {
    size_t right_picks;
    size_t wrong_picks;  /* went to another agent than their label */
    size_t stray_picks;  /* went to an agent, though none should take them */
    size_t rightly_away; /* got no agent, and none should take them */
    size_t wrongly_away; /* got no agent, though one should take them */
} trivet_tally;

typedef struct trivet_agent_figures {
    trivet_identity agent;
    size_t tasks;       /* that have it as their label */
    size_t right;       /* of those, that it got */
    size_t turned_away; /* of those, that got no agent */
    size_t picks;       /* all the tasks that it got */
} trivet_agent_figures;

/* How many tasks of one agent went to another. Both are indexes into the evaluation's agents. */
typedef struct trivet_confusion {
    size_t label, picked;
    size_t count;
} trivet_confusion;

typedef struct trivet_mistake {
    size_t task;          /* its index; for a skill that was left out, among its agent's skills */
    size_t label, picked; /* indexes into the evaluation's agents, or TRIVET_NO_AGENT */
    float score;          /* of the pick, or -infinity */
    trivet_outcome outcome;
    const char *skill_name; /* of a skill that was left out, or NULL */
} trivet_mistake;

/* The tally if the policy had this min_score. Those of agents and filters still apply. */
typedef struct trivet_trade_off {
    float min_score;
    trivet_tally tally;
} trivet_trade_off;

/* The library allocates it, and it may gain fields. */
typedef struct trivet_evaluation {
    size_t size; /* set by the library */
    size_t task_count;
    double accuracy; /* the share that were picked rightly or turned away rightly */
    size_t k;
    double top_k_accuracy; /* the same, where any of the best k agents may be the label */
    trivet_tally tally;
    size_t bad_inputs; /* tasks with a bad text or vector, which count as turned away */

    bool leaves_skills_out; /* the tasks were the agents' own skills */
    size_t untested_skills; /* then: those that are zero, or their agent's only one */

    const trivet_agent_figures *agents; /* all of them, by position */
    size_t agent_count;
    const trivet_confusion *confusions; /* the most frequent first */
    size_t confusion_count;
    const trivet_mistake *mistakes; /* in the tasks' order */
    size_t mistake_count;

    const trivet_trade_off *trade_offs; /* at round scores that span the picks', ascending */
    size_t trade_off_count;
    /* The most accurate min_score, and the lowest that makes no wrong or stray pick. Each is
     * -infinity if none is needed. */
    trivet_trade_off most_accurate, safest;
} trivet_evaluation;

typedef struct trivet_fit_options {
    size_t size;
    /* The share of real tasks that no agent should take, above 0 and below 1. The least score is
     * fitted for that mix. NaN, the default, estimates it from the labelled tasks. */
    float null_share;
    trivet_text_verdict *verdicts; /* as in trivet_evaluate_options */
} trivet_fit_options;

typedef enum trivet_rule_kind {
    TRIVET_RULE_BLEND = 0, /* the nearest of an agent's blended skills */
    TRIVET_RULE_HEAD = 1   /* a multinomial logistic regression */
} trivet_rule_kind;

/* A rule that was tried. It never gains fields. */
typedef struct trivet_fit_candidate {
    trivet_rule_kind kind;
    float setting;   /* the blend, with NaN for the default; or the head's regularisation */
    double accuracy; /* cross-validated; NaN if nothing could be held out */
    float min_score; /* fitted for it, or -infinity */
} trivet_fit_candidate;

/* What a fit tried and chose. The library allocates it, and it may gain fields. */
typedef struct trivet_fit_summary {
    size_t size;        /* set by the library */
    size_t skill_count; /* that the roster had */
    size_t added_count; /* labelled tasks that became skills */
    size_t null_count;  /* tasks that no agent should take */
    size_t bad_inputs;  /* tasks with a bad text or vector, which were not used */
    size_t folds;       /* that were scored */
    size_t held_out;    /* skills and tasks that were scored in them */
    double null_share;  /* that the accuracies assume */
    /* Of the roster as given, on the same folds. NaN if nothing could be held out, or if it has a
     * head, which has seen its skills. */
    double given_accuracy;
    const trivet_fit_candidate *candidates; /* the simplest first */
    size_t candidate_count;
    size_t chosen;      /* an index into `candidates` */
    trivet_names notes; /* sentences for the user, such as why no head was tried */
} trivet_fit_summary;

TRIVET_API void trivet_evaluate_options_init(trivet_evaluate_options *options, size_t size);
TRIVET_API void trivet_fit_options_init(trivet_fit_options *options, size_t size);

/* Scores the tasks as if no agent held any or had a capacity, and compares the picks with the
 * labels. There must be a task. With NULL for `tasks` and `labels`, each skill is in turn taken
 * from its agent and routed; a roster with a head, or a policy with a model or a seed, is then
 * refused. `policy` and `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_evaluate(
    trivet_roster *roster, const trivet_tasks *tasks, const trivet_given_id *labels,
    const trivet_policy *policy, const trivet_evaluate_options *options,
    trivet_evaluation **out_evaluation, trivet_error *error);

/* Makes a new roster of the same runtime, agents and holds. The labelled tasks join their agents'
 * skills, and cross-validation chooses its blend or head and, if some tasks have a null label, its
 * least scores. `tasks` and `labels` may both be NULL, and so may `options` and `out_summary`. */
TRIVET_API TRIVET_MUST_USE trivet_status
trivet_roster_fit(trivet_roster *roster, const trivet_tasks *tasks, const trivet_given_id *labels,
                  const trivet_fit_options *options, trivet_roster **out_roster,
                  trivet_fit_summary **out_summary, trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_evaluation_destroy(trivet_evaluation *evaluation);
TRIVET_API void trivet_fit_summary_destroy(trivet_fit_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
