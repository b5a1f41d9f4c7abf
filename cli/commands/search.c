#include <trivet/table.h>

#include "cli/base/message.h"
#include "cli/base/progress.h"
#include "cli/base/ranks.h"
#include "cli/base/values.h"
#include "cli/commands/commands.h"
#include "cli/commands/results.h"
#include "cli/input/notes.h"
#include "cli/input/row_names.h"
#include "cli/output/output_file.h"

#include <math.h>
#include <stdlib.h>

enum { SHOWN_COLUMNS = 5, SLOT_BYTES = 20 }; /* a slot has an identity and a score */

typedef struct search_job {
    session run;
    trivet_names like, texts, exclude, only;
    ranges ranges;
    size_t k;
    trivet_filter filter;
    encoder_source encoder;
    key_choices keys;
    table_file source;
    vector_file queries;
    line_notes notes;
    trivet_identity *liked;
    uint64_t *liked_positions;
    float *liked_vectors;
    const char *output_path;
    output_file output;
    line_buffer line;
} search_job;

/* The queries of one call. */
typedef struct query_batch {
    size_t first, count;
    const trivet_matrix *vectors; /* NULL if all are texts */
    trivet_texts texts;
    const size_t *lines;          /* of the texts, or NULL */
    const trivet_filter *filters; /* or NULL for the job's */
    size_t filter_count;
} query_batch;

/* NULL if the option was not given. */
static const trivet_given_id *ids_of(const row_words *list, arena *memory) {
    if (!list->words.count) return NULL;
    trivet_given_id *ids = arena_take(memory, list->words.count, sizeof *ids);
    for (size_t i = 0; i < list->words.count; i++) ids[i] = list->out_rows[i].id;
    return ids;
}

static bool find_rows(search_job *job) {
    enum { LIKED, EXCLUDED, ONLY, LISTS };
    arena *memory = &job->run.memory;
    row_words lists[LISTS] = {[LIKED] = {"--like", job->like, NULL},
                              [EXCLUDED] = {"--exclude", job->exclude, NULL},
                              [ONLY] = {"--only", job->only, NULL}};
    for (row_words *list = lists; list < lists + LISTS; list++)
        list->out_rows = arena_take(memory, list->words.count, sizeof *list->out_rows);
    if (!row_names_find(&job->source, lists, LISTS, memory)) return false;
    job->liked = lists[LIKED].out_rows;
    for (size_t i = 0; i < job->like.count; i++) job->liked_positions[i] = job->liked[i].position;
    job->filter.excluded_given = ids_of(&lists[EXCLUDED], memory);
    job->filter.excluded_given_count = job->exclude.count;
    job->filter.only_given = ids_of(&lists[ONLY], memory);
    job->filter.only_given_count = job->only.count;
    return true;
}

static bool is_euclidean(const search_job *job) {
    return trivet_table_metric(job->source.table) == TRIVET_METRIC_EUCLIDEAN;
}

/* A saved table has its own metric, so this cannot be checked while parsing the options. */
static void check_threshold(const search_job *job) {
    if (is_euclidean(job) && isfinite(job->filter.min_score))
        usage_error(job->run.command,
                    "the metric is euclidean: give --max-distance, not --min-score");
    if (!is_euclidean(job) && isfinite(job->filter.max_distance))
        usage_error(job->run.command, "--max-distance needs --metric euclidean");
}

/* The library would refuse these mixtures too, but only once the whole table is loaded. */
static bool open_queries(search_job *job) {
    const vector_file *rows = &job->source.rows;
    vector_file *queries = &job->queries;
    if (job->texts.count && !trivet_table_origin(job->source.table))
        return FAIL("%s: has vectors of unknown origin; to search them by text, name the encoder "
                    "that made them (--encoder)",
                    rows->name);
    if (!queries->path) return true;
    queries->table = job->source.table;
    if (!vectors_open(queries)) return false;
    if (rows->needs_default_encoder && !queries->lines)
        return FAIL("%s: has vectors of unknown origin; to look for them among texts, name the "
                    "encoder that made them (--encoder)",
                    queries->name);
    return vectors_check_width(queries, rows->columns, rows->name);
}

