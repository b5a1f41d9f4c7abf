/* Vectors, models, tables and rosters in files. A message about a file begins with its path.
 *
 * A reader or a writer is a position in a file, so only one thread may use it at a time. */
#ifndef TRIVET_FILES_H
#define TRIVET_FILES_H

#include <trivet/snapshot.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As a number of rows to read, all that are left. As a file's, as many as there turn out to be. */
#define TRIVET_ALL_ROWS SIZE_MAX

typedef struct trivet_reader trivet_reader;
typedef struct trivet_writer trivet_writer;

typedef struct trivet_reader_options {
    size_t size;
    /* An open file, such as standard input, to read from where it stands; the path then only names
     * it in messages. It stays the caller's to close. Default: -1, for none. */
    int descriptor;
    /* Up to 64 bytes that the caller has already read from the descriptor, as to look for a format
     * of its own in a pipe. They count as the file's first. Default: none. */
    const void *taken;
    size_t taken_bytes;
    /* Which tensor of a safetensors file to read. NULL, the default, takes the only one, and fails
     * with TRIVET_ERROR_ARGUMENT if there are more. */
    const char *tensor;
} trivet_reader_options;

typedef struct trivet_writer_options {
    size_t size;
    /* The rows that will be written. Without it, a pipe gets nothing until the commit. Default:
     * TRIVET_ALL_ROWS. */
    size_t rows;
    int descriptor; /* as for a reader */
    bool flat;      /* gives a file of one column the shape (rows,); default: false */
} trivet_writer_options;

typedef struct trivet_model_load_options {
    size_t size;
    const trivet_model_options *model; /* may be NULL */
    /* For ONNX: the output, or any other tensor, to compute. NULL, the default, fails if the model
     * computes several. The fields after this are for safetensors. */
    const char *output_name;
    /* What follows each layer that has weights, normalisations included: a word from
     * trivet_activation_name, with its alpha after a colon if it has its own ("leaky_relu:0.2").
     * Empty, the default, takes them from the file, and fails if the file does not say. */
    trivet_names activations;
    /* The layers to run, in order, such as "fc1" for the tensor "fc1.weight"; the rest are left
     * out. Empty, the default, takes all, and fails unless names and shapes allow one order only.
     */
    trivet_names layers;
    /* For normalisations whose file does not give it. Default: 1e-5, as in PyTorch. */
    float epsilon;
} trivet_model_load_options;

TRIVET_API void trivet_reader_options_init(trivet_reader_options *options, size_t size);
TRIVET_API void trivet_writer_options_init(trivet_writer_options *options, size_t size);
TRIVET_API void trivet_model_load_options_init(trivet_model_load_options *options, size_t size);

/* Opens a file or pipe of vectors, whose format is told from its content: NumPy's .npy or
 * safetensors, of floats or integers, or .fvecs. A single vector is one row. `options` may be NULL.
 */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_reader_create(const char *path,
                                                              const trivet_reader_options *options,
                                                              trivet_reader **out_reader,
                                                              trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_reader_destroy(trivet_reader *reader);

TRIVET_API size_t trivet_reader_columns(const trivet_reader *reader);

/* The rows of the whole file, or TRIVET_ALL_ROWS if it does not say in advance, as .fvecs in a pipe
 * does not. */
TRIVET_API size_t trivet_reader_rows(const trivet_reader *reader);

/* Gives the next `count` rows, fewer only where the file ends, and none after that. The view may
 * have any type and strides, and lasts until the next read or until the reader is destroyed. Memory
 * grows with `count`, not with the file, but for a pipe in Fortran order. After a failure, every
 * read fails. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_reader_read(trivet_reader *reader, size_t count,
                                                            trivet_matrix *out_rows,
                                                            trivet_error *error);

/* Passes over the next `count` rows, or all that are left. Only a pipe's are read. The last view
 * ends, as after a read. */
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

/* Flushes the file to its disk and puts it in place, whole. It takes no more rows after that. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_writer_commit(trivet_writer *writer,
                                                              trivet_error *error);

/* Creates a model that Trivet saved, or one from a feed-forward graph in ONNX, or from a
 * safetensors file of PyTorch's Linear, LayerNorm and BatchNorm1d layers, run one after another.
 * Any other node or tensor is refused by name. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_load(trivet_runtime *runtime,
                                                           const char *path,
                                                           const trivet_model_load_options *options,
                                                           trivet_model **out_model,
                                                           trivet_error *error);

/* Each writes a snapshot as safetensors, with a format version and a checksum. `path` is treated as
 * by a writer: it keeps its old content until the new is whole and on the disk. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_save(trivet_model *model, const char *path,
                                                           trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_table_save(trivet_table *table, const char *path,
                                                           trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_roster_save(trivet_roster *roster, const char *path,
                                                            trivet_error *error);
TRIVET_API TRIVET_MUST_USE trivet_status trivet_snapshot_save(const trivet_snapshot *snapshot,
                                                              const char *path,
                                                              trivet_error *error);

/* Each reads such a file, and refuses one that is damaged. `options` may be NULL. */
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

/* What a file seems to be, from its first bytes (64 are enough): fixed words to follow "is" in a
 * message, such as "a Python pickle". They are for people, and may change between releases. */
TRIVET_API const char *trivet_file_describe(const void *start, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
