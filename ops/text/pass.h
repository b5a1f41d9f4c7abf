/* One pass of a text through a tokeniser's stages.
 *
 * Each stage hands pieces to the next. A piece is *open* if it is only the start of a longer one,
 * and then gives only those tokens that the rest cannot change. */
#ifndef TRIVET_OPS_TEXT_PASS_H
#define TRIVET_OPS_TEXT_PASS_H

#include "ops/text/parts.h"

typedef struct trivet_piece {
    trivet_text text;
    bool is_open;
    bool is_first; /* it starts where the whole text does */
} trivet_piece;

/* What each buffer holds. */
enum {
    TRIVET_PASS_JOINED,     /* the prefix and the text */
    TRIVET_PASS_MARKED,     /* a word from Metaspace */
    TRIVET_PASS_PATHS,      /* Unigram's */
    TRIVET_PASS_NORMALISED, /* it takes two */
    TRIVET_PASS_BUFFERS = TRIVET_PASS_NORMALISED + 2
};

typedef struct trivet_text_pass {
    const trivet_tokeniser *tokeniser;
    uint32_t *ids;
    size_t room, count;
    bool stops_at_known; /* the pass is only to judge the text */
    bool has_known, has_unknown;
    bool is_cut; /* a token did not fit */
    bool is_over;
    trivet_buffer_faults faults;
    trivet_text_buffer buffers[TRIVET_PASS_BUFFERS];
} trivet_text_pass;

void trivet_pass_init(trivet_text_pass *pass, const trivet_tokeniser *tokeniser, uint32_t *ids,
                      size_t room);
void trivet_pass_free(trivet_text_pass *pass);

static inline void trivet_pass_emit(trivet_text_pass *pass, uint32_t id) {
    if (pass->is_over) return;
    if (pass->count == pass->room) {
        pass->is_over = pass->is_cut = true;
        return;
    }
    pass->ids[pass->count++] = id;
    if (id == pass->tokeniser->unknown_id) {
        pass->has_unknown = true;
    } else if (id != pass->tokeniser->marker_id) {
        pass->has_known = true;
        pass->is_over = pass->stops_at_known;
    }
}

/* Starts afresh. This first stage finds the added tokens, and normalises what is between them. */
void trivet_pass_text(trivet_text_pass *pass, trivet_piece text);

/* Splits a normalised piece into words, with the splitters from `step` on. */
void trivet_pass_split(trivet_text_pass *pass, trivet_piece piece, size_t step);

/* Each emits the tokens of words, which are not empty. WordPiece takes several, as
 * trivet_vocabulary_find_each does, and only the last can be open. */
void trivet_pass_wordpiece(trivet_text_pass *pass, const trivet_text *words, size_t count,
                           bool ends_open);
void trivet_pass_unigram(trivet_text_pass *pass, trivet_piece word);

#endif