/* Makes every check that needs no vectors, before the slow work of loading the table. */
static bool check_inputs(search_job *job) {
    const trivet_filter *filter = &job->filter;
    arena *memory = &job->run.memory;
    const vector_file *rows = &job->source.rows;
    job->liked_positions = arena_take(memory, job->like.count, sizeof *job->liked_positions);
    job->liked_vectors = arena_take(memory, job->like.count, rows->columns * sizeof(float));
    if (ranks_self()) return true;
    check_threshold(job);
    job->k = slots_for(job->k, rows->rows);
    return open_queries(job) && row_names_check_tags(&job->source, "--require", filter->require) &&
           row_names_check_tags(&job->source, "--any", filter->any) &&
           row_names_check_tags(&job->source, "--forbid", filter->forbid) &&
           row_names_check_attributes(&job->source, "--range", memory) && find_rows(job) &&
           output_file_take_printed(&job->output, job->output_path);
}

/* A query is identified by its index, or by the id of its --like row. */
static void print_json(search_job *job, const query_batch *batch, const trivet_results *results,
                       size_t at) {
    const size_t query = batch->first + at;
    trivet_json_answer answer;
    trivet_json_answer_init(&answer, sizeof answer);
    answer.results = results;
    answer.k = job->k;
    answer.lines = batch->lines;
    arena memory = {0};
    const char *label =
        id_json(&memory, job->like.count ? job->liked[query].id : trivet_id_of_number(query));
    line_buffer *line = &job->line;
    while (!line_print(line, trivet_json_write_hits(&answer, at, label, line->text, line->room)))
        continue;
    arena_free(&memory);
}

/* The words of the command line that stand for the queries, or none. */
static trivet_names query_words(const search_job *job) {
    return job->like.count ? job->like : job->texts;
}

static void add_rows(search_job *job, const query_batch *batch, const trivet_results *results,
                     size_t at) {
    text_table *table = &job->run.table;
    if (query_words(job).count)
        text_table_add_text(table, query_words(job).items[at]);
    else
        text_table_add_count(table, batch->first + at);
    if (!results->counts[at]) {
        text_table_add_text(table, trivet_outcome_name(results->outcomes[at]));
        text_table_end_row(table);
    }
    for (size_t i = 0; i < results->counts[at]; i++) {
        const trivet_identity row = trivet_identities_at(results->identities, at * job->k + i);
        if (i) text_table_add_text(table, NULL);
        text_table_add_text(table, NULL);
        text_table_add_text(table, id_label(&table->cell_memory, row.id));
        text_table_add_score(table, results->scores[at * job->k + i]);
        text_table_add_text(table, row.name);
    }
}

/* The caller destroys the results' identities, even after a failure. */
static bool search(search_job *job, const query_batch *batch, size_t k, arena *memory,
                   trivet_results *out_results) {
    *out_results = results_take(memory, batch->count, k, 0);
    out_results->identities = new_identities();
    trivet_search_options options;
    trivet_search_options_init(&options, sizeof options);
    options.filters = batch->filters ? batch->filters : &job->filter;
    options.filter_count = batch->filters ? batch->filter_count : 1;
    options.texts = batch->texts;
    options.report = &job->run.report;
    trivet_error error;
    const trivet_status status =
        ranks_calls.search(job->source.table, batch->vectors, k, &options, out_results, &error);
    return session_computed(&job->run, status, &error);
}

static bool answer(search_job *job, const query_batch *batch) {
    if (batch->texts.count && !table_load_encoder(&job->source)) return false;
    arena memory = {0};
    trivet_results results;
    const bool computed = search(job, batch, job->k, &memory, &results);
    for (size_t at = 0; computed && at < batch->count; at++) {
        notes_add_text(&job->notes, job->encoder.encoder, batch->lines ? batch->lines[at] : 0,
                       results.verdicts[at]);
        (job->run.json ? print_json : add_rows)(job, batch, &results, at);
    }
    trivet_identities_destroy(results.identities);
    arena_free(&memory);
    return computed && session_flush(&job->run);
}

static bool answer_file(search_job *job) {
    vector_file *file = &job->queries;
    const size_t slot_bytes = job->run.json ? SLOT_BYTES : (size_t)SHOWN_COLUMNS * TEXT_CELL_BYTES;
    const size_t most = batch_size(job->source.rows.columns * sizeof(float) + job->k * slot_bytes);
    while (vectors_read_arrived(file, most)) {
        if (!file->batch.rows) return true;
        const query_batch batch = {.first = file->first,
                                   .count = file->batch.rows,
                                   .vectors = vectors_of_batch(file),
                                   .texts = file->texts,
                                   .lines = file->texts.count ? file->text_lines : NULL};
        if (!answer(job, &batch)) break;
    }
    return false;
}

