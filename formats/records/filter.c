#include "formats/records/filter.h"

#include "formats/records/fields.h"
#include "runtime/base/sized.h"

#include <math.h>

static bool read_ends(trivet_span json, trivet_exact_range *range) {
    if (*json.begin != '[') return false;
    trivet_cursor cursor = {.at = json.begin};
    double *ends[] = {&range->low, &range->high};
    trivet_span end;
    for (size_t at = 0; at < TRIVET_COUNT(ends); at++)
        if (!trivet_next_item(&cursor, &end) ||
            !(trivet_span_is(end, "null") || trivet_value_number(end, ends[at])))
            return false;
    return !trivet_next_item(&cursor, &end) && !cursor.expected && range->low <= range->high;
}

static bool read_ranges(trivet_json_reader *reader, const trivet_roster *roster,
                        trivet_filter *filter) {
    const trivet_key key = TRIVET_KEY_RANGES;
    trivet_member *members = NULL;
    size_t count = 0;
    if (!trivet_field_members(reader, key, &members, &count)) return false;
    if (!count) return true;
    trivet_exact_range *ranges = trivet_read_take(reader, count, sizeof *ranges);
    filter->exact_ranges = ranges;
    filter->exact_range_count = 0;
    for (size_t at = 0; ranges && at < count; at++) {
        if (trivet_span_is(members[at].value, "null")) continue;
        trivet_exact_range *range = &ranges[filter->exact_range_count++];
        *range = (trivet_exact_range){members[at].name, -INFINITY, INFINITY};
        if (roster && !trivet_member_check(reader, key, roster, range->attribute)) return false;
        if (!read_ends(members[at].value, range))
            return TRIVET_RECORD_FAIL(reader, VALUE, key,
                                      "the range of \"%.200s\" should be [low, high] in that "
                                      "order, with null for no bound",
                                      range->attribute);
    }
    return ranges;
}

bool trivet_record_filter(trivet_json_reader *reader, const trivet_roster *roster,
                          trivet_filter *filter) {
    const trivet_key exclusion = roster ? TRIVET_KEY_EXCLUDE_AGENTS : TRIVET_KEY_EXCLUDE;
    const trivet_key only = roster ? TRIVET_KEY_ONLY_AGENTS : TRIVET_KEY_ONLY;
    return trivet_field_names(reader, TRIVET_KEY_REQUIRE, &filter->require) &&
           trivet_field_names(reader, TRIVET_KEY_ANY, &filter->any) &&
           trivet_field_names(reader, TRIVET_KEY_FORBID, &filter->forbid) &&
           trivet_field_float(reader, TRIVET_KEY_MIN_SCORE, &filter->min_score) &&
           trivet_field_ids(reader, exclusion, &filter->excluded_given,
                            &filter->excluded_given_count) &&
           trivet_field_ids(reader, only, &filter->only_given, &filter->only_given_count) &&
           read_ranges(reader, roster, filter);
}

trivet_status trivet_json_read_filter(trivet_json_reader *reader, trivet_filter *out_filter,
                                      trivet_error *error) {
    trivet_read_forget_fault(reader);
    TRIVET_REQUIRE(reader, error);
    TRIVET_REQUIRE(out_filter, error);
    trivet_filter filter;
    TRIVET_TRY(TRIVET_READ_SIZED(trivet_filter, &filter, out_filter, error));
    const trivet_key_set keys = TRIVET_FILTER_KEYS | TRIVET_KEY_BIT(EXCLUDE) |
                                TRIVET_KEY_BIT(ONLY) | TRIVET_KEY_BIT(MAX_DISTANCE);
    if (trivet_read_begin(reader) && trivet_record_expect_one(reader, keys, "filter") &&
        trivet_record_filter(reader, NULL, &filter) &&
        trivet_field_float(reader, TRIVET_KEY_MAX_DISTANCE, &filter.max_distance))
        trivet_sized_write(out_filter, &filter);
    return trivet_read_end(reader, error);
}
