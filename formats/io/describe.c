#include "formats/io/describe.h"

#include <trivet/files.h>

#include "formats/io/support.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define MAGIC(text) text, sizeof(text) - 1
#define PRINT_ROWS(module, table)      \
    "python -c \"import json, " module \
    " as p; [print(json.dumps(r, default=str)) for r in p." table ".to_pylist()]\" > rows.jsonl"
#define FROM_EXCEL \
    "python -c \"import pandas; pandas.read_excel('FILE').to_csv('rows.csv', index=False)\""
#define FROM_PICKLE \
    "python -c \"import numpy, pickle; numpy.save('rows.npy', pickle.load(open('FILE', 'rb')))\""
#define FROM_FAISS                                                                           \
    "python -c \"import faiss, numpy; i = faiss.read_index('FILE'); numpy.save('rows.npy', " \
    "i.reconstruct_n(0, i.ntotal))\""

typedef struct kind {
    const char *description;
    const char *remedy; /* a command that converts FILE to what Trivet reads, or NULL */
} kind;

static const struct {
    const char *magic;
    size_t length;
    kind found;
} signatures[] = {
    {MAGIC("\x93NUMPY"), {"a NumPy .npy file", NULL}},
    {MAGIC("version https://git-lfs"),
     {"a Git LFS pointer (`git lfs pull` fetches the file)", NULL}},
    {MAGIC("PK\3\4"), {"a zip archive (as .npz, .pt and .xlsx files are)", NULL}},
    {MAGIC("\x1f\x8b"), {"compressed with gzip", "gzip -dc FILE > plain"}},
    {MAGIC("\x28\xb5\x2f\xfd"), {"compressed with zstd", "zstd -dc FILE > plain"}},
    {MAGIC("BZh91AY"), {"compressed with bzip2", "bzip2 -dc FILE > plain"}},
    {MAGIC("\xfd"
           "7zXZ"),
     {"compressed with xz", "xz -dc FILE > plain"}},
    {MAGIC("\x89HDF"),
     {"an HDF5 file",
      "python -c \"import h5py, numpy; f = h5py.File('FILE'); "
      "numpy.savez('arrays.npz', **{k: f[k] for k in f if hasattr(f[k], 'shape')})\""}},
    {MAGIC("PAR1"), {"a Parquet file", PRINT_ROWS("pyarrow.parquet", "read_table('FILE')")}},
    {MAGIC("ARROW1\0"),
     {"an Arrow (Feather) file", PRINT_ROWS("pyarrow.feather", "read_table('FILE')")}},
    {MAGIC("\xff\xff\xff\xff"),
     {"an Arrow stream", PRINT_ROWS("pyarrow.ipc", "open_stream('FILE').read_all()")}},
    {MAGIC("SQLite format 3\0"),
     {"an SQLite database", "sqlite3 -json FILE 'select * from TABLE' > rows.json"}},
    {MAGIC("\xd0\xcf\x11\xe0"), {"an Excel 97 workbook", FROM_EXCEL}},
    {MAGIC("MATLAB 5.0 MAT"),
     {"a MATLAB file", "python -c \"import numpy, scipy.io; m = scipy.io.loadmat('FILE'); "
                       "numpy.savez('arrays.npz', **{k: m[k] for k in m if k[0] != '_'})\""}},
    {MAGIC("IxFI"), {"a FAISS index", FROM_FAISS}},
    {MAGIC("IxF2"), {"a FAISS index", FROM_FAISS}},
    {MAGIC("IHNf"), {"a FAISS index", FROM_FAISS}},
    {MAGIC("\xba\x16\x4f\x2f"),
     {"a fastText model",
      "python -c \"from gensim.models.fasttext import load_facebook_vectors as load; "
      "load('FILE').save_word2vec_format('words.vec')\""}},
    {MAGIC("GGUF"), {"a GGUF file", NULL}},
    {MAGIC("%PDF-"), {"a PDF file", "pdftotext FILE plain.txt"}},
    {MAGIC("\xff\xfe\0\0"), {"text in UTF-32", "iconv -f UTF-32 -t UTF-8 FILE > plain"}},
    {MAGIC("\xff\xfe"), {"text in UTF-16", "iconv -f UTF-16 -t UTF-8 FILE > plain"}},
    {MAGIC("\xfe\xff"), {"text in UTF-16", "iconv -f UTF-16 -t UTF-8 FILE > plain"}},
    {MAGIC("\x80\2"), {"a Python pickle", FROM_PICKLE}},
    {MAGIC("\x80\3"), {"a Python pickle", FROM_PICKLE}},
    {MAGIC("\x80\4"), {"a Python pickle", FROM_PICKLE}},
    {MAGIC("\x80\5"), {"a Python pickle", FROM_PICKLE}},
};

