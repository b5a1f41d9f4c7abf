#include "cli/input/encoder_source.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"
#include "cli/hub/hub.h"

#include <stdlib.h>

const char *const precision_words[] = {
    [TRIVET_PRECISION_INT16] = "int16", [TRIVET_PRECISION_INT8] = "int8", NULL};

/* The loader reads the small files first, so it can refuse a model whose weights are not there. */
static bool may_be_supported(void *runtime, const char *folder) {
    trivet_encoder *encoder = NULL;
    trivet_error error;
    const trivet_status status = trivet_encoder_load(runtime, folder, NULL, &encoder, &error);
    trivet_encoder_destroy(encoder);
    return status != TRIVET_ERROR_UNSUPPORTED || succeeded(status, &error, NULL);
}

static trivet_encoder_options choose_options(const encoder_source *source,
                                             const trivet_encoder_info *origin) {
    trivet_encoder_options options;
    trivet_encoder_options_init(&options, sizeof options);
    options.name = TRIVET_DEFAULT_ENCODER;
    if (origin) {
        options.name = origin->name;
        options.precision = origin->precision;
        options.query_prefix = origin->query_prefix;
        options.document_prefix = origin->document_prefix;
    }
    if (source->model) options.name = source->model;
    if (source->precision.given) options.precision = (trivet_precision)source->precision.index;
    if (source->query_prefix) options.query_prefix = source->query_prefix;
    if (source->document_prefix) options.document_prefix = source->document_prefix;
    return options;
}

bool encoder_load(encoder_source *source, trivet_runtime *runtime,
                  const trivet_encoder_info *origin) {
    if (source->encoder) return true;
    trivet_encoder_options options = choose_options(source, origin);
    arena memory = {0};
    const char *folder = hub_find(&memory, options.name, may_be_supported, runtime);
    /* A saved file records the name, and may be used from another folder. */
    char *absolute = folder == options.name ? realpath(folder, NULL) : NULL;
    if (absolute) options.name = absolute;
    trivet_error error;
    const bool ok = folder && succeeded(trivet_encoder_load(runtime, folder, &options,
                                                            &source->encoder, &error),
                                        &error, NULL);
    free(absolute);
    arena_free(&memory);
    if (!ok && origin && !source->model)
        say("the saved file records that encoder; --encoder can name a copy of it");
    return ok;
}

bool encoder_load_on_all_ranks(encoder_source *source, trivet_runtime *runtime) {
    if (!encoder_load(source, runtime, NULL)) return false;
    const trivet_encoder_info *info = trivet_encoder_describe(source->encoder);
    uint64_t first = ranks_self() ? 0 : info->fingerprint;
    return ranks_sum(&first, 1) &&
           (first == info->fingerprint ||
            FAIL("%s: is not the model that rank 0 has; every rank needs the same", info->name));
}

bool encoder_is_chosen(const encoder_source *source, const trivet_encoder_info *origin) {
    return source &&
           (source->model || (origin && (source->precision.given || source->query_prefix ||
                                         source->document_prefix)));
}

void encoder_close(encoder_source *source) {
    trivet_encoder_destroy(source->encoder);
    source->encoder = NULL;
}
