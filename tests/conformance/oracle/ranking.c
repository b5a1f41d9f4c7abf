#include "tests/conformance/oracle/ranking.h"

#include "tests/conformance/oracle/pair.h"
#include "tests/conformance/support/data.h"

#include <stdlib.h>

request request_for(trivet_matrix vectors) {
    request asked = {.keep_holds = true, .margin = INFINITY};
    trivet_tasks_init(&asked.tasks, sizeof asked.tasks);
    trivet_policy_init(&asked.policy, sizeof asked.policy);
    asked.tasks.count = vectors.rows;
    asked.tasks.vectors = vectors;
    return asked;
}

request some_tasks(const request *whole, size_t first, size_t count) {
    request part = *whole;
    part.tasks.count = count;
    part.tasks.ids = whole->tasks.ids ? whole->tasks.ids + first : ids_from(first, count);
    part.tasks.vectors = rows_of(whole->tasks.vectors, first, count);
    part.tasks.features = rows_of(whole->tasks.features, first, count);
    if (whole->tasks.filter_count > 1) {
        part.tasks.filters += first;
        part.tasks.filter_count = count;
    }
    return part;
}

void mirror_insert(mirror *copy, const trivet_agent *agents, size_t count) {
    member **members = NEW(member *, copy->count + count);
    member *added = NEW(member, count);
    for (size_t index = 0; index < copy->count; index++) members[index] = copy->members[index];
    for (size_t index = 0; index < count; index++) {
        added[index].agent = agents[index];
        members[copy->count++] = &added[index];
    }
    copy->members = members;
}

member *mirror_find(const mirror *copy, trivet_given_id id) {
    for (size_t index = 0; index < copy->count; index++)
        if (trivet_id_equals(given_id_of(&copy->members[index]->agent), id))
            return copy->members[index];
    return NULL;
}

void mirror_upsert(mirror *copy, trivet_agent agent) {
    member *known = mirror_find(copy, given_id_of(&agent));
    copy->has_given_ids = agent.given_id;
    if (agent.given_id) agent.id = known ? known->agent.id : copy->next_position++;
    if (known)
        *known = (member){.agent = agent, .held = known->held};
    else
        mirror_insert(copy, &agent, 1);
}

static size_t place_of(const mirror *copy, trivet_id id) {
    size_t index = 0;
    while (index < copy->count && copy->members[index]->agent.id != id) index++;
    return index;
}

static bool is_listed(trivet_names names, const char *name) {
    for (size_t index = 0; index < names.count; index++)
        if (strcmp(names.items[index], name) == 0) return true;
    return false;
}

static trivet_matrix joined(trivet_matrix first, trivet_matrix second) {
    const trivet_matrix both =
        zeros(first.rows + second.rows, first.rows ? first.columns : second.columns);
    for (size_t row = 0; row < both.rows; row++)
        for (size_t at = 0; at < both.columns; at++)
            row_of(both, row)[at] = row < first.rows ? element(&first, row, at)
                                                     : element(&second, row - first.rows, at);
    return both;
}

void mirror_update(mirror *copy, const trivet_agent_change *change) {
    member *changed = copy->members[place_of(copy, change->id)];
    trivet_agent *agent = &changed->agent;
    if (change->name) agent->name = change->name;
    if (change->vectors)
        agent->vectors =
            change->appends ? joined(agent->vectors, *change->vectors) : *change->vectors;
    if (change->vectors) changed->vectors = NULL;
    if (change->tags) agent->tags = *change->tags;
    if (change->capacity) agent->capacity = *change->capacity;
    if (change->min_score) agent->min_score = *change->min_score;

    const trivet_agent set = {.attributes = change->attributes,
                              .attribute_count = change->attribute_count,
                              .exact_attributes = change->exact_attributes,
                              .exact_attribute_count = change->exact_attribute_count};
    trivet_exact_attribute *values = NEW(trivet_exact_attribute, copy->attributes.count);
    for (size_t index = 0; index < copy->attributes.count; index++) {
        const char *name = copy->attributes.items[index];
        values[index] = (trivet_exact_attribute){name, attribute_of(&set, name)};
        if (isnan(values[index].value) && !is_listed(change->unset, name))
            values[index].value = attribute_of(agent, name);
    }
    agent->exact_attributes = values;
    agent->exact_attribute_count = copy->attributes.count;
}

