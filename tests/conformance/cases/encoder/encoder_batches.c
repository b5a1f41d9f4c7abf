/* A text's vector does not depend on its neighbours, on the batch's size, or on how a backend
 * divides the work. */
#include "tests/conformance/support/encoder.h"

CASE(a_few_short_texts, small) {
    const encoder *model = encoder_of(weights_of(usual_shape), TRIVET_PRECISION_INT16);
    encode(model, TEXTS_OF(model, 1));
    encode(model, texts_of(model, (const size_t[]){5, 2}, 2, 24));
}

CASE(texts_of_every_length, large) {
    EACH_PRECISION(precision) {
        const encoder *model = encoder_of(weights_of(usual_shape), precision);
        size_t *lengths = NEW(size_t, usual_shape.most_tokens);
        for (size_t at = 0; at < usual_shape.most_tokens; at++) {
            lengths[at] = usual_shape.most_tokens - at;
            encode(model, TEXTS_OF(model, at + 1));
        }
        encode(model, texts_of(model, lengths, usual_shape.most_tokens, usual_shape.most_tokens));
    }
}

CASE(batches_on_both_sides_of_every_tile, large) {
    EACH_PRECISION(precision) {
        const encoder *model = encoder_of(weights_of(usual_shape), precision);
        for (size_t at = 0; at < EDGE_COUNT; at++)
            if (edges[at]) encode(model, texts_of(model, (const size_t[]){1, 1, 1}, 3, edges[at]));
    }
}

CASE(batches_of_minilm, large) {
    const tiny_model *weights = weights_of(minilm_shape);
    EACH_PRECISION(precision) {
        const encoder *model = encoder_of(weights, precision);
        encode(model, TEXTS_OF(model, 16));
        encode(model, TEXTS_OF(model, 2, 129, 5));
        encode(model, texts_of(model, (const size_t[]){16, 11, 30}, 3, 33));
    }
}

/* Enough for the kernel that also normalises, on the largest cards. */
CASE(rows_of_one_to_three_blocks_in_bulk, large) {
    for (size_t width = 100; width <= 300; width += 100) {
        const tiny_options shape = {.width = width, .heads = 5, .inner_width = 100};
        const encoder *model = encoder_of(weights_of(shape), TRIVET_PRECISION_INT8);
        encode(model, texts_of(model, (const size_t[]){16, 11, 31}, 3, 500));
    }
}

/* More than a call takes at once, in several of a GPU's pieces. */
CASE(a_batch_of_many_tokens, large) {
    const encoder *model = encoder_of(weights_of(usual_shape), TRIVET_PRECISION_INT8);
    encode(model, texts_of(model, (const size_t[]){3, 1, 18, 2, 5}, 5, 12001));
}

CASE(long_texts_among_short, large) {
    tiny_options shape = usual_shape;
    shape.layers = 1;
    shape.most_tokens = 1100;
    const tiny_model *weights = weights_of(shape);
    EACH_PRECISION(precision) {
        const encoder *model = encoder_of(weights, precision);
        encode(model, texts_of(model, (const size_t[]){2, 1100, 7, 513}, 4, 7));
    }
}

CASE(a_text_gives_the_vector_of_its_tokens, small) {
    const encoder *model = encoder_of(weights_of(usual_shape), TRIVET_PRECISION_INT16);
    const trivet_text words = trivet_text_of("I was charged <pad> twice, for 2 things.");
    uint32_t *tokens = NEW(uint32_t, usual_shape.most_tokens);
    size_t length = 0;
    OK(trivet_encoder_tokenise(model->handle, words, TRIVET_TEXT_PLAIN, tokens, &length, NULL,
                               &why));
    const float *due = encode(model, (text_batch){1, 1, tokens, &length});
    float *found = OUTPUT(float, usual_shape.width);
    OK(trivet_encoder_encode(model->handle, &words, 1, NULL, found, &why));
    for (size_t at = 0; at < usual_shape.width; at++)
        EXPECT(bits_of(found[at]) == bits_of(due[at]));
}
