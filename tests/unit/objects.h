/* Small tables and rosters on the CPU, made from JSON, and their answers as text. In all the JSON
 * here, ' stands for ". Returned text lasts for the next few calls. Only one thread may use this.
 */
#ifndef TRIVET_TESTS_UNIT_OBJECTS_H
#define TRIVET_TESTS_UNIT_OBJECTS_H

#include "tests/unit/unit.h"

#include <trivet/trivet.h>

#include <math.h>
#include <stdio.h>

#define DECLARE(type, name) \
    type name;              \
    type##_init(&(name), sizeof(name))

/* The error to pass to a call inside ASSERT_REFUSED. */
extern trivet_error why;

#define ASSERT_REFUSED(call, code, cause)                                      \
    do {                                                                       \
        ck_assert_int_eq(call, TRIVET_ERROR_##code);                           \
        ck_assert_msg(strstr(why.message, cause), "it says: %s", why.message); \
    } while (0)

#define ASSERT_JSON(got, due) ck_assert_str_eq(got, json(due))

#define NUMBER(number) trivet_id_of_number(number)
#define STRING(text) trivet_id_of_string(text)
#define DECIMAL(text) trivet_id_of_decimal(text)

/* Two arguments: an array of given ids, and its length. */
#define IDS(...) (trivet_given_id[]){__VA_ARGS__}, TRIVET_COUNT(((trivet_given_id[]){__VA_ARGS__}))

/* The XXH3 of "req-1", by which release 0.1.0 knew that task. */
#define HASH_OF_REQ_1 UINT64_C(12933278126351659734)

trivet_runtime *cpu(void);

/* The path of a file in tests/saved. */
const char *saved_file(int version, const char *name);

/* Replaces each ' with ". */
const char *json(const char *text);

/* The caller destroys these four. */
trivet_json_reader *reader_of(const char *text);
trivet_table *table_of(const char *rows);
trivet_roster *roster_of(const char *agents);
trivet_identities *new_list(void);

void upsert_rows(trivet_table *table, const char *rows);
void upsert_agents(trivet_roster *roster, const char *agents);
void change_agents(trivet_roster *roster, const char *changes);

/* Each id, with any name after it, as in: 7 "a"=oak null */
const char *spelt(const trivet_identities *list);
const char *rows_in(trivet_table *table);
const char *agents_in(trivet_roster *roster);

/* The best row for a query of two numbers, spelt in the same way. */
const char *best_row(trivet_table *table, float x, float y);

/* One agent's record. */
const char *record_of(trivet_roster *roster, trivet_given_id agent);

/* Assigns the tasks, and keeps their holds, ids or not. Gives each task's agent or else its
 * outcome, as in: "a", "a" replayed, all_busy */
const char *picks(trivet_roster *roster, const char *tasks);

/* Each hold's task and agent, oldest first, as in: "t1"=Fix>"a" 7>"b" */
const char *spelt_holds(const trivet_hold_list *list);
const char *holds_in(trivet_roster *roster);

size_t hold_count(trivet_roster *roster);

#endif