size_t mirror_remove(mirror *copy, const trivet_id *ids, size_t count) {
    const size_t had = copy->count;
    for (size_t index = 0; index < count; index++) {
        const size_t place = place_of(copy, ids[index]);
        if (place == copy->count) continue;
        for (hold **link = &copy->holds; *link;) {
            if ((*link)->holder == copy->members[place])
                *link = (*link)->next;
            else
                link = &(*link)->next;
        }
        copy->members[place] = copy->members[--copy->count];
    }
    return had - copy->count;
}

bool mirror_has_tag(const mirror *copy, const char *tag) {
    for (size_t index = 0; index < copy->count; index++)
        if (is_listed(copy->members[index]->agent.tags, tag)) return true;
    return false;
}

trivet_outcome rank(const mirror *copy, const task *work, pair *pairs, size_t *out_count) {
    const request *asked = work->asked;
    size_t eligible = 0;
    size_t count = 0;
    *out_count = 0;
    if (is_bad_input(work)) return TRIVET_OUTCOME_BAD_INPUT;
    for (size_t index = 0; index < copy->count; index++) {
        member *candidate = copy->members[index];
        if (!is_eligible(work, &candidate->agent)) continue;
        eligible++;
        if (asked->include_busy || candidate->held < candidate->agent.capacity)
            pairs[count++] = pair_of(work, candidate);
    }
    if (!count) return eligible ? TRIVET_OUTCOME_ALL_BUSY : TRIVET_OUTCOME_NONE_ELIGIBLE;
    if (asked->model && asked->policy.model_candidates && asked->policy.model_candidates < count) {
        qsort(pairs, count, sizeof *pairs, best_first);
        count = asked->policy.model_candidates;
    }
    for (size_t index = 0; index < count; index++) {
        if (asked->model) add_model_term(work, &pairs[index]);
        if (reaches_least_scores(work, &pairs[index])) pairs[(*out_count)++] = pairs[index];
    }
    qsort(pairs, *out_count, sizeof *pairs, best_first);
    return *out_count ? TRIVET_OUTCOME_OK : TRIVET_OUTCOME_BELOW_THRESHOLD;
}

void write_answer(const mirror *copy, trivet_outcome outcome, const pair *pairs, size_t count,
                  answer into) {
    into.out.outcomes[0] = outcome;
    into.out.counts[0] = count < into.k ? count : into.k;
    for (size_t slot = 0; slot < into.k; slot++) {
        into.out.ids[slot] = slot < count ? pairs[slot].member->agent.id : TRIVET_NO_ID;
        into.out.scores[slot] = slot < count ? pairs[slot].score : -INFINITY;
        if (copy->metric == TRIVET_METRIC_EUCLIDEAN)
            into.out.scores[slot] = canonical(-into.out.scores[slot]);
        for (size_t term = 0; term < into.term_count; term++)
            into.out.terms[slot * into.term_count + term] =
                slot < count ? pairs[slot].terms[term] : 0;
    }
}

answer mirror_score(mirror *copy, const request *asked, size_t k) {
    const answer due = new_answer(asked->tasks.count, k, copy->term_count);
    if (recall_answer(due)) return due;
    pair *pairs = NEW(pair, copy->count);
    for (size_t index = 0; index < due.queries; index++) {
        const task work = task_at(copy, asked, index);
        size_t count = 0;
        const trivet_outcome outcome = rank(copy, &work, pairs, &count);
        write_answer(copy, outcome, pairs, count, part_of(due, index, 1));
    }
    remember_answer(due);
    return due;
}
