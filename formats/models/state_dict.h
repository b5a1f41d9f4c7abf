/* Models from PyTorch's state_dict, in safetensors. */
#ifndef TRIVET_FORMATS_MODELS_STATE_DICT_H
#define TRIVET_FORMATS_MODELS_STATE_DICT_H

#include <trivet/files.h>

#include "formats/arrays/safetensors.h"

/* `file` has its header, and `source` stands at its data. */
trivet_status trivet_state_dict_load(trivet_runtime *runtime, trivet_source *source,
                                     trivet_safetensors *file,
                                     const trivet_model_load_options *options,
                                     trivet_model **out_model, trivet_error *error);

#endif
