/* A tiny encoder's weights. */
#include "tests/encoder/tiny_files.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct tensor {
    char name[96];
    size_t rows, columns; /* no rows for a vector */
    float *values;
} tensor;

struct tiny_tensors {
    uint64_t random;
    size_t count;
    tensor items[];
};

static size_t size_of(const tensor *item) { return (item->rows ? item->rows : 1) * item->columns; }

/* Adds a tensor whose values are uniform within `reach` of `centre`. */
static float *add(tiny_model *model, const char *stem, const char *ending, size_t rows,
                  size_t columns, float centre, float reach) {
    struct tiny_tensors *all = model->tensors;
    tensor *item = &all->items[all->count++];
    *item = (tensor){.rows = rows, .columns = columns};
    TINY_REQUIRE(snprintf(item->name, sizeof item->name, "%s.%s", stem, ending) > 0);
    item->values = malloc(size_of(item) * sizeof(float));
    TINY_REQUIRE(item->values);
    for (size_t i = 0; i < size_of(item); i++) {
        all->random = all->random * 6364136223846793005U + 1442695040888963407U;
        item->values[i] = centre + reach * ((float)(all->random >> 40) * 0x1p-23F - 1);
    }
    return item->values;
}

/* With no `inputs`, it is a normalisation. */
static tiny_pair add_pair(tiny_model *model, const char *stem, size_t outputs, size_t inputs) {
    tiny_pair pair;
    pair.weight = inputs ? add(model, stem, "weight", outputs, inputs, 0, sqrtf(3 / (float)inputs))
                         : add(model, stem, "weight", 0, outputs, 1, 0.25F);
    pair.bias = add(model, stem, "bias", 0, outputs, 0, 0.125F);
    return pair;
}

static void add_layer(tiny_model *model, size_t index) {
    const size_t width = model->options.width;
    const size_t inner = model->options.inner_width;
    tiny_layer *layer = &model->layers[index];
    const struct {
        tiny_pair *pair;
        const char *usual, *mpnet;
        size_t outputs, inputs;
    } parts[] = {
        {&layer->query, "attention.self.query", "attention.attn.q", width, width},
        {&layer->key, "attention.self.key", "attention.attn.k", width, width},
        {&layer->value, "attention.self.value", "attention.attn.v", width, width},
        {&layer->merge, "attention.output.dense", "attention.attn.o", width, width},
        {&layer->attended_norm, "attention.output.LayerNorm", "attention.LayerNorm", width, 0},
        {&layer->expand, "intermediate.dense", "intermediate.dense", inner, width},
        {&layer->contract, "output.dense", "output.dense", width, inner},
        {&layer->finished_norm, "output.LayerNorm", "output.LayerNorm", width, 0}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        char stem[80];
        (void)snprintf(stem, sizeof stem, "encoder.layer.%zu.%s", index,
                       model->distances ? parts[i].mpnet : parts[i].usual);
        *parts[i].pair = add_pair(model, stem, parts[i].outputs, parts[i].inputs);
    }
}

static tiny_options with_defaults(const tiny_options *given) {
    tiny_options options = given ? *given : (tiny_options){0};
    if (!options.model_type) options.model_type = "bert";
    if (!options.layers) options.layers = 2;
    if (!options.width) options.width = 32;
    if (!options.heads) options.heads = 2;
    if (!options.inner_width) options.inner_width = 2 * options.width;
    if (!options.most_tokens) options.most_tokens = 32;
    if (!options.pooling) options.pooling = "mean";
    return options;
}

tiny_model *tiny_create(const tiny_options *options) {
    const tiny_options known = with_defaults(options);
    const bool is_bert = strcmp(known.model_type, "bert") == 0;
    tiny_model *model = malloc(sizeof *model);
    TINY_REQUIRE(model);
    *model = (tiny_model){
        .options = known,
        .vocabulary = tiny_vocabulary(),
        .first_position = is_bert ? 0 : 2,
        .epsilon = is_bert ? 1e-12F : 1e-5F,
        .layers = calloc(known.layers, sizeof *model->layers),
        .tensors = calloc(1, sizeof *model->tensors + (5 + 16 * known.layers) * sizeof(tensor))};
    TINY_REQUIRE(model->layers && model->tensors);
    model->tensors->random = known.seed * 0x9E3779B97F4A7C15U + 1;

    /* Words outweigh positions, so that texts with words in common are near each other. */
    model->words =
        add(model, "embeddings.word_embeddings", "weight", model->vocabulary, known.width, 0, 1);
    model->positions = add(model, "embeddings.position_embeddings", "weight",
                           model->first_position + known.most_tokens, known.width, 0, 0.25F);
    if (strcmp(known.model_type, "mpnet") == 0)
        model->distances =
            add(model, "encoder.relative_attention_bias", "weight", 32, known.heads, 0, 2);
    else
        model->token_type =
            add(model, "embeddings.token_type_embeddings", "weight", 2, known.width, 0, 0.125F);
    model->embedded_norm = add_pair(model, "embeddings.LayerNorm", known.width, 0);
    for (size_t i = 0; i < known.layers; i++) add_layer(model, i);
    return model;
}

