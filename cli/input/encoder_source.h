/* Chooses a command's sentence encoder, and loads it when it is first needed. */
#ifndef TRIVET_CLI_INPUT_ENCODER_SOURCE_H
#define TRIVET_CLI_INPUT_ENCODER_SOURCE_H

#include <trivet/encoder.h>

#include "cli/base/options.h"

/* A zeroed encoder_source is safe to close. */
typedef struct encoder_source {
    const char *model; /* the hub name or folder that the user named, or NULL */
    choice precision;
    const char *query_prefix, *document_prefix;
    trivet_encoder *encoder; /* NULL until it is loaded */
} encoder_source;

/* The values of --precision, indexed by trivet_precision. */
extern const char *const precision_words[];

#define ENCODER_OPTIONS(source)                                                                    \
    OPTION("--encoder", "NAME|FOLDER", TEXT, &(source)->model,                                     \
           "turns text into vectors: a model's name on Hugging Face, or its folder "               \
           "(default: " TRIVET_DEFAULT_ENCODER ")"),                                               \
        OPTION("--precision", "TYPE", CHOICE, &(source)->precision,                                \
               "the encoder's: int16 (the default), or int8, which is faster and coarser",         \
               .choices = precision_words),                                                        \
        OPTION("--query-prefix", "TEXT", TEXT, &(source)->query_prefix,                            \
               "goes before each task or query, such as 'query: ' for e5 (default: the model's)"), \
        OPTION("--document-prefix", "TEXT", TEXT, &(source)->document_prefix,                      \
               "the same for each agent or row, such as 'passage: '")

/* Loads source->encoder, unless that is done. What the options leave open comes from `origin`, the
 * record in a saved table or roster, or for NULL from the defaults. */
bool encoder_load(encoder_source *source, trivet_runtime *runtime,
                  const trivet_encoder_info *origin);

/* For a new table or roster, on all ranks together: also refuses ranks whose models differ. */
bool encoder_load_on_all_ranks(encoder_source *source, trivet_runtime *runtime);

/* Whether a saved table or roster must be checked against the options now, and not only when a text
 * arrives. Accepts NULL for either. */
bool encoder_is_chosen(const encoder_source *source, const trivet_encoder_info *origin);

/* Call after destroying the tables and rosters that use it. */
void encoder_close(encoder_source *source);

#endif