bool trivet_is_safetensors(const unsigned char *start, size_t count) {
    /* A length that fits 48 bits, which no text begins with, and then JSON. */
    return count > 8 && !start[6] && !start[7] && start[8] == '{';
}

bool trivet_is_onnx(const unsigned char *start, size_t count) {
    /* Protocol buffers: field 1 is a small IR version, and a string or message follows. */
    return count > 2 && start[0] == 0x08 && start[1] < 0x20 && (start[2] & 7) == 2;
}

/* Text from a terminal has escapes, for its colours. */
static size_t count_controls(const unsigned char *start, size_t count) {
    size_t controls = 0;
    for (size_t at = 0; at < count; at++)
        controls +=
            start[at] < '\t' || (start[at] > '\r' && start[at] < ' ' && start[at] != '\033');
    return controls;
}

bool trivet_is_text(const unsigned char *start, size_t count) {
    return !count_controls(start, count);
}

bool trivet_is_fvecs(const unsigned char *start, size_t count) {
    enum { MAX_DIMENSION = 1 << 16, UTF32_MARK = 0xFEFF };
    const size_t dimension = count >= 4 ? little_endian(start, 4) : 0;
    if (!dimension || dimension > MAX_DIMENSION || dimension == UTF32_MARK) return false;
    if (!trivet_is_safetensors(start, count) || little_endian(start + 4, 4)) return true;
    /* If the first float is 0, the file starts like a safetensors length, so look for JSON. */
    const size_t header = smaller(smaller(count, TRIVET_SIGNATURE_BYTES) - 8, dimension);
    return !trivet_is_text(start + 8, header) || (header > 1 && !strchr("\"} \t\r\n", start[9]));
}

/* A line with the counts of rows and columns, and then a word and its floats. */
static bool is_binary_word2vec(const unsigned char *start, size_t count) {

    size_t at = 0;
    while (at < smaller(count, TRIVET_SIGNATURE_BYTES) && start[at] &&
           strchr("0123456789 ", start[at]))
        at++;
    return at > 2 && at < count && start[at] == '\n' && memchr(start, ' ', at) &&
           !trivet_is_text(start, smaller(count, TRIVET_TEXT_SIGNATURE_BYTES));
}

static bool is_markup(const unsigned char *start, size_t count) {
    return count > 4 && start[0] == '<' &&
           (start[1] == '!' || start[1] == '?' ||
            strncasecmp((const char *)start + 1, "html", 4) == 0);
}

static bool has_text(const unsigned char *start, size_t count, const char *text) {
    return memmem(start, count, text, strlen(text));
}

/* A zip archive begins with the name of its first file. */
static kind kind_of_archive(const unsigned char *start, size_t count) {
    if (has_text(start, count, "[Content_Types]") || has_text(start, count, "docProps/") ||
        has_text(start, count, "_rels/") || has_text(start, count, "xl/"))
        return (kind){"a zip archive of Excel's or another Office program's", FROM_EXCEL};
    if (has_text(start, count, "/data.pkl"))
        return (kind){"a zip archive of PyTorch's",
                      "python -c \"import numpy, torch; numpy.save('rows.npy', torch.load('FILE', "
                      "'cpu').detach().float().numpy())\""};
    return (kind){0};
}

