#include "formats/records/catalogues/groups.h"

#include <jansson.h>
#include <stdlib.h>
#include <utf8proc.h>

/* Ids are compared byte for byte, but in a column that people typed, "Billing" and "billing." are
 * likely one label. */
static void warn_if_alike(trivet_groups *groups, trivet_json_reader *reader, const char *label) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)label);
    if (!folded) return;
    for (size_t length = strlen(folded); length > 1 && strchr(" .,;:", folded[length - 1]);)
        folded[--length] = '\0';
    const char *earlier = json_string_value(json_object_get(groups->folded, folded));
    if (!earlier)
        (void)json_object_set_new_nocheck(groups->folded, folded, json_string_nocheck(label));
    else if (trivet_record_should_warn(reader, "\"alike\""))
        trivet_record_warn(reader, trivet_record_here(reader), "label",
                           "\"%.200s\" and \"%.200s\" are two agents, though they differ only in "
                           "case, in punctuation or in Unicode's form",
                           earlier + 1, label + 1);
    free(folded);
}

bool trivet_groups_find(trivet_groups *groups, trivet_json_reader *reader, trivet_span label,
                        size_t *out_number) {
    if (!groups->numbers) *groups = (trivet_groups){json_object(), json_object()};
    /* The first byte tells 7 from "7". */
    char *key = malloc(trivet_span_length(label) + 2);
    if (!key) return trivet_read_allocated(reader, NULL);
    size_t length = 0;
    const bool is_string = *label.begin == '"' && !trivet_unescape(label, key + 1, &length) &&
                           strlen(key + 1) == length;
    *key = is_string ? '"' : '#';
    if (!is_string) *(char *)mempcpy(key + 1, label.begin, trivet_span_length(label)) = '\0';
    const json_t *known = json_object_get(groups->numbers, key);
    *out_number = known ? (size_t)json_integer_value(known) : json_object_size(groups->numbers);
    const bool is_listed =
        known || json_object_set_new_nocheck(groups->numbers, key,
                                             json_integer((json_int_t)*out_number)) == 0;
    if (!known) warn_if_alike(groups, reader, key);
    free(key);
    return trivet_read_allocated(reader, is_listed ? groups : NULL);
}

void trivet_groups_clear(trivet_groups *groups) {
    json_decref(groups->numbers);
    json_decref(groups->folded);
}
