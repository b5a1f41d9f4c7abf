/* trivet_encoder_load: reads a folder's settings, then its tokeniser, then its weights. */
#include "formats/encoders/modules.h"
#include "formats/encoders/tokeniser_file.h"
#include "formats/encoders/weights.h"
#include "formats/io/support.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/sized.h"
#include "runtime/base/support.h"

#include <stdlib.h>
#include <sys/stat.h>

const char *trivet_encoder_file_name(size_t index) {
    static const char *const names[] = {"config.json",
                                        "modules.json",
                                        "1_Pooling/config.json",
                                        "sentence_bert_config.json",
                                        "config_sentence_transformers.json",
                                        "tokenizer_config.json",
                                        "tokenizer.json",
                                        "model.safetensors"};
    return index < TRIVET_COUNT(names) ? names[index] : NULL;
}

static trivet_override override_of(trivet_config *config, const char *key) {
    if (trivet_config_flag(config, key, false)) return TRIVET_OVERRIDE_ON;
    return trivet_config_flag(config, key, true) ? TRIVET_OVERRIDE_NONE : TRIVET_OVERRIDE_OFF;
}

/* Gives the model's length, and what replaces settings of tokenizer.json. */
static trivet_status read_tokeniser_config(const trivet_modules *modules, size_t *out_most_tokens,
                                           trivet_tokeniser_overrides *out_overrides,
                                           trivet_error *error) {
    trivet_config config;
    trivet_config_open(&config, modules->folder.text, "tokenizer_config.json",
                       TRIVET_CONFIG_OPTIONAL, error);
    trivet_config_expect(&config, "truncation_side", "right");
    trivet_config_expect_unset(&config, "split_special_tokens");
    trivet_config_expect_unset(&config, "auto_map");
    *out_most_tokens = modules->most_tokens
                           ? modules->most_tokens
                           : trivet_config_count(&config, "model_max_length", UINT32_MAX);
    *out_overrides = (trivet_tokeniser_overrides){.lowers = modules->lowers};
    /* Only transformers' two general classes take tokenizer.json as it is. */
    const char *class_name = trivet_config_string(&config, "tokenizer_class", "");
    if (strcmp(class_name, "PreTrainedTokenizerFast") != 0 &&
        strcmp(class_name, "TokenizersBackend") != 0) {
        out_overrides->lowercase = override_of(&config, "do_lower_case");
        out_overrides->strip_accents = override_of(&config, "strip_accents");
        out_overrides->chinese = override_of(&config, "tokenize_chinese_chars");
    }
    return trivet_config_close(&config);
}

static trivet_status check_tokeniser(const trivet_tokeniser *tokeniser,
                                     const trivet_network_shape *shape, trivet_error *error) {
    if (trivet_tokeniser_vocabulary(tokeniser) > shape->vocabulary)
        return REFUSE(error, FORMAT, "has %zu tokens, but config.json has a vocab_size of %zu",
                      trivet_tokeniser_vocabulary(tokeniser), shape->vocabulary);
    if (trivet_tokeniser_marks(tokeniser) >= shape->most_tokens)
        return REFUSE(error, FORMAT, "adds %zu tokens to each text, but the model's length is %zu",
                      trivet_tokeniser_marks(tokeniser), shape->most_tokens);
    return TRIVET_OK;
}

static trivet_status load_tokeniser(const char *folder, const trivet_tokeniser_overrides *overrides,
                                    const trivet_network_shape *shape,
                                    trivet_tokeniser **out_tokeniser, trivet_error *error) {
    const trivet_path path = trivet_path_in(folder, "tokenizer.json");
    trivet_bytes bytes = {0};
    size_t count = 0;
    trivet_status status = trivet_folder_read_json(path.text, &bytes, &count, error);
    if (status == TRIVET_OK)
        status = trivet_tokeniser_parse((const char *)bytes.data, count, overrides, out_tokeniser,
                                        error);
    free(bytes.data);
    if (status == TRIVET_OK) status = check_tokeniser(*out_tokeniser, shape, error);
    return trivet_prefix_path(path.text, status, error);
}

/* The caller frees the parts if this fails. */
static trivet_status load_parts(trivet_runtime *runtime, const trivet_modules *modules,
                                trivet_precision precision, trivet_encoder_parts *parts,
                                trivet_error *error) {
    const char *folder = modules->folder.text;
    trivet_architecture architecture = {0};
    TRIVET_TRY(trivet_architecture_read(folder, modules->is_bare, &architecture, error));
    size_t most_tokens;
    trivet_tokeniser_overrides overrides;
    TRIVET_TRY(read_tokeniser_config(modules, &most_tokens, &overrides, error));

    trivet_network_shape shape = architecture.shape;
    shape.precision = precision;
    shape.pooling = modules->pooling;
    shape.normalises = modules->normalises;
    shape.most_tokens = trivet_min(shape.most_tokens, most_tokens);
    shape.positions = trivet_first_position(architecture.numbering) + shape.most_tokens;
    const trivet_path config = trivet_path_in(folder, "config.json");
    TRIVET_TRY(trivet_prefix_path(config.text, trivet_network_check(&shape, error), error));

    parts->numbering = architecture.numbering;
    TRIVET_TRY(load_tokeniser(folder, &overrides, &shape, &parts->tokeniser, error));
    return trivet_weights_load(trivet_runtime_services(runtime), folder, &architecture, &shape,
                               &parts->network, error);
}

static trivet_status load(trivet_runtime *runtime, const char *folder,
                          const trivet_encoder_options *options, trivet_encoder **out_encoder,
                          trivet_error *error) {
    trivet_encoder_parts parts = {.name = options->name ? options->name : folder};
    trivet_modules modules;
    trivet_status status = trivet_modules_read(folder, options, &modules, error);
    if (status == TRIVET_OK)
        status = load_parts(runtime, &modules, options->precision, &parts, error);
    if (status == TRIVET_OK) {
        memcpy(parts.prefixes, modules.prefixes, sizeof parts.prefixes);
        status = trivet_prefix_path(
            folder, trivet_encoder_create(runtime, &parts, out_encoder, error), error);
    } else {
        trivet_tokeniser_destroy(parts.tokeniser);
    }
    trivet_modules_free(&modules);
    return status;
}

static trivet_status check_folder(const char *folder, trivet_error *error) {
    struct stat file;
    if (stat(folder, &file) != 0) return REFUSE_ERRNO(error, "cannot open");
    if (S_ISDIR(file.st_mode)) return TRIVET_OK;
    return REFUSE(error, ARGUMENT, "is a file; an encoder is the folder that holds config.json");
}

trivet_status trivet_encoder_load(trivet_runtime *runtime, const char *folder,
                                  const trivet_encoder_options *options,
                                  trivet_encoder **out_encoder, trivet_error *error) {
    TRIVET_REQUIRE(out_encoder, error);
    *out_encoder = NULL;
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(folder, error);
    trivet_encoder_options known;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_encoder_options, &known, options, error));
    if (known.precision != TRIVET_PRECISION_INT16 && known.precision != TRIVET_PRECISION_INT8)
        return REFUSE(error, ARGUMENT, "precision is %d, which is no trivet_precision",
                      (int)known.precision);
    TRIVET_TRY(trivet_prefix_path(folder, check_folder(folder, error), error));
    const trivet_float_mode mode = trivet_float_mode_enter();
    const trivet_status status = load(runtime, folder, &known, out_encoder, error);
    trivet_float_mode_leave(mode);
    return status;
}
