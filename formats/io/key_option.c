#include "formats/io/key_option.h"

#include "formats/io/support.h"

#include <stdio.h>

void trivet_name_list_add(trivet_name_list *list, const char *name) {
    char quoted[sizeof list->text];
    (void)snprintf(quoted, sizeof quoted, "\"%.200s\"", name);
    trivet_list_append(list->text, sizeof list->text, quoted);
    list->count++;
}

void trivet_key_option_found(trivet_key_option *option, size_t key) {
    if (option->found) option->found[key] = true;
    option->is_optional = true;
}

trivet_status trivet_key_option_check(const trivet_key_option *option,
                                      const trivet_name_list *known, trivet_error *error) {
    if (!option->keys.count || option->is_optional) return TRIVET_OK;
    return REFUSE(error, NOT_FOUND, "%s: there is no \"%.200s\"; the file %s %s", option->name,
                  option->keys.items[0], known->count ? "has" : "has no",
                  known->count ? known->text : "named parts");
}

trivet_status trivet_key_option_ask(const trivet_key_option *option, const char *noun,
                                    const trivet_name_list *candidates, trivet_error *error) {
    char given[TRIVET_MESSAGE_BYTES / 4] = "";
    if (option->keys.count)
        (void)snprintf(given, sizeof given, ", and \"%.200s\" does not", option->keys.items[0]);
    return REFUSE(error, FORMAT, "the %s may be any of %s; %s picks one%s", noun, candidates->text,
                  option->name, given);
}
