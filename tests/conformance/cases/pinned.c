/* Checksums of answers. They catch the library and the oracle drifting together, and a machine
 * whose targets all agree with one another but not with other machines. Never update one to make a
 * change pass: a new value means that users' stored scores no longer match. */
#include "tests/conformance/support/cosine.h"
#include "tests/conformance/support/encoder.h"
#include "tests/conformance/support/roster.h"
#include "tests/conformance/support/table.h"

#include <inttypes.h>

#define EXPECT_CHECKSUM(sum, due) \
    EXPECT_THAT((sum) == (due), "the checksum is 0x%016" PRIX64 ", not %s", sum, #due)

static uint64_t add_floats(uint64_t sum, const float *values, size_t count) {
    for (size_t at = 0; at < count; at++) sum = mix(sum + bits_of(values[at]));
    return sum;
}

static uint64_t add_answer(uint64_t sum, answer result) {
    const size_t slots = result.queries * result.k;
    for (size_t slot = 0; slot < slots; slot++) sum = mix(sum + result.out.ids[slot]);
    return add_floats(sum, result.out.scores, slots);
}

CASE(pinned_search, small) {
    seed_from("pinned", 1);
    const trivet_matrix all = spread_as(COMMON_DIRECTION, 208, NARROW);
    const uint64_t sum =
        add_answer(1, search(table_of(rows_of(all, 8, 200)), rows_of(all, 0, 8), 10));
    EXPECT_CHECKSUM(sum, 0xB177E32376C2FF70U);
}

CASE(pinned_cosines, large) {
    seed_from("pinned", 2);
    const trivet_matrix all = gaussians(20, 1536);
    const uint64_t sum = add_floats(1, cosine_all_pairs(all, all), all.rows * all.rows);
    EXPECT_CHECKSUM(sum, 0x30E711CCE00F7099U);
}

CASE(pinned_routing, small) {
    seed_from("pinned", 3);
    const trivet_matrix all = spread_as(FEW_VALUES, 80, 3);
    roster *staff = roster_of(random_agents(40, all, 3, usual_attributes), 40);
    request asked = numbered(rows_of(all, 0, 16), 1);
    asked.policy.seeded = true;
    asked.policy.seed = 2024;
    asked.policy.penalty = 0.03F;
    uint64_t sum = add_answer(1, assign(staff, &asked));
    SET_WEIGHTS(asked, {"success", 0.7F}, {"load", -0.2F});
    use_model(&asked, PERCEPTRON(TRIVET_ACTIVATION_NONE, 5, 8, 2), 2);
    sum = add_answer(sum, score(staff, &asked, 5));
    EXPECT_CHECKSUM(sum, 0x56FCF504C700F658U);
}

static uint64_t checksum_of(model *net, size_t batch) {
    return add_floats(1, predict(net, gaussians(batch, net->net.input_width)),
                      batch * net->net.output_width);
}

CASE(pinned_reference_model, small) {
    seed_from("pinned", 4);
    const uint64_t sum = checksum_of(reference_model(), 16);
    EXPECT_CHECKSUM(sum, 0xBBCA8236B7D91B9BU);
}

CASE(pinned_activations, large) {
    seed_from("pinned", 5);
    const uint64_t sum = checksum_of(every_activation(301), 16);
    EXPECT_CHECKSUM(sum, 0x473BE62A9059CFDDU);
}

CASE(pinned_steps, large) {
    seed_from("pinned", 6);
    const uint64_t sum = checksum_of(every_kind_of_step(333), 16);
    EXPECT_CHECKSUM(sum, 0x4B02D3679A98ADC4U);
}

CASE(pinned_branches_and_norms, large) {
    seed_from("pinned", 9);
    const uint64_t sum = checksum_of(branches_and_norms(333), 16);
    EXPECT_CHECKSUM(sum, 0x736FA53E9D0669D8U);
}

static uint64_t checksum_of_encoder(tiny_options shape, trivet_precision precision) {
    const encoder *made = encoder_of(weights_of(shape), precision);
    const text_batch texts = TEXTS_OF(made, 1, 7, 16, 17, 40);
    return add_floats(1, encode(made, texts), texts.count * made->weights->options.width);
}

CASE(pinned_encoders, small) {
    seed_from("pinned", 7);
    uint64_t sum = checksum_of_encoder(usual_shape, TRIVET_PRECISION_INT16);
    EXPECT_CHECKSUM(sum, 0x6A43969BA437FAACU);
    sum = checksum_of_encoder(usual_shape, TRIVET_PRECISION_INT8);
    EXPECT_CHECKSUM(sum, 0x144334FF744C73A2U);
}

CASE(pinned_wide_encoders, large) {
    seed_from("pinned", 8);
    uint64_t sum = checksum_of_encoder(minilm_shape, TRIVET_PRECISION_INT16);
    EXPECT_CHECKSUM(sum, 0xAF6A8E009397ACCCU);
    sum = checksum_of_encoder(minilm_shape, TRIVET_PRECISION_INT8);
    EXPECT_CHECKSUM(sum, 0x1635EB684C7934CBU);
}
