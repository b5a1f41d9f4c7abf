#include "formats/vectors/fbin.h"

#include "formats/io/support.h"

enum { WORD_BYTES = 4, HEADER_BYTES = 2 * WORD_BYTES };

static const struct {
    const char *ending;
    char kind;
    size_t item_bytes;
} types[] = {
    {"fbin", 'f', 4}, {"f16bin", 'f', 2}, {"ibin", 'i', 4}, {"u8bin", 'u', 1}, {"i8bin", 'i', 1}};

enum { TYPE_COUNT = sizeof types / sizeof *types };

static size_t find_type(const char *path) {
    size_t at = 0;
    while (at < TYPE_COUNT && !trivet_path_has_ending(path, types[at].ending)) at++;
    return at;
}

bool trivet_is_named_fbin(const char *path) { return find_type(path) < TYPE_COUNT; }

bool trivet_has_fbin_length(const trivet_source *source) {
    if (!source->seekable || source->start_count <= HEADER_BYTES || source->size % WORD_BYTES)
        return false;
    const uint64_t rows = little_endian(source->start, WORD_BYTES);
    return source->size / WORD_BYTES - 2 ==
           rows * little_endian(source->start + WORD_BYTES, WORD_BYTES);
}

trivet_status trivet_fbin_read_header(trivet_source *source, const char *path,
                                      trivet_array *out_array, trivet_error *error) {
    unsigned char header[HEADER_BYTES];
    const trivet_status status =
        trivet_source_read(source, sizeof header, "the header", header, error);
    if (status != TRIVET_OK) return status;
    const size_t type = find_type(path) % TYPE_COUNT;
    *out_array = (trivet_array){.rows = little_endian(header, WORD_BYTES),
                                .columns = little_endian(header + WORD_BYTES, WORD_BYTES),
                                .item_bytes = types[type].item_bytes,
                                .kind = types[type].kind};
    if (out_array->columns && trivet_array_shape_fits(out_array->rows, out_array->columns))
        return TRIVET_OK;
    return REFUSE(error, FORMAT,
                  "as .%s, it claims to have %zu rows of %zu numbers, which cannot be",
                  types[type].ending, out_array->rows, out_array->columns);
}
