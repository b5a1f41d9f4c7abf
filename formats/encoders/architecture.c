#include "formats/encoders/architecture.h"

#include "formats/encoders/folder.h"
#include "runtime/base/support.h"

typedef struct family {
    const char *model_type, *tensor_prefix;
    size_t vocabulary; /* transformers' default */
    bool follows_padding, is_mpnet;
} family;

static const family families[] = {
    {"bert", "bert.", 30522, false, false},
    {"roberta", "roberta.", 50265, true, false},
    {"xlm-roberta", "roberta.", 30522, true, false},
    {"mpnet", "mpnet.", 30527, true, true},
};

static const family *family_of(trivet_config *config) {
    const char *type = trivet_config_string(config, "model_type", NULL);
    for (size_t i = 0; type && i < TRIVET_COUNT(families); i++)
        if (strcmp(type, families[i].model_type) == 0) return &families[i];
    if (type)
        TRIVET_CONFIG_REFUSE(
            config, UNSUPPORTED,
            "model_type is \"%s\"; only bert, roberta, xlm-roberta and mpnet are supported", type);
    else
        TRIVET_CONFIG_REFUSE(config, FORMAT, "has no model_type");
    return NULL;
}

static void refuse_task_heads(trivet_config *config) {
    static const char *const tasks[] = {"Classification", "QuestionAnswering", "MultipleChoice",
                                        "CausalLM", "LMHead"};
    const char *name =
        json_string_value(json_array_get(json_object_get(config->root, "architectures"), 0));
    for (size_t i = 0; name && i < TRIVET_COUNT(tasks); i++)
        if (strstr(name, tasks[i]))
            TRIVET_CONFIG_REFUSE(config, UNSUPPORTED,
                                 "the model is a %s, which is not a sentence encoder", name);
}

static void refuse_variants(trivet_config *config, const family *kind) {
    trivet_config_expect(config, "hidden_act", "gelu");
    trivet_config_expect(config, "position_embedding_type", "absolute");
    trivet_config_expect_unset(config, "is_decoder");
    trivet_config_expect_unset(config, "is_causal");
    trivet_config_expect_unset(config, "add_cross_attention");
    trivet_config_expect_unset(config, "pruned_heads");
    trivet_config_expect_unset(config, "quantization_config");
    trivet_config_expect_unset(config, "auto_map"); /* the model's own Python code */
    if (kind->is_mpnet && trivet_config_count(config, "relative_attention_num_buckets",
                                              TRIVET_MPNET_BUCKETS) != TRIVET_MPNET_BUCKETS)
        TRIVET_CONFIG_REFUSE(config, UNSUPPORTED, "relative_attention_num_buckets must be %d",
                             TRIVET_MPNET_BUCKETS);
}

/* The defaults are those of transformers. */
static trivet_architecture describe(trivet_config *config, const family *kind) {
    trivet_architecture described = {.tensor_prefix = kind->tensor_prefix};
    trivet_network_shape *shape = &described.shape;
    shape->vocabulary = trivet_config_count(config, "vocab_size", kind->vocabulary);
    shape->positions = trivet_config_count(config, "max_position_embeddings", 512);
    shape->layers = trivet_config_count(config, "num_hidden_layers", 12);
    shape->width = trivet_config_count(config, "hidden_size", 768);
    shape->heads = trivet_config_count(config, "num_attention_heads", 12);
    shape->inner_width = trivet_config_count(config, "intermediate_size", 3072);
    shape->epsilon = (float)trivet_config_number(config, "layer_norm_eps", 1e-12);
    shape->has_distance_bias = kind->is_mpnet;
    if (!kind->is_mpnet) described.token_types = trivet_config_count(config, "type_vocab_size", 2);
    if (!kind->is_mpnet && !described.token_types)
        TRIVET_CONFIG_REFUSE(config, FORMAT, "type_vocab_size is 0");

    size_t first_position = 0;
    if (kind->follows_padding) {
        /* MPNet's code does not read pad_token_id. */
        const size_t padding = kind->is_mpnet ? 1 : trivet_config_count(config, "pad_token_id", 1);
        described.numbering = (trivet_numbering){true, (uint32_t)padding};
        first_position = padding + 1;
    }
    if (shape->positions <= first_position)
        TRIVET_CONFIG_REFUSE(config, FORMAT,
                             "max_position_embeddings is %zu, but positions start at %zu",
                             shape->positions, first_position);
    shape->most_tokens = shape->positions - first_position;
    return described;
}

trivet_status trivet_architecture_read(const char *folder, bool is_bare,
                                       trivet_architecture *out_architecture, trivet_error *error) {
    trivet_config config;
    trivet_config_open(&config, folder, "config.json", TRIVET_CONFIG_REQUIRED, error);
    const family *kind = family_of(&config);
    if (kind) {
        if (is_bare) refuse_task_heads(&config);
        refuse_variants(&config, kind);
        *out_architecture = describe(&config, kind);
    }
    return trivet_config_close(&config);
}
