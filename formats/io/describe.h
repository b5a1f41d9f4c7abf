/* Tells what a file is from its first bytes. trivet_file_describe puts it into words. */
#ifndef TRIVET_FORMATS_IO_DESCRIBE_H
#define TRIVET_FORMATS_IO_DESCRIBE_H

#include <trivet/base.h>

/* No more of a file than this is looked at. */
enum { TRIVET_TELLING_BYTES = 64 };

bool trivet_is_safetensors(const unsigned char *start, size_t count);
/* Ask this first: some .fvecs files begin much as safetensors or a pickle does. */
bool trivet_is_fvecs(const unsigned char *start, size_t count);
bool trivet_is_onnx(const unsigned char *start, size_t count);

#endif
