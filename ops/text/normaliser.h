/* The steps that rewrite a text before it is split into words.
 *
 * A text is *open* if it is only the start of a longer one. What comes of an open text is then a
 * start of what would come of the whole, whatever the rest may be. */
#ifndef TRIVET_OPS_TEXT_NORMALISER_H
#define TRIVET_OPS_TEXT_NORMALISER_H

#include "ops/text/text_buffer.h"

enum { TRIVET_MOST_TOKENISER_STEPS = 32 };

/* Fingerprints hold these numbers, so a new one goes at the end. */
typedef enum trivet_rewrite_kind {
    TRIVET_REWRITE_CLEAN, /* removes controls, and turns white space into spaces */
    TRIVET_REWRITE_SPACE_CHINESE,
    TRIVET_REWRITE_DROP_NONSPACING,
    TRIVET_REWRITE_DROP_MARKS,
    TRIVET_REWRITE_LOWER,
    TRIVET_REWRITE_NFD,
    TRIVET_REWRITE_NFKD,
    TRIVET_REWRITE_NFC,
    TRIVET_REWRITE_NFKC,
    /* Those above treat each character of an ASCII text alone. */
    TRIVET_REWRITE_STRIP_LEFT,
    TRIVET_REWRITE_STRIP_RIGHT,
    TRIVET_REWRITE_REPLACE,
    TRIVET_REWRITE_REPLACE_SPACES,      /* a run of U+0020 */
    TRIVET_REWRITE_REPLACE_WHITE_SPACE, /* a run of any white space */
    TRIVET_REWRITE_CHARSMAP
} trivet_rewrite_kind;

typedef struct trivet_rewrite {
    trivet_rewrite_kind kind;
    uint32_t least;      /* the characters in the shortest run to replace */
    trivet_text pattern; /* what to replace, or the charsmap */
    trivet_text content; /* what to put in its place */
} trivet_rewrite;

/* Start it at zero, add the steps, and prepare it. */
typedef struct trivet_normaliser {
    trivet_rewrite steps[TRIVET_MOST_TOKENISER_STEPS];
    size_t count;
    bool maps_ascii;        /* an ASCII text needs only the table */
    uint8_t ascii_map[128]; /* over 127 for a character that is removed */
} trivet_normaliser;

void trivet_normaliser_free(trivet_normaliser *normaliser);

/* Checks the step, and copies its texts. */
trivet_status trivet_normaliser_add(trivet_normaliser *normaliser, trivet_rewrite step,
                                    trivet_error *error);

void trivet_normaliser_prepare(trivet_normaliser *normaliser);

/* Returns the result, which lies in `text` or in one of the buffers. */
trivet_text trivet_normalise(const trivet_normaliser *normaliser, trivet_text text, bool is_open,
                             trivet_text_buffer buffers[2]);

#endif
