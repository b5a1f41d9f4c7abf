/* Ids, names, holds, exact attributes and users' parts, through saving and loading. */
#include "tests/unit/objects.h"

static trivet_snapshot *snapshot_in(const char *path) {
    trivet_snapshot *snapshot = NULL;
    ASSERT_OK(trivet_snapshot_load(path, &snapshot, NULL));
    return snapshot;
}

static trivet_roster *roster_in(const char *path) {
    trivet_roster *roster = NULL;
    ck_assert_msg(trivet_roster_load(cpu(), path, NULL, &roster, &why) == TRIVET_OK, "%s",
                  why.message);
    return roster;
}

static trivet_roster *reloaded(trivet_roster *roster) {
    ASSERT_OK(trivet_roster_save(roster, "saved", NULL));
    trivet_roster_destroy(roster);
    return roster_in("saved");
}

static trivet_part bytes_part(const char *name, const void *bytes, size_t count) {
    return (trivet_part){sizeof(trivet_part), name, TRIVET_PART_UINT8, count, 1, true, bytes};
}

START_TEST(the_programs_table_has_its_ids_and_names) {
    trivet_table *table = NULL;
    ASSERT_OK(trivet_table_load(cpu(), saved_file(1, "program-table"), NULL, &table, NULL));
    for (int round = 0; round < 2; round++) {
        ASSERT_JSON(rows_in(table), "2=oak 0=pier 1=elm");
        ASSERT_JSON(best_row(table, 1, 0), "2=oak");
        trivet_id id = 99;
        const trivet_results results = {.size = sizeof results, .ids = &id};
        const trivet_matrix query = trivet_matrix_of((float[]){1, 0}, 1, 2);
        ASSERT_OK(trivet_table_search(table, &query, 1, NULL, &results, NULL));
        ck_assert_uint_eq(id, 2);
        ASSERT_OK(trivet_table_save(table, "saved", NULL));
        trivet_table_destroy(table);
        ASSERT_OK(trivet_table_load(cpu(), "saved", NULL, &table, NULL));
    }
    trivet_table_destroy(table);
}

START_TEST(the_programs_roster_has_its_ids) {
    trivet_roster *roster = reloaded(roster_in(saved_file(1, "program-roster")));
    ASSERT_JSON(agents_in(roster), "'billing' 'garden'");
    ASSERT_JSON(picks(roster, "{'embedding':[0,1]} {'embedding':[1,0]}"), "'garden', 'billing'");
    trivet_roster_destroy(roster);
}

START_TEST(an_old_hold_is_found_by_its_tasks_id) {
    for (int saves = 0; saves < 2; saves++) {
        trivet_roster *roster = roster_in(saved_file(1, "python-roster"));
        if (saves) roster = reloaded(roster);
        ASSERT_JSON(agents_in(roster), "500 'billing' 0");
        trivet_identities *agents = new_list();
        ASSERT_OK(
            trivet_roster_find_holds(roster, IDS(STRING("req-1"), STRING("req-2")), agents, NULL));
        ASSERT_JSON(spelt(agents), "'billing' null");
        ASSERT_JSON(picks(roster, "{'id':'req-1','embedding':[1,0]}"), "'billing' replayed");
        ASSERT_JSON(picks(roster, "{'id':'req-1','embedding':[0,1],'exclude_agents':['billing']}"),
                    "already_held replayed");
        ck_assert_uint_eq(trivet_roster_release_given(roster, IDS(STRING("req-1"))), 1);
        ck_assert_uint_eq(hold_count(roster), 0);
        trivet_identities_destroy(agents);
        trivet_roster_destroy(roster);
    }
}

START_TEST(a_new_hold_keeps_its_id_and_name) {
    trivet_roster *roster = roster_of("{'id':'a','name':'Ann','embedding':[1]}");
    const char *const keys[][2] = {{"'id':'req-1','name':'Fix'", "'req-1'=Fix"},
                                   {"'id':'\\u0000é\\n'", "'\\u0000é\\n'"},
                                   {"'id':''", "''"},
                                   {"'id':7,'name':'Seven'", "7=Seven"},
                                   {"'id':-1.5", "-1.5"},
                                   {"'name':'Nobody'", "null=Nobody"},
                                   {"'id':null", "null"}};
    for (size_t at = 0; at < TRIVET_COUNT(keys); at++) {
        char task[100];
        (void)snprintf(task, sizeof task, "{'embedding':[1],%s}", keys[at][0]);
        ASSERT_JSON(picks(roster, task), "'a'");
        roster = reloaded(roster);
        (void)snprintf(task, sizeof task, "%s>'a'", keys[at][1]);
        ASSERT_JSON(holds_in(roster), task);
        ASSERT_OK(trivet_roster_remove_given(roster, IDS(STRING("a")), NULL, NULL, NULL));
        upsert_agents(roster, "{'id':'a','name':'Ann','embedding':[1]}");
    }
    trivet_roster_destroy(roster);
}

