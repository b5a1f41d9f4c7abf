/* The encode operation on a GPU: cuts a job into pieces of whole texts, and describes each one. */
#include "backends/gpu/operations.h"

#include "backends/gpu/encoder/encoder.h"
#include "runtime/base/support.h"

#include <stdlib.h>

enum {
    /* One piece's kernels fill the gaps between another's, and its end hides the other's copying.
     */
    PIECES_AT_ONCE = 3,
    LEAST_PIECE_TOKENS = 4096,
    MOST_PIECE_TOKENS = 32768 /* keeps a piece's tiles of queries within a launch's limit */
};

static void destroy_replica(void *device, void *replica) {
    trivet_gpu_encoder *encoder = replica;
    trivet_gpu_release(device, encoder->weights);
    trivet_gpu_module_destroy(encoder->module);
    free(encoder);
}

static trivet_status create_replica(void *device, const void *host_copy, void **out_replica,
                                    trivet_error *error) {
    trivet_gpu_encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder) return trivet_out_of_memory(error);
    const trivet_status status = trivet_gpu_encoder_compile(device, host_copy, encoder, error);
    if (status == TRIVET_OK)
        *out_replica = encoder;
    else
        destroy_replica(device, encoder);
    return status;
}

static trivet_status update_replica(void *device, void *replica, const void *host_copy,
                                    trivet_error *error) {
    return trivet_gpu_encoder_upload(device, host_copy, replica, error);
}

/* A piece has the texts that start in its share of the tokens. A long text can leave it none. */
static trivet_interval texts_of(const trivet_encode_job *job, size_t share, size_t index) {
    const size_t end = trivet_min((index + 1) * share, job->job.count);
    return (trivet_interval){trivet_text_from(job, job->job.first + index * share),
                             trivet_text_from(job, job->job.first + end)};
}

static size_t tiles_of(const trivet_encode_job *job, size_t text) {
    return trivet_divide_up(job->starts[text + 1] - job->starts[text], TRIVET_QUERY_TILE);
}

/* Gives the parameters of a piece, and returns the bytes of its scratch. */
static size_t describe(const trivet_gpu_encoder *encoder, const trivet_encode_job *job,
                       trivet_interval texts, trivet_encoder_parameters *out_parameters) {
    trivet_encoder_parameters *p = out_parameters;
    *p = encoder->parameters.shared;
    p->tokens = (uint32_t)(job->starts[texts.end] - job->starts[texts.first]);
    p->texts = (uint32_t)trivet_interval_size(texts);
    for (size_t text = texts.first; text < texts.end; text++)
        p->tiles += (uint32_t)tiles_of(job, text);
    p->table_words =
        p->tiles * (uint32_t)(sizeof(trivet_query_tile) / sizeof(uint32_t)) + p->texts + 1;
    return trivet_gpu_encoder_place(encoder, job->job.host_copy, p);
}

static size_t input_bytes(const trivet_encoder_parameters *p) {
    return p->tokens * sizeof(trivet_token) + p->table_words * sizeof(uint32_t);
}

static size_t output_bytes(const trivet_encoder_parameters *p) {
    return sizeof(float) * p->texts * p->width;
}

/* The multiply-adds of one piece; far less than a time-out, even on a slow device. Without tensor
 * cores, each of int16's counts as its four products of bytes. */
static double timely_work(const trivet_gpu *gpu, const trivet_gpu_encoder *encoder) {
    const trivet_gpu_limits *limits = trivet_gpu_limits_of(gpu);
    const size_t cost = limits->has_tensor_cores ? 1 : encoder->planes * encoder->planes;
    return 0x1p30 * (double)limits->compute_units / (double)cost;
}

