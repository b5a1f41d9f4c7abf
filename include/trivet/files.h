/* Reads and writes vectors, models, tables and rosters. Error messages begin with the file's path.
 *
 * A reader or a writer keeps a position in a file, so only one thread may use it at a time. */
#ifndef TRIVET_FILES_H
#define TRIVET_FILES_H

#include <trivet/json.h>
#include <trivet/snapshot.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As a count to read, means all remaining rows. As a file's row count, means not known yet. */
#define TRIVET_ALL_ROWS SIZE_MAX

/* The arrays of a .npz file may expand to this many times its size, and this many bytes more. */
#define TRIVET_MAX_EXPANSION 100
#define TRIVET_FREE_EXPANSION_BYTES (64 << 20)
#define TRIVET_MAX_PIPED_ARCHIVE_BYTES (1 << 30)

typedef struct trivet_reader trivet_reader;
typedef struct trivet_writer trivet_writer;

typedef struct trivet_reader_options {
    size_t size;
    /* An open file, such as standard input, to read from its current position. The path is then
     * used only in messages. The library does not close the descriptor. Default: -1, for none. */
    int descriptor;
    /* Up to 64 bytes that the caller has already read from the descriptor, for example to detect a
     * pipe's format. The reader treats them as the file's first bytes. Default: none. */
    const void *taken;
    size_t taken_bytes;
    /* Which tensor of a safetensors file, or array of a .npz file, to read. NULL, the default,
     * reads the only one. Several tensors fail with TRIVET_ERROR_ARGUMENT. */
    const char *tensor;
    /* The file options and the callbacks, for a file of text or one with named parts. Its text and
     * its descriptor are not used. Default: NULL, for any format but CSV, with no notes or
     * warnings. */
    const trivet_json_reader_options *records;
    /* If true, a file of text is left for the caller to read with trivet_reader_records, and may
     * hold texts in place of vectors. Default: false. */
    bool leaves_records;
    bool reads_labels; /* for trivet_reader_labels; default: false */
} trivet_reader_options;

typedef struct trivet_writer_options {
    size_t size;
    /* How many rows will be written. With TRIVET_ALL_ROWS, the default, a pipe receives nothing
     * until the commit. */
    size_t rows;
    int descriptor; /* an open file to write to, which the caller closes; default: -1, for none */
    bool flat;      /* gives a file of one column the shape (rows,); default: false */
} trivet_writer_options;

typedef struct trivet_model_load_options {
    size_t size;
    const trivet_model_options *model; /* may be NULL */
    /* For ONNX: the output, or any other tensor, to compute. NULL, the default, fails if the model
     * computes several. The remaining fields are for safetensors. */
    const char *output_name;
    /* The activation after each layer that has weights, normalisations included: a name from
     * trivet_activation_name, with an optional alpha after a colon ("leaky_relu:0.2"). Empty, the
     * default, reads the list from the file's metadata, and fails if it is not there. */
    trivet_names activations;
    /* The layers to run, in order, such as "fc1" for the tensor "fc1.weight"; other layers are
     * skipped. Empty, the default, runs all, and fails unless names and shapes allow only one
     * order. */
    trivet_names layers;
    /* For normalisations, unless the file gives one. Default: 1e-5, as in PyTorch. */
    float epsilon;
} trivet_model_load_options;

TRIVET_API void trivet_reader_options_init(trivet_reader_options *options, size_t size);
TRIVET_API void trivet_writer_options_init(trivet_writer_options *options, size_t size);
TRIVET_API void trivet_model_load_options_init(trivet_model_load_options *options, size_t size);

/* Opens a file or pipe of vectors in any format of docs/formats.md, such as .npy, .npz, .fvecs,
 * JSON or CSV. One vector is one row. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_reader_create(const char *path,
                                                              const trivet_reader_options *options,
                                                              trivet_reader **out_reader,
                                                              trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_reader_destroy(trivet_reader *reader);

TRIVET_API size_t trivet_reader_columns(const trivet_reader *reader);

/* Returns the file's row count, or TRIVET_ALL_ROWS if that is unknown, as for text. */
TRIVET_API size_t trivet_reader_rows(const trivet_reader *reader);

