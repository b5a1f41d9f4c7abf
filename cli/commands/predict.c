#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/commands/commands.h"
#include "cli/input/vectors.h"
#include "cli/output/row_output.h"

#include <unistd.h>

typedef struct predict_job {
    session run;
    model_source source;
    trivet_model *model;
    key_choices keys;
    vector_file inputs;
    row_output output;
    size_t batch; /* in rows */
    float *outputs;
    trivet_predict_options options;
} predict_job;

static bool open_inputs(predict_job *job) {
    return vectors_open(&job->inputs) &&
           vectors_check_width(&job->inputs, trivet_model_input_width(job->model),
                               job->source.path);
}

/* Rank 0 reads every row, and sends the other ranks their shares. */
static bool predict_stream(predict_job *job) {
    trivet_error error;
    while (vectors_read_arrived(&job->inputs, job->batch)) {
        const trivet_matrix *rows = &job->inputs.batch;
        if (!rows->rows) return true;
        const trivet_status status =
            ranks_calls.predict(job->model, rows, &job->options, job->outputs, &error);
        if (!session_computed(&job->run, status, &error) ||
            !rows_write(&job->run, &job->output, job->outputs, rows->rows))
            break;
    }
    return false;
}

/* Each rank reads its own share of a batch from the file. */
static bool predict_split(predict_job *job) {
    vector_file *inputs = &job->inputs;
    for (size_t first = 0; first < inputs->rows; first += job->batch) {
        const size_t rows = inputs->rows - first < job->batch ? inputs->rows - first : job->batch;
        const size_t before = ranks_share(rows, ranks_self());
        if (!vectors_seek(inputs, first + before) ||
            !vectors_read(inputs, ranks_share(rows, ranks_self() + 1) - before))
            return false;
        trivet_error error;
        const trivet_status status =
            trivet_model_predict(job->model, &inputs->batch, &job->options, job->outputs, &error);
        if (!(ranks_self() ? succeeded(status, &error, NULL)
                           : session_computed(&job->run, status, &error)) ||
            !ranks_gather(job->outputs, rows, job->output.columns) ||
            !(ranks_self() || rows_write(&job->run, &job->output, job->outputs, rows)))
            return false;
    }
    return true;
}

static bool predict_all(predict_job *job) {
    const vector_file *inputs = &job->inputs;
    row_output *output = &job->output;
    output->columns = trivet_model_output_width(job->model);
    if (!ranks_self() && !(open_inputs(job) && rows_open(&job->run, output, inputs->rows)))
        return false;
    job->batch = rows_batch_size(output, trivet_model_input_width(job->model) * sizeof(float));
    job->outputs = arena_take(&job->run.memory, job->batch * output->columns, sizeof(float));
    trivet_predict_options_init(&job->options, sizeof job->options);
    job->options.report = &job->run.report;
    bool is_split =
        ranks_count() > 1 && inputs->rows_verified && inputs->descriptor != STDIN_FILENO;
    if (!ranks_bitwise_or(&is_split, sizeof is_split)) return false;
    const bool done =
        is_split ? ranks_check_shared(inputs->path) && (!ranks_self() || open_inputs(job)) &&
                       predict_split(job)
                 : ranks_serve(NULL, NULL, job->model) && (ranks_self() || predict_stream(job));
    /* A launcher that aborts the job closes standard input first, which looks like a normal end of
     * input. So commit the output only once the other ranks have finished cleanly. */
    return done && (ranks_self() || (ranks_finish() && rows_commit(output)));
}

static bool run_predict(const command *self, char **words) {
    predict_job job = {.output.title = "outputs", .inputs.keys.choices = &job.keys};
    model_source_init(&job.source);
    option options[] = {
        OPTION("--model", "FILE", INPUT, &job.source.path,
               "ONNX, a saved model, or a PyTorch state_dict as safetensors", .required = true),
        OPTION("--input", "FILE", INPUT, &job.inputs.path, "vectors, a row for each input",
               .required = true, .replaceable = true),
        TENSOR_OPTION("--input-tensor", &job.inputs),
        VECTOR_KEY_OPTION(&job.keys),
        OUTPUT_OPTION(&job.output),
        MODEL_OPTIONS(&job.source),
        OPTION("--blas", NULL, FLAG, &job.source.options.allow_blas,
               "let OpenBLAS or cuBLAS run wide layers; the last bits may then differ between "
               "devices and batches"),
        {0}};
    session_parse(&job.run, self, words, options);
    rows_check_usage(&job.run, &job.output);
    options_refuse_overwrite(self, options, "model");

    const bool done = session_start(&job.run) &&
                      session_load_model(&job.run, &job.source, &job.model) && predict_all(&job);
    rows_close(&job.output);
    vectors_close(&job.inputs);
    trivet_model_destroy(job.model);
    session_end(&job.run);
    return done;
}

const command predict_command = {
    .name = "predict",
    .summary = "Run a feed-forward model on each row of a file",
    .synopsis = "--model FILE --input FILE [--output FILE] [OPTION]...",
    .details = "Vectors are in any format that search takes, such as .npy, JSON or CSV.\n"
               "A FILE of - is standard input or output.\n\n"
               "examples:\n"
               "  trivet predict --model mlp.onnx --input x.npy --output y.npy\n"
               "  trivet predict --model mlp.safetensors --activations relu,relu,softmax \\\n"
               "      --input x.npy --output y.npy\n"
               "  trivet predict --model policy.safetensors --layers trunk,actor \\\n"
               "      --activations tanh,none --input x.npy --json\n",
    .run = run_predict};