void tiny_destroy(tiny_model *model) {
    for (size_t i = 0; i < model->tensors->count; i++) free(model->tensors->items[i].values);
    free(model->tensors);
    free(model->layers);
    free(model);
}

static void write_weights(const struct tiny_tensors *all, FILE *file) {
    uint64_t header_bytes = 0;
    TINY_REQUIRE(fseek(file, sizeof header_bytes, SEEK_SET) == 0);
    size_t offset = 0;
    for (const tensor *item = all->items; item < all->items + all->count; item++) {
        (void)fprintf(file, "%c\"%s\":{\"dtype\":\"F32\",\"shape\":[", offset ? ',' : '{',
                      item->name);
        if (item->rows) (void)fprintf(file, "%zu,", item->rows);
        const size_t end = offset + size_of(item) * sizeof(float);
        (void)fprintf(file, "%zu],\"data_offsets\":[%zu,%zu]}", item->columns, offset, end);
        offset = end;
    }
    (void)fputc('}', file);
    header_bytes = (uint64_t)ftell(file) - sizeof header_bytes;
    for (const tensor *item = all->items; item < all->items + all->count; item++)
        (void)fwrite(item->values, sizeof(float), size_of(item), file);
    TINY_REQUIRE(fseek(file, 0, SEEK_SET) == 0);
    (void)fwrite(&header_bytes, sizeof header_bytes, 1, file);
}

void tiny_write(const tiny_model *model, const char *folder) {
    char pooling[PATH_MAX];
    TINY_REQUIRE(snprintf(pooling, sizeof pooling, "%s/1_Pooling", folder) > 0);
    TINY_REQUIRE(mkdir(folder, 0777) == 0 || errno == EEXIST);
    TINY_REQUIRE(mkdir(pooling, 0777) == 0 || errno == EEXIST);
    tiny_write_json(model, folder);
    FILE *file = tiny_open(folder, "model.safetensors");
    write_weights(model->tensors, file);
    tiny_close(file);
}

static void remove_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    TINY_REQUIRE(snprintf(path, sizeof path, "%s/%s", folder, name) > 0);
    TINY_REQUIRE(remove(path) == 0 || errno == ENOENT);
}

void tiny_remove(const char *folder) {
    for (size_t i = 0; trivet_encoder_file_name(i); i++)
        remove_in(folder, trivet_encoder_file_name(i));
    remove_in(folder, "1_Pooling");
    remove_in(folder, "");
}

trivet_encoder *tiny_load(const tiny_model *model, trivet_runtime *runtime,
                          const trivet_encoder_options *options) {
    trivet_encoder_options named;
    trivet_encoder_options_init(&named, sizeof named);
    if (options) named = *options;
    if (!named.name) named.name = "tiny";
    char folder[] = P_tmpdir "/trivet-tiny-XXXXXX";
    TINY_REQUIRE(mkdtemp(folder));
    tiny_write(model, folder);
    trivet_encoder *encoder;
    trivet_error error;
    const trivet_status status = trivet_encoder_load(runtime, folder, &named, &encoder, &error);
    tiny_remove(folder);
    if (status != TRIVET_OK) tiny_abort(error.message);
    return encoder;
}

trivet_encoder *tiny_encoder(trivet_runtime *runtime, const tiny_options *options,
                             trivet_precision precision) {
    trivet_encoder_options load;
    trivet_encoder_options_init(&load, sizeof load);
    load.precision = precision;
    tiny_model *model = tiny_create(options);
    trivet_encoder *encoder = tiny_load(model, runtime, &load);
    tiny_destroy(model);
    return encoder;
}