/* Restores the object, and takes a snapshot of it. */
static trivet_snapshot *through_an_object(const trivet_snapshot *snapshot) {
    trivet_snapshot *again = NULL;
    trivet_table *table = NULL;
    trivet_roster *roster = NULL;
    trivet_model *model = NULL;
    if (strcmp(trivet_snapshot_kind(snapshot), "table") == 0) {
        ASSERT_OK(trivet_table_restore(cpu(), snapshot, NULL, &table, NULL));
        ASSERT_OK(trivet_table_save(table, "again", NULL));
    } else if (strcmp(trivet_snapshot_kind(snapshot), "roster") == 0) {
        ASSERT_OK(trivet_roster_restore(cpu(), snapshot, NULL, &roster, NULL));
        ASSERT_OK(trivet_roster_save(roster, "again", NULL));
    } else {
        ASSERT_OK(trivet_snapshot_save(snapshot, "model", NULL));
        ASSERT_OK(trivet_model_load(cpu(), "model", NULL, &model, NULL));
        ASSERT_OK(trivet_model_save(model, "again", NULL));
    }
    trivet_table_destroy(table);
    trivet_roster_destroy(roster);
    trivet_model_destroy(model);
    ASSERT_OK(trivet_snapshot_load("again", &again, NULL));
    return again;
}

/* Python put spaces in its JSON, which are not kept. */
static bool has_same_bytes(trivet_part got, trivet_part due) {
    static const size_t item_bytes[] = {1, 8, 4, 2};
    const bool is_json = strcmp(due.name, "python.ids") == 0;
    size_t matched = 0;
    const size_t got_bytes = got.rows * got.columns * item_bytes[got.type];
    for (size_t at = 0; at < due.rows * due.columns * item_bytes[due.type]; at++) {
        const char byte = ((const char *)due.data)[at];
        if (is_json && byte == ' ') continue;
        if (matched == got_bytes || ((const char *)got.data)[matched++] != byte) return false;
    }
    return matched == got_bytes && got.type == due.type && got.columns == due.columns &&
           got.flat == due.flat;
}

static void assert_has_all_of(const trivet_snapshot *got, const trivet_snapshot *due) {
    DECLARE(trivet_part, part);
    DECLARE(trivet_part, found);
    for (size_t at = 0; trivet_snapshot_part(due, at, &part); at++)
        ck_assert_msg(trivet_snapshot_find(got, part.name, &found) && has_same_bytes(found, part),
                      "a %s's \"%s\" has changed", trivet_snapshot_kind(due), part.name);
}

START_TEST(loading_and_saving_loses_no_part) {
    const char *const files[] = {"program-table", "program-roster", "python-roster",
                                 "distances",     "roster",         "model"};
    for (size_t at = 0; at < TRIVET_COUNT(files); at++) {
        trivet_snapshot *first = snapshot_in(saved_file(1, files[at]));
        const trivet_part note = bytes_part("user.note", "a b\0c", 5);
        const trivet_part grid = {sizeof grid, "user.grid", TRIVET_PART_FLOAT32,    2,
                                  2,           false,       (float[]){1, 2, NAN, 4}};
        ASSERT_OK(trivet_snapshot_add(first, &note, NULL, NULL));
        ASSERT_OK(trivet_snapshot_add(first, &grid, NULL, NULL));
        trivet_snapshot *second = through_an_object(first);
        trivet_snapshot *third = through_an_object(second);
        assert_has_all_of(second, first);
        assert_has_all_of(third, second);
        assert_has_all_of(second, third);
        trivet_snapshot_destroy(first);
        trivet_snapshot_destroy(second);
        trivet_snapshot_destroy(third);
    }
}

