#include "cli/input/keys.h"

#include <trivet/libcsv.h>

/* So `--text-key train --text-key test` gives one file's two lists to the agents and the tasks. */
static size_t put_taken_last(key_choice *given) {
    const key_choice before = *given;
    size_t count = 0;
    for (int is_taken = 0; is_taken < 2; is_taken++)
        for (size_t at = 0; at < given->keys.count; at++) {
            if (before.is_taken[at] != is_taken) continue;
            given->order[count] = before.order[0] ? before.order[at] : given->keys.items[at];
            given->is_taken[count++] = is_taken;
        }
    return count;
}

static void choose(trivet_key_option *target, key_choice *given, bool has_later_file) {
    if (given->keys.count > MOST_KEYS)
        usage_error(NULL, "%s takes at most %d keys", target->name, MOST_KEYS);
    const size_t count = put_taken_last(given);
    target->keys = (trivet_names){given->order, count};
    target->is_optional = has_later_file || (count && given->is_taken[count - 1]);
    target->found = given->is_taken;
}

trivet_file_options keys_file_options(file_keys keys, const char *name) {
    trivet_file_options file_options;
    trivet_file_options_init(&file_options, sizeof file_options);
    file_options.path = name;
    file_options.split_csv = trivet_split_csv;
    file_options.id.name = "--id-key";
    file_options.text.name = "--text-key";
    file_options.vector.name = "--vector-key";
    file_options.label.name = "--label-key";
    if (!keys.choices) return file_options;
    choose(&file_options.id, &keys.choices->id, keys.later & KEY_ID);
    choose(&file_options.text, &keys.choices->text, keys.later & KEY_TEXT);
    choose(&file_options.vector, &keys.choices->vector, keys.later & KEY_VECTOR);
    choose(&file_options.label, &keys.choices->label, keys.later & KEY_LABEL);
    return file_options;
}
