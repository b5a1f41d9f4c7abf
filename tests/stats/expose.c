/* expose prometheus|json [NAME VALUE]...
 * Prints the statistics of a runtime that has made three cosine calls, in the user's locale. */
#include <trivet/trivet.h>

#include <locale.h>
#include <stdio.h>
#include <string.h>

enum { ROOM = 2 * TRIVET_MAX_LABELS };

int main(int count, char **arguments) {
    if (count < 2 || count > 2 + 2 * ROOM) return 2;
    (void)setlocale(LC_ALL, "");
    trivet_label labels[ROOM];
    trivet_stats_text_options options;
    trivet_stats_text_options_init(&options, sizeof options);
    options.labels = labels;
    for (int at = 2; at + 1 < count; at += 2)
        labels[options.label_count++] = (trivet_label){arguments[at], arguments[at + 1]};
    const trivet_stats_format format =
        strcmp(arguments[1], "json") ? TRIVET_STATS_PROMETHEUS : TRIVET_STATS_JSON;

    const float numbers[] = {1, 2, 3, 4};
    const trivet_matrix rows = trivet_matrix_of(numbers, 2, 2);
    float cosines[2];
    trivet_runtime *runtime = NULL;
    trivet_stats *stats = NULL;
    char *text = NULL;
    trivet_error error;
    trivet_status status = trivet_runtime_create(NULL, &runtime, &error);
    for (int call = 0; call < 3 && status == TRIVET_OK; call++)
        status = trivet_cosine_pairs(runtime, &rows, &rows, NULL, cosines, &error);
    if (status == TRIVET_OK) status = trivet_stats_create(runtime, &stats, &error);
    trivet_runtime_destroy(runtime);
    if (status == TRIVET_OK)
        status = trivet_stats_text_create(stats, format, &options, &text, &error);
    if (status == TRIVET_OK) (void)fputs(text, stdout);
    (void)fprintf(stderr, "%.1f %s\n", 0.5, status == TRIVET_OK ? "" : error.message);
    trivet_stats_text_destroy(text);
    trivet_stats_destroy(stats);
    return status != TRIVET_OK;
}
