#include "formats/encoders/modules.h"

#include "runtime/base/support.h"

static const char prompts_file[] = "config_sentence_transformers.json";

static bool is_string(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static const char *prompt_named(const json_t *prompts, const char *name) {
    const char *prompt = json_string_value(json_object_get(prompts, name));
    return prompt ? prompt : "";
}

static void choose_prompts(trivet_config *config, trivet_modules *modules) {
    json_t *prompts = modules->prompts = json_incref(json_object_get(config->root, "prompts"));
    if (prompts && !json_is_null(prompts) && !json_is_object(prompts))
        TRIVET_CONFIG_REFUSE(config, FORMAT, "prompts must be an object");
    for (void *at = json_object_iter(prompts); at; at = json_object_iter_next(prompts, at))
        if (!json_is_string(json_object_iter_value(at)) &&
            !json_is_null(json_object_iter_value(at)))
            TRIVET_CONFIG_REFUSE(config, FORMAT, "the prompt \"%s\" must be a string",
                                 json_object_iter_key(at));

    const char *usual = trivet_config_string(config, "default_prompt_name", NULL);
    if (usual) modules->prefixes[TRIVET_TEXT_PLAIN] = prompt_named(prompts, usual);
    if (usual && !json_object_get(prompts, usual) && strcmp(usual, "query") != 0 &&
        strcmp(usual, "document") != 0)
        TRIVET_CONFIG_REFUSE(config, FORMAT, "default_prompt_name is \"%s\", but no prompt is",
                             usual);
    modules->prefixes[TRIVET_TEXT_QUERY] = prompt_named(prompts, "query");
    /* sentence-transformers saves an empty "document" even beside a "passage", so skip those. */
    static const char *const names[] = {"document", "passage", "corpus"};
    for (size_t i = 0; i < TRIVET_COUNT(names) && !*modules->prefixes[TRIVET_TEXT_DOCUMENT]; i++)
        modules->prefixes[TRIVET_TEXT_DOCUMENT] = prompt_named(prompts, names[i]);
}

static trivet_status read_prompts(const char *folder, const trivet_encoder_options *options,
                                  trivet_modules *modules, trivet_error *error) {
    trivet_config config;
    trivet_config_open(&config, folder, prompts_file, TRIVET_CONFIG_OPTIONAL, error);
    trivet_config_expect(&config, "model_type", "SentenceTransformer");
    trivet_config_expect_unset(&config, "truncate_dim");
    choose_prompts(&config, modules);
    if (options->query_prefix) modules->prefixes[TRIVET_TEXT_QUERY] = options->query_prefix;
    if (options->document_prefix)
        modules->prefixes[TRIVET_TEXT_DOCUMENT] = options->document_prefix;
    return trivet_config_close(&config);
}

/* Older releases save a flag for each mode, and later ones a name or a list of names. */
static const char *pooling_mode(trivet_config *config) {
    static const char *const flags[][2] = {
        {"pooling_mode_cls_token", "cls"},
        {"pooling_mode_max_tokens", "max"},
        {"pooling_mode_mean_tokens", "mean"},
        {"pooling_mode_mean_sqrt_len_tokens", "mean_sqrt_len_tokens"},
        {"pooling_mode_weightedmean_tokens", "weightedmean"},
        {"pooling_mode_lasttoken", "lasttoken"}};
    const json_t *list = json_object_get(config->root, "pooling_mode");
    size_t count = json_array_size(list);
    const char *mode = json_string_value(json_array_get(list, 0));
    if (!mode) mode = trivet_config_string(config, "pooling_mode", NULL);
    const bool is_named = mode;
    for (size_t i = 0; !is_named && i < TRIVET_COUNT(flags); i++)
        if (trivet_config_flag(config, flags[i][0], false)) {
            mode = flags[i][1];
            count++;
        }
    if (count > 1)
        TRIVET_CONFIG_REFUSE(config, UNSUPPORTED,
                             "joins %zu pooling modes; only one at a time is supported", count);
    return mode ? mode : "mean";
}

static trivet_status read_pooling(const char *folder, trivet_modules *modules,
                                  trivet_error *error) {
    static const char *const names[] = {[TRIVET_POOLING_MEAN] = "mean",
                                        [TRIVET_POOLING_FIRST] = "cls",
                                        [TRIVET_POOLING_MAX] = "max"};
    trivet_config config;
    trivet_config_open(&config, folder, "config.json", TRIVET_CONFIG_REQUIRED, error);
    const char *mode = pooling_mode(&config);
    size_t found = 0;
    while (found < TRIVET_COUNT(names) && strcmp(mode, names[found]) != 0) found++;
    if (found < TRIVET_COUNT(names))
        modules->pooling = (trivet_pooling)found;
    else
        TRIVET_CONFIG_REFUSE(&config, UNSUPPORTED,
                             "the pooling mode is \"%s\"; only mean, cls and max are supported",
                             mode);
    if (!trivet_config_flag(&config, "include_prompt", true))
        for (size_t role = 0; role < TRIVET_TEXT_ROLES; role++)
            if (*modules->prefixes[role])
                TRIVET_CONFIG_REFUSE(
                    &config, UNSUPPORTED,
                    "include_prompt is false, which is not supported with a prefix");
    return trivet_config_close(&config);
}

static trivet_status read_normalising(const char *folder, trivet_modules *modules,
                                      trivet_error *error) {
    modules->normalises = true;
    trivet_config config;
    trivet_config_open(&config, folder, "config.json", TRIVET_CONFIG_OPTIONAL, error);
    trivet_config_expect(&config, "module_input_name", "sentence_embedding");
    trivet_config_expect(&config, "module_output_name", "sentence_embedding");
    return trivet_config_close(&config);
}

/* Any other member is an argument that changes how the network is loaded or run. */
static void refuse_other_arguments(trivet_config *config) {
    static const char *const known[] = {"max_seq_length",     "do_lower_case", "transformer_task",
                                        "module_output_name", "unpad_inputs",  "modality_config"};
    for (void *at = json_object_iter(config->root); at;
         at = json_object_iter_next(config->root, at)) {
        size_t i = 0;
        while (i < TRIVET_COUNT(known) && strcmp(json_object_iter_key(at), known[i]) != 0) i++;
        if (i == TRIVET_COUNT(known)) trivet_config_expect_unset(config, json_object_iter_key(at));
    }
    trivet_config_expect(config, "transformer_task", "feature-extraction");
    trivet_config_expect(config, "module_output_name", "token_embeddings");
    const json_t *inputs = json_object_get(config->root, "modality_config");
    const json_t *text = json_object_get(inputs, "text");
    if (json_object_size(inputs) != 1 || !is_string(json_object_get(text, "method"), "forward") ||
        !is_string(json_object_get(text, "method_output_name"), "last_hidden_state"))
        trivet_config_expect_unset(config, "modality_config");
}

static trivet_status read_transformer(const char *folder, trivet_modules *modules,
                                      trivet_error *error) {
    static const char *const names[] = {"sentence_bert_config.json", "sentence_roberta_config.json",
                                        "sentence_xlm-roberta_config.json"};
    modules->folder = trivet_path_in(folder, "");
    size_t name = 0;
    while (name + 1 < TRIVET_COUNT(names) && !trivet_folder_has(folder, names[name])) name++;
    trivet_config config;
    trivet_config_open(&config, folder, names[name], TRIVET_CONFIG_OPTIONAL, error);
    refuse_other_arguments(&config);
    modules->lowers = trivet_config_flag(&config, "do_lower_case", false);
    modules->most_tokens = trivet_config_count(&config, "max_seq_length", 0);
    if (!trivet_config_count(&config, "max_seq_length", 1))
        TRIVET_CONFIG_REFUSE(&config, FORMAT, "max_seq_length is 0");
    return trivet_config_close(&config);
}

/* The modules that are supported, in their order. The last is optional. */
static const struct {
    const char *class_name;
    trivet_status (*read)(const char *folder, trivet_modules *modules, trivet_error *error);
} steps[] = {{".Transformer", read_transformer},
             {".Pooling", read_pooling},
             {".Normalize", read_normalising}};

static const char *module_string(const trivet_config *list, size_t index, const char *key) {
    return json_string_value(json_object_get(json_array_get(list->root, index), key));
}

static void check_module(trivet_config *list, size_t index) {
    static const char package[] = "sentence_transformers.";
    const char *type = module_string(list, index, "type");
    const char *path = module_string(list, index, "path");
    if (!type || !path)
        TRIVET_CONFIG_REFUSE(list, FORMAT, "module %zu lacks a type or a path", index);
    else if (*path == '/' || strstr(path, ".."))
        TRIVET_CONFIG_REFUSE(list, FORMAT, "the path \"%s\" leads out of the model's folder", path);
    else if (index >= TRIVET_COUNT(steps) || strncmp(type, package, strlen(package)) != 0 ||
             strcmp(strrchr(type, '.'), steps[index].class_name) != 0)
        TRIVET_CONFIG_REFUSE(list, UNSUPPORTED,
                             "module %zu is %s; only Transformer, Pooling and Normalize are "
                             "supported, in that order",
                             index, type);
}

static trivet_status read_list(const char *folder, trivet_modules *modules, trivet_error *error) {
    trivet_config list;
    trivet_config_open(&list, folder, "modules.json", TRIVET_CONFIG_LIST, error);
    const size_t count = json_array_size(list.root);
    for (size_t i = 0; i < count; i++) check_module(&list, i);
    if (count < 2) TRIVET_CONFIG_REFUSE(&list, UNSUPPORTED, "lists no Pooling module");
    trivet_status status = TRIVET_OK;
    for (size_t i = 0; list.status == TRIVET_OK && status == TRIVET_OK && i < count; i++) {
        const trivet_path path = trivet_path_in(folder, module_string(&list, i, "path"));
        status = steps[i].read(path.text, modules, error);
    }
    TRIVET_TRY(trivet_config_close(&list));
    return status;
}

trivet_status trivet_modules_read(const char *folder, const trivet_encoder_options *options,
                                  trivet_modules *out_modules, trivet_error *error) {
    /* A folder that has lost only its modules.json must not pass for a bare one. */
    const bool is_bare = !trivet_folder_has(folder, "modules.json") &&
                         !trivet_folder_has(folder, "1_Pooling/config.json") &&
                         !trivet_folder_has(folder, "sentence_bert_config.json") &&
                         !trivet_folder_has(folder, prompts_file);
    *out_modules = (trivet_modules){.is_bare = is_bare,
                                    .folder = trivet_path_in(folder, ""),
                                    .pooling = TRIVET_POOLING_MEAN,
                                    .prefixes = {"", "", ""}};
    TRIVET_TRY(read_prompts(folder, options, out_modules, error));
    return is_bare ? TRIVET_OK : read_list(folder, out_modules, error);
}

void trivet_modules_free(trivet_modules *modules) { json_decref(modules->prompts); }
