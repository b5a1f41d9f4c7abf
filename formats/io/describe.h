/* Detects a file's format from its first bytes. */
#ifndef TRIVET_FORMATS_IO_DESCRIBE_H
#define TRIVET_FORMATS_IO_DESCRIBE_H

#include <trivet/status.h>

/* Detection reads at most this many bytes, and the second count to see that a file is text. */
enum { TRIVET_SIGNATURE_BYTES = 64, TRIVET_TEXT_SIGNATURE_BYTES = 256 };

bool trivet_is_safetensors(const unsigned char *start, size_t count);
/* Test this first, because some .fvecs files begin like safetensors or a pickle. */
bool trivet_is_fvecs(const unsigned char *start, size_t count);
bool trivet_is_onnx(const unsigned char *start, size_t count);
bool trivet_is_zip(const unsigned char *start, size_t count);

/* Whether the bytes have no control characters. */
bool trivet_is_text(const unsigned char *start, size_t count);

/* Whether a file is text of no kind that its first bytes show, as those of HTML do. */
bool trivet_is_plain_text(const void *start, size_t bytes);

/* Refuses a file by its kind, with a command that converts it if there is one. `wanted` is what it
 * should have held, such as "vectors". */
trivet_status trivet_refuse_file(const void *start, size_t bytes, const char *path,
                                 const char *wanted, trivet_error *error);
bool trivet_has_remedy(const void *start, size_t bytes);

/* The same for a kind that the caller found. `remedy` has FILE where the path goes. */
trivet_status trivet_refuse_kind(const char *description, const char *remedy, const char *path,
                                 trivet_error *error);

/* `endings` is such as "yaml yml". Case makes no difference. */
bool trivet_path_has_ending(const char *path, const char *endings);

#endif
