#include "formats/saved/saved.h"

#include "formats/io/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define KIND_KEY "trivet.kind"
#define VERSION_KEY "trivet.version"
#define CHECKSUM_KEY "trivet.checksum"

/* Widest first, which is the order that keeps every tensor aligned in the file. */
static const struct dtype {
    const char *name;
    trivet_part_type type;
    size_t bytes;
} dtypes[] = {{"U64", TRIVET_PART_UINT64, 8},
              {"F32", TRIVET_PART_FLOAT32, 4},
              {"F16", TRIVET_PART_FLOAT16, 2},
              {"U8", TRIVET_PART_UINT8, 1}};

enum { DTYPE_COUNT = sizeof dtypes / sizeof *dtypes, CHUNK_BYTES = 1 << 20 };

/* An iterator over a snapshot's parts, in the file's order. Zero it to start. */
typedef struct walk {
    size_t dtype, next;
    trivet_part part;
    size_t bytes;
} walk;

static bool step(const trivet_snapshot *snapshot, walk *at) {
    trivet_part_init(&at->part, sizeof at->part);
    for (; at->dtype < DTYPE_COUNT; at->dtype++, at->next = 0) {
        while (trivet_snapshot_part(snapshot, at->next++, &at->part)) {
            at->bytes = at->part.rows * at->part.columns * dtypes[at->dtype].bytes;
            if (at->part.type == dtypes[at->dtype].type) return true;
        }
    }
    return false;
}

typedef struct checksum {
    char digits[17];
} checksum;

static uint64_t seed_of(const trivet_part *part, const struct dtype *dtype) {
    char text[2 * TRIVET_MAX_PART_NAME_BYTES];
    const int length = snprintf(text, sizeof text, part->flat ? "%s %s %zu" : "%s %s %zu %zu",
                                part->name, dtype->name, part->rows, part->columns);
    return XXH3_64bits(text, (size_t)length);
}

/* The checksum is a sum of hashes, so it survives a tool that reorders the tensors. `left_out` is
 * the contribution of rows that were not loaded. */
static checksum checksum_of(const trivet_snapshot *snapshot, uint64_t left_out) {
    char text[2 * TRIVET_MAX_PART_NAME_BYTES];
    const int length = snprintf(text, sizeof text, "%s %" PRIu32, trivet_snapshot_kind(snapshot),
                                trivet_snapshot_version(snapshot));
    uint64_t sum = XXH3_64bits(text, (size_t)length) + left_out;
    for (walk at = {0}; step(snapshot, &at);)
        sum += XXH3_64bits_withSeed(at.part.data, at.bytes, seed_of(&at.part, &dtypes[at.dtype]));
    checksum result;
    (void)snprintf(result.digits, sizeof result.digits, "%016" PRIx64, sum);
    return result;
}

static json_t *entry_for(const walk *at, size_t offset) {
    json_t *shape = json_pack(at->part.flat ? "[I]" : "[II]", (json_int_t)at->part.rows,
                              (json_int_t)at->part.columns);
    return json_pack("{ss,so,s[II]}", "dtype", dtypes[at->dtype].name, "shape", shape,
                     "data_offsets", (json_int_t)offset,
                     (json_int_t)offset + (json_int_t)at->bytes);
}

/* NULL if memory runs out. */
static json_t *header_for(const trivet_snapshot *snapshot) {
    char version[16];
    (void)snprintf(version, sizeof version, "%" PRIu32, trivet_snapshot_version(snapshot));
    const checksum sum = checksum_of(snapshot, 0);
    json_t *header =
        json_pack("{s{ss,ss,ss}}", TRIVET_METADATA, KIND_KEY, trivet_snapshot_kind(snapshot),
                  VERSION_KEY, version, CHECKSUM_KEY, sum.digits);
    size_t offset = 0;
    for (walk at = {0}; header && step(snapshot, &at); offset += at.bytes) {
        if (json_object_set_new(header, at.part.name, entry_for(&at, offset)) == 0) continue;
        json_decref(header);
        return NULL;
    }
    return header;
}

trivet_status trivet_saved_write(const trivet_snapshot *snapshot, FILE *stream,
                                 trivet_error *error) {
    if (trivet_snapshot_find(snapshot, TRIVET_METADATA, NULL))
        return REFUSE(error, ARGUMENT, "no tensor can be named " TRIVET_METADATA);
    json_t *header = header_for(snapshot);
    const size_t length = header ? json_dumpb(header, NULL, 0, JSON_COMPACT) : 0;
    const uint64_t padded = (length + 7) / 8 * 8;
    bool written = length && fwrite(&padded, sizeof padded, 1, stream) == 1 &&
                   json_dumpf(header, stream, JSON_COMPACT) == 0 &&
                   fprintf(stream, "%*s", (int)(padded - length), "") >= 0;
    for (walk at = {0}; written && step(snapshot, &at);)
        written = fwrite(at.part.data, 1, at.bytes, stream) == at.bytes;
    const trivet_status status = written          ? TRIVET_OK
                                 : ferror(stream) ? REFUSE_ERRNO(error, "cannot write")
                                                  : NO_MEMORY(error);
    json_decref(header);
    return status;
}

