/* Saved files: those of each format version, damaged ones, and saves that are cut short. */
#include "tests/unit/objects.h"

#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BYTES = 4096 };

static trivet_id ids[4];
static float scores[4];
static size_t count;
static const trivet_results results = {
    .size = sizeof results, .ids = ids, .scores = scores, .counts = &count};

START_TEST(a_table_of_version_1_opens) {
    trivet_table *table;
    ASSERT_OK(trivet_table_load(cpu(), saved_file(1, "table"), NULL, &table, NULL));
    const trivet_matrix query = trivet_matrix_of((float[]){4, 3, 0}, 1, 3);
    ASSERT_OK(trivet_table_insert(table, &query, NULL, NULL));
    trivet_filter filter;
    trivet_filter_init(&filter, sizeof filter);
    filter.forbid = (trivet_names){(const char *const[]){"été"}, 1};
    const trivet_search_options options = {
        .size = sizeof options, .filters = &filter, .filter_count = 1};
    ASSERT_OK(trivet_table_search(table, &query, 4, &options, &results, NULL));
    ck_assert(count == 3 && ids[0] == 100 && ids[1] == 30 && ids[2] == 10);
    ck_assert_float_eq_tol(scores[1], 0.96F, 1e-6F);
    ck_assert(trivet_table_has_tag(table, "film") && !trivet_table_has_tag(table, "gone"));
    trivet_table_destroy(table);
}

/* Its rows are (0.1, 0), (3, 4) and (-5, 12). */
START_TEST(a_float16_table_of_distances_of_version_1_opens) {
    trivet_table *table;
    ASSERT_OK(trivet_table_load(cpu(), saved_file(1, "distances"), NULL, &table, NULL));
    ck_assert_int_eq(trivet_table_metric(table), TRIVET_METRIC_EUCLIDEAN);
    ck_assert_int_eq(trivet_table_storage(table), TRIVET_FLOAT16);
    const trivet_matrix origin = trivet_matrix_of((float[]){0, 0}, 1, 2);
    ASSERT_OK(trivet_table_search(table, &origin, 4, NULL, &results, NULL));
    ck_assert(count == 3 && ids[0] == 0 && ids[1] == 1 && ids[2] == 2);
    ck_assert(scores[0] == 0x1.998p-4F && scores[1] == 5 && scores[2] == 13);
    trivet_table_destroy(table);
}

START_TEST(a_roster_of_version_1_opens) {
    trivet_roster *roster;
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(1, "roster"), NULL, &roster, NULL));
    trivet_agent_info info;
    trivet_agent_info_init(&info, sizeof info);
    ASSERT_JSON(agents_in(roster), "'review'=Reviewer 'deploy' 42");
    trivet_id agents[3];
    trivet_roster_list_ids(roster, agents, 3);
    ASSERT_OK(trivet_roster_agent(roster, agents[0], &info, NULL));
    ck_assert_str_eq(info.name, "Reviewer");
    ck_assert(info.vector_count == 2 && info.capacity == 1 && info.held == 1);
    ck_assert(trivet_roster_agent_count(roster) == 3 && trivet_roster_has_tag(roster, "ops"));

    trivet_policy policy;
    trivet_policy_init(&policy, sizeof policy);
    policy.weights = &(const trivet_attribute){"load", -1};
    policy.weight_count = 1;
    trivet_tasks tasks = {.size = sizeof tasks,
                          .count = 1,
                          .ids = (const trivet_id[]){7},
                          .vectors = trivet_matrix_of((float[]){3, 4}, 1, 2)};
    ASSERT_OK(trivet_roster_assign(roster, &tasks, &policy, NULL, &results, NULL));
    ck_assert(ids[0] == agents[0]);
    ck_assert_float_eq_tol(scores[0], 0.75F, 1e-6F);
    ASSERT_OK(trivet_roster_score(roster, &tasks, &policy, 4, NULL, &results, NULL));
    ck_assert(count == 1 && ids[0] == agents[1]);
    ck_assert_float_eq_tol(scores[0], 0.5F, 1e-6F);
    tasks.vectors = trivet_matrix_of((float[]){1, 0}, 1, 2); /* under that agent's least score */
    ASSERT_OK(trivet_roster_score(roster, &tasks, &policy, 4, NULL, &results, NULL));
    ck_assert_uint_eq(count, 0);
    trivet_roster_destroy(roster);
}

