#include "formats/saved/saved.h"

#include "formats/io/support.h"
#include "ops/snapshot/stream.h"
#include "runtime/os/cancel.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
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

enum { DTYPE_COUNT = sizeof dtypes / sizeof *dtypes, CHUNK_BYTES = 1 << 20, SYNC_BYTES = 16 << 20 };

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
 * the contribution of rows that are not in memory. */
static checksum checksum_of(const trivet_snapshot *snapshot, uint64_t left_out) {
    char text[2 * TRIVET_MAX_PART_NAME_BYTES];
    const int length = snprintf(text, sizeof text, "%s %" PRIu32, trivet_snapshot_kind(snapshot),
                                trivet_snapshot_version(snapshot));
    uint64_t sum = XXH3_64bits(text, (size_t)length) + left_out;
    for (walk at = {0}; step(snapshot, &at);)
        if (at.part.data)
            sum +=
                XXH3_64bits_withSeed(at.part.data, at.bytes, seed_of(&at.part, &dtypes[at.dtype]));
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
static json_t *header_for(const trivet_snapshot *snapshot, uint64_t streamed_hash) {
    char version[16];
    (void)snprintf(version, sizeof version, "%" PRIu32, trivet_snapshot_version(snapshot));
    const checksum sum = checksum_of(snapshot, streamed_hash);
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

/* Where the bytes of a part go: into a hash, or else into a file. */
typedef struct output {
    XXH3_state_t *hash;
    FILE *stream;
    size_t unsynced_bytes;
} output;

static trivet_status put(output *to, const void *bytes, size_t count, trivet_error *error) {
    if (to->hash) {
        (void)XXH3_64bits_update(to->hash, bytes, count);
        return TRIVET_OK;
    }
    if (fwrite(bytes, 1, count, to->stream) != count) return REFUSE_ERRNO(error, "cannot write");
    /* One sync at the end could not be cancelled, and might take seconds. */
    to->unsynced_bytes += count;
    if (to->unsynced_bytes < SYNC_BYTES || !trivet_may_be_cancelled()) return TRIVET_OK;
    to->unsynced_bytes = 0;
    if (fflush(to->stream) != 0 || (fsync(fileno(to->stream)) != 0 && errno != EINVAL))
        return REFUSE_ERRNO(error, "cannot write");
    return TRIVET_OK;
}

static trivet_status put_part(const trivet_snapshot *snapshot, const walk *at, output *to,
                              trivet_error *error) {
    if (!at->bytes) return TRIVET_OK;
    const size_t row_bytes = at->bytes / at->part.rows;
    const size_t step = smaller(CHUNK_BYTES / row_bytes + 1, at->part.rows);
    char *streamed = at->part.data ? NULL : malloc(step * row_bytes);
    trivet_status status = at->part.data || streamed ? TRIVET_OK : NO_MEMORY(error);
    for (size_t row = 0; status == TRIVET_OK && row < at->part.rows; row += step) {
        const size_t rows = smaller(step, at->part.rows - row);
        status = streamed ? trivet_snapshot_read(snapshot, row, rows, streamed, error)
                          : trivet_check_cancelled(error);
        if (status == TRIVET_OK)
            status = put(to, streamed ? streamed : (const char *)at->part.data + row * row_bytes,
                         rows * row_bytes, error);
    }
    free(streamed);
    return status;
}

/* The header comes first and has the checksum, so a streamed part is read twice. */
static trivet_status hash_streamed(const trivet_snapshot *snapshot, uint64_t *out_hash,
                                   trivet_error *error) {
    walk at = {0};
    do
        if (!step(snapshot, &at)) return TRIVET_OK;
    while (at.part.data);
    output to = {.hash = XXH3_createState()};
    if (!to.hash) return NO_MEMORY(error);
    (void)XXH3_64bits_reset_withSeed(to.hash, seed_of(&at.part, &dtypes[at.dtype]));
    const trivet_status status = put_part(snapshot, &at, &to, error);
    *out_hash = XXH3_64bits_digest(to.hash);
    (void)XXH3_freeState(to.hash);
    return status;
}

trivet_status trivet_saved_write(const trivet_snapshot *snapshot, FILE *stream,
                                 trivet_error *error) {
    if (trivet_snapshot_find(snapshot, TRIVET_METADATA, NULL))
        return REFUSE(error, ARGUMENT, "no tensor can be named " TRIVET_METADATA);
    uint64_t streamed_hash = 0;
    trivet_status status = hash_streamed(snapshot, &streamed_hash, error);
    if (status != TRIVET_OK) return status;
    json_t *header = header_for(snapshot, streamed_hash);
    const size_t length = header ? json_dumpb(header, NULL, 0, JSON_COMPACT) : 0;
    const uint64_t padded = (length + 7) / 8 * 8;
    if (!length || fwrite(&padded, sizeof padded, 1, stream) != 1 ||
        json_dumpf(header, stream, JSON_COMPACT) != 0 ||
        fprintf(stream, "%*s", (int)(padded - length), "") < 0)
        status = ferror(stream) ? REFUSE_ERRNO(error, "cannot write") : NO_MEMORY(error);
    json_decref(header);
    output to = {.stream = stream};
    for (walk at = {0}; status == TRIVET_OK && step(snapshot, &at);)
        status = put_part(snapshot, &at, &to, error);
    return status == TRIVET_OK ? trivet_check_cancelled_now(error) : status;
}

bool trivet_is_saved(const trivet_safetensors *file) {
    return trivet_safetensors_metadata(file, KIND_KEY) ||
           trivet_safetensors_metadata(file, CHECKSUM_KEY);
}

/* The part "vectors", where it is hashed as it is read, and not kept. */
typedef struct passing_part {
    trivet_source *source;
    uint64_t position; /* of its next byte, if the source is seekable */
    size_t row_bytes, bytes_left;
    XXH3_state_t *hash;
    uint64_t share; /* what it adds to the checksum, but for `hash` */
} passing_part;

static trivet_status read_bytes(trivet_source *source, size_t count, char *out_bytes,
                                trivet_error *error) {
    trivet_status status = TRIVET_OK;
    for (size_t done = 0; status == TRIVET_OK && done < count; done += SYNC_BYTES) {
        status = trivet_check_cancelled(error);
        if (status == TRIVET_OK)
            status = trivet_source_read(source, smaller(count - done, SYNC_BYTES), "the tensors",
                                        out_bytes + done, error);
    }
    return status;
}

static trivet_status pass_bytes(passing_part *part, size_t count, void *out_bytes,
                                trivet_error *error) {
    if (part->source->seekable) part->source->position = part->position;
    const trivet_status status = read_bytes(part->source, count, out_bytes, error);
    if (status != TRIVET_OK) return status;
    (void)XXH3_64bits_update(part->hash, out_bytes, count);
    part->position += count;
    part->bytes_left -= count;
    return TRIVET_OK;
}

static trivet_status pass_rows(void *context, size_t first, size_t count, void *out_rows,
                               trivet_error *error) {
    (void)first;
    return pass_bytes(context, count * ((passing_part *)context)->row_bytes, out_rows, error);
}

static trivet_status pass_the_rest(passing_part *part, trivet_error *error) {
    char *chunk = malloc(smaller(part->bytes_left, CHUNK_BYTES) + 1);
    trivet_status status = chunk ? TRIVET_OK : NO_MEMORY(error);
    while (status == TRIVET_OK && part->bytes_left)
        status = pass_bytes(part, smaller(part->bytes_left, CHUNK_BYTES), chunk, error);
    free(chunk);
    return status;
}

static trivet_status add_passing(trivet_snapshot *snapshot, trivet_part part,
                                 const struct dtype *dtype, trivet_vectors_use use,
                                 passing_part *passing, trivet_error *error) {
    passing->hash = XXH3_createState();
    if (!passing->hash) return NO_MEMORY(error);
    (void)XXH3_64bits_reset_withSeed(passing->hash, seed_of(&part, dtype));
    passing->position = passing->source->position;
    passing->row_bytes = part.columns * dtype->bytes;
    passing->bytes_left = part.rows * passing->row_bytes;
    trivet_status status = TRIVET_OK;
    if (use == TRIVET_VECTORS_STREAMED) {
        status = trivet_snapshot_add_streamed(
            snapshot, &part, (trivet_part_source){.read = pass_rows, .context = passing}, error);
        return status == TRIVET_OK
                   ? trivet_source_skip(passing->source, passing->bytes_left, "the tensors", error)
                   : status;
    }
    part.rows = 0;
    passing->share = -XXH3_64bits_withSeed(NULL, 0, seed_of(&part, dtype));
    status = trivet_snapshot_add(snapshot, &part, NULL, error);
    return status == TRIVET_OK ? pass_the_rest(passing, error) : status;
}

static trivet_status read_part(const trivet_tensor *tensor, trivet_snapshot *snapshot,
                               trivet_vectors_use use, passing_part *passing, trivet_error *error) {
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
    trivet_status status = trivet_tensor_check_bytes(tensor, dtype->bytes, error);
    if (status != TRIVET_OK) return status;
    if (use != TRIVET_VECTORS_KEPT && strcmp(tensor->name, "vectors") == 0)
        return add_passing(snapshot, part, dtype, use, passing, error);
    void *data = NULL;
    status = trivet_snapshot_add(snapshot, &part, &data, error);
    if (status != TRIVET_OK) return status;
    return read_bytes(passing->source, tensor->end - tensor->begin, data, error);
}

static trivet_status read_parts(const trivet_safetensors *file, trivet_vectors_use use,
                                passing_part *passing, trivet_snapshot **out_snapshot,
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
    for (size_t at = 0; status == TRIVET_OK && at < file->tensor_count; at++)
        status = read_part(&file->tensors[at], *out_snapshot, use, passing, error);
    if (status == TRIVET_ERROR_ARGUMENT)
        return REFUSE(error, FORMAT, "is damaged: %s", error ? error->message : "");
    return status == TRIVET_OK ? trivet_safetensors_expect_end(passing->source, error) : status;
}

static trivet_status verify(const trivet_safetensors *file, const trivet_snapshot *snapshot,
                            passing_part *passing, trivet_error *error) {
    const trivet_status status = passing->bytes_left ? pass_the_rest(passing, error) : TRIVET_OK;
    if (status != TRIVET_OK) return status;
    const char *expected = trivet_safetensors_metadata(file, CHECKSUM_KEY);
    const checksum found = checksum_of(
        snapshot, passing->share + (passing->hash ? XXH3_64bits_digest(passing->hash) : 0));
    if (strcmp(found.digits, expected) == 0) return TRIVET_OK;
    return REFUSE(error, FORMAT, "is damaged: its checksum is %s, where its header says %.16s",
                  found.digits, expected);
}

trivet_status trivet_saved_read(trivet_source *source, const trivet_safetensors *file,
                                trivet_vectors_use use, trivet_snapshot **out_snapshot,
                                trivet_error *error) {
    passing_part passing = {.source = source};
    trivet_status status = read_parts(file, use, &passing, out_snapshot, error);
    if (status == TRIVET_OK) status = verify(file, *out_snapshot, &passing, error);
    (void)XXH3_freeState(passing.hash);
    return status;
}

trivet_status trivet_saved_stream(trivet_source *source, const trivet_safetensors *file,
                                  trivet_snapshot_user *restore, void *context,
                                  trivet_error *error) {
    passing_part passing = {.source = source};
    trivet_snapshot *snapshot = NULL;
    /* Some parts follow the vectors, and a pipe cannot go back for those. */
    trivet_status status =
        read_parts(file, source->seekable ? TRIVET_VECTORS_STREAMED : TRIVET_VECTORS_KEPT, &passing,
                   &snapshot, error);
    if (status == TRIVET_OK) {
        status = restore(context, snapshot, error);
        /* Damage is the better explanation of any other fault. */
        const trivet_status verdict =
            status == TRIVET_ERROR_CANCELLED ? status : verify(file, snapshot, &passing, error);
        if (verdict != TRIVET_OK) status = verdict;
    }
    trivet_snapshot_destroy(snapshot);
    (void)XXH3_freeState(passing.hash);
    return status;
}
