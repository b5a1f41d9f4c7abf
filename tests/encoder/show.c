/* Loads an encoder for the pytest files, and prints as JSON what it makes of each text.
 * Usage: show FOLDER PRECISION ROLE [TEXT...], with the enums as numbers. */
#include <trivet/trivet.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static trivet_status show(trivet_encoder *encoder, trivet_text_role role, trivet_text text,
                          trivet_error *error) {
    const trivet_encoder_info *info = trivet_encoder_describe(encoder);
    uint32_t *ids = malloc(info->most_tokens * sizeof *ids);
    float *vector = malloc(info->dimension * sizeof *vector);
    size_t count = 0;
    trivet_text_verdict verdict;
    trivet_encode_options options;
    trivet_encode_options_init(&options, sizeof options);
    options.role = role;
    options.verdicts = &verdict;
    trivet_status status = trivet_encoder_tokenise(encoder, text, role, ids, &count, NULL, error);
    if (status == TRIVET_OK)
        status = trivet_encoder_encode(encoder, &text, 1, &options, vector, error);
    if (status == TRIVET_OK) {
        printf("{\"verdict\":\"%s\",\"ids\":[", trivet_text_verdict_name(verdict));
        for (size_t i = 0; i < count; i++) printf("%s%" PRIu32, i ? "," : "", ids[i]);
        printf("],\"vector\":[");
        for (size_t i = 0; i < info->dimension; i++) printf("%s%.9g", i ? "," : "", vector[i]);
        printf("],\"fingerprint\":%" PRIu64 ",\"most_tokens\":%zu}\n", info->fingerprint,
               info->most_tokens);
    }
    free(ids);
    free(vector);
    return status;
}

int main(int count, char **arguments) {
    if (count < 4) return 2;
    trivet_runtime_options on_the_cpu;
    trivet_runtime_options_init(&on_the_cpu, sizeof on_the_cpu);
    on_the_cpu.backend = "cpu";
    trivet_encoder_options options;
    trivet_encoder_options_init(&options, sizeof options);
    options.precision = (trivet_precision)strtol(arguments[2], NULL, 10);
    const trivet_text_role role = (trivet_text_role)strtol(arguments[3], NULL, 10);

    trivet_runtime *runtime = NULL;
    trivet_encoder *encoder = NULL;
    trivet_error error;
    trivet_status status = trivet_runtime_create(&on_the_cpu, &runtime, &error);
    if (status == TRIVET_OK)
        status = trivet_encoder_load(runtime, arguments[1], &options, &encoder, &error);
    for (int i = 4; status == TRIVET_OK && i < count; i++)
        status = show(encoder, role, trivet_text_of(arguments[i]), &error);
    if (status != TRIVET_OK) printf("%s %s\n", trivet_status_name(status), error.message);
    trivet_encoder_destroy(encoder);
    trivet_runtime_destroy(runtime);
    return status == TRIVET_OK ? 0 : 3;
}
