/* The encode operation's descriptor and known-answer test, which runs on the user's own encoder. */
#include "ops/encoder/network.h"
#include "ops/known_answers.h"

#include <stdlib.h>
#include <xxhash.h>

/* On both sides of attention's blocks of keys, and more than a GPU's tile of tokens. */
static const size_t lengths[] = {17, 1, 133, 16, 2, 35};

enum { TEXTS = TRIVET_COUNT(lengths), MOST_TOKENS = 256 };

typedef struct questions {
    trivet_token tokens[MOST_TOKENS];
    size_t starts[TEXTS + 1];
    float vectors[TEXTS * TRIVET_MAX_NETWORK_WIDTH];
} questions;

static void draw_texts(const trivet_network_shape *shape, questions *self) {
    uint64_t seed = 0;
    for (size_t text = 0; text < TEXTS; text++) {
        self->starts[text + 1] = self->starts[text] + trivet_min(lengths[text], shape->most_tokens);
        for (size_t at = self->starts[text]; at < self->starts[text + 1]; at++) {
            self->tokens[at].id = (uint32_t)(trivet_draw_bits(&seed) % shape->vocabulary);
            self->tokens[at].position = (uint32_t)((at - self->starts[text]) % shape->positions);
        }
    }
}

static trivet_status ask_about(trivet_tester *tester, const void *host_copy,
                               trivet_answers *out_answers, trivet_error *error) {
    static const trivet_kernel_choice choices[] = {TRIVET_KERNELS_FOR_FEW, TRIVET_KERNELS_FOR_MANY};
    const trivet_network *network = host_copy;
    questions *self = calloc(1, sizeof *self);
    if (!self) return trivet_out_of_memory(error);
    draw_texts(&network->shape, self);
    trivet_status status = TRIVET_OK;
    for (size_t at = 0; at < TRIVET_COUNT(choices) && status == TRIVET_OK; at++) {
        trivet_encode_job job =
            trivet_encode_job_of(network, self->tokens, self->starts, TEXTS, self->vectors);
        job.kernels = choices[at];
        memset(self->vectors, 0, sizeof self->vectors);
        status = tester->run(tester, &job.job, error);
        out_answers->ids[at] = XXH3_64bits(self->vectors, sizeof self->vectors);
    }
    free(self);
    return status;
}

static size_t next_cut(const trivet_job *job, size_t row) {
    const trivet_encode_job *encode = (const trivet_encode_job *)job;
    return encode->starts[trivet_text_from(encode, row)];
}

const trivet_operation_descriptor trivet_encode_operation = {.name = "encode",
                                                             .job_bytes = sizeof(trivet_encode_job),
                                                             .has_host_copy = true,
                                                             .ask_about = ask_about,
                                                             .next_cut = next_cut};
