#include "ops/collection/origin.h"

#include "runtime/base/support.h"

#include <stdlib.h>

/* The strings of the part "encoder". */
enum { NAME, PRECISION, QUERY_PREFIX, DOCUMENT_PREFIX, SAVED_STRINGS };

static trivet_encoder_info *copy_info(trivet_encoder_info info) {
    const char **strings[] = {&info.name, &info.query_prefix, &info.document_prefix};
    size_t bytes = sizeof info;
    for (size_t at = 0; at < TRIVET_COUNT(strings); at++) bytes += strlen(*strings[at]) + 1;
    trivet_encoder_info *copy = malloc(bytes);
    if (!copy) return NULL;
    char *next = (char *)(copy + 1);
    for (size_t at = 0; at < TRIVET_COUNT(strings); at++) {
        const char *string = *strings[at];
        *strings[at] = next;
        next = stpcpy(next, string) + 1;
    }
    info.most_tokens = 0;
    *copy = info;
    return copy;
}

/* Does nothing if another thread's came first. */
static trivet_status record(trivet_origin *origin, const trivet_encoder_info *info,
                            trivet_error *error) {
    trivet_encoder_info *copy = copy_info(*info);
    if (!copy) return trivet_out_of_memory(error);
    trivet_encoder_info *none = NULL;
    if (!atomic_compare_exchange_strong(&origin->info, &none, copy)) free(copy);
    return TRIVET_OK;
}

void trivet_origin_clear(trivet_origin *origin) { free(origin->info); }

static trivet_status refuse_other(const trivet_encoder_info *own, const trivet_encoder_info *other,
                                  trivet_error *error) {
    if (strcmp(own->name, other->name) != 0)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "its vectors were made by the encoder \"%.300s\", not by \"%.300s\"",
                           own->name, other->name);
    const struct {
        const char *what, *own, *other;
    } settings[] = {{"precision", trivet_precision_name(own->precision),
                     trivet_precision_name(other->precision)},
                    {"query prefix", own->query_prefix, other->query_prefix},
                    {"document prefix", own->document_prefix, other->document_prefix}};
    for (size_t at = 0; at < TRIVET_COUNT(settings); at++)
        if (strcmp(settings[at].own, settings[at].other) != 0)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                               "its vectors were made by the encoder \"%.300s\" with the %s "
                               "\"%.200s\", not \"%.200s\"",
                               own->name, settings[at].what, settings[at].own, settings[at].other);
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                       "its vectors were made by another version of the encoder \"%.300s\": the "
                       "weights, the tokeniser or the model's settings differ",
                       own->name);
}

trivet_status trivet_origin_set_encoder(trivet_origin *origin, trivet_encoder *encoder,
                                        size_t dimension, trivet_error *error) {
    const trivet_encoder_info *info = trivet_encoder_describe(encoder);
    if (!origin->info && info->dimension == dimension) TRIVET_TRY(record(origin, info, error));
    const trivet_encoder_info *own = origin->info;
    if (own && own->fingerprint != info->fingerprint) return refuse_other(own, info, error);
    if (info->dimension != dimension)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "its vectors have dimension %zu, and those of the encoder \"%.300s\" "
                           "have %zu",
                           dimension, info->name, info->dimension);
    origin->encoder = encoder;
    return TRIVET_OK;
}

trivet_status trivet_origin_check_vectors(const trivet_origin *origin, trivet_error *error) {
    if (!origin->texts_only) return TRIVET_OK;
    const trivet_encoder_info *own = origin->info;
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                       "vectors of unknown origin cannot mix with texts that \"%.300s\" encoded "
                       "by default: name the encoder that made them",
                       own->name);
}

trivet_status trivet_origin_check_texts(const trivet_origin *origin, trivet_encoder **out_encoder,
                                        trivet_error *error) {
    *out_encoder = origin->encoder;
    if (*out_encoder) return TRIVET_OK;
    const trivet_encoder_info *own = origin->info;
    if (own)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "text needs the encoder \"%.300s\", which made the saved vectors, but "
                           "they were loaded without it",
                           own->name);
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                       "text cannot mix with vectors of unknown origin: name the encoder that made "
                       "them");
}

void trivet_origin_add_parts(const trivet_origin *origin, trivet_part_writer *writer) {
    const trivet_encoder_info *own = origin->info;
    if (!own) return;
    const char *const strings[] = {[NAME] = own->name,
                                   [PRECISION] = trivet_precision_name(own->precision),
                                   [QUERY_PREFIX] = own->query_prefix,
                                   [DOCUMENT_PREFIX] = own->document_prefix};
    trivet_parts_add_strings(writer, "encoder", strings, SAVED_STRINGS);
    uint64_t *fingerprint =
        trivet_parts_add(writer, "encoder_fingerprint", TRIVET_PART_UINT64, 1, TRIVET_FLAT);
    if (fingerprint) *fingerprint = own->fingerprint;
    if (origin->texts_only)
        (void)trivet_parts_add(writer, "texts_only", TRIVET_PART_UINT8, 0, TRIVET_FLAT);
}

static trivet_status restore(trivet_origin *origin, const char *const *strings,
                             uint64_t fingerprint, size_t dimension, trivet_error *error) {
    trivet_encoder_info info = {.size = sizeof info,
                                .name = strings[NAME],
                                .query_prefix = strings[QUERY_PREFIX],
                                .document_prefix = strings[DOCUMENT_PREFIX],
                                .fingerprint = fingerprint,
                                .dimension = dimension};
    for (; info.precision <= TRIVET_PRECISION_INT8; info.precision++)
        if (strcmp(strings[PRECISION], trivet_precision_name(info.precision)) == 0)
            return record(origin, &info, error);
    return TRIVET_FAIL(error, TRIVET_ERROR_UNSUPPORTED,
                       "Trivet %s does not know its encoder's precision", trivet_version());
}

void trivet_origin_restore(trivet_origin *origin, size_t dimension, bool texts_only,
                           trivet_part_reader *reader) {
    if (!trivet_parts_has(reader, "encoder")) return;
    const trivet_names strings =
        trivet_parts_get_strings(reader, "encoder", SAVED_STRINGS, SAVED_STRINGS);
    const uint64_t *fingerprint =
        trivet_parts_get(reader, "encoder_fingerprint", TRIVET_PART_UINT64, 1, TRIVET_FLAT).data;
    if (reader->status == TRIVET_OK)
        reader->status = restore(origin, strings.items, *fingerprint, dimension, reader->error);
    free((void *)strings.items);
    if (!trivet_parts_has(reader, "texts_only")) return;
    (void)trivet_parts_get(reader, "texts_only", TRIVET_PART_UINT8, 0, TRIVET_FLAT);
    origin->texts_only = texts_only;
}
