#include "tests/queue/rig.h"

#include <poll.h>
#include <stdatomic.h>

trivet_runtime *runtime;
trivet_queue *queue;
trivet_error error;

const char *const tag_names[4] = {"a", "b", "c", "d"};

void rig_open(const trivet_queue_options *options) {
    DECLARE(trivet_runtime_options, choice);
    choice.backend = "cpu";
    choice.threads = 2;
    ASSERT_OK(trivet_runtime_create(&choice, &runtime, &error));
    ASSERT_OK(trivet_queue_create(runtime, options, &queue, &error));
}

void rig_close(void) {
    trivet_queue_destroy(queue);
    trivet_runtime_destroy(runtime);
}

size_t draw(size_t limit) {
    static _Thread_local uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % limit;
}

void fill(float *values, size_t count) {
    for (size_t at = 0; at < count; at++) values[at] = (float)draw(1 << 20) * 0x1p-19F - 1;
}

static trivet_names tags_of(size_t bits, const char **room) {
    size_t count = 0;
    for (size_t at = 0; at < TRIVET_COUNT(tag_names); at++)
        if (bits >> at & 1) room[count++] = tag_names[at];
    return (trivet_names){room, count};
}

trivet_table *make_table(trivet_metric metric) {
    static float rows[ROWS * DIMENSION];
    static const char *names[ROWS][TRIVET_COUNT(tag_names)];
    trivet_names tags[ROWS];
    fill(rows, TRIVET_COUNT(rows));
    for (size_t row = 0; row < ROWS; row++) tags[row] = tags_of(row, names[row]);
    DECLARE(trivet_table_options, options);
    options.metric = metric;
    DECLARE(trivet_insert_options, insert);
    insert.tags = tags;
    trivet_table *table = NULL;
    const trivet_matrix matrix = trivet_matrix_of(rows, ROWS, DIMENSION);
    ASSERT_OK(trivet_table_create(runtime, DIMENSION, &options, &table, &error));
    ASSERT_OK(trivet_table_insert(table, &matrix, &insert, &error));
    return table;
}

static void fill_for(trivet_id id, float *values, size_t count) {
    for (size_t at = 0; at < count; at++)
        values[at] = (float)((id + 3) * (at + 7) * 7919 % 101) - 50;
}

trivet_roster *make_roster(void) {
    DECLARE(trivet_roster_options, options);
    options.attributes = (trivet_names){(const char *const[]){"load", "cost"}, ATTRIBUTES};
    trivet_roster *roster = NULL;
    ASSERT_OK(trivet_roster_create(runtime, DIMENSION, &options, &roster, &error));
    for (size_t at = 0; at < AGENTS; at++) {
        float skills[2 * DIMENSION];
        const char *names[TRIVET_COUNT(tag_names)];
        const trivet_attribute attributes[] = {{"load", (float)(at % 5) / 5},
                                               {"cost", (float)(at % 3)}};
        /* Pairs of agents have the same skills, so that there are ties. */
        fill_for(at % (AGENTS / 2), skills, TRIVET_COUNT(skills));
        DECLARE(trivet_agent, agent);
        agent.id = at;
        agent.vectors = trivet_matrix_of(skills, 1 + at % 2, DIMENSION);
        agent.tags = tags_of(at, names);
        agent.attributes = attributes;
        agent.attribute_count = at % 7 ? 2 : 1;
        agent.capacity = CAPACITY;
        ASSERT_OK(trivet_roster_insert(roster, &agent, 1, &error));
    }
    return roster;
}

trivet_model *make_model(void) {
    float weights[OUTPUTS * INPUTS];
    fill(weights, TRIVET_COUNT(weights));
    DECLARE(trivet_step, step);
    step.weights = trivet_matrix_of(weights, OUTPUTS, INPUTS);
    step.activation = TRIVET_ACTIVATION_TANH;
    trivet_model *model = NULL;
    ASSERT_OK(trivet_model_create(runtime, INPUTS, &step, 1, NULL, &model, &error));
    return model;
}

const trivet_request *with_id(trivet_id id) {
    static _Thread_local trivet_request request;
    trivet_request_init(&request, sizeof request);
    request.id = id;
    return &request;
}

static trivet_status wait_at_gate(void *argument, trivet_error *cause) {
    (void)cause;
    gate *held = argument;
    sem_post(&held->entered);
    sem_wait(&held->opened);
    return TRIVET_OK;
}

void gate_shut(gate *held, const void *object) {
    sem_init(&held->entered, 0, 0);
    sem_init(&held->opened, 0, 0);
    ASSERT_OK(trivet_queue_call(queue, with_id(GATE_ID), object, wait_at_gate, held, &error));
    ck_assert_int_eq(sem_wait(&held->entered), 0);
}

void gate_open(gate *held) { sem_post(&held->opened); }

trivet_status count_call(void *counter, trivet_error *cause) {
    (void)cause;
    atomic_fetch_add((atomic_size_t *)counter, 1);
    return TRIVET_OK;
}

const trivet_completion *fetch_one(void) {
    const trivet_completion *done = NULL;
    ck_assert_uint_eq(trivet_queue_fetch(queue, &done, 1, PATIENCE_MS), 1);
    return done;
}

void fetch_all(const trivet_completion **out_by_id) {
    for (size_t id = 0; id < MOST_REQUESTS; id++) out_by_id[id] = NULL;
    while (trivet_queue_outstanding(queue)) {
        const trivet_completion *done = fetch_one();
        if (done->id == GATE_ID) {
            trivet_queue_recycle(queue, &done, 1);
            continue;
        }
        ck_assert_uint_lt(done->id, MOST_REQUESTS);
        ck_assert_ptr_null(out_by_id[done->id]);
        out_by_id[done->id] = done;
    }
}

trivet_status submit_search(trivet_table *table, trivet_id id) {
    float vector[DIMENSION];
    fill(vector, DIMENSION);
    const trivet_matrix query = trivet_matrix_of(vector, 1, DIMENSION);
    return trivet_queue_search(queue, with_id(id), table, &query, 1, NULL, NULL, NULL);
}

trivet_status submit_assign(trivet_roster *roster, trivet_id id) {
    float vector[DIMENSION];
    fill_for(id, vector, DIMENSION);
    DECLARE(trivet_tasks, tasks);
    tasks.count = 1;
    tasks.ids = &id;
    tasks.vectors = trivet_matrix_of(vector, 1, DIMENSION);
    return trivet_queue_assign(queue, with_id(id), roster, &tasks, NULL, NULL, NULL, NULL);
}

size_t units_held(trivet_roster *roster) {
    size_t held = 0;
    for (trivet_id id = 0; id < AGENTS; id++) {
        DECLARE(trivet_agent_info, info);
        ASSERT_OK(trivet_roster_agent(roster, id, &info, NULL));
        ck_assert_uint_le(info.held, CAPACITY);
        held += info.held;
    }
    return held;
}

bool is_readable(int descriptor, int timeout_ms) {
    struct pollfd watch = {.fd = descriptor, .events = POLLIN};
    return poll(&watch, 1, timeout_ms) == 1 && watch.revents == POLLIN;
}
