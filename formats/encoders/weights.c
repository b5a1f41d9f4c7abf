#include "formats/encoders/weights.h"

#include <trivet/files.h>

#include "formats/arrays/safetensors.h"
#include "formats/encoders/folder.h"
#include "formats/io/support.h"
#include "runtime/base/matrix.h"
#include "runtime/base/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char weights_file[] = "model.safetensors";

/* Each array's name, without ".weight" or ".bias", and MPNet's name for it if that differs. */
static const struct {
    const char *usual, *mpnet;
} names[TRIVET_WEIGHTS_KINDS] = {
    [TRIVET_WEIGHTS_WORDS] = {"embeddings.word_embeddings", NULL},
    [TRIVET_WEIGHTS_POSITIONS] = {"embeddings.position_embeddings", NULL},
    [TRIVET_WEIGHTS_DISTANCES] = {"encoder.relative_attention_bias", NULL},
    [TRIVET_WEIGHTS_EMBEDDED_NORM] = {"embeddings.LayerNorm", NULL},
    [TRIVET_WEIGHTS_QUERY] = {"attention.self.query", "attention.attn.q"},
    [TRIVET_WEIGHTS_KEY] = {"attention.self.key", "attention.attn.k"},
    [TRIVET_WEIGHTS_VALUE] = {"attention.self.value", "attention.attn.v"},
    [TRIVET_WEIGHTS_MERGE] = {"attention.output.dense", "attention.attn.o"},
    [TRIVET_WEIGHTS_ATTENDED_NORM] = {"attention.output.LayerNorm", "attention.LayerNorm"},
    [TRIVET_WEIGHTS_EXPAND] = {"intermediate.dense", NULL},
    [TRIVET_WEIGHTS_CONTRACT] = {"output.dense", NULL},
    [TRIVET_WEIGHTS_FINISHED_NORM] = {"output.LayerNorm", NULL},
};

/* A tensor whose type and shape have been checked. */
typedef struct array {
    const trivet_tensor *tensor;
    trivet_type type;
    size_t item_bytes;
} array;

typedef struct weights {
    const trivet_architecture *architecture;
    trivet_source source; /* at the start of the data */
    trivet_safetensors file;
    const char *prefix;                                       /* of every tensor's name */
    array arrays[TRIVET_MAX_LAYERS][TRIVET_WEIGHTS_KINDS][2]; /* the weight, then the bias */
    float token_type[TRIVET_MAX_NETWORK_WIDTH];               /* the first; or zeros */
} weights;

enum { NAME_BYTES = 128 };

static const trivet_tensor *find(const weights *own, const char *stem, const char *ending,
                                 char out_name[NAME_BYTES]) {
    if (snprintf(out_name, NAME_BYTES, "%s%s.%s", own->prefix, stem, ending) < 0) return NULL;
    for (size_t i = 0; i < own->file.tensor_count; i++)
        if (strcmp(own->file.tensors[i].name, out_name) == 0) return &own->file.tensors[i];
    return NULL;
}

/* `rows` is 0 for a vector. */
static trivet_status locate(const weights *own, const char *stem, bool is_bias, size_t rows,
                            size_t columns, array *out_array, trivet_error *error) {
    char name[NAME_BYTES];
    /* Checkpoints that came from TensorFlow keep its names for a normalisation's arrays. */
    const trivet_tensor *tensor = find(own, stem, is_bias ? "beta" : "gamma", name);
    if (!tensor) tensor = find(own, stem, is_bias ? "bias" : "weight", name);
    if (!tensor) return REFUSE(error, FORMAT, "has no tensor \"%s\"", name);
    if (tensor->rank != (rows ? 2 : 1))
        return REFUSE(error, FORMAT, "tensor \"%s\" has %zu dimensions, and should have %d", name,
                      tensor->rank, rows ? 2 : 1);
    if (tensor->rows != trivet_max(rows, 1) || tensor->columns != columns)
        return REFUSE(error, FORMAT, "tensor \"%s\" is %zu x %zu, where config.json has %zu x %zu",
                      name, tensor->rows, tensor->columns, trivet_max(rows, 1), columns);
    trivet_matrix layout;
    TRIVET_TRY(trivet_tensor_describe(tensor, &layout, error));
    *out_array = (array){tensor, layout.type, (size_t)layout.column_stride};
    return TRIVET_OK;
}

