/* Turns a file's layers, and the activations between them, into a model's steps. */
#include "formats/models/loaders.h"

#include "formats/io/support.h"
#include "formats/models/layers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A list from the file's metadata, such as "relu, relu, softmax". */
typedef struct word_list {
    char *text;
    const char *words[TRIVET_MAX_STEPS + 1];
} word_list;

typedef struct loader {
    trivet_model_load_options options;
    trivet_source *source;
    trivet_safetensors *file;
    trivet_layers layers;
    word_list stored_layers, stored_activations;
    trivet_step *steps;
    float *folded[TRIVET_MAX_STEPS]; /* for each batch normalisation, its tensors in float32 */
} loader;

/* Fills `names` from the file's metadata, unless the caller gave some. */
static trivet_status default_to_metadata(const trivet_safetensors *file, const char *key,
                                         word_list *list, trivet_names *names,
                                         trivet_error *error) {
    if (names->count)
        return names->items ? TRIVET_OK : REFUSE(error, ARGUMENT, "the list of %s is NULL", key);
    const char *stored = trivet_safetensors_metadata(file, key);
    if (!stored) return TRIVET_OK;
    list->text = strdup(stored);
    if (!list->text) return NO_MEMORY(error);
    /* Skipping brackets and quotes accepts the output of json.dumps, and str() of a Python list. */
    static const char separators[] = ", []\"'";
    char *rest = NULL;
    names->items = list->words;
    for (char *word = strtok_r(list->text, separators, &rest);
         word && names->count <= TRIVET_MAX_STEPS; word = strtok_r(NULL, separators, &rest))
        list->words[names->count++] = word;
    return TRIVET_OK;
}

static trivet_status parse_alpha(const char *word, const char *number, trivet_step *step,
                                 trivet_error *error) {
    if (step->activation != TRIVET_ACTIVATION_LEAKY_RELU &&
        step->activation != TRIVET_ACTIVATION_ELU && step->activation != TRIVET_ACTIVATION_SOFTPLUS)
        return REFUSE(error, ARGUMENT,
                      "activation \"%s\": only leaky_relu, elu and softplus take an alpha", word);
    /* strtof would follow the host's locale. */
    json_t *alpha = json_loads(number, JSON_DECODE_ANY, NULL);
    const bool valid = json_is_number(alpha);
    step->alpha = (float)json_number_value(alpha);
    json_decref(alpha);
    if (valid) return TRIVET_OK;
    return REFUSE(error, ARGUMENT, "activation \"%s\": its alpha should be a number, such as 0.2",
                  word);
}

static trivet_status parse_activation(const char *word, trivet_step *step, trivet_error *error) {
    if (!word) return REFUSE(error, ARGUMENT, "an activation is NULL");
    const size_t length = strcspn(word, ":");
    char known[256] = "";
    for (int i = 0; trivet_activation_name((trivet_activation)i); i++) {
        const char *name = trivet_activation_name((trivet_activation)i);
        if (strlen(name) == length && strncasecmp(word, name, length) == 0) {
            step->activation = (trivet_activation)i;
            return word[length] ? parse_alpha(word, word + length + 1, step, error) : TRIVET_OK;
        }
        trivet_list_append(known, sizeof known, name);
    }
    return REFUSE(error, ARGUMENT, "unknown activation \"%s\"; the choices are %s", word, known);
}

static trivet_status start_steps(loader *load, trivet_error *error) {
    const trivet_names activations = load->options.activations;
    const size_t count = load->layers.count;
    if (activations.count != count) {
        char list[400];
        trivet_layers_list(&load->layers, list, sizeof list);
        if (!activations.count)
            return REFUSE(error, ARGUMENT,
                          "does not name its activations: give one for each of its %zu layers "
                          "(%s), with \"none\" where there is none",
                          count, list);
        return REFUSE(error, ARGUMENT,
                      "%zu activations for %zu layers (%s): give one for each, with \"none\" "
                      "where there is none",
                      activations.count, count, list);
    }
    load->steps = calloc(count, sizeof *load->steps);
    if (!load->steps) return NO_MEMORY(error);
    trivet_status status = TRIVET_OK;
    for (size_t i = 0; status == TRIVET_OK && i < count; i++) {
        trivet_step_init(&load->steps[i], sizeof *load->steps);
        status = parse_activation(activations.items[i], &load->steps[i], error);
    }
    return status;
}

