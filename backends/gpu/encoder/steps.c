/* Lays out a piece's scratch, and launches its kernels. */
#include "backends/gpu/encoder/encoder.h"

#include "runtime/base/support.h"

enum {
    /* Up to this many tokens for each compute unit, the kernels for few are faster. */
    FEW_UNIT_TOKENS = 6,
    /* With fewer in all of a job's pieces, dense_norm.cu leaves too many units idle. */
    NORM_UNIT_TOKENS = 64,
    /* Of a task of layers.cu. More units than it has warps would wait for their weights. */
    TASK_UNITS = 16,
    UNIT_BYTES = 4096
};

size_t trivet_gpu_encoder_place(const trivet_gpu_encoder *encoder, const trivet_network *network,
                                trivet_encoder_parameters *parameters) {
    trivet_encoder_parameters *p = parameters;
    const size_t tokens = trivet_round_up(p->tokens, encoder->dense.tokens);
    const size_t code_tokens = trivet_round_up(p->tokens, TRIVET_CODE_TILE);
    const size_t column_bytes = tokens * sizeof(float);
    const size_t inner = network->inner_stride;
    const size_t code_column_bytes = encoder->planes * code_tokens;
    size_t end = 0;
    p->counters =
        (uint32_t)trivet_place(&end, sizeof(uint32_t) * TRIVET_COUNTER_WORDS * TRIVET_COUNTERS);
    p->tables = (uint32_t)trivet_place(&end, p->table_words * sizeof(uint32_t));
    p->product = (uint32_t)trivet_place(&end, network->stride * column_bytes);
    p->even_x = p->odd_x = (uint32_t)trivet_place(&end, network->stride * column_bytes);
    p->wide =
        (uint32_t)trivet_place(&end, trivet_max(3 * network->heads_stride, inner) * column_bytes);
    p->scales = (uint32_t)trivet_place(&end, column_bytes);
    p->codes = (uint32_t)trivet_place(&end, network->stride * code_column_bytes);
    p->inner_scales = (uint32_t)trivet_place(&end, column_bytes);
    /* layers.cu keeps its codes in shared memory, and a second x here. */
    const size_t spare_bytes = encoder->layers ? network->stride * column_bytes : 0;
    p->inner_codes = (uint32_t)trivet_place(
        &end,
        trivet_max(trivet_max(network->heads_stride, inner) * code_column_bytes, spare_bytes));
    if (!encoder->round_inner) {
        const size_t largest_bytes = inner / TRIVET_CODE_TILE * column_bytes;
        p->largest = (uint32_t)trivet_place(&end, largest_bytes);
        p->missed_tiles = (uint32_t)trivet_place(&end, largest_bytes / TRIVET_CODE_TILE);
    }
    return end;
}

typedef struct sequence {
    const trivet_gpu_piece *piece;
    const trivet_gpu_encoder *encoder;
    trivet_layers_parameters all;
    const trivet_dense_kernel *dense, *project, *expand;
    bool fuses_norms;
    trivet_error *error;
} sequence;

static trivet_status launch(sequence *self, trivet_gpu_kernel *kernel, size_t across, size_t down) {
    const bool takes_all = kernel == self->encoder->layers;
    const trivet_gpu_launch launch = {.kernel = kernel,
                                      .groups = {across, down},
                                      .resident = self->encoder->weights,
                                      .parameters = &self->all,
                                      .parameter_bytes =
                                          takes_all ? sizeof self->all : sizeof self->all.shared};
    self->all.shared.reversed ^= 1;
    return trivet_gpu_run(self->piece, &launch, self->error);
}

static trivet_status launch_rows(sequence *self, trivet_gpu_kernel *kernel) {
    const size_t tokens = trivet_round_up(self->all.shared.tokens, self->dense->tokens);
    return launch(self, kernel, tokens / self->encoder->teams, 1);
}

static trivet_status launch_dense(sequence *self, const trivet_dense_kernel *dense) {
    trivet_encoder_parameters *p = &self->all.shared;
    p->dense = self->all.dense[p->step % TRIVET_DENSE_STEPS];
    p->dense.weights += p->step / TRIVET_DENSE_STEPS * self->all.layer_bytes;
    const size_t across = p->dense.outputs / dense->outputs;
    const size_t tiles = trivet_divide_up(p->tokens, dense->tokens);
    const size_t at_once = trivet_max(dense->groups_at_once / across, 1);
    const size_t each = dense->groups_at_once
                            ? trivet_min(trivet_divide_up(tiles, at_once), TRIVET_MOST_GROUP_TILES)
                            : 1;
    return launch(self, dense->kernel, across, trivet_divide_up(tiles, each));
}

/* Merge or contract, and the norm after it. The last norm is left to the kernel that pools. */
static trivet_status run_dense_and_norm(sequence *self) {
    trivet_encoder_parameters *p = &self->all.shared;
    const bool has_norm = p->step + 1 < self->all.layers * TRIVET_DENSE_STEPS;
    TRIVET_TRY(launch_dense(self, has_norm && self->fuses_norms ? &self->encoder->dense_norm
                                                                : self->dense));
    p->step++;
    return has_norm && !self->fuses_norms ? launch_rows(self, self->encoder->norm) : TRIVET_OK;
}