static trivet_status locate_kind(weights *own, size_t layer, trivet_weights_kind kind,
                                 trivet_error *error) {
    const trivet_network_shape *shape = &own->architecture->shape;
    const size_t width = shape->width;
    const size_t sizes[TRIVET_WEIGHTS_KINDS][2] = {
        [TRIVET_WEIGHTS_WORDS] = {shape->vocabulary, width},
        [TRIVET_WEIGHTS_POSITIONS] = {shape->positions, width},
        [TRIVET_WEIGHTS_DISTANCES] = {TRIVET_MPNET_BUCKETS, shape->heads},
        [TRIVET_WEIGHTS_EMBEDDED_NORM] = {0, width},
        [TRIVET_WEIGHTS_QUERY] = {width, width},
        [TRIVET_WEIGHTS_KEY] = {width, width},
        [TRIVET_WEIGHTS_VALUE] = {width, width},
        [TRIVET_WEIGHTS_MERGE] = {width, width},
        [TRIVET_WEIGHTS_ATTENDED_NORM] = {0, width},
        [TRIVET_WEIGHTS_EXPAND] = {shape->inner_width, width},
        [TRIVET_WEIGHTS_CONTRACT] = {width, shape->inner_width},
        [TRIVET_WEIGHTS_FINISHED_NORM] = {0, width}};
    const size_t rows = sizes[kind][0];
    const size_t columns = sizes[kind][1];
    const char *stem =
        shape->has_distance_bias && names[kind].mpnet ? names[kind].mpnet : names[kind].usual;
    char in_layer[NAME_BYTES];
    if (kind >= TRIVET_WEIGHTS_QUERY) {
        (void)snprintf(in_layer, sizeof in_layer, "encoder.layer.%zu.%s", layer, stem);
        stem = in_layer;
    }
    array *pair = own->arrays[layer][kind];
    TRIVET_TRY(locate(own, stem, false, rows, columns, &pair[0], error));
    if (kind < TRIVET_WEIGHTS_EMBEDDED_NORM) return TRIVET_OK;
    return locate(own, stem, true, 0, rows ? rows : columns, &pair[1], error);
}

static trivet_status check_values(const array *from, size_t first, size_t count,
                                  const float *values, trivet_error *error) {
    /* Whole groups with no branch in them, which compilers vectorise even at -O2. */
    enum { GROUP = 64 };
    size_t at = 0;
    for (; at + GROUP <= count; at += GROUP) {
        int fit = 0;
        for (size_t i = 0; i < GROUP; i++) fit += trivet_is_fit_parameter(values[at + i]);
        if (fit != GROUP) break;
    }
    while (at < count && trivet_is_fit_parameter(values[at])) at++;
    if (at == count) return TRIVET_OK;
    return TRIVET_FAIL(error, isfinite(values[at]) ? TRIVET_ERROR_LIMIT : TRIVET_ERROR_FORMAT,
                       "tensor \"%s\" has %g at index %zu; a weight must be between -%d and %d",
                       from->tensor->name, (double)values[at], first + at, TRIVET_MAX_PARAMETER,
                       TRIVET_MAX_PARAMETER);
}

/* Any number of threads may call this at once. */
static trivet_status read_values(const weights *own, const array *from, size_t first, size_t count,
                                 float *out_values, trivet_error *error) {
    trivet_source source = own->source;
    source.position += from->tensor->begin + first * from->item_bytes;
    if (from->type == TRIVET_FLOAT32) {
        TRIVET_TRY(
            trivet_source_read(&source, count * sizeof(float), "the tensors", out_values, error));
        return check_values(from, first, count, out_values, error);
    }
    unsigned char bytes[16 << 10];
    trivet_matrix part = {
        .data = bytes, .rows = 1, .column_stride = (ptrdiff_t)from->item_bytes, .type = from->type};
    for (size_t done = 0; done < count; done += part.columns) {
        part.columns = trivet_min(count - done, sizeof bytes / from->item_bytes);
        TRIVET_TRY(trivet_source_read(&source, part.columns * from->item_bytes, "the tensors",
                                      bytes, error));
        trivet_matrix_read(&part, 0, 1, part.columns, out_values + done);
    }
    return check_values(from, first, count, out_values, error);
}

/* Half of MPNet's buckets are for keys after the query. In each half, distances up to 7 have a
 * bucket each, and later ones share a bucket for each factor of the square root of 2. */
static size_t bucket_of(ptrdiff_t query_less_key) {
    enum { HALF = TRIVET_MPNET_BUCKETS / 2, EXACT = HALF / 2 };
    const size_t distance = (size_t)labs(query_less_key);
    size_t bucket = trivet_min(distance, EXACT);
    for (size_t square = 2 * EXACT * EXACT; bucket < HALF - 1 && distance * distance >= square;
         square *= 2)
        bucket++;
    return query_less_key < 0 ? HALF + bucket : bucket;
}

static trivet_status read_distances(const weights *own, const array *from,
                                    const trivet_weights_request *request, float *out_rows,
                                    trivet_error *error) {
    const ptrdiff_t farthest = (ptrdiff_t)request->columns / 2;
    for (size_t head = request->first_row; head < request->first_row + request->rows; head++) {
        float biases[TRIVET_MPNET_BUCKETS];
        for (size_t bucket = 0; bucket < TRIVET_MPNET_BUCKETS; bucket++)
            TRIVET_TRY(read_values(own, from, bucket * from->tensor->columns + head, 1,
                                   &biases[bucket], error));
        for (ptrdiff_t distance = -farthest; distance <= farthest; distance++)
            *out_rows++ = biases[bucket_of(distance)];
    }
    return TRIVET_OK;
}