static void rank_both(trivet_roster *roster, float x, float y) {
    const trivet_tasks tasks = {
        .size = sizeof tasks, .count = 1, .vectors = trivet_matrix_of((float[]){x, y}, 1, 2)};
    const trivet_score_options options = {.size = sizeof options, .include_busy = true};
    ASSERT_OK(trivet_roster_score(roster, &tasks, NULL, 2, &options, &results, NULL));
}

/* Its time is 110. Task "gone" took a lease of 5 at 100, and "t" one of 30 at 110. */
START_TEST(a_roster_of_version_2_opens) {
    trivet_roster *roster;
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(2, "roster"), NULL, &roster, NULL));
    ASSERT_JSON(record_of(roster, STRING("a")),
                "{'id':'a','embedding':[[1,0],[0,1]],'text':['east','north'],'from_text':true,"
                "'tags':[],'attributes':{},'capacity':1}");
    rank_both(roster, 1, 0);
    ck_assert_float_eq_tol(scores[0], 0.96753824F, 1e-6F);
    ck_assert_float_eq(scores[1], 0);
    trivet_hold_list *live;
    trivet_hold_list *expired;
    ASSERT_OK(trivet_roster_holds(roster, &live, NULL));
    ASSERT_OK(trivet_roster_take_expired(roster, &expired, NULL));
    ASSERT_JSON(spelt_holds(live), "'t'>'a' 7>'b'");
    ASSERT_JSON(spelt_holds(expired), "'gone'=Old>'a'");
    const trivet_hold *holds = live->holds;
    ck_assert(holds[0].token == 110000000 && holds[0].lease == 30 && holds[0].expires_at == 140);
    ck_assert(holds[1].better_busy && holds[1].age == 0 && holds[1].expires_at == INFINITY);
    ck_assert(expired->holds->token == 100000000 && expired->holds->age == 5);
    trivet_hold_list_destroy(live);
    trivet_hold_list_destroy(expired);
    trivet_roster_destroy(roster);
}

/* Its weights are (0.5, 0.25) and (-0.5, 0), and its biases 0.125 and 0.25. Its fitted least score
 * is -0.375, and its scores from -0.5 are cosines from 0.25 at a slope of 2. */
START_TEST(a_head_of_version_2_opens) {
    trivet_roster *roster;
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(2, "head"), NULL, &roster, NULL));
    ck_assert(trivet_roster_has_head(roster) && trivet_roster_blend(roster) == 2);
    rank_both(roster, 4, 0);
    ck_assert(scores[0] == 0.625F && scores[1] == -0.25F);
    trivet_roster_destroy(roster);
    DECLARE(trivet_roster_options, options);
    options.blend = 0;
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(2, "head"), &options, &roster, NULL));
    upsert_agents(roster, "{'id':'c','embedding':[1,1]}");
    ck_assert_ptr_nonnull(strstr(record_of(roster, STRING("c")), json("'min_score':0.5}")));
    trivet_roster_destroy(roster);
}

START_TEST(a_roster_can_gain_attributes_as_it_loads) {
    const char *const letters[] = {"load", "a", "b", "c", "d", "e", "f", "g", "h",
                                   "i",    "j", "k", "l", "m", "n", "o", "p"};
    DECLARE(trivet_roster_options, options);
    options.attributes = (trivet_names){letters, 2};
    trivet_roster *roster;
    ASSERT_OK(trivet_roster_load(cpu(), saved_file(1, "roster"), &options, &roster, NULL));
    ck_assert_str_eq(trivet_roster_attribute_name(roster, 1), "load");
    ck_assert_str_eq(trivet_roster_attribute_name(roster, 2), "a");
    ck_assert_ptr_null(trivet_roster_attribute_name(roster, 3));
    trivet_roster_destroy(roster);
    options.attributes.count = TRIVET_COUNT(letters);
    ASSERT_REFUSED(trivet_roster_load(cpu(), saved_file(1, "roster"), &options, &roster, &why),
                   LIMIT, "attributes are past the limit");
}

