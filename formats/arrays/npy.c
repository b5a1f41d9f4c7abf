/* A file is the magic, a version, the length of a Python dictionary, that dictionary, and numbers:
 *   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), } */
#include "formats/arrays/npy.h"

#include "formats/io/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1, MAX_DICTIONARY_BYTES = 65535, MAX_STRING_LENGTH = 1 << 22 };

bool trivet_is_npy(const unsigned char *start, size_t count) {
    return count >= MAGIC_BYTES && memcmp(start, MAGIC, MAGIC_BYTES) == 0;
}

static const char *skip_spaces(const char *at) { return at + strspn(at, " \t\r\n"); }

static bool is_quote(char character) { return character == '\'' || character == '"'; }

/* Where the key's value begins, or NULL. */
static const char *find_value(const char *dictionary, const char *key) {
    for (const char *at = dictionary; (at = strstr(at, key));) {
        at += strlen(key);
        if (is_quote(*at) && *skip_spaces(at + 1) == ':')
            return skip_spaces(skip_spaces(at + 1) + 1);
    }
    return NULL;
}

static trivet_status parse_type(const char *value, bool takes_strings, trivet_array *array,
                                trivet_error *error) {
    if (!is_quote(*value))
        return REFUSE(error, UNSUPPORTED, "holds records with fields; save one array of numbers");
    const char *type = value + 1;
    const int length = (int)smaller(strcspn(type, "'\""), 16);
    array->big_endian = *type == '>';
    const char *code = type + strspn(type, "<>|=");
    if (*code == 'O')
        return REFUSE(error, UNSUPPORTED,
                      "holds pickled Python objects; save an array of numbers, whose rows all "
                      "have one length");
    const size_t characters =
        takes_strings && (*code == 'U' || *code == 'S') ? strtoull(code + 1, NULL, 10) : 0;
    if (characters && characters <= MAX_STRING_LENGTH) {
        array->kind = *code;
        array->item_bytes = characters * (*code == 'U' ? 4 : 1);
        return TRIVET_OK;
    }
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strncmp(code, known[i], 2) != 0 || !is_quote(code[2])) continue;
        array->kind = (char)(*code == 'b' ? 'u' : *code);
        array->item_bytes = (size_t)(code[1] - '0');
        return TRIVET_OK;
    }
    return REFUSE(error, UNSUPPORTED,
                  "its dtype is '%.*s'; only float16, float32, float64 and integers are read",
                  length, type);
}

static trivet_status parse_shape(const char *value, trivet_array *array, trivet_error *error) {
    const int length = (int)smaller(strcspn(value, ")") + 1, 100);
    size_t extents[2] = {1, 1};
    size_t rank = 0;
    const char *at = *value == '(' ? skip_spaces(value + 1) : "";
    for (; *at >= '0' && *at <= '9'; rank++) {
        char *end;
        extents[0] = extents[1];
        extents[1] = strtoull(at, &end, 10);
        at = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
    if (*at != ')') return REFUSE(error, FORMAT, "the shape in its header is damaged");
    if (rank < 1 || rank > 2 || !extents[1])
        return REFUSE(error, FORMAT,
                      "its shape is %.*s, where (rows, columns) or one vector is needed", length,
                      value);
    if (!trivet_array_shape_fits(extents[0], extents[1]))
        return REFUSE(error, LIMIT, "its header claims the shape %.*s, which is too large", length,
                      value);
    array->rank = rank;
    array->rows = extents[0];
    array->columns = extents[1];
    return TRIVET_OK;
}

static trivet_status parse_dictionary(const char *dictionary, bool takes_strings,
                                      trivet_array *array, trivet_error *error) {
    const char *type = find_value(dictionary, "descr");
    const char *order = find_value(dictionary, "fortran_order");
    const char *shape = find_value(dictionary, "shape");
    array->fortran_order = order && strncmp(order, "True", 4) == 0;
    if (!type || !shape || !order || !(array->fortran_order || strncmp(order, "False", 5) == 0))
        return REFUSE(error, FORMAT,
                      "its header is damaged: it should give descr, fortran_order and shape");
    const trivet_status status = parse_type(type, takes_strings, array, error);
    return status == TRIVET_OK ? parse_shape(shape, array, error) : status;
}

static trivet_status read_dictionary_length(trivet_source *source, size_t *out_length,
                                            trivet_error *error) {
    const unsigned version = source->start[MAGIC_BYTES];
    const size_t length_bytes = version == 1 ? 2 : 4;
    unsigned char preamble[MAGIC_BYTES + 2 + 4];
    const trivet_status status =
        trivet_source_read(source, MAGIC_BYTES + 2 + length_bytes, "the header", preamble, error);
    if (status != TRIVET_OK) return status;
    if (version < 1 || version > 3)
        return REFUSE(error, UNSUPPORTED, "is .npy version %u; versions 1 to 3 are read", version);
    *out_length = little_endian(preamble + MAGIC_BYTES + 2, length_bytes);
    if (*out_length > MAX_DICTIONARY_BYTES)
        return REFUSE(error, LIMIT, "its header claims to be %zu bytes long; the limit is %d",
                      *out_length, MAX_DICTIONARY_BYTES);
    return TRIVET_OK;
}

trivet_status trivet_npy_read_header(trivet_source *source, bool takes_strings,
                                     trivet_array *out_array, trivet_error *error) {
    size_t length = 0;
    trivet_status status = read_dictionary_length(source, &length, error);
    if (status != TRIVET_OK) return status;
    char *dictionary = calloc(length + 1, 1);
    if (!dictionary) return NO_MEMORY(error);
    status = trivet_source_read(source, length, "the header", dictionary, error);
    if (status == TRIVET_OK) status = parse_dictionary(dictionary, takes_strings, out_array, error);
    free(dictionary);
    return status;
}

void trivet_npy_format_header(size_t rows, size_t columns, bool flat,
                              char out_header[TRIVET_NPY_WRITTEN_HEADER_BYTES]) {
    enum { PREAMBLE = MAGIC_BYTES + 4, LENGTH = TRIVET_NPY_WRITTEN_HEADER_BYTES - PREAMBLE };
    static const char preamble[PREAMBLE] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, LENGTH, 0};
    char second[24] = "";
    if (!flat) (void)snprintf(second, sizeof second, " %zu", columns);
    memcpy(out_header, preamble, PREAMBLE);
    const int used =
        snprintf(out_header + PREAMBLE, LENGTH,
                 "{'descr': '<f4', 'fortran_order': False, 'shape': (%zu,%s), }", rows, second);
    memset(out_header + PREAMBLE + used, ' ', (size_t)(LENGTH - used));
    out_header[PREAMBLE + LENGTH - 1] = '\n';
}
