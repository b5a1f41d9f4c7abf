#include "formats/io/support.h"

#include <trivet/files.h>

#include <stdio.h>
#include <string.h>

enum { MAX_OPTIONS_BYTES = 4096 };

trivet_status trivet_prefix_path(const char *path, trivet_status status, trivet_error *error) {
    if (status != TRIVET_OK && error)
        trivet_error_set(error, status, "%s: %s", path, error->message);
    return status;
}

void trivet_list_append(char *list, size_t capacity, const char *item) {
    const size_t used = strlen(list);
    const int wanted = snprintf(list + used, capacity - used, "%s%s", used ? ", " : "", item);
    if ((size_t)wanted >= capacity - used) memcpy(list + capacity - sizeof "...", "...", 4);
}

static void fill_options(void *options, size_t size, const void *defaults) {
    if (!options || size < sizeof size) return;
    memset(options, 0, size);
    memcpy(options, defaults, smaller(size, *(const size_t *)defaults));
    *(size_t *)options = size;
}

void trivet_reader_options_init(trivet_reader_options *options, size_t size) {
    static const trivet_reader_options defaults = {.size = sizeof defaults, .descriptor = -1};
    fill_options(options, size, &defaults);
}

void trivet_writer_options_init(trivet_writer_options *options, size_t size) {
    static const trivet_writer_options defaults = {
        .size = sizeof defaults, .rows = TRIVET_ALL_ROWS, .descriptor = -1};
    fill_options(options, size, &defaults);
}

void trivet_model_load_options_init(trivet_model_load_options *options, size_t size) {
    static const trivet_model_load_options defaults = {.size = sizeof defaults, .epsilon = 1e-5F};
    fill_options(options, size, &defaults);
}

trivet_status trivet_options_take(void *known, const void *given, trivet_error *error) {
    if (!given) return TRIVET_OK;
    const size_t ours = *(const size_t *)known;
    const size_t theirs = *(const size_t *)given;
    if (theirs <= sizeof theirs || theirs > MAX_OPTIONS_BYTES || theirs % sizeof theirs)
        return REFUSE(error, ARGUMENT, "the options have size %zu: call their initialiser first",
                      theirs);
    for (size_t at = ours; at < theirs; at++)
        if (((const char *)given)[at])
            return REFUSE(error, UNSUPPORTED, "the options are for a later release than %s",
                          trivet_version());
    memcpy(known, given, smaller(ours, theirs));
    return TRIVET_OK;
}