/* At inference, batch normalisation only scales and shifts. */
static trivet_status fold_batch_norm(loader *load, size_t index, const trivet_matrix *tensors,
                                     trivet_error *error) {
    const size_t width = load->layers.items[index].outputs;
    float *values = load->folded[index] = calloc(TRIVET_ROLE_BATCHES * width, sizeof(float));
    if (!values) return NO_MEMORY(error);
    float *scale = values + TRIVET_ROLE_WEIGHT * width;
    float *shift = values + TRIVET_ROLE_BIAS * width;
    const float *mean = values + TRIVET_ROLE_MEAN * width;
    const float *variance = values + TRIVET_ROLE_VARIANCE * width;
    for (size_t i = 0; i < width; i++) scale[i] = 1;
    for (size_t role = 0; role < TRIVET_ROLE_BATCHES; role++) {
        const trivet_status status =
            trivet_matrix_copy(&tensors[role], values + role * width, error);
        if (status != TRIVET_OK) return status;
    }
    for (size_t i = 0; i < width; i++) {
        const double factor = scale[i] / sqrt((double)variance[i] + load->options.epsilon);
        scale[i] = (float)factor;
        shift[i] = (float)(shift[i] - mean[i] * factor);
    }
    trivet_step *step = &load->steps[index];
    step->kind = TRIVET_STEP_SCALE_SHIFT;
    step->scale = trivet_matrix_of(scale, 1, width);
    step->bias = trivet_matrix_of(shift, 1, width);
    return TRIVET_OK;
}

static trivet_status finish_step(loader *load, size_t index, trivet_error *error) {
    const trivet_layer *layer = &load->layers.items[index];
    trivet_matrix tensors[TRIVET_ROLE_BATCHES] = {0};
    for (size_t role = 0; role < TRIVET_ROLE_BATCHES; role++) {
        if (!layer->tensors[role]) continue;
        const trivet_status status =
            trivet_safetensors_view(load->file, layer->tensors[role], &tensors[role], error);
        if (status != TRIVET_OK) return status;
    }
    if (layer->kind == TRIVET_LAYER_BATCH_NORM) return fold_batch_norm(load, index, tensors, error);
    trivet_step *step = &load->steps[index];
    step->bias = tensors[TRIVET_ROLE_BIAS];
    if (layer->kind == TRIVET_LAYER_LINEAR) {
        step->weights = tensors[TRIVET_ROLE_WEIGHT];
    } else {
        step->kind = TRIVET_STEP_NORMALISE;
        step->scale = tensors[TRIVET_ROLE_WEIGHT];
        step->epsilon = load->options.epsilon;
    }
    return TRIVET_OK;
}

/* Makes every check that needs only the header before it reads the weights. */
static trivet_status read_steps(loader *load, trivet_error *error) {
    trivet_model_load_options *options = &load->options;
    trivet_safetensors *file = load->file;
    trivet_status status =
        default_to_metadata(file, "layers", &load->stored_layers, &options->layers, error);
    if (status == TRIVET_OK)
        status = default_to_metadata(file, "activations", &load->stored_activations,
                                     &options->activations, error);
    if (status == TRIVET_OK)
        status = trivet_layers_find(file, options->layers, &load->layers, error);
    if (status == TRIVET_OK) status = start_steps(load, error);
    if (status == TRIVET_OK) status = trivet_safetensors_read_data(load->source, file, error);
    for (size_t i = 0; status == TRIVET_OK && i < load->layers.count; i++)
        status = finish_step(load, i, error);
    return status;
}

static trivet_status create_model(trivet_runtime *runtime, const loader *load,
                                  trivet_model **out_model, trivet_error *error) {
    const trivet_status status =
        trivet_model_create(runtime, load->layers.items[0].inputs, load->steps, load->layers.count,
                            load->options.model, out_model, error);
    if (status != TRIVET_ERROR_ARGUMENT || !error) return status;
    char list[400];
    trivet_layers_list(&load->layers, list, sizeof list);
    return trivet_error_set(error, status, "%s (the steps, from 0, are the layers %s)",
                            error->message, list);
}

static void destroy_loader(loader *load) {
    for (size_t i = 0; i < load->layers.count; i++) free(load->folded[i]);
    free(load->steps);
    free(load->stored_activations.text);
    free(load->stored_layers.text);
    trivet_layers_free(&load->layers);
    free(load);
}

trivet_status trivet_state_dict_load(trivet_runtime *runtime, trivet_source *source,
                                     trivet_safetensors *file,
                                     const trivet_model_load_options *options,
                                     trivet_model **out_model, trivet_error *error) {
    loader *load = calloc(1, sizeof *load);
    if (!load) return NO_MEMORY(error);
    load->options = *options;
    load->source = source;
    load->file = file;
    trivet_status status = read_steps(load, error);
    if (status == TRIVET_OK) status = create_model(runtime, load, out_model, error);
    destroy_loader(load);
    return status;
}
