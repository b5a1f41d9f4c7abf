/* An encoder's life, its description, and the names of what its calls take and give. */
#include "ops/encoder/encoder.h"

#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

TRIVET_DEFINE_INIT(trivet_encoder_options, .precision = TRIVET_PRECISION_INT16)
TRIVET_DEFINE_INIT(trivet_encode_options, .role = TRIVET_TEXT_PLAIN)

/* A prefix that filled the model's length would give every text the same vector. */
static trivet_status check_prefix(const trivet_encoder *encoder, trivet_text_role role,
                                  trivet_error *error) {
    const size_t most = encoder->info.most_tokens;
    trivet_tokens tokens = {.ids = malloc(most * sizeof *tokens.ids), .most = most};
    if (!tokens.ids) return trivet_out_of_memory(error);
    const trivet_status status = trivet_tokenise(encoder->tokeniser, trivet_text_of(""),
                                                 encoder->prefixes[role], &tokens, error);
    free(tokens.ids);
    TRIVET_TRY(status);
    if (tokens.verdict == TRIVET_TEXT_NOT_UTF8)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the %s prefix is not valid UTF-8",
                           trivet_text_role_name(role));
    if (tokens.count == most)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT,
                           "the %s prefix leaves no room for a text in the model's %zu tokens",
                           trivet_text_role_name(role), most);
    return TRIVET_OK;
}

/* Saved files hold this, so what goes into it must stay as it is. */
static uint64_t fingerprint_of(const trivet_encoder *encoder) {
    const uint64_t parts[] = {encoder->network->fingerprint,
                              trivet_tokeniser_fingerprint(encoder->tokeniser),
                              trivet_first_position(encoder->numbering)};
    uint64_t hash = XXH3_64bits(parts, sizeof parts);
    for (size_t role = 0; role < TRIVET_TEXT_ROLES; role++)
        hash = XXH3_64bits_withSeed(encoder->prefixes[role].data, encoder->prefixes[role].bytes + 1,
                                    hash);
    return hash;
}

static void fill(trivet_encoder *encoder, const trivet_encoder_parts *parts) {
    encoder->network = parts->network;
    encoder->tokeniser = parts->tokeniser;
    encoder->numbering = parts->numbering;
    char *end = stpcpy(encoder->strings, parts->name);
    for (size_t role = 0; role < TRIVET_TEXT_ROLES; role++) {
        char *prefix = end + 1;
        end = stpcpy(prefix, parts->prefixes[role]);
        encoder->prefixes[role] = trivet_text_of(prefix);
    }
    const trivet_network_shape *shape = &parts->network->shape;
    encoder->info =
        (trivet_encoder_info){.size = sizeof encoder->info,
                              .name = encoder->strings,
                              .precision = shape->precision,
                              .query_prefix = encoder->prefixes[TRIVET_TEXT_QUERY].data,
                              .document_prefix = encoder->prefixes[TRIVET_TEXT_DOCUMENT].data,
                              .fingerprint = fingerprint_of(encoder),
                              .dimension = shape->width,
                              .most_tokens = shape->most_tokens};
}

trivet_status trivet_encoder_create(trivet_runtime *runtime, const trivet_encoder_parts *parts,
                                    trivet_encoder **out_encoder, trivet_error *error) {
    size_t string_bytes = strlen(parts->name) + 1;
    for (size_t role = 0; role < TRIVET_TEXT_ROLES; role++)
        string_bytes += strlen(parts->prefixes[role]) + 1;
    trivet_encoder *encoder = calloc(1, sizeof *encoder + string_bytes);
    if (!encoder) {
        trivet_network_destroy(parts->network);
        trivet_tokeniser_destroy(parts->tokeniser);
        return trivet_out_of_memory(error);
    }
    encoder->runtime = runtime;
    fill(encoder, parts);
    trivet_status status = TRIVET_OK;
    for (size_t role = 0; status == TRIVET_OK && role < TRIVET_TEXT_ROLES; role++)
        status = check_prefix(encoder, (trivet_text_role)role, error);
    if (status == TRIVET_OK)
        status = trivet_resident_create(runtime, TRIVET_OPERATION_ENCODE, encoder->network,
                                        &encoder->resident, error);
    if (status == TRIVET_OK)
        *out_encoder = encoder;
    else
        trivet_encoder_destroy(encoder);
    return status;
}

static void release_network(void *network) { trivet_network_destroy(network); }

void trivet_encoder_destroy(trivet_encoder *encoder) {
    if (!encoder) return;
    trivet_resident_destroy(encoder->resident, release_network, encoder->network);
    trivet_tokeniser_destroy(encoder->tokeniser);
    free(encoder);
}

const trivet_encoder_info *trivet_encoder_describe(const trivet_encoder *encoder) {
    return encoder ? &encoder->info : NULL;
}

trivet_text trivet_text_of(const char *string) {
    return (trivet_text){string, string ? strlen(string) : 0};
}

static const char *name_at(const char *const *names, size_t count, size_t index) {
    return index < count ? names[index] : "invalid";
}

const char *trivet_describe_text(const trivet_encoder *encoder, trivet_text_verdict verdict,
                                 char out_text[TRIVET_MESSAGE_BYTES]) {
    static const char *const phrases[] = {
        [TRIVET_TEXT_WHOLE] = "the text was encoded whole",
        [TRIVET_TEXT_CUT] = "the text was cut to the model's length",
        [TRIVET_TEXT_EMPTY] = "the text is empty",
        [TRIVET_TEXT_NOT_UTF8] = "the text is not valid UTF-8",
        [TRIVET_TEXT_UNKNOWN] = "the model knows none of the text's tokens"};
    if (!out_text) return "";
    if (encoder && verdict == TRIVET_TEXT_CUT)
        (void)snprintf(out_text, TRIVET_MESSAGE_BYTES, "the text was cut to the model's %zu tokens",
                       encoder->info.most_tokens);
    else
        (void)snprintf(out_text, TRIVET_MESSAGE_BYTES, "%s",
                       name_at(phrases, TRIVET_COUNT(phrases), verdict));
    return out_text;
}

const char *trivet_precision_name(trivet_precision precision) {
    static const char *const names[] = {
        [TRIVET_PRECISION_INT16] = "int16", [TRIVET_PRECISION_INT8] = "int8"};
    return name_at(names, TRIVET_COUNT(names), precision);
}

const char *trivet_text_role_name(trivet_text_role role) {
    static const char *const names[] = {[TRIVET_TEXT_PLAIN] = "plain",
                                        [TRIVET_TEXT_QUERY] = "query",
                                        [TRIVET_TEXT_DOCUMENT] = "document"};
    return name_at(names, TRIVET_COUNT(names), role);
}

const char *trivet_text_verdict_name(trivet_text_verdict verdict) {
    static const char *const names[] = {[TRIVET_TEXT_WHOLE] = "whole",
                                        [TRIVET_TEXT_CUT] = "cut",
                                        [TRIVET_TEXT_EMPTY] = "empty",
                                        [TRIVET_TEXT_NOT_UTF8] = "not_utf8",
                                        [TRIVET_TEXT_UNKNOWN] = "unknown"};
    return name_at(names, TRIVET_COUNT(names), verdict);
}
