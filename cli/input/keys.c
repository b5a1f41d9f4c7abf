#include "cli/input/keys.h"

#include <trivet/libcsv.h>

static void choose(trivet_key_option *target, key_choice *given, bool has_later_file) {
    target->keys = given->keys;
    target->is_optional = given->is_found || has_later_file;
    target->found = &given->is_found;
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