/* The layout is a piece's share of the tokens. */
static void plan(const trivet_gpu *gpu, const void *replica, const trivet_job *job,
                 size_t budget_bytes, void *out_layout, trivet_gpu_plan *out_plan) {
    const trivet_network *network = job->host_copy;
    trivet_encoder_parameters p = {.tokens = TRIVET_CODE_TILE};
    const size_t token_bytes = trivet_gpu_encoder_place(replica, network, &p) / p.tokens;
    const double timely = timely_work(gpu, replica) * (double)job->count / job->work;
    /* A piece's last text may run past its share, and its tokens are padded to whole tiles. */
    const size_t room = budget_bytes / token_bytes;
    const size_t overrun = network->shape.most_tokens + TRIVET_CODE_TILE;
    const size_t fit = trivet_min(room - trivet_min(overrun, room / 2), MOST_PIECE_TOKENS);
    const size_t most = trivet_max(timely < (double)fit ? (size_t)timely : fit, 1);
    const size_t least_pieces = trivet_divide_up(job->count, most);
    const size_t pieces =
        trivet_max(least_pieces, trivet_min(trivet_round_up(least_pieces, PIECES_AT_ONCE),
                                            job->count / LEAST_PIECE_TOKENS));
    const size_t even = trivet_round_up(trivet_divide_up(job->count, pieces), TRIVET_CODE_TILE);
    const size_t share = trivet_max(trivet_min(even, most), 1);

    *(size_t *)out_layout = share;
    *out_plan =
        (trivet_gpu_plan){.pieces = trivet_divide_up(job->count, share), .sequential_output = true};
    const trivet_encode_job *encode = (const trivet_encode_job *)job;
    for (size_t index = 0; index < out_plan->pieces; index++) {
        const size_t scratch = describe(replica, encode, texts_of(encode, share, index), &p);
        out_plan->scratch_bytes = trivet_max(out_plan->scratch_bytes, scratch);
        out_plan->input_bytes = trivet_max(out_plan->input_bytes, input_bytes(&p));
        out_plan->output_bytes = trivet_max(out_plan->output_bytes, output_bytes(&p));
    }
}

static void write_input(const trivet_encode_job *job, trivet_interval texts,
                        const trivet_encoder_parameters *p, void *input) {
    const size_t first = job->starts[texts.first];
    trivet_token *tokens = memcpy(input, job->tokens + first, p->tokens * sizeof *tokens);
    trivet_query_tile *tile = (trivet_query_tile *)(tokens + p->tokens);
    uint32_t *starts = (uint32_t *)(tile + p->tiles);
    starts[0] = 0;
    for (size_t text = texts.first; text < texts.end; text++, starts++) {
        starts[1] = (uint32_t)(job->starts[text + 1] - first);
        for (uint32_t index = 0; index < tiles_of(job, text); index++)
            *tile++ = (trivet_query_tile){starts[0], starts[1] - starts[0], index};
    }
}

static trivet_status submit(const trivet_gpu_piece *piece, trivet_error *error) {
    const trivet_encode_job *job = (const trivet_encode_job *)piece->job;
    const trivet_interval texts = texts_of(job, *(const size_t *)piece->layout, piece->index);
    if (texts.first == texts.end) return TRIVET_OK;
    trivet_encoder_parameters p;
    (void)describe(piece->replica, job, texts, &p);
    write_input(job, texts, &p, piece->input);
    TRIVET_TRY(trivet_gpu_send(piece, 0, input_bytes(&p), error));
    TRIVET_TRY(trivet_gpu_encoder_run(piece, &p, error));
    return trivet_gpu_fetch(piece, output_bytes(&p), error);
}

static trivet_status collect(const trivet_gpu_piece *piece, trivet_error *error) {
    (void)error;
    const trivet_encode_job *job = (const trivet_encode_job *)piece->job;
    const size_t width = ((const trivet_network *)job->job.host_copy)->shape.width;
    const trivet_interval texts = texts_of(job, *(const size_t *)piece->layout, piece->index);
    trivet_gpu_copy_out(piece, job->vectors + texts.first * width, 0,
                        trivet_interval_size(texts) * width * sizeof(float));
    return TRIVET_OK;
}

static trivet_status start(void *device, void *replica, const trivet_job *job, void **out_ticket,
                           trivet_error *error) {
    static const trivet_gpu_steps steps = {.plan = plan, .submit = submit, .collect = collect};
    return trivet_gpu_start(device, &steps, replica, job, out_ticket, error);
}

const trivet_backend_operation trivet_gpu_encode = {.create_replica = create_replica,
                                                    .update_replica = update_replica,
                                                    .destroy_replica = destroy_replica,
                                                    .start = start};
