/* Each architecture and pooling, each size of head, and the widest rows. */
#include "tests/conformance/support/encoder.h"

CASE(whole_blocks_and_the_first_token, large) {
    encode_both_ways(weights_of((tiny_options){.width = 128, .heads = 2, .pooling = "cls"}));
}

CASE(heads_of_26_and_the_maximum, large) {
    encode_both_ways(weights_of((tiny_options){.model_type = "xlm-roberta",
                                               .layers = 1,
                                               .width = 312,
                                               .heads = 12,
                                               .inner_width = 1200,
                                               .pooling = "max",
                                               .keeps_length = true}));
}

CASE(heads_of_96, large) {
    encode_both_ways(
        weights_of((tiny_options){.model_type = "roberta", .layers = 1, .width = 288, .heads = 3}));
}

CASE(one_head_of_128, large) {
    encode_both_ways(weights_of(
        (tiny_options){.model_type = "mpnet", .width = 128, .heads = 1, .keeps_length = true}));
}

CASE(the_widths_of_mpnet, large) {
    encode_both_ways(weights_of((tiny_options){
        .model_type = "mpnet", .layers = 1, .width = 768, .heads = 12, .inner_width = 3072}));
}

CASE(the_most_heads, large) {
    encode_both_ways(weights_of((tiny_options){.layers = 1, .width = 64, .heads = 64}));
}

CASE(the_widest_inner_layer, large) {
    encode_both_ways(weights_of((tiny_options){.layers = 1, .inner_width = 8192}));
}

CASE(the_widest_tokens, large) {
    const tiny_model *weights =
        weights_of((tiny_options){.layers = 1, .width = 2048, .heads = 16, .inner_width = 1});
    EACH_PRECISION(precision) {
        const encoder *model = encoder_of(weights, precision);
        encode(model, TEXTS_OF(model, 3, 17));
    }
}
