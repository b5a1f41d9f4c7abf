#include "tests/conformance/support/encoder.h"

#include "tests/conformance/support/sharing.h"

const tiny_options usual_shape = {
    .model_type = "mpnet", .width = 60, .heads = 3, .inner_width = 100, .most_tokens = 70};
const tiny_options minilm_shape = {
    .width = 384, .heads = 12, .inner_width = 1536, .most_tokens = 300};

static void release_weights(void *weights) { tiny_destroy(weights); }
static void release_encoder(void *handle) { trivet_encoder_destroy(handle); }

tiny_model *weights_of(tiny_options shape) {
    shape.seed = (uint32_t)random_bits();
    tiny_model *weights = tiny_create(&shape);
    defer(release_weights, weights);
    return weights;
}

const encoder *encoder_of(const tiny_model *weights, trivet_precision precision) {
    DEFAULT(trivet_encoder_options, options);
    options.precision = precision;
    encoder *model = NEW(encoder, 1);
    *model = (encoder){weights, precision, tiny_load(weights, here->runtime, &options)};
    defer(release_encoder, model->handle);
    return model;
}

text_batch texts_of(const encoder *model, const size_t *lengths, size_t distinct, size_t count) {
    size_t *all_lengths = NEW(size_t, count);
    size_t total = 0;
    size_t period = 0;
    for (size_t at = 0; at < count; at++) {
        total += all_lengths[at] = lengths[at % distinct];
        if (at < distinct) period = total;
    }
    uint32_t *tokens = NEW(uint32_t, total);
    for (size_t at = 0; at < total; at++)
        tokens[at] =
            at < period ? (uint32_t)below(model->weights->vocabulary) : tokens[at - period];
    return (text_batch){count, distinct < count ? distinct : count, tokens, all_lengths};
}

static const float *vectors_due(const encoder *model, text_batch texts) {
    const size_t width = model->weights->options.width;
    const float *known = recall(texts.distinct * width * sizeof(float));
    if (known) return known;
    const defined_encoder *oracle = defined_encoder_of(model->weights, model->precision);
    float *due = NEW(float, texts.distinct *width);
    for (size_t at = 0; at < texts.distinct; texts.tokens += texts.lengths[at++])
        defined_encode(oracle, texts.tokens, texts.lengths[at], due + at * width);
    remember(due, texts.distinct * width * sizeof(float));
    return due;
}

const float *encode(const encoder *model, text_batch texts) {
    const size_t width = model->weights->options.width;
    float *vectors = OUTPUT(float, texts.count *width);
    DEFAULT(trivet_encode_options, options);
    options.report = new_report();
    OK(trivet_encoder_encode_tokens(model->handle, texts.tokens, texts.lengths, texts.count,
                                    &options, vectors, &why));
    expect_guards_intact();
    expect_ran_here(options.report, true);
    /* Shares are of tokens, so with few texts a long one may take another device's whole share. */
    if (texts.count >= 8 * texts.distinct) expect_shared(options.report, texts.count / 8, NULL);

    const float *due = vectors_due(model, texts);
    for (size_t at = 0; at < texts.count * width; at++) {
        const float wanted = due[at % (texts.distinct * width)];
        EXPECT_THAT(bits_of(vectors[at]) == bits_of(wanted),
                    "%s: value %zu of text %zu of %zu, with %zu tokens, is %a, not %a",
                    trivet_precision_name(model->precision), at % width, at / width, texts.count,
                    texts.lengths[at / width], vectors[at], wanted);
    }
    return vectors;
}

/* The larger batch is past what an H100 counts as few. Admission tries the kernels for still more.
 */
void encode_both_ways(const tiny_model *weights) {
    static const size_t lengths[] = {19, 1, 32, 3};
    EACH_PRECISION(precision) {
        const encoder *model = encoder_of(weights, precision);
        encode(model, TEXTS_OF(model, 9, 4));
        encode(model, texts_of(model, lengths, COUNT(lengths), 65));
    }
}
