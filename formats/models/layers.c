#include "formats/models/layers.h"

#include <trivet/model.h>

#include "formats/io/support.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define KNOWN_LAYERS "only Linear, LayerNorm and BatchNorm1d layers are read"

static const char *const role_names[TRIVET_ROLE_COUNT] = {
    [TRIVET_ROLE_WEIGHT] = "weight",
    [TRIVET_ROLE_BIAS] = "bias",
    [TRIVET_ROLE_MEAN] = "running_mean",
    [TRIVET_ROLE_VARIANCE] = "running_var",
    [TRIVET_ROLE_BATCHES] = "num_batches_tracked",
};

static trivet_layer *find_layer(const trivet_layers *layers, const char *name, size_t length) {
    for (size_t i = 0; i < layers->count; i++) {
        const char *known = layers->items[i].name;
        if (strncmp(known, name, length) == 0 && !known[length]) return &layers->items[i];
    }
    return NULL;
}

static trivet_status add_layer(trivet_layers *layers, const char *name, size_t length,
                               trivet_error *error) {
    if (layers->count == TRIVET_MAX_STEPS)
        return REFUSE(error, LIMIT, "more than %d layers", TRIVET_MAX_STEPS);
    layers->items[layers->count].name = strndup(name, length);
    if (!layers->items[layers->count].name) return NO_MEMORY(error);
    layers->count++;
    return TRIVET_OK;
}

static trivet_status add_chosen(trivet_layers *layers, const char *name, trivet_error *error) {
    if (!name) return REFUSE(error, ARGUMENT, "a layer's name is NULL");
    if (find_layer(layers, name, strlen(name)))
        return REFUSE(error, ARGUMENT, "layer \"%s\" is named twice", name);
    return add_layer(layers, name, strlen(name), error);
}

/* "net.0.weight" has the role "weight" in the layer "net.0". */
static trivet_status add_tensor(trivet_layers *layers, const trivet_tensor *tensor,
                                bool only_chosen, trivet_error *error) {
    const char *dot = strrchr(tensor->name, '.');
    const size_t length = dot ? (size_t)(dot - tensor->name) : 0;
    trivet_layer *layer = find_layer(layers, tensor->name, length);
    if (!layer && only_chosen) return TRIVET_OK;
    if (!layer) {
        const trivet_status status = add_layer(layers, tensor->name, length, error);
        if (status != TRIVET_OK) return status;
        layer = &layers->items[layers->count - 1];
    }
    for (size_t role = 0; role < TRIVET_ROLE_COUNT; role++) {
        if (layer->tensors[role] || strcmp(dot ? dot + 1 : tensor->name, role_names[role]) != 0)
            continue;
        layer->tensors[role] = tensor;
        return TRIVET_OK;
    }
    return REFUSE(error, UNSUPPORTED, "tensor \"%s\" is no part of a known layer: " KNOWN_LAYERS,
                  tensor->name);
}

/* GroupNorm and the like have the same tensors as LayerNorm, so only a name tells them apart. */
static bool named_as_other_norm(const char *name) {
    static const char *const starts[] = {"bn", "batch", "gn", "group", "instance"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncasecmp(dot ? dot + 1 : name, starts[i], strlen(starts[i])) == 0) return true;
    return false;
}

static trivet_status identify(trivet_layer *layer, trivet_error *error) {
    const trivet_tensor *const *tensors = layer->tensors;
    const trivet_tensor *weight = tensors[TRIVET_ROLE_WEIGHT];
    const trivet_tensor *mean = tensors[TRIVET_ROLE_MEAN];
    if (mean && tensors[TRIVET_ROLE_VARIANCE]) {
        layer->kind = TRIVET_LAYER_BATCH_NORM;
        layer->inputs = layer->outputs = mean->columns;
    } else if (mean || tensors[TRIVET_ROLE_VARIANCE] || tensors[TRIVET_ROLE_BATCHES]) {
        return REFUSE(error, FORMAT, "layer \"%s\" lacks running_mean or running_var", layer->name);
    } else if (!weight) {
        return REFUSE(error, NOT_FOUND, "has no tensor \"%s.weight\"", layer->name);
    } else if (weight->rank == 2) {
        layer->kind = TRIVET_LAYER_LINEAR;
        layer->inputs = weight->columns;
        layer->outputs = weight->rows;
    } else if (weight->rank != 1) {
        return REFUSE(error, UNSUPPORTED, "tensor \"%s\" has %zu dimensions: " KNOWN_LAYERS,
                      weight->name, weight->rank);
    } else if (!tensors[TRIVET_ROLE_BIAS]) {
        return REFUSE(error, UNSUPPORTED,
                      "tensor \"%s\" is a vector with no bias, so it could be RMSNorm or PReLU; "
                      "if it is LayerNorm, add a bias of zeros",
                      weight->name);
    } else if (named_as_other_norm(layer->name)) {
        return REFUSE(error, UNSUPPORTED,
                      "layer \"%s\" seems to be GroupNorm, InstanceNorm, or BatchNorm without "
                      "running statistics; if it is LayerNorm, rename it",
                      layer->name);
    } else {
        layer->kind = TRIVET_LAYER_LAYER_NORM;
        layer->inputs = layer->outputs = weight->columns;
    }
    return TRIVET_OK;
}