START_TEST(a_kept_part_can_be_replaced_once) {
    trivet_snapshot *snapshot = snapshot_in(saved_file(1, "program-table"));
    trivet_part part = bytes_part("user.note", "old", 4);
    ASSERT_OK(trivet_snapshot_add(snapshot, &part, NULL, NULL));
    trivet_table *table = NULL;
    ASSERT_OK(trivet_table_restore(cpu(), snapshot, NULL, &table, NULL));
    trivet_snapshot_destroy(snapshot);
    ASSERT_OK(trivet_table_snapshot(table, &snapshot, NULL));
    part = bytes_part("user.note", "newer", 6);
    ASSERT_OK(trivet_snapshot_add(snapshot, &part, NULL, NULL));
    ASSERT_REFUSED(trivet_snapshot_add(snapshot, &part, NULL, &why), EXISTS, "user.note");
    ck_assert(trivet_snapshot_find(snapshot, "user.note", &part));
    ck_assert_str_eq(part.data, "newer");
    trivet_snapshot_destroy(snapshot);
    trivet_table_destroy(table);
}

/* First a text id comes before the number that is not its position, and then no such number is
 * left. */
START_TEST(a_loaded_table_numbers_rows_as_the_saved_one_would) {
    trivet_table *tables[2] = {table_of("{'id':1,'embedding':[1]} {'id':'a','embedding':[1]}"
                                        "{'id':0,'embedding':[1]} {'id':'b','embedding':[1]}")};
    const trivet_matrix row = trivet_matrix_of((float[]){1}, 1, 1);
    for (trivet_id removed = 2; removed--;) {
        ASSERT_OK(trivet_table_remove(tables[0], &removed, 1, NULL, NULL));
        ASSERT_OK(trivet_table_save(tables[0], "saved", NULL));
        ASSERT_OK(trivet_table_load(cpu(), "saved", NULL, &tables[1], NULL));
        trivet_id plain_ids[2][8] = {0};
        for (size_t at = 0; at < 2; at++) {
            ASSERT_OK(trivet_table_insert(tables[at], &row, NULL, NULL));
            trivet_table_list_ids(tables[at], plain_ids[at], 8);
        }
        ck_assert_str_eq(rows_in(tables[1]), rows_in(tables[0]));
        ck_assert_mem_eq(plain_ids[1], plain_ids[0], sizeof *plain_ids);
        trivet_table_destroy(tables[1]);
        ASSERT_OK(trivet_table_remove(tables[0], (trivet_id[]){2, 3}, 2, NULL, NULL));
    }
    trivet_table_destroy(tables[0]);
}

/* Restores a copy of the roster in which one part is replaced or, if its data is NULL, left out. */
static trivet_status restore_with(trivet_roster *roster, trivet_part other, trivet_roster **out) {
    trivet_snapshot *sound = NULL;
    trivet_snapshot *copy = NULL;
    ASSERT_OK(trivet_roster_snapshot(roster, &sound, NULL));
    ck_assert(trivet_snapshot_find(sound, other.name, NULL));
    ASSERT_OK(trivet_snapshot_create("roster", 1, &copy, NULL));
    DECLARE(trivet_part, part);
    for (size_t at = 0; trivet_snapshot_part(sound, at, &part); at++) {
        if (strcmp(part.name, other.name) == 0) part = other;
        if (part.data) ASSERT_OK(trivet_snapshot_add(copy, &part, NULL, NULL));
    }
    const trivet_status status = trivet_roster_restore(cpu(), copy, NULL, out, &why);
    trivet_snapshot_destroy(sound);
    trivet_snapshot_destroy(copy);
    return status;
}

START_TEST(attributes_pass_the_ranges_that_they_passed_before) {
    trivet_roster *roster =
        roster_of("{'id':'a','embedding':[1],'attributes':{'load':0.8,'low':0.7,'id':20000001}}");
    const char *tasks = "{'embedding':[1],'ranges':{'load':[0,0.8],'low':[0.7,1]}}"
                        "{'embedding':[1],'ranges':{'load':[0,0.7999999]}}"
                        "{'embedding':[1],'ranges':{'id':[20000000,20000000]}}";
    trivet_roster *old = NULL;
    ASSERT_OK(restore_with(roster, bytes_part("exact_attributes", NULL, 0), &old));
    roster = reloaded(roster);
    ASSERT_JSON(picks(roster, tasks), "'a', none_eligible, none_eligible");
    ASSERT_JSON(picks(old, tasks), "'a', none_eligible, 'a'");
    trivet_roster_destroy(roster);
    trivet_roster_destroy(old);
}