/* (1, -2) -> dense and leaky ReLU (-1.25, 0.5, 3) -> scale and shift (-1.5, 2, 2) -> slice (-1.5,
 * 2)
 * -> add the input (-0.5, 0) -> normalise (-0.5, 0.5) * 2 + 1 -> clip (0.25, 2) -> tanh */
START_TEST(a_model_of_version_1_opens) {
    trivet_model *model;
    ASSERT_OK(trivet_model_load(cpu(), saved_file(1, "model"), NULL, &model, NULL));
    ASSERT_OK(trivet_model_forward(model, (float[]){1, -2}, scores, NULL));
    ck_assert_float_eq_tol(scores[0], tanhf(0.25F), 1e-6F);
    ck_assert_float_eq_tol(scores[1], tanhf(2), 1e-6F);
    trivet_model_destroy(model);
}

static size_t read_file(const char *path, char *bytes) {
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    const size_t length = fread(bytes, 1, MOST_BYTES, file);
    ck_assert(fclose(file) == 0 && length < MOST_BYTES);
    return length;
}

static trivet_status load_bytes(const char *bytes, size_t length) {
    FILE *file = fopen("damaged", "wb");
    ck_assert(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
    trivet_snapshot *snapshot;
    const trivet_status status = trivet_snapshot_load("damaged", &snapshot, &why);
    ck_assert(status == TRIVET_OK || (!snapshot && strncmp(why.message, "damaged: ", 9) == 0));
    trivet_snapshot_destroy(snapshot);
    return status;
}

START_TEST(any_damage_is_refused) {
    char bytes[MOST_BYTES] = {0};
    const size_t length = read_file(saved_file(1, "roster"), bytes);
    ASSERT_OK(load_bytes(bytes, length));
    ASSERT_REFUSED(load_bytes(bytes, length + 1), FORMAT, "more follows");
    for (size_t at = 0; at < length; at++) {
        ck_assert_msg(load_bytes(bytes, at) == TRIVET_ERROR_FORMAT, "cut at byte %zu", at);
        bytes[at] ^= 1;
        ck_assert_msg(load_bytes(bytes, length) != TRIVET_OK, "flipped in byte %zu", at);
        bytes[at] ^= 1;
    }
    char *version = strstr(bytes + 8, "\"1\",") + 1;
    *version = 'l';
    ASSERT_REFUSED(load_bytes(bytes, length), FORMAT, "not a format version");
    *version = '1';
    bytes[length - 1] ^= 1;
    ASSERT_REFUSED(load_bytes(bytes, length), FORMAT, "checksum");
}

/* A copy, in which one part has other numbers or, with NULL, is left out. */
static trivet_snapshot *altered(const char *kind, uint32_t version, const char *name,
                                const void *data) {
    trivet_snapshot *sound;
    trivet_snapshot *copy;
    ASSERT_OK(trivet_snapshot_load(saved_file(1, kind), &sound, NULL));
    ASSERT_OK(trivet_snapshot_create(kind, version, &copy, NULL));
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    for (size_t at = 0; trivet_snapshot_part(sound, at, &part); at++) {
        if (strcmp(part.name, name) == 0) part.data = data;
        if (part.data) ASSERT_OK(trivet_snapshot_add(copy, &part, NULL, NULL));
    }
    trivet_snapshot_destroy(sound);
    return copy;
}

static trivet_status restore_roster(uint32_t version, const char *name, const void *data) {
    trivet_snapshot *snapshot = altered("roster", version, name, data);
    trivet_roster *roster;
    const trivet_status status = trivet_roster_restore(cpu(), snapshot, NULL, &roster, &why);
    trivet_snapshot_destroy(snapshot);
    trivet_roster_destroy(roster);
    return status;
}

START_TEST(parts_that_do_not_fit_are_refused) {
    ASSERT_OK(restore_roster(1, "python.ids", NULL));
    ASSERT_REFUSED(restore_roster(4, "", NULL), UNSUPPORTED, "format version 4");
    ASSERT_REFUSED(restore_roster(1, "names", NULL), FORMAT, "lacks \"names\"");
    ASSERT_REFUSED(restore_roster(1, "ids", (uint64_t[]){0, 1, 1}), FORMAT,
                   "position 1 is repeated");
    ASSERT_REFUSED(restore_roster(1, "vector_counts", (uint64_t[]){2, UINT64_MAX, 2}), FORMAT,
                   "do not add up");
    ASSERT_REFUSED(restore_roster(1, "hold_agents", (uint64_t[]){9}), FORMAT, "no such agent");
    ASSERT_REFUSED(restore_roster(1, "tags", (uint8_t[]){2, 0, 0}), FORMAT, "no name");
    ASSERT_REFUSED(restore_roster(1, "tag_names", "opss"), FORMAT, "end in a NUL");
    trivet_table *table;
    trivet_model *model;
    ASSERT_REFUSED(trivet_table_load(cpu(), saved_file(1, "model"), NULL, &table, &why), FORMAT,
                   "model.safetensors: it holds a model, not a table");
    ASSERT_REFUSED(trivet_model_load(cpu(), saved_file(1, "table"), NULL, &model, &why), FORMAT,
                   "it holds a table, not a model");
    ck_assert(!table && !model);
}

static void assert_no_unfinished_file(void) {
    glob_t found;
    ck_assert_int_eq(glob("out/.[!.]*", 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

/* Past the limit on a file's size, a write fails as on a full disk, or kills the process. */
START_TEST(a_save_that_is_cut_short_leaves_the_old_file) {
    trivet_snapshot *snapshot = altered("table", 1, "", NULL);
    const trivet_part padding = {
        .size = sizeof padding, .name = "user.padding", .rows = 100000, .columns = 1};
    ASSERT_OK(trivet_snapshot_add(snapshot, &padding, NULL, NULL));
    write_text("out/saved", "old");
    const rlim_t limits[] = {0, 100, 50000, 100100};
    for (size_t at = 0; at < 2 * TRIVET_COUNT(limits); at++) {
        const bool killed = at >= TRIVET_COUNT(limits);
        const rlim_t limit = limits[at % TRIVET_COUNT(limits)];
        const pid_t child = fork();
        if (!child) {
            (void)signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit});
            _exit(trivet_snapshot_save(snapshot, "out/saved", &why) != TRIVET_ERROR_IO ||
                  !strstr(why.message, "out/saved: cannot write: File too large"));
        }
        int status = 0;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert(killed ? WIFSIGNALED(status) : status == 0);
        char bytes[MOST_BYTES] = {0};
        ck_assert(read_file("out/saved", bytes) == 3 && strcmp(bytes, "old") == 0);
        /* A killed one leaves its unfinished file, where the file system has no nameless ones. */
        if (!killed) assert_no_unfinished_file();
    }
    ASSERT_OK(trivet_snapshot_save(snapshot, "out/saved", NULL));
    trivet_snapshot_destroy(snapshot);
    ASSERT_OK(trivet_snapshot_load("out/saved", &snapshot, NULL));
    ck_assert(trivet_snapshot_find(snapshot, "user.padding", NULL));
    trivet_snapshot_destroy(snapshot);
}

UNIT_MAIN("saved files", a_table_of_version_1_opens,
          a_float16_table_of_distances_of_version_1_opens, a_roster_of_version_1_opens,
          a_roster_of_version_2_opens, a_head_of_version_2_opens,
          a_roster_can_gain_attributes_as_it_loads, a_model_of_version_1_opens,
          any_damage_is_refused, parts_that_do_not_fit_are_refused,
          a_save_that_is_cut_short_leaves_the_old_file)
