/* Reads agents' skills, which are vectors or texts. */
#ifndef TRIVET_FORMATS_RECORDS_SKILLS_H
#define TRIVET_FORMATS_RECORDS_SKILLS_H

#include "formats/records/labels.h"
#include "formats/records/texts.h"

/* The reader's lists that this file fills. Other lists are numbered from TRIVET_SKILL_LISTS. */
enum { TRIVET_LIST_NUMBERS = TRIVET_LABEL_LISTS, TRIVET_LIST_TEXT_LINES, TRIVET_SKILL_LISTS };

typedef struct trivet_skill_read {
    trivet_json_reader *reader;
    trivet_input_rule rule;
    bool is_half;
    size_t dimension;
    const char *dimension_source; /* for messages; NULL if it is the first vector's */
    size_t vector_count, zero_vectors, text_count; /* of this shard's agents */

    /* The first agent with no skills, and the first with only "text". Each line is 0 for none. */
    trivet_record_place first_unskilled, first_text;
    /* The first fault in a "text" that may yet turn out to be only a label; or no cause. */
    trivet_json_fault text_fault;
    trivet_record_place text_fault_place;
} trivet_skill_read;

/* `options` is read only if there is no roster. */
trivet_skill_read trivet_skill_read_begin(trivet_json_reader *reader, const trivet_roster *roster,
                                          const trivet_json_options *options);

/* Reads the current record's skills. Of another shard's agent, it reads only as much as the
 * dimension and the rule need. */
bool trivet_skill_read_take(trivet_skill_read *work, bool is_own, trivet_agent *agent);

/* Whether the current record, as a change, replaces its agent's skills. */
bool trivet_skill_read_change(const trivet_skill_read *work);

/* Completes the agents, once all are read. */
bool trivet_skill_read_end(trivet_skill_read *work, trivet_agent *agents, size_t count);

/* Then fills in what it found, and warns of agents that have no skills. */
void trivet_skill_read_report(const trivet_skill_read *work, trivet_json_agents *out_found);

#endif
