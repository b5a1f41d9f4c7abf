/* Detects a file's format from its first bytes. */
#ifndef TRIVET_FORMATS_IO_DESCRIBE_H
#define TRIVET_FORMATS_IO_DESCRIBE_H

#include <trivet/base.h>

/* Detection reads at most this many bytes. */
enum { TRIVET_SIGNATURE_BYTES = 64 };

bool trivet_is_safetensors(const unsigned char *start, size_t count);
/* Test this first, because some .fvecs files begin like safetensors or a pickle. */
bool trivet_is_fvecs(const unsigned char *start, size_t count);
bool trivet_is_onnx(const unsigned char *start, size_t count);

#endif
