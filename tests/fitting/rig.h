/* What the tests of evaluating and fitting share. */
#ifndef TRIVET_TESTS_FITTING_RIG_H
#define TRIVET_TESTS_FITTING_RIG_H

#include "tests/unit/objects.h"

/* The last number tells "up" from "down", whose skills alternate around a wide ring. So each skill
 * is nearest to one of the other agent's, and only a head gets them right. */
#define CROSSED_AGENTS                                                                        \
    "{'id':'up','name':'Up','tags':['t'],'capacity':2,'attributes':{'load':0.8},'embedding':" \
    "[[9,0,1],[6,6,1],[0,9,1],[-6,6,1],[-9,0,1],[-6,-6,1],[0,-9,1],[6,-6,1]]}"                \
    "{'id':'down','attributes':{'load':0.1},'embedding':"                                     \
    "[[8,3,-1],[3,8,-1],[-3,8,-1],[-8,3,-1],[-8,-3,-1],[-3,-8,-1],[3,-8,-1],[8,-3,-1]]}"      \
    "{'id':7}"

static inline trivet_status read_labelled(trivet_json_reader *reader, trivet_roster *roster,
                                          const char *key, const trivet_json_tasks **out_tasks) {
    DECLARE(trivet_json_options, options);
    options.label_key = key;
    return trivet_json_read_tasks(reader, roster, NULL, &options, out_tasks, &why);
}

#endif