static trivet_status read_rows(void *context, const trivet_weights_request *request,
                               float *out_rows, trivet_error *error) {
    const weights *own = context;
    const size_t layer = request->kind >= TRIVET_WEIGHTS_QUERY ? request->layer : 0;
    const array *from = &own->arrays[layer][request->kind][request->is_bias];
    if (request->kind == TRIVET_WEIGHTS_DISTANCES)
        return read_distances(own, from, request, out_rows, error);
    const size_t first = request->first_row * request->columns;
    const size_t count = request->rows * request->columns;
    TRIVET_TRY(read_values(own, from, first, count, out_rows, error));
    if (request->kind != TRIVET_WEIGHTS_POSITIONS) return TRIVET_OK;
    for (float *row = out_rows; row < out_rows + count; row += request->columns)
        for (size_t i = 0; i < request->columns; i++) row[i] += own->token_type[i];
    return check_values(from, first, count, out_rows, error);
}

static trivet_status locate_all(weights *own, trivet_error *error) {
    const trivet_architecture *architecture = own->architecture;
    const trivet_network_shape *shape = &architecture->shape;
    char name[NAME_BYTES];
    own->prefix = architecture->tensor_prefix;
    if (!find(own, names[TRIVET_WEIGHTS_WORDS].usual, "weight", name)) own->prefix = "";
    for (size_t layer = 0; layer < shape->layers; layer++)
        for (int kind = layer ? TRIVET_WEIGHTS_QUERY : 0; kind < TRIVET_WEIGHTS_KINDS; kind++)
            if (kind != TRIVET_WEIGHTS_DISTANCES || shape->has_distance_bias)
                TRIVET_TRY(locate_kind(own, layer, (trivet_weights_kind)kind, error));
    if (!architecture->token_types) return TRIVET_OK;
    array types;
    TRIVET_TRY(locate(own, "embeddings.token_type_embeddings", false, architecture->token_types,
                      shape->width, &types, error));
    return read_values(own, &types, 0, shape->width, own->token_type, error);
}

static trivet_status open_weights(weights *own, const char *path, trivet_error *error) {
    trivet_source *source = &own->source;
    TRIVET_TRY(trivet_folder_open(path, source, error));
    if (!trivet_is_safetensors(source->start, source->start_count))
        return REFUSE(error, FORMAT, "is %s, not a safetensors file",
                      trivet_file_describe(source->start, source->start_count));
    TRIVET_TRY(trivet_safetensors_read_header(source, &own->file, error));
    trivet_source end = *source;
    end.position += own->file.data_bytes;
    TRIVET_TRY(trivet_safetensors_expect_end(&end, error));
    return locate_all(own, error);
}

static trivet_status refuse_other_forms(const char *folder, trivet_error *error) {
    static const struct {
        const char *name, *fault;
        bool changes_weights;
    } forms[] = {
        {"adapter_config.json", "adapters are not supported; merge it into the model", true},
        {"model.safetensors.index.json",
         "weights in shards are not supported; save the model as one model.safetensors", false},
        {"pytorch_model.bin",
         "PyTorch's format is not supported; save the model as model.safetensors", false}};
    const bool has_weights = trivet_folder_has(folder, weights_file);
    for (size_t i = 0; i < TRIVET_COUNT(forms); i++) {
        if (has_weights && !forms[i].changes_weights) continue;
        if (!trivet_folder_has(folder, forms[i].name)) continue;
        const trivet_path path = trivet_path_in(folder, forms[i].name);
        return REFUSE(error, UNSUPPORTED, "%s: %s", path.text, forms[i].fault);
    }
    return TRIVET_OK;
}

trivet_status trivet_weights_load(const trivet_services *services, const char *folder,
                                  const trivet_architecture *architecture,
                                  const trivet_network_shape *shape, trivet_network **out_network,
                                  trivet_error *error) {
    TRIVET_TRY(refuse_other_forms(folder, error));
    weights *own = calloc(1, sizeof *own);
    if (!own) return NO_MEMORY(error);
    own->architecture = architecture;
    const trivet_path path = trivet_path_in(folder, weights_file);
    const trivet_weights_source source = {read_rows, own};
    trivet_status status = open_weights(own, path.text, error);
    if (status == TRIVET_OK)
        status = trivet_network_create(services, shape, &source, out_network, error);
    trivet_safetensors_free(&own->file);
    trivet_source_close(&own->source);
    free(own);
    return trivet_prefix_path(path.text, status, error);
}
