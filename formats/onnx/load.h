/* Models from ONNX. */
#ifndef TRIVET_FORMATS_ONNX_LOAD_H
#define TRIVET_FORMATS_ONNX_LOAD_H

#include <trivet/files.h>

#include "formats/io/source.h"

/* `path` is the source's, and tells where a second file of weights may be. */
trivet_status trivet_onnx_load(trivet_runtime *runtime, const char *path, trivet_source *source,
                               const trivet_model_load_options *options, trivet_model **out_model,
                               trivet_error *error);

#endif
