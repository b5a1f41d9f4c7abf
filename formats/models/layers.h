/* The layers that a PyTorch state_dict's tensors make up, and the order that they run in. */
#ifndef TRIVET_FORMATS_MODELS_LAYERS_H
#define TRIVET_FORMATS_MODELS_LAYERS_H

#include "formats/arrays/safetensors.h"

typedef enum trivet_tensor_role {
    TRIVET_ROLE_WEIGHT,
    TRIVET_ROLE_BIAS,
    TRIVET_ROLE_MEAN,
    TRIVET_ROLE_VARIANCE,
    TRIVET_ROLE_BATCHES, /* a count from training, which changes no result */
    TRIVET_ROLE_COUNT
} trivet_tensor_role;

typedef enum trivet_layer_kind {
    TRIVET_LAYER_LINEAR,
    TRIVET_LAYER_LAYER_NORM,
    TRIVET_LAYER_BATCH_NORM
} trivet_layer_kind;

typedef struct trivet_layer {
    char *name;
    trivet_layer_kind kind;
    size_t inputs, outputs;
    const trivet_tensor *tensors[TRIVET_ROLE_COUNT]; /* NULL where the layer has none */
} trivet_layer;

typedef struct trivet_layers {
    trivet_layer *items;
    size_t count;
} trivet_layers;

/* Finds the `chosen` layers or, if that is empty, all of them: at least one, in running order, each
 * as wide as the next needs. They point into `file`. Free them even if this fails. */
trivet_status trivet_layers_find(const trivet_safetensors *file, trivet_names chosen,
                                 trivet_layers *out_layers, trivet_error *error);

void trivet_layers_free(trivet_layers *layers);

/* Lists the layers' names, for a message. */
void trivet_layers_list(const trivet_layers *layers, char *out_list, size_t capacity);

/* Puts layers into the one order that their names and shapes allow, or fails. */
trivet_status trivet_layers_order(trivet_layers *layers, trivet_error *error);

#endif