static bool answer_texts(search_job *job) {
    const size_t count = job->texts.count;
    trivet_text *texts = arena_take(&job->run.memory, count, sizeof *texts);
    for (size_t at = 0; at < count; at++) texts[at] = trivet_text_of(job->texts.items[at]);
    return answer(job, &(query_batch){.count = count, .texts = {texts, count}});
}

/* Gives each --like row a filter that has the thresholds, and passes only its results but itself.
 */
static const trivet_filter *filters_among(const search_job *job, const trivet_results *nearest,
                                          size_t slots, arena *memory) {
    trivet_filter *filters = arena_take(memory, job->like.count, sizeof *filters);
    trivet_given_id *ids = arena_take(memory, job->like.count * slots, sizeof *ids);
    for (size_t query = 0; query < job->like.count; query++) {
        trivet_filter *filter = &filters[query];
        trivet_filter_init(filter, sizeof *filter);
        filter->min_score = job->filter.min_score;
        filter->max_distance = job->filter.max_distance;
        trivet_given_id *own = ids + query * slots;
        filter->only_given = own;
        for (size_t slot = 0; slot < nearest->counts[query]; slot++) {
            const trivet_given_id id =
                trivet_identities_at(nearest->identities, query * slots + slot).id;
            if (!trivet_id_equals(id, job->liked[query].id)) own[filter->only_given_count++] = id;
        }
    }
    return filters;
}

/* Each --like row is left out of its own results. A whole filter for each would repeat the
 * command's lists, which may be long. So one shared filter finds a result more, and a second search
 * ranks the others. The thresholds wait for that one, since it must tell below_threshold from
 * none_eligible. */
static bool answer_liked(search_job *job) {
    const trivet_matrix queries =
        trivet_matrix_of(job->liked_vectors, job->like.count, job->source.rows.columns);
    trivet_filter shared = job->filter;
    shared.min_score = -INFINITY;
    shared.max_distance = INFINITY;
    query_batch batch = {
        .count = queries.rows, .vectors = &queries, .filters = &shared, .filter_count = 1};
    arena *memory = &job->run.memory;
    trivet_results nearest;
    bool ok = search(job, &batch, job->k + 1, memory, &nearest);
    if (ok) {
        batch.filters = filters_among(job, &nearest, job->k + 1, memory);
        batch.filter_count = batch.count;
        ok = answer(job, &batch);
    }
    trivet_identities_destroy(nearest.identities);
    return ok;
}

static bool answer_all(search_job *job) {
    text_table *table = &job->run.table;
    text_table_add_column(table, "query", query_words(job).count ? COLUMN_PROSE : COLUMN_RIGHT);
    text_table_add_column(table, "status", COLUMN_LEFT);
    text_table_add_column(table, "id", job->source.labels_name ? COLUMN_LEFT : COLUMN_RIGHT);
    text_table_add_column(table, is_euclidean(job) ? "distance" : "score", COLUMN_RIGHT);
    text_table_add_column(table, "name", COLUMN_LEFT);
    progress_yield_to_results();
    job->notes.name = job->queries.path ? job->queries.name : "--text";
    bool (*answer_words)(search_job *) = job->like.count ? answer_liked : answer_texts;
    if (!(job->queries.path ? answer_file : answer_words)(job)) return false;
    /* A bad text fails the command only now, when every other query has its answer. */
    const bool is_clean =
        notes_finish(&job->notes, job->queries.first + job->texts.count, "queries");
    return output_file_commit_printed(&job->output) && is_clean;
}

static void take_ranges(search_job *job) {
    const char **names = arena_take(&job->run.memory, job->ranges.count, sizeof *names);
    for (size_t at = 0; at < job->ranges.count; at++) names[at] = job->ranges.items[at].attribute;
    job->source.attributes = (trivet_names){names, job->ranges.count};
    job->filter.exact_ranges = job->ranges.items;
    job->filter.exact_range_count = job->ranges.count;
}