/* Its description is NULL for text that has no kind of its own. */
static kind kind_of(const unsigned char *start, size_t bytes) {
    const size_t count = smaller(bytes, TRIVET_SIGNATURE_BYTES);
    if (!start || !count) return (kind){"empty", NULL};
    if (trivet_is_fvecs(start, count)) return (kind){"binary data, perhaps .fvecs", NULL};
    if (trivet_is_safetensors(start, count)) return (kind){"a safetensors file", NULL};
    if (trivet_is_onnx(start, count)) return (kind){"an ONNX model", NULL};
    const kind archive = trivet_is_zip(start, count) ? kind_of_archive(start, count) : (kind){0};
    if (archive.description) return archive;
    if (*start == 0x80 && has_text(start, count, "pandas"))
        return (kind){
            "a Python pickle of pandas'",
            "python -c \"import json, pandas; [print(json.dumps(r, default=lambda v: v.tolist() if "
            "hasattr(v, 'tolist') else str(v))) for r in "
            "pandas.read_pickle('FILE').to_dict('records')]\" > rows.jsonl"};
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        if (count >= signatures[i].length &&
            memcmp(start, signatures[i].magic, signatures[i].length) == 0)
            return signatures[i].found;
    if (is_binary_word2vec(start, bytes))
        return (kind){
            "in word2vec's binary format",
            "python -c \"from gensim.models import KeyedVectors as K; "
            "K.load_word2vec_format('FILE', binary=True).save_word2vec_format('words.vec')\""};
    if (count > 3 && start[0] && !start[1] && start[2] >= ' ' && !start[3])
        return (kind){"text in UTF-16", "iconv -f UTF-16LE -t UTF-8 FILE > plain"};
    /* One stray byte is damage to a text, which its reader can place. */
    if (count_controls(start, count) > 1 || !trivet_is_text(start, smaller(count, 4)))
        return (kind){"binary data of an unknown kind", NULL};
    return (kind){is_markup(start, count) ? "HTML or XML" : NULL, NULL};
}

bool trivet_is_zip(const unsigned char *start, size_t count) {
    return count >= 4 && memcmp(start, "PK\3\4", 4) == 0;
}

bool trivet_is_plain_text(const void *start, size_t bytes) {
    return !kind_of(start, bytes).description;
}

bool trivet_has_remedy(const void *start, size_t bytes) { return kind_of(start, bytes).remedy; }

const char *trivet_file_describe(const void *start, size_t bytes) {
    const char *text = start;
    const kind found = kind_of(start, bytes);
    if (found.description) return found.description;
    if (*text == '{' || *text == '[') return "JSON";
    for (size_t at = 0; at < smaller(bytes, TRIVET_SIGNATURE_BYTES) && text[at] != '\n'; at++)
        if (strchr(",;\t", text[at])) return "text, perhaps CSV";
    return "text";
}

trivet_status trivet_refuse_kind(const char *description, const char *remedy, const char *path,
                                 trivet_error *error) {
    enum { LONGEST_PATH = 300 };
    static const char harmless[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";
    /* The line will be pasted into a shell, so it has only a path that means nothing there. */
    if (!*path || *path == '-' || path[strspn(path, harmless)] || strlen(path) > LONGEST_PATH)
        path = "FILE";
    const char *place = strstr(remedy, "FILE");
    return REFUSE(error, FORMAT, "is %s, which is not read; %s converts it: %.*s%s%s", description,
                  strstr(remedy, "pickle.load") ? "if it holds an array and you trust it, this"
                  : strstr(remedy, "pickle")    ? "if you trust it, this"
                                                : "this",
                  (int)(place - remedy), remedy, path, place + strlen("FILE"));
}

trivet_status trivet_refuse_file(const void *start, size_t bytes, const char *path,
                                 const char *wanted, trivet_error *error) {
    const kind found = kind_of(start, bytes);
    if (found.remedy) return trivet_refuse_kind(found.description, found.remedy, path, error);
    return REFUSE(error, FORMAT, "is %s, not %s", trivet_file_describe(start, bytes), wanted);
}

bool trivet_path_has_ending(const char *path, const char *endings) {
    const char *dot = strrchr(path, '.');
    for (size_t length; dot && *endings; endings += length + (endings[length] == ' ')) {
        length = strcspn(endings, " ");
        if (strlen(dot + 1) == length && strncasecmp(dot + 1, endings, length) == 0) return true;
    }
    return false;
}
