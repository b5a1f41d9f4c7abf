/* A table or a roster behind one interface, seeded edits for it, and a digest of all that it holds.
 * Two stores that should be the same are compared by their digests. */
#ifndef TRIVET_TESTS_UNIT_STORE_STORES_H
#define TRIVET_TESTS_UNIT_STORE_STORES_H

#include "ops/collection/collection.h"
#include "tests/unit/objects.h"

/* Unlike check's own assertions it costs nothing when it passes, so it suits loops and threads. */
#define ENSURE(condition)                                 \
    do {                                                  \
        if (!(condition)) ck_abort_msg("%s", #condition); \
    } while (0)

enum {
    NARROW = 6,
    /* With vectors this wide, a padded edit is a long write; so is an insert of LONG_INSERT. */
    WIDE = 4096,
    LONG_INSERT = 260
};

typedef enum store_form {
    PLAIN_TABLE,
    TEXT_TABLE, /* its ids are strings */
    PLAIN_ROSTER,
    TEXT_ROSTER,
    FORM_COUNT
} store_form;

typedef struct store {
    store_form form;
    size_t dimension;
    trivet_table *table; /* one of these two is NULL */
    trivet_roster *roster;
    trivet_collection *collection;
} store;

/* ASSIGN and RELEASE take their keys for tasks, and do nothing to a table. */
typedef enum edit_kind { INSERT, UPSERT, UPDATE, REMOVE, ASSIGN, RELEASE, KIND_COUNT } edit_kind;

enum { VECTORS = 1, TAGS = 2, NAMES = 4, ATTRIBUTES = 8, CAPACITIES = 16, ALL_FIELDS = 31 };

typedef struct edit {
    edit_kind kind;
    size_t first, count; /* of its keys, each of which stands for an id */
    unsigned fields;     /* an insert, an upsert and a padded update have vectors anyway */
    uint64_t seed;       /* of the values */
    bool is_padded;      /* an upsert, update or removal repeats its keys until it is long */
} edit;

typedef struct outcome {
    trivet_status status;
    size_t count; /* removed, assigned or released */
} outcome;

uint64_t scramble(uint64_t value);

/* A number under `limit`, from a sequence whose state is `*seed`. */
size_t draw(uint64_t *seed, size_t limit);

/* It has the keys from 0 to `count`, with every field, and two threads have written to it. */
store new_store(store_form form, size_t dimension, size_t count);
void destroy_store(store gone);

trivet_status save_store(store from, const char *path);
trivet_status load_store(store like, const char *path, store *out_store);

/* Any thread may call these. The edit allocates nothing but what the library does. */
outcome apply(store to, edit change);
outcome apply_on_another_thread(store to, edit change);

/* Checks that the version's indexes and counts agree with its rows. The digest covers every item,
 * but not the order of the rows, nor any position from `known_positions` on. */
uint64_t digest_of_version(const trivet_store_version *version, uint64_t known_positions);

/* Checks that each agent's load is what it holds. The digest covers who holds which task. */
uint64_t digest_of_holds(trivet_roster *roster);

/* Both of those for the latest version, and the scores that searches give. No other
 * thread may be writing. */
uint64_t digest_up_to(store of, uint64_t known_positions);
uint64_t digest(store of);

/* Whether some thread is in a long write, and whether one has the writers' turn. */
bool is_in_long_write(store of);
bool is_turn_taken(store of);

/* The pool's scratch in use, plus its memory for stores. */
uint64_t pooled_bytes(void);

#endif
