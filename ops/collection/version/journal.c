#include "ops/collection/version/journal.h"

#include "runtime/base/support.h"

#include <stdlib.h>

#define GAINED SIZE_MAX
#define LOST (SIZE_MAX - 1)

enum { LEAST_BYTES = 4096, ALWAYS_KEPT_BYTES = 256 << 10, MOST_KEPT_BYTES = 16 << 20 };

/* It follows the bytes that it saves, so that the journal can be read backwards. */
typedef struct record {
    void *address;
    size_t bytes; /* or GAINED or LOST */
} record;

static size_t saved_bytes(record of) {
    return of.bytes >= LOST ? 0 : trivet_round_up(of.bytes, sizeof(size_t));
}

static bool make_room(trivet_journal *journal, size_t bytes) {
    if (journal->has_failed) return false;
    if (!journal->is_recording || bytes <= journal->room - journal->used) return true;
    const size_t room = trivet_max(2 * (journal->used + bytes), LEAST_BYTES);
    char *records = realloc(journal->records, room);
    journal->has_failed = !records;
    if (!records) return false;
    journal->records = records;
    journal->room = room;
    return true;
}

bool trivet_journal_record(trivet_journal *journal, void *address, size_t bytes) {
    const record added = {address, bytes};
    if (!make_room(journal, saved_bytes(added) + sizeof added)) return false;
    char *end = journal->records + journal->used;
    if (bytes < LOST) memcpy(end, address, bytes);
    memcpy(end + saved_bytes(added), &added, sizeof added);
    journal->used += saved_bytes(added) + sizeof added;
    journal->losses += bytes == LOST;
    return true;
}

bool trivet_journal_gain(trivet_journal *journal, const void *object) {
    if (!object) journal->has_failed = true;
    if (trivet_journal_save(journal, (void *)object, GAINED)) return true;
    trivet_release(object);
    return false;
}

bool trivet_journal_lose(trivet_journal *journal, const void *object) {
    if (object && !trivet_journal_save(journal, (void *)object, LOST)) return false;
    if (journal->has_failed) return false;
    if (!journal->is_recording) trivet_release(object);
    return true;
}

static bool swap(trivet_journal *journal, void *slot, const void *object) {
    const void *earlier;
    memcpy((void *)&earlier, slot, sizeof earlier);
    if (!trivet_journal_save(journal, slot, sizeof earlier)) return false;
    memcpy(slot, (const void *)&object, sizeof object);
    return trivet_journal_lose(journal, earlier);
}

bool trivet_journal_replace(trivet_journal *journal, void *slot, const void *object) {
    return trivet_journal_gain(journal, object) && swap(journal, slot, object);
}

bool trivet_journal_clear(trivet_journal *journal, void *slot) { return swap(journal, slot, NULL); }

static void unwind(trivet_journal *journal, bool commits) {
    /* A write is often like the one before, and fresh memory would cost it page faults. */
    const size_t kept_bytes =
        trivet_min(trivet_max(4 * journal->used, ALWAYS_KEPT_BYTES), MOST_KEPT_BYTES);
    while (commits ? journal->losses : journal->used) {
        record last;
        memcpy(&last, journal->records + journal->used - sizeof last, sizeof last);
        journal->used -= saved_bytes(last) + sizeof last;
        journal->losses -= last.bytes == LOST;
        if (last.bytes == (commits ? LOST : GAINED))
            trivet_release(last.address);
        else if (last.bytes < LOST && !commits)
            memcpy(last.address, journal->records + journal->used, last.bytes);
    }
    journal->used = 0;
    journal->has_failed = false;
    if (journal->room <= kept_bytes) return;
    free(journal->records);
    *journal = (trivet_journal){0};
}

void trivet_journal_commit(trivet_journal *journal) { unwind(journal, true); }
void trivet_journal_roll_back(trivet_journal *journal) { unwind(journal, false); }
