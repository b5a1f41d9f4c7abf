/* Lets a write change a version in place, and still be all or nothing: the journal keeps the bytes
 * that are overwritten, and puts off releasing what the version lets go of. A write to a private
 * draft needs none of that, since a failure drops the draft, so its journal records nothing. */
#ifndef TRIVET_OPS_COLLECTION_VERSION_JOURNAL_H
#define TRIVET_OPS_COLLECTION_VERSION_JOURNAL_H

#include "runtime/base/shared.h"

#include <stdint.h>

/* Zeroed, it is a draft's. Once memory has run out, the calls below return false and do nothing. */
typedef struct trivet_journal {
    bool is_recording, has_failed;
    char *records;
    size_t used, room;
    size_t losses; /* the records that a commit must act on */
} trivet_journal;

bool trivet_journal_record(trivet_journal *journal, void *address, size_t bytes);

/* Call this before changing the bytes. */
static inline bool trivet_journal_save(trivet_journal *journal, void *address, size_t bytes) {
    return journal->is_recording ? trivet_journal_record(journal, address, bytes)
                                 : !journal->has_failed;
}

/* The version is about to hold the caller's reference. NULL means that memory ran out. After a
 * failure the reference is released. */
bool trivet_journal_gain(trivet_journal *journal, const void *object);

/* The version is about to lose its reference, which may be NULL. */
bool trivet_journal_lose(trivet_journal *journal, const void *object);

/* Both of those, for the pointer at `slot`. */
bool trivet_journal_replace(trivet_journal *journal, void *slot, const void *object);

/* Sets the pointer at `slot` to NULL, and loses what it had. */
bool trivet_journal_clear(trivet_journal *journal, void *slot);

/* Each empties the journal, which keeps its memory if that is little. */
void trivet_journal_commit(trivet_journal *journal);
void trivet_journal_roll_back(trivet_journal *journal);

#endif