static trivet_status run_attention(sequence *self) {
    const trivet_gpu_encoder *encoder = self->encoder;
    trivet_encoder_parameters *p = &self->all.shared;
    TRIVET_TRY(launch_dense(self, self->project));
    p->step++;
    if (encoder->attend_tiles) {
        TRIVET_TRY(
            launch(self, encoder->attend, trivet_divide_up(p->tiles, encoder->attend_tiles), 1));
    } else {
        TRIVET_TRY(
            launch(self, encoder->attend, trivet_divide_up(p->heads, encoder->squads), p->tiles));
        TRIVET_TRY(launch_rows(self, encoder->round_heads));
    }
    return run_dense_and_norm(self);
}

static trivet_status run_feed_forward(sequence *self) {
    const trivet_gpu_encoder *encoder = self->encoder;
    trivet_encoder_parameters *p = &self->all.shared;
    p->repeats = false;
    TRIVET_TRY(launch_dense(self, self->expand));
    p->repeats = true;
    /* The second launch of expand.cu has little to do, so it takes no turn of its own. */
    p->reversed ^= !encoder->round_inner;
    TRIVET_TRY(encoder->round_inner ? launch_rows(self, encoder->round_inner)
                                    : launch_dense(self, self->expand));
    p->step++;
    return run_dense_and_norm(self);
}

/* The least outputs that give each warp a unit, or more if the tasks would not all run at once. */
static size_t task_outputs(const sequence *self, size_t step, size_t token_tiles, size_t units) {
    const trivet_dense_step *dense = &self->all.dense[step];
    const size_t planes = self->encoder->planes;
    const bool turns = step == TRIVET_EXPAND && planes == 1;
    size_t outputs = turns ? TRIVET_CODE_TILE : UNIT_BYTES / TRIVET_CODE_TILE / planes;
    while (outputs < TRIVET_TASK_OUTPUTS &&
           (2 * outputs * dense->inputs * planes <= (size_t)TASK_UNITS * UNIT_BYTES ||
            token_tiles * trivet_divide_up(dense->outputs, outputs) > units))
        outputs *= 2;
    return outputs;
}

static trivet_status run_layers_at_once(sequence *self) {
    trivet_layers_parameters *all = &self->all;
    trivet_encoder_parameters *p = &all->shared;
    const size_t units = trivet_gpu_limits_of(self->piece->gpu)->compute_units;
    /* Rounding half as many tokens takes half as long, which pays while there are idle units. */
    all->task_tokens = TRIVET_TASK_TOKENS / (2 * (size_t)p->tokens <= units ? 2 : 1);
    const size_t token_tiles = trivet_divide_up(p->tokens, all->task_tokens);
    size_t phase = 0;
    for (size_t step = 0; step < TRIVET_DENSE_STEPS; step++, phase++) {
        all->task_outputs[step] = (uint32_t)task_outputs(self, step, token_tiles, units);
        const size_t tasks =
            token_tiles * trivet_divide_up(all->dense[step].outputs, all->task_outputs[step]);
        all->starts[phase + 1] = all->starts[phase] + (uint32_t)tasks;
        if (step != TRIVET_PROJECT) continue;
        phase++;
        all->starts[phase + 1] =
            all->starts[phase] + p->tiles * (uint32_t)trivet_divide_up(p->heads, TRIVET_TASK_HEADS);
    }
    p->odd_x = p->inner_codes;
    p->step = all->layers * TRIVET_DENSE_STEPS;
    return launch(self, self->encoder->layers, trivet_min(all->starts[phase], units), 1);
}

trivet_status trivet_gpu_encoder_run(const trivet_gpu_piece *piece,
                                     const trivet_encoder_parameters *parameters,
                                     trivet_error *error) {
    const trivet_gpu_encoder *encoder = piece->replica;
    const trivet_kernel_choice choice = ((const trivet_encode_job *)piece->job)->kernels;
    const size_t units = trivet_gpu_limits_of(piece->gpu)->compute_units;
    const bool has_few = choice == TRIVET_KERNELS_FASTEST
                             ? parameters->tokens <= FEW_UNIT_TOKENS * units
                             : choice == TRIVET_KERNELS_FOR_FEW;
    const bool has_many = choice == TRIVET_KERNELS_FASTEST
                              ? piece->job->count >= NORM_UNIT_TOKENS * units
                              : choice == TRIVET_KERNELS_FOR_MANY;
    sequence self = {.piece = piece,
                     .encoder = encoder,
                     .all = encoder->parameters,
                     .dense = &encoder->dense,
                     .project = &encoder->project,
                     .expand = &encoder->expand,
                     .fuses_norms = has_many && encoder->dense_norm.kernel,
                     .error = error};
    trivet_encoder_parameters *p = &self.all.shared;
    *p = *parameters;
    if (has_few && encoder->dense_few.kernel)
        self.dense = self.project = self.expand = &encoder->dense_few;

    TRIVET_TRY(launch(&self, encoder->embed, trivet_divide_up(p->tokens, encoder->teams), 1));
    TRIVET_TRY(has_few && encoder->layers ? run_layers_at_once(&self)
                                          : launch_rows(&self, encoder->norm));
    while (p->step < self.all.layers * TRIVET_DENSE_STEPS) {
        TRIVET_TRY(run_attention(&self));
        TRIVET_TRY(run_feed_forward(&self));
    }
    return launch(&self, encoder->pool, p->texts, 1);
}