static void parse(search_job *job, const command *self, char **words) {
    trivet_filter *filter = &job->filter;
    trivet_filter_init(filter, sizeof *filter);
    option options[] = {
        OPTION("--table", "FILE", INPUT, &job->source.rows.path,
               "texts or vectors, one to a row, or a saved table", .required = true),
        TABLE_OPTIONS(&job->source),
        ROW_KEY_OPTIONS(&job->keys),
        STORAGE_OPTION(&job->source.storage),
        OPTION("--text", "WORDS", EACH, &job->texts, "a text to look for"),
        OPTION("--queries", "FILE", INPUT, &job->queries.path, "texts or vectors to look for"),
        TENSOR_OPTION("--queries-tensor", &job->queries),
        OPTION("--like", "NAME", EACH, &job->like,
               "look for the rows nearest to the one with this name or id"),
        ENCODER_OPTIONS(&job->encoder),
        PRINTED_OUTPUT_OPTION(&job->output_path),
        OPTION("-k", "N", COUNT, &job->k, "results for each query (default: 10)"),
        OPTION("--require", "TAG", EACH, &filter->require, "only rows with all of these tags"),
        OPTION("--any", "TAG", EACH, &filter->any, "only rows with one of these tags"),
        OPTION("--forbid", "TAG", EACH, &filter->forbid, "only rows with none of these tags"),
        OPTION("--range", "KEY=LOW:HIGH", RANGE, &job->ranges,
               "only rows with a number from LOW to HIGH in this attribute, key or column; either "
               "end may be left out"),
        OPTION("--only", "NAME", EACH, &job->only, "only the rows with these names or ids"),
        OPTION("--exclude", "NAME", EACH, &job->exclude, "leave out the row with this name or id"),
        OPTION("--min-score", "S", NUMBER, &filter->min_score, "only scores of at least S"),
        OPTION("--max-distance", "D", NUMBER, &filter->max_distance,
               "only rows at most D away, for the metric euclidean"),
        {0}};
    session_parse(&job->run, self, words, options);
    if (!!job->queries.path + !!job->like.count + !!job->texts.count != 1)
        usage_error(self, "give one of --text, --queries and --like");
    job->source.keys = (file_keys){&job->keys, job->queries.path ? KEY_TEXT | KEY_VECTOR : 0};
    job->queries.keys = (file_keys){&job->keys, KEY_ID};
    job->source.is_searched_by_row = job->like.count;
    take_ranges(job);
    if (!job->k) usage_error(self, "-k must be at least 1");
    if (filter->max_distance < 0) usage_error(self, "--max-distance must not be negative");
    options_refuse_overwrite(self, options, "input");
}

static bool run_search(const command *self, char **words) {
    search_job job = {.k = 10, .source.encoder = &job.encoder};
    parse(&job, self, words);
    const bool done =
        session_start(&job.run) && table_open(&job.source, job.run.runtime) && check_inputs(&job) &&
        table_fill(&job.source, job.liked_positions, job.like.count, job.liked_vectors) &&
        ranks_serve(job.source.table, NULL, NULL) && (ranks_self() || answer_all(&job));
    table_close(&job.source);
    vectors_close(&job.queries);
    encoder_close(&job.encoder);
    output_file_close(&job.output);
    free(job.line.text);
    session_end(&job.run);
    return done;
}

const command search_command = {
    .name = "search",
    .summary = "Find each query's nearest rows, exactly",
    .synopsis = "--table FILE (--text WORDS | --queries FILE | --like NAME)\n       [OPTION]...",
    .details = "Vectors are in .npy, .npz, safetensors, .fvecs and the like, or in JSON, CSV or\n"
               "GloVe's text. Texts are in JSON or CSV, or one on each line. To mix the two,\n"
               "name the --encoder that made the vectors. A saved table uses the encoder that it\n"
               "records. Rows have the ids and names that their file or --meta gives, or else\n"
               "the ids 0, 1, 2... The options that take WORDS, a KEY, a TAG or a row's NAME can\n"
               "be repeated. A FILE of - is standard input.\n\n"
               "examples:\n"
               "  trivet search --table pages.jsonl --text 'how do I get a refund?' -k 3\n"
               "  trivet search --table table.npy --queries queries.npy -k 3 --json\n"
               "  trivet search --table films.npy --meta films.jsonl --like 'Toy Story' \\\n"
               "      --require comedy --forbid horror --range year=1990:1999\n"
               "  trivet search --table sift.fvecs --queries queries.fvecs --storage float16 \\\n"
               "      --metric euclidean --max-distance 250\n",
    .run = run_search};