/* With `leaves_records`: returns the reader of a file of text, whose rows have ids and names too,
 * or NULL for a file of arrays. It lasts as long as `reader`. */
TRIVET_API trivet_json_reader *trivet_reader_records(trivet_reader *reader);

/* With `reads_labels`: returns a reader of the ids and names that a .npz file has for its rows, or
 * NULL. Read them as rows, without `reads_vectors`. It lasts as long as `reader`. */
TRIVET_API trivet_json_reader *trivet_reader_labels(trivet_reader *reader);

/* Reads the next `count` rows, or fewer at the end of the file, and then none. The view may have
 * any type and strides, and is valid until the next read or until the reader is destroyed. Memory
 * use is proportional to `count`, except that a pipe in Fortran order is read whole. After a
 * failure, every read fails. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_reader_read(trivet_reader *reader, size_t count,
                                                            trivet_matrix *out_rows,
                                                            trivet_error *error);

/* Skips the next `count` rows, or all that are left. It seeks in a file and reads through a pipe.
 * The view from the last read becomes invalid. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_reader_skip(trivet_reader *reader, size_t count,
                                                            trivet_error *error);

/* Starts a .npy file of float32. Until the commit, whatever is at `path` stays as it is, even if
 * the process is killed. A symbolic link is followed, and a file that is replaced keeps its
 * permissions. A pipe, a device or /dev/stdout is written in place, and may raise SIGPIPE.
 * `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_writer_create(const char *path, size_t columns,
                                                              const trivet_writer_options *options,
                                                              trivet_writer **out_writer,
                                                              trivet_error *error);

/* Discards what was not committed. NULL is ignored. */
TRIVET_API void trivet_writer_destroy(trivet_writer *writer);

/* Appends rows. After a failure to write, the writer can only be destroyed. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_writer_write(trivet_writer *writer,
                                                             const trivet_matrix *rows,
                                                             trivet_error *error);

/* Flushes the file to disk and moves it into place atomically. Later writes fail. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_writer_commit(trivet_writer *writer,
                                                              trivet_error *error);

/* Loads a model from a file that Trivet saved, from a feed-forward ONNX graph, or from a
 * safetensors file of PyTorch's Linear, LayerNorm and BatchNorm1d layers that run in sequence. Any
 * other node or tensor fails the call, and the message names it. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_load(trivet_runtime *runtime,
                                                           const char *path,
                                                           const trivet_model_load_options *options,
                                                           trivet_model **out_model,
                                                           trivet_error *error);

/* Each writes a snapshot as safetensors, with a format version and a checksum. As with a writer,
 * `path` keeps its old content until the new file is complete and on disk. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_save(trivet_model *model, const char *path,
                                                           trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_save(trivet_table *table, const char *path,
                                                           trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_save(trivet_roster *roster, const char *path,
                                                            trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_snapshot_save(const trivet_snapshot *snapshot,
                                                              const char *path,
                                                              trivet_error *error);

/* Each reads a saved file, and fails if it is damaged. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_load(trivet_runtime *runtime,
                                                           const char *path,
                                                           const trivet_table_options *options,
                                                           trivet_table **out_table,
                                                           trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_load(trivet_runtime *runtime,
                                                            const char *path,
                                                            const trivet_roster_options *options,
                                                            trivet_roster **out_roster,
                                                            trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_snapshot_load(const char *path,
                                                              trivet_snapshot **out_snapshot,
                                                              trivet_error *error);

/* Returns "table", "roster" or "model" for a regular file that begins as a saved one does, or else
 * NULL. It never reads a pipe. */
TRIVET_API const char *trivet_file_saved_kind(const char *path);

/* Copies up to `room` bytes of one tensor of a safetensors file, such as a part of a saved one, and
 * gives the count of all its bytes. It reads no other tensor, so it checks no checksum. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_file_read_tensor(const char *path, const char *name,
                                                                 void *out_bytes, size_t room,
                                                                 size_t *out_count,
                                                                 trivet_error *error);

/* Guesses a file's type from its first bytes (64 are enough). Returns a static phrase to follow
 * "is" in a message, such as "a Python pickle". The wording may change between releases. */
TRIVET_API const char *trivet_file_describe(const void *start, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