static trivet_roster *roster_with_two_holds(void) {
    trivet_roster *roster = roster_of("{'id':'a','embedding':[1],'attributes':{'load':0.8}}"
                                      "{'id':7,'attributes':{'load':2}}");
    ASSERT_JSON(picks(roster, "{'id':'t','embedding':[1]} {'id':3,'embedding':[1]}"), "'a', 'a'");
    return roster;
}

/* In the texts, | stands for a NUL. The first is sound, which shows that the rest could be. */
static void assert_only_the_first_opens(const char *name, const char *const *texts, size_t count) {
    trivet_roster *roster = roster_with_two_holds();
    for (size_t at = 0; at < count; at++) {
        char bytes[100];
        (void)snprintf(bytes, sizeof bytes, "%s", json(texts[at]));
        for (char *bar = bytes; (bar = strchr(bar, '|'));) *bar++ = '\0';
        trivet_roster *loaded = NULL;
        const trivet_status status =
            restore_with(roster, bytes_part(name, bytes, strlen(texts[at])), &loaded);
        ck_assert_msg(at ? status == TRIVET_ERROR_FORMAT && !loaded : status == TRIVET_OK,
                      "%s gives %s", texts[at], trivet_status_name(status));
        trivet_roster_destroy(loaded);
    }
    trivet_roster_destroy(roster);
}

START_TEST(damaged_ids_are_refused) {
    const char *const texts[] = {" {'next': 2, 'ids': ['a', 7], 'later': [1]} ",
                                 "",
                                 "['a',7]",
                                 "{'next':2}",
                                 "{'ids':['a']}",
                                 "{'ids':['a',7,8]}",
                                 "{'ids':['a',7,]}",
                                 "{'ids':['a',7]",
                                 "{'ids':['a',7]}}",
                                 "{'ids':['a',7]}|",
                                 "{'ids':['a','a']}",
                                 "{'ids':['7',7]}",
                                 "{'ids':['a',null]}",
                                 "{'ids':['a',[7]]}",
                                 "{'ids':['a\\x',7]}",
                                 "{'ids':['\xff',7]}",
                                 "{'ids':['a',7],'next':-1}",
                                 "{'ids':['a',7],'next':'2'}"};
    assert_only_the_first_opens("python.ids", texts, TRIVET_COUNT(texts));
}

START_TEST(damaged_ids_of_holds_are_refused) {
    const char *const texts[] = {"'t'|3|", "'t'|",     "'t'|3|4|", "'t'|3",   "'u'|3|",
                                 "3|'t'|", "'t'|4|",   "'t|3|",    "'t' |3|", "null|3|",
                                 "t|3|",   "'t'|'3'|", "'t'|[3]|"};
    assert_only_the_first_opens("hold_ids", texts, TRIVET_COUNT(texts));
}

START_TEST(damaged_exact_attributes_are_refused) {
    trivet_roster *roster = roster_with_two_holds();
    trivet_roster *loaded = NULL;
    double values[] = {0.8, 2};
    trivet_part part = {sizeof part, "exact_attributes", TRIVET_PART_UINT64, 2, 1, false, values};
    ASSERT_OK(restore_with(roster, part, &loaded));
    trivet_roster_destroy(loaded);
    const double wrong[] = {2.001, -2, INFINITY, 1e300};
    for (size_t at = 0; at < TRIVET_COUNT(wrong); at++) {
        values[1] = wrong[at];
        ASSERT_REFUSED(restore_with(roster, part, &loaded), FORMAT, "do not round");
    }
    part.rows = 1;
    ASSERT_REFUSED(restore_with(roster, part, &loaded), FORMAT, "wrong type or shape");
    trivet_roster_destroy(roster);
}

UNIT_MAIN("saved ids", the_programs_table_has_its_ids_and_names, the_programs_roster_has_its_ids,
          an_old_hold_is_found_by_its_tasks_id, a_new_hold_keeps_its_id_and_name,
          loading_and_saving_loses_no_part, a_kept_part_can_be_replaced_once,
          a_loaded_table_numbers_rows_as_the_saved_one_would,
          attributes_pass_the_ranges_that_they_passed_before, damaged_ids_are_refused,
          damaged_ids_of_holds_are_refused, damaged_exact_attributes_are_refused)
