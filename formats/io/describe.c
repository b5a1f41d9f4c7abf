#include "formats/io/describe.h"

#include <trivet/files.h>

#include "formats/io/support.h"

#include <string.h>

#define MAGIC(text) text, sizeof(text) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *description;
} signatures[] = {
    {MAGIC("\x93NUMPY"), "a NumPy .npy file"},
    {MAGIC("version https://git-lfs"), "a Git LFS pointer (`git lfs pull` fetches the file)"},
    {MAGIC("PK\3\4"), "a zip archive (as .npz, .pt and .xlsx files are)"},
    {MAGIC("\x1f\x8b"), "compressed with gzip"},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd"},
    {MAGIC("\x89HDF"), "an HDF5 file"},
    {MAGIC("PAR1"), "a Parquet file"},
    {MAGIC("GGUF"), "a GGUF file"},
    {MAGIC("\xff\xfe"), "text in UTF-16 or UTF-32"},
    {MAGIC("\xfe\xff"), "text in UTF-16 or UTF-32"},
    {MAGIC("\x80\2"), "a Python pickle"},
    {MAGIC("\x80\3"), "a Python pickle"},
    {MAGIC("\x80\4"), "a Python pickle"},
    {MAGIC("\x80\5"), "a Python pickle"},
};

bool trivet_is_safetensors(const unsigned char *start, size_t count) {
    /* A length that fits 48 bits, which no text begins with, and then JSON. */
    return count > 8 && !start[6] && !start[7] && start[8] == '{';
}

bool trivet_is_onnx(const unsigned char *start, size_t count) {
    /* Protocol buffers: field 1 is a small IR version, and a string or message follows. */
    return count > 2 && start[0] == 0x08 && start[1] < 0x20 && (start[2] & 7) == 2;
}

static bool is_text(const unsigned char *start, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (start[at] < '\t' || (start[at] > '\r' && start[at] < ' ')) return false;
    return true;
}

bool trivet_is_fvecs(const unsigned char *start, size_t count) {
    enum { MAX_DIMENSION = 1 << 16, UTF32_MARK = 0xFEFF };
    const size_t dimension = count >= 4 ? little_endian(start, 4) : 0;
    if (!dimension || dimension > MAX_DIMENSION || dimension == UTF32_MARK) return false;
    if (!trivet_is_safetensors(start, count) || little_endian(start + 4, 4)) return true;
    /* If the first float is 0, the file starts like a safetensors length, so look for JSON. */
    const size_t header = smaller(smaller(count, TRIVET_SIGNATURE_BYTES) - 8, dimension);
    return !is_text(start + 8, header) || (header > 1 && !strchr("\"} \t\r\n", start[9]));
}

static const char *describe_text(const unsigned char *start, size_t count) {
    if (!is_text(start, count)) return "binary data of an unknown kind";
    if (start[0] == '{' || start[0] == '[') return "JSON";
    if (start[0] == '<') return "HTML or XML";
    for (size_t at = 0; at < count && start[at] != '\n'; at++)
        if (strchr(",;\t", start[at])) return "text, perhaps CSV";
    return "text";
}

const char *trivet_file_describe(const void *start, size_t bytes) {
    if (!start || !bytes) return "empty";
    if (trivet_is_fvecs(start, bytes)) return "binary data, perhaps .fvecs";
    if (trivet_is_safetensors(start, bytes)) return "a safetensors file";
    if (trivet_is_onnx(start, bytes)) return "an ONNX model";
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (bytes >= signatures[i].length &&
            memcmp(start, signatures[i].magic, signatures[i].length) == 0)
            return signatures[i].description;
    return describe_text(start, smaller(bytes, TRIVET_SIGNATURE_BYTES));
}
