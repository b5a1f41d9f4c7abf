/* A tiny encoder's JSON files. */
#include "tests/encoder/tiny_files.h"

#include <limits.h>
#include <stdlib.h>

static const char *const words[] = {
    "account", "agent", "and",    "billing", "book",  "cancel",   "card",    "charged", "code",
    "email",   "error", "flight", "for",     "hello", "help",     "hotel",   "how",     "is",
    "login",   "me",    "money",  "my",      "order", "password", "passage", "payment", "query",
    "refund",  "reset", "search", "text",    "the",   "to",       "twice",   "want",    "was",
    "weather", "what",  "with",   "world",   "you"};

/* The vocabulary's parts, in order: each character starts a word, and then continues one. */
enum { SPECIALS = 5, CHARACTERS = '~' - '!' + 1, WORDS = sizeof words / sizeof *words };

#define SPACE_MARK "\\u2581"

void tiny_abort(const char *fault) {
    (void)fprintf(stderr, "tiny encoder: %s\n", fault);
    abort();
}

FILE *tiny_open(const char *folder, const char *name) {
    char path[PATH_MAX];
    TINY_REQUIRE(snprintf(path, sizeof path, "%s/%s", folder, name) > 0);
    FILE *file = fopen(path, "wb");
    TINY_REQUIRE(file);
    return file;
}

void tiny_close(FILE *file) { TINY_REQUIRE(!ferror(file) && fclose(file) == 0); }

size_t tiny_vocabulary(void) { return SPECIALS + 2 * CHARACTERS + WORDS; }

static const char *special(const tiny_model *model, size_t id) {
    static const char *const bert[] = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"};
    static const char *const others[] = {"<s>", "<pad>", "</s>", "<unk>", "<mask>"};
    return model->first_position ? others[id] : bert[id];
}

static void write_piece(const tiny_model *model, size_t id, FILE *file) {
    const bool is_unigram = model->options.is_unigram;
    const char *start = is_unigram ? SPACE_MARK : "";
    const char *later = is_unigram ? "" : "##";
    if (id < SPECIALS)
        (void)fprintf(file, "\"%s\"", special(model, id));
    else if (id < SPECIALS + 2 * CHARACTERS)
        (void)fprintf(file, "\"%s\\u%04zx\"", id < SPECIALS + CHARACTERS ? start : later,
                      '!' + (id - SPECIALS) % CHARACTERS);
    else
        (void)fprintf(file, "\"%s%s\"", start, words[id - SPECIALS - 2 * CHARACTERS]);
}

static void write_word_piece(const tiny_model *model, size_t unknown, FILE *file) {
    (void)fprintf(
        file,
        "\"normalizer\":{\"type\":\"BertNormalizer\",\"clean_text\":true,"
        "\"handle_chinese_chars\":true,\"strip_accents\":null,\"lowercase\":true},"
        "\"pre_tokenizer\":{\"type\":\"BertPreTokenizer\"},"
        "\"model\":{\"type\":\"WordPiece\",\"unk_token\":\"%s\","
        "\"continuing_subword_prefix\":\"##\",\"max_input_chars_per_word\":100,\"vocab\":",
        special(model, unknown));
    for (size_t id = 0; id < model->vocabulary; id++) {
        (void)fputc(id ? ',' : '{', file);
        write_piece(model, id, file);
        (void)fprintf(file, ":%zu", id);
    }
    (void)fputs("}}", file);
}

static void write_unigram(const tiny_model *model, size_t unknown, FILE *file) {
    (void)fprintf(file,
                  "\"normalizer\":null,\"pre_tokenizer\":{\"type\":\"Sequence\",\"pretokenizers\":["
                  "{\"type\":\"WhitespaceSplit\"},{\"type\":\"Metaspace\",\"replacement\":\"%s\","
                  "\"add_prefix_space\":true}]},"
                  "\"model\":{\"type\":\"Unigram\",\"unk_id\":%zu,\"vocab\":",
                  SPACE_MARK, unknown);
    for (size_t id = 0; id < model->vocabulary; id++) {
        (void)fputs(id ? ",[" : "[[", file);
        write_piece(model, id, file);
        (void)fputs(id < SPECIALS ? ",0.0]" : ",-5.0]", file);
    }
    (void)fputs("]}", file);
}

static void write_tokeniser(const tiny_model *model, FILE *file) {
    const size_t first = model->first_position ? 0 : 2;
    const size_t last = model->first_position ? 2 : 3;
    const size_t unknown = model->first_position ? 3 : 1;
    (void)fputs("{\"version\":\"1.0\",\"added_tokens\":", file);
    for (size_t id = 0; id < SPECIALS; id++)
        (void)fprintf(file,
                      "%c{\"id\":%zu,\"content\":\"%s\",\"special\":true,\"single_word\":false,"
                      "\"lstrip\":false,\"rstrip\":false,\"normalized\":false}",
                      id ? ',' : '[', id, special(model, id));
    (void)fprintf(file,
                  "],\"post_processor\":{\"type\":\"BertProcessing\",\"cls\":[\"%s\",%zu],"
                  "\"sep\":[\"%s\",%zu]},",
                  special(model, first), first, special(model, last), last);
    (model->options.is_unigram ? write_unigram : write_word_piece)(model, unknown, file);
    (void)fputc('}', file);
}

#define WRITE_FILE(folder, name, ...)            \
    do {                                         \
        FILE *written = tiny_open(folder, name); \
        (void)fprintf(written, __VA_ARGS__);     \
        tiny_close(written);                     \
    } while (0)

#define MODULE(path, name)                                                                       \
    "{\"name\":\"" name "\",\"path\":\"" path "\",\"type\":\"sentence_transformers.models." name \
    "\"}"

void tiny_write_json(const tiny_model *model, const char *folder) {
    const tiny_options *options = &model->options;
    WRITE_FILE(folder, "config.json",
               "{\"model_type\":\"%s\",\"vocab_size\":%zu,\"hidden_size\":%zu,"
               "\"num_hidden_layers\":%zu,\"num_attention_heads\":%zu,\"intermediate_size\":%zu,"
               "\"max_position_embeddings\":%zu,\"layer_norm_eps\":%s}",
               options->model_type, model->vocabulary, options->width, options->layers,
               options->heads, options->inner_width, model->first_position + options->most_tokens,
               model->first_position ? "1e-5" : "1e-12");
    WRITE_FILE(folder, "modules.json",
               "[" MODULE("", "Transformer") "," MODULE("1_Pooling", "Pooling") "%s]",
               options->keeps_length ? "" : "," MODULE("2_Normalize", "Normalize"));
    WRITE_FILE(folder, "1_Pooling/config.json",
               "{\"embedding_dimension\":%zu,\"pooling_mode\":\"%s\"}", options->width,
               options->pooling);
    WRITE_FILE(folder, "sentence_bert_config.json", "{\"max_seq_length\":%zu}",
               options->most_tokens);
    WRITE_FILE(folder, "config_sentence_transformers.json",
               "{\"prompts\":{\"query\":\"%s\",\"document\":\"%s\"}}",
               options->query_prompt ? options->query_prompt : "",
               options->document_prompt ? options->document_prompt : "");
    FILE *file = tiny_open(folder, "tokenizer.json");
    write_tokeniser(model, file);
    tiny_close(file);
}
