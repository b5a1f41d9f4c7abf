/* What the queue's tests share: seeded objects on the CPU, and a gate that holds requests back. */
#ifndef TRIVET_TESTS_QUEUE_RIG_H
#define TRIVET_TESTS_QUEUE_RIG_H

#include "tests/unit/unit.h"

#include <trivet/trivet.h>

#include <semaphore.h>

enum { DIMENSION = 24, ROWS = 300, AGENTS = 40, CAPACITY = 2, FEATURES = 3, OUTPUTS = 4 };
enum {
    ATTRIBUTES = 2,
    TERMS = TRIVET_TERM_ATTRIBUTES + ATTRIBUTES,
    INPUTS = FEATURES + ATTRIBUTES
};
enum { MOST_REQUESTS = 1024, PATIENCE_MS = 50000 };

#define DECLARE(type, name) \
    type name;              \
    type##_init(&(name), sizeof(name))

/* These three are ready after rig_open. Each test has a process of its own. */
extern trivet_runtime *runtime;
extern trivet_queue *queue;
extern trivet_error error;

extern const char *const tag_names[4];

/* `options` may be NULL. */
void rig_open(const trivet_queue_options *options);
void rig_close(void);

/* Below `limit`, and from -1 to 1. Each thread has its own sequence. */
size_t draw(size_t limit);
void fill(float *values, size_t count);

/* Row or agent i has the id i, and the tags whose bits i has. Agents have "load" and most "cost".
 */
trivet_table *make_table(trivet_metric metric);
trivet_roster *make_roster(void);
trivet_model *make_model(void);

const trivet_request *with_id(trivet_id id);

/* A function that has begun, and does not return until the gate is opened. */
typedef struct gate {
    sem_t entered, opened;
} gate;

enum { GATE_ID = 1000000 };

void gate_shut(gate *held, const void *object);
void gate_open(gate *held);

/* A function that adds 1 to an atomic_size_t. */
trivet_status count_call(void *counter, trivet_error *cause);

/* Waits for the next completion. */
const trivet_completion *fetch_one(void);

/* Fetches all that are outstanding. `out_by_id` has MOST_REQUESTS slots; a gate's is recycled. */
void fetch_all(const trivet_completion **out_by_id);

/* Searches one random vector for its best row, and has the queue keep the results. */
trivet_status submit_search(trivet_table *table, trivet_id id);

/* Assigns the task `id`, with a vector that depends on nothing else. */
trivet_status submit_assign(trivet_roster *roster, trivet_id id);

size_t units_held(trivet_roster *roster);

bool is_readable(int descriptor, int timeout_ms);

#endif
