/* The state that commands share: the common options, the runtime and the table of results. */
#ifndef TRIVET_CLI_BASE_SESSION_H
#define TRIVET_CLI_BASE_SESSION_H

#include <trivet/files.h>

#include "cli/base/options.h"
#include "cli/base/text_table.h"

/* Must be zeroed before use. */
typedef struct session {
    arena memory;
    const command *command;
    trivet_runtime_options options;
    bool json;
    bool verbose;
    trivet_runtime *runtime;
    trivet_report report;    /* filled by each computing call */
    trivet_report announced; /* the last report that the user was told of */
    text_table table;
} session;

/* Reads the command line. Exits after --help, or on wrong usage. */
void session_parse(session *run, const command *self, char **words, option *own);

/* Creates the runtime. */
bool session_start(session *run);

void session_end(session *run);

/* Returns whether a computing call succeeded. Prints the error, or the device if that changed. */
bool session_computed(session *run, trivet_status status, const trivet_error *error);

/* Prints the table's pending rows, and flushes standard output. */
bool session_flush(session *run);

/* Returns how many items of this size to batch: enough to fill a device, in bounded memory. */
size_t batch_size(size_t item_bytes);

/* The values of --metric, indexed by trivet_metric, and of --storage. */
extern const char *const metric_words[], *const storage_words[];
trivet_type storage_of(choice storage);

#define STORAGE_OPTION(storage)                                                          \
    OPTION("--storage", "TYPE", CHOICE, storage,                                         \
           "float32 (the default), or float16, which rounds the vectors to save memory", \
           .choices = storage_words)

/* A model's path and loading options, which several commands take. */
typedef struct model_source {
    const char *path;
    trivet_model_load_options load;
    trivet_model_options options;
} model_source;

#define MODEL_OPTIONS(source)                                                                     \
    OPTION("--output-name", "NAME", TEXT, &(source)->load.output_name,                            \
           "the output to compute, where an ONNX model has several", .needs = "--model"),         \
        OPTION("--activations", "A,B,...", LIST, &(source)->load.activations,                     \
               "what follows each layer, unless the file says: none, relu, leaky_relu[:ALPHA], "  \
               "elu[:ALPHA], gelu, gelu_tanh, silu, sigmoid, tanh, softplus[:THRESHOLD], selu, "  \
               "softmax or log_softmax",                                                          \
               .needs = "--model"),                                                               \
        OPTION("--layers", "A,B,...", LIST, &(source)->load.layers,                               \
               "the layers to run, in order, where their names leave doubt", .needs = "--model"), \
        OPTION("--epsilon", "E", NUMBER, &(source)->load.epsilon,                                 \
               "of the model's normalisations (default: 1e-5)", .needs = "--model")

void model_source_init(model_source *source);
bool session_load_model(session *run, model_source *source, trivet_model **out_model);

#endif