bool trivet_is_saved(const trivet_safetensors *file) {
    return trivet_safetensors_metadata(file, KIND_KEY) ||
           trivet_safetensors_metadata(file, CHECKSUM_KEY);
}

static trivet_status hash_stream(trivet_source *source, size_t count, uint64_t seed,
                                 uint64_t *out_hash, trivet_error *error) {
    XXH3_state_t *state = XXH3_createState();
    if (!state) return NO_MEMORY(error);
    (void)XXH3_64bits_reset_withSeed(state, seed);
    trivet_bytes chunk = {0};
    trivet_status status = TRIVET_OK;
    for (size_t bytes; status == TRIVET_OK && (bytes = smaller(count, CHUNK_BYTES));
         count -= bytes) {
        status = trivet_source_fill(source, bytes, "the tensors", &chunk, error);
        if (status == TRIVET_OK) (void)XXH3_64bits_update(state, chunk.data, bytes);
    }
    *out_hash = XXH3_64bits_digest(state);
    (void)XXH3_freeState(state);
    free(chunk.data);
    return status;
}

/* With `out_left_out`, the rows are hashed but not kept, and it gets their share of the sum. */
static trivet_status read_part(trivet_source *source, const trivet_tensor *tensor,
                               trivet_snapshot *snapshot, uint64_t *out_left_out,
                               trivet_error *error) {
    const struct dtype *dtype = dtypes;
    while (dtype < dtypes + DTYPE_COUNT && strcmp(dtype->name, tensor->dtype) != 0) dtype++;
    if (dtype == dtypes + DTYPE_COUNT || tensor->rank < 1 || tensor->rank > 2)
        return REFUSE(
            error, UNSUPPORTED,
            "is damaged, or from a later release than %s: tensor \"%s\" is %s of rank %zu",
            trivet_version(), tensor->name, tensor->dtype, tensor->rank);
    trivet_part part;
    trivet_part_init(&part, sizeof part);
    part.name = tensor->name;
    part.type = dtype->type;
    part.flat = tensor->rank == 1;
    part.rows = part.flat ? tensor->columns : tensor->rows;
    part.columns = part.flat ? 1 : tensor->columns;
    const trivet_part whole = part;
    if (out_left_out) part.rows = 0;
    void *data = NULL;
    trivet_status status = trivet_tensor_check_bytes(tensor, dtype->bytes, error);
    if (status == TRIVET_OK) status = trivet_snapshot_add(snapshot, &part, &data, error);
    if (status != TRIVET_OK) return status;
    const size_t bytes = tensor->end - tensor->begin;
    if (!out_left_out) return trivet_source_read(source, bytes, "the tensors", data, error);
    status = hash_stream(source, bytes, seed_of(&whole, dtype), out_left_out, error);
    *out_left_out -= XXH3_64bits_withSeed(NULL, 0, seed_of(&part, dtype));
    return status;
}

trivet_status trivet_saved_read(trivet_source *source, const trivet_safetensors *file,
                                const char *omitted, trivet_snapshot **out_snapshot,
                                trivet_error *error) {
    const char *kind = trivet_safetensors_metadata(file, KIND_KEY);
    const char *version = trivet_safetensors_metadata(file, VERSION_KEY);
    const char *expected = trivet_safetensors_metadata(file, CHECKSUM_KEY);
    if (!kind || !version || !expected)
        return REFUSE(error, FORMAT,
                      "was not saved by Trivet, or is damaged: its metadata lacks one of " KIND_KEY
                      ", " VERSION_KEY " and " CHECKSUM_KEY);
    const size_t digits = strspn(version, "0123456789");
    if (!digits || digits > 9 || version[digits])
        return REFUSE(error, FORMAT, "is damaged: \"%.20s\" is not a format version", version);
    trivet_status status =
        trivet_snapshot_create(kind, (uint32_t)strtoul(version, NULL, 10), out_snapshot, error);
    uint64_t left_out = 0;
    for (size_t at = 0; status == TRIVET_OK && at < file->tensor_count; at++) {
        const trivet_tensor *tensor = &file->tensors[at];
        const bool is_omitted = omitted && strcmp(tensor->name, omitted) == 0;
        status = read_part(source, tensor, *out_snapshot, is_omitted ? &left_out : NULL, error);
    }
    if (status == TRIVET_ERROR_ARGUMENT)
        return REFUSE(error, FORMAT, "is damaged: %s", error ? error->message : "");
    if (status == TRIVET_OK) status = trivet_safetensors_expect_end(source, error);
    if (status != TRIVET_OK) return status;
    const checksum found = checksum_of(*out_snapshot, left_out);
    if (strcmp(found.digits, expected) == 0) return TRIVET_OK;
    return REFUSE(error, FORMAT, "is damaged: its checksum is %s, where its header says %.16s",
                  found.digits, expected);
}