static trivet_status check_shapes(const trivet_layer *layer, trivet_error *error) {
    if (!layer->inputs || !layer->outputs)
        return REFUSE(error, FORMAT, "layer \"%s\" has no inputs or no outputs", layer->name);
    if (layer->inputs > TRIVET_MAX_WIDTH || layer->outputs > TRIVET_MAX_WIDTH)
        return REFUSE(error, LIMIT, "layer \"%s\" is %zu x %zu; the limit on a width is %d",
                      layer->name, layer->outputs, layer->inputs, TRIVET_MAX_WIDTH);
    const size_t first = layer->kind == TRIVET_LAYER_LINEAR ? TRIVET_ROLE_BIAS : TRIVET_ROLE_WEIGHT;
    for (size_t role = first; role < TRIVET_ROLE_BATCHES; role++) {
        const trivet_tensor *vector = layer->tensors[role];
        if (vector && (vector->rank != 1 || vector->columns != layer->outputs))
            return REFUSE(error, FORMAT,
                          "tensor \"%s\" is not a vector of %zu numbers, one for each output "
                          "(weights are outputs x inputs, as in PyTorch)",
                          vector->name, layer->outputs);
    }
    return TRIVET_OK;
}

static trivet_status check_chain(const trivet_layers *layers, trivet_error *error) {
    for (size_t i = 1; i < layers->count; i++) {
        const trivet_layer *before = &layers->items[i - 1];
        const trivet_layer *layer = &layers->items[i];
        if (before->outputs != layer->inputs)
            return REFUSE(error, FORMAT, "layer \"%s\" takes %zu inputs, but \"%s\" gives %zu",
                          layer->name, layer->inputs, before->name, before->outputs);
    }
    return TRIVET_OK;
}

trivet_status trivet_layers_find(const trivet_safetensors *file, trivet_names chosen,
                                 trivet_layers *out_layers, trivet_error *error) {
    *out_layers = (trivet_layers){.items = calloc(TRIVET_MAX_STEPS, sizeof(trivet_layer))};
    if (!out_layers->items) return NO_MEMORY(error);
    if (!file->tensor_count) return REFUSE(error, FORMAT, "holds no tensors");
    trivet_status status = TRIVET_OK;
    for (size_t i = 0; status == TRIVET_OK && i < chosen.count; i++)
        status = add_chosen(out_layers, chosen.items[i], error);
    for (size_t i = 0; status == TRIVET_OK && i < file->tensor_count; i++)
        status = add_tensor(out_layers, &file->tensors[i], chosen.count > 0, error);
    for (size_t i = 0; status == TRIVET_OK && i < out_layers->count; i++) {
        status = identify(&out_layers->items[i], error);
        if (status == TRIVET_OK) status = check_shapes(&out_layers->items[i], error);
    }
    if (status == TRIVET_OK && !chosen.count) status = trivet_layers_order(out_layers, error);
    return status == TRIVET_OK ? check_chain(out_layers, error) : status;
}

void trivet_layers_free(trivet_layers *layers) {
    for (size_t i = 0; i < layers->count; i++) free(layers->items[i].name);
    free(layers->items);
}

void trivet_layers_list(const trivet_layers *layers, char *out_list, size_t capacity) {
    *out_list = '\0';
    for (size_t i = 0; i < layers->count; i++)
        trivet_list_append(out_list, capacity, layers->items[i].name);
}
