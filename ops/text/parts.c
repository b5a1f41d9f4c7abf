#include "ops/text/parts.h"

#include "ops/text/unicode.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <xxhash.h>

trivet_status trivet_tokeniser_create(trivet_tokeniser **out_tokeniser, trivet_error *error) {
    trivet_unicode_prepare();
    *out_tokeniser = calloc(1, sizeof **out_tokeniser);
    return *out_tokeniser ? TRIVET_OK : trivet_out_of_memory(error);
}

void trivet_tokeniser_destroy(trivet_tokeniser *tokeniser) {
    if (!tokeniser) return;
    trivet_vocabulary_free(&tokeniser->raw_added.vocabulary);
    trivet_vocabulary_free(&tokeniser->normalised_added.vocabulary);
    trivet_vocabulary_free(&tokeniser->vocabulary);
    trivet_normaliser_free(&tokeniser->normaliser);
    free(tokeniser);
}

trivet_status trivet_tokeniser_add_token(trivet_tokeniser *tokeniser, trivet_text text, size_t id,
                                         unsigned flags, bool is_normalised, trivet_error *error) {
    trivet_added_tokens *added =
        is_normalised ? &tokeniser->normalised_added : &tokeniser->raw_added;
    trivet_buffer_faults faults = {0};
    trivet_text_buffer buffers[2];
    for (size_t at = 0; at < 2; at++) trivet_text_buffer_init(&buffers[at], &faults);
    if (is_normalised) text = trivet_normalise(&tokeniser->normaliser, text, false, buffers);
    trivet_status status = TRIVET_OK;
    if (faults.lacks_memory) {
        status = trivet_out_of_memory(error);
    } else if (text.bytes) {
        bool *is_first = &added->first_bytes[(unsigned char)text.data[0]];
        added->first_byte_count += !*is_first;
        added->a_first_byte = text.data[0];
        *is_first = true;
        status = trivet_vocabulary_add(&added->vocabulary, text, id, 0, flags, error);
    }
    for (size_t at = 0; at < 2; at++) trivet_text_buffer_free(&buffers[at]);
    return status;
}

static uint64_t with_number(uint64_t hash, uint64_t number) {
    return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

static uint64_t with_text(uint64_t hash, trivet_text text) {
    return XXH3_64bits_withSeed(text.data, text.bytes, hash);
}

/* Saved objects record this, so it must stay the same from one release to the next. */
static uint64_t fingerprint_of(const trivet_tokeniser *tokeniser) {
    const uint64_t numbers[] = {tokeniser->raw_added.vocabulary.fingerprint,
                                tokeniser->normaliser.count,
                                tokeniser->normalised_added.vocabulary.fingerprint,
                                tokeniser->splitter_count,
                                tokeniser->prepending,
                                tokeniser->splits_at_marker,
                                tokeniser->is_unigram,
                                tokeniser->vocabulary.fingerprint,
                                tokeniser->unknown_id,
                                tokeniser->most_word_chars,
                                tokeniser->leading_marks};
    uint64_t hash = XXH3_64bits(numbers, sizeof numbers);
    for (size_t at = 0; at < tokeniser->normaliser.count; at++) {
        const trivet_rewrite *step = &tokeniser->normaliser.steps[at];
        hash = with_number(with_number(hash, step->kind), step->least);
        hash = with_text(with_text(hash, step->pattern), step->content);
    }
    for (size_t at = 0; at < tokeniser->splitter_count; at++)
        hash = with_number(hash, tokeniser->splitters[at]);
    for (size_t at = 0; at < tokeniser->mark_count; at++)
        hash = with_number(hash, tokeniser->marks[at]);
    hash = with_text(hash, trivet_affix_text(&tokeniser->marker));
    return with_text(hash, trivet_affix_text(&tokeniser->continuation));
}

trivet_status trivet_tokeniser_finish(trivet_tokeniser *tokeniser, trivet_error *error) {
    trivet_vocabulary *raw = &tokeniser->raw_added.vocabulary;
    trivet_vocabulary *normalised = &tokeniser->normalised_added.vocabulary;
    TRIVET_TRY(trivet_vocabulary_index(raw, error));
    TRIVET_TRY(trivet_vocabulary_index(normalised, error));
    const trivet_token *marker =
        trivet_vocabulary_find(&tokeniser->vocabulary, trivet_affix_text(&tokeniser->marker));
    tokeniser->marker_id = marker && marker->bytes ? marker->id : UINT32_MAX;
    size_t limit = trivet_max(raw->id_limit, normalised->id_limit);
    for (size_t at = 0; at < tokeniser->mark_count; at++)
        limit = trivet_max(limit, (size_t)tokeniser->marks[at] + 1);
    tokeniser->id_limit = trivet_max(limit, tokeniser->vocabulary.id_limit);
    tokeniser->fingerprint = fingerprint_of(tokeniser);
    return TRIVET_OK;
}

size_t trivet_tokeniser_vocabulary(const trivet_tokeniser *tokeniser) {
    return tokeniser->id_limit;
}

size_t trivet_tokeniser_marks(const trivet_tokeniser *tokeniser) { return tokeniser->mark_count; }

uint64_t trivet_tokeniser_fingerprint(const trivet_tokeniser *tokeniser) {
    return tokeniser->fingerprint;
}
