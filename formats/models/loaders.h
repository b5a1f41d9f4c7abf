/* The readers of other frameworks' models. The caller adds the path to error messages. */
#ifndef TRIVET_FORMATS_MODELS_LOADERS_H
#define TRIVET_FORMATS_MODELS_LOADERS_H

#include <trivet/files.h>

#include "formats/arrays/safetensors.h"

/* Loads a PyTorch state_dict. `file` holds the header, and `source` is at the tensors' data. */
trivet_status trivet_state_dict_load(trivet_runtime *runtime, trivet_source *source,
                                     trivet_safetensors *file,
                                     const trivet_model_load_options *options,
                                     trivet_model **out_model, trivet_error *error);

/* Loads an ONNX model. `path` names the source, and is used to find external weight files. */
trivet_status trivet_onnx_load(trivet_runtime *runtime, const char *path, trivet_source *source,
                               const trivet_model_load_options *options, trivet_model **out_model,
                               trivet_error *error);

#endif
