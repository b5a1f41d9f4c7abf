#include "cli/base/message.h"
#include "cli/commands/commands.h"
#include "cli/input/vectors.h"
#include "cli/output/row_output.h"

typedef struct cosine_job {
    session run;
    bool all_pairs;
    key_choices keys;
    vector_file a, b;
    row_output output;
} cosine_job;

static bool open_inputs(cosine_job *job) {
    if (!vectors_open(&job->a) || !vectors_check_dimension(&job->a) || !vectors_open(&job->b) ||
        !vectors_check_width(&job->b, job->a.columns, job->a.name))
        return false;
    if (job->all_pairs)
        return vectors_read(&job->b, TRIVET_ALL_ROWS) && vectors_check_finite(&job->b);
    return job->a.rows == job->b.rows || job->a.rows == TRIVET_ALL_ROWS ||
           job->b.rows == TRIVET_ALL_ROWS ||
           FAIL("%s has %zu rows and %s has %zu; --all-pairs compares every row with every other",
                job->a.name, job->a.rows, job->b.name, job->b.rows);
}

/* Reads B's rows for A's batch. Files with no row count show a mismatch only when one ends. */
static bool read_partners(cosine_job *job) {
    const size_t rows = job->a.batch.rows;
    if (!vectors_read(&job->b, rows ? rows : 1)) return false;
    const vector_file *shorter = rows ? &job->b : &job->a;
    return job->b.batch.rows == rows ||
           FAIL("%s has %zu rows and %s has more; --all-pairs compares every row with every other",
                shorter->name, shorter->first + shorter->batch.rows, (rows ? job->a : job->b).name);
}

static bool score_batch(cosine_job *job, float *scores) {
    const size_t rows = job->a.batch.rows;
    trivet_cosine_options options;
    trivet_cosine_options_init(&options, sizeof options);
    options.report = &job->run.report;
    trivet_error error;
    const trivet_status status = (job->all_pairs ? trivet_cosine_all_pairs : trivet_cosine_pairs)(
        job->run.runtime, &job->a.batch, &job->b.batch, &options, scores, &error);
    if (status == TRIVET_ERROR_ARGUMENT &&
        !(vectors_check_finite(&job->a) && vectors_check_finite(&job->b)))
        return false;
    return session_computed(&job->run, status, &error) &&
           rows_write(&job->run, &job->output, scores, rows);
}

static bool score_all(cosine_job *job) {
    row_output *output = &job->output;
    output->flat = !job->all_pairs;
    output->title = job->all_pairs ? "scores" : "score";
    output->columns = job->all_pairs ? job->b.batch.rows : 1;
    if (!rows_open(&job->run, output, job->a.rows)) return false;
    size_t batch = rows_batch_size(output, 2 * job->a.columns * sizeof(float));
    /* Each call reads all of B, so use larger batches: the scores may take as much memory as B. */
    if (job->all_pairs && output->path && batch < job->a.columns) batch = job->a.columns;
    if (batch > job->a.rows) batch = job->a.rows + 1;
    float *scores = arena_take(&job->run.memory, batch * output->columns, sizeof *scores);
    while (vectors_read(&job->a, batch)) {
        if (!job->all_pairs && !read_partners(job)) break;
        if (!job->a.batch.rows) return rows_commit(output);
        if (!score_batch(job, scores)) break;
    }
    return false;
}

static bool run_cosine(const command *self, char **words) {
    cosine_job job = {.a.keys = {&job.keys, KEY_ALL}, .b.keys.choices = &job.keys};
    option options[] = {
        OPTION("A.npy", NULL, INPUT, &job.a.path, "vectors, one to a row", .required = true),
        OPTION("B.npy", NULL, INPUT, &job.b.path, "as many again, unless --all-pairs is given",
               .required = true),
        OPTION("--a-tensor", "NAME", TEXT, &job.a.tensor,
               "which, if A has several tensors or arrays"),
        OPTION("--b-tensor", "NAME", TEXT, &job.b.tensor, "the same for B"),
        VECTOR_KEY_OPTION(&job.keys),
        OPTION("--all-pairs", NULL, FLAG, &job.all_pairs,
               "compare each row of A with every row of B, which must fit in memory"),
        OUTPUT_OPTION(&job.output),
        {0}};
    session_parse(&job.run, self, words, options);
    rows_check_usage(&job.run, &job.output);
    options_refuse_overwrite(self, options, "input");

    const bool done = session_start(&job.run) && open_inputs(&job) && score_all(&job);
    rows_close(&job.output);
    vectors_close(&job.b);
    vectors_close(&job.a);
    session_end(&job.run);
    return done;
}

const command cosine_command = {
    .name = "cosine",
    .summary = "Give the cosine similarity of two files' rows",
    .synopsis = "A.npy B.npy [--all-pairs] [--output FILE] [OPTION]...",
    .details = "The output's shape is (rows,) or, with --all-pairs, (rows of A, rows of B).\n"
               "Vectors are in any format that search takes, such as .npy, JSON or CSV.\n"
               "A file of - is standard input or output.\n\n"
               "examples:\n"
               "  trivet cosine before.npy after.npy\n"
               "  trivet cosine queries.npy items.npy --all-pairs --output scores.npy\n",
    .run = run_cosine};
