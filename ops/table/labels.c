#include "ops/table/labels.h"

#include "ops/collection/attributes.h"
#include "ops/collection/write/items.h"
#include "ops/collection/write/tagging.h"

trivet_status trivet_about_row(size_t index, trivet_status status, trivet_error *error) {
    if (status == TRIVET_OK || status == TRIVET_ERROR_CANCELLED || !error) return status;
    return TRIVET_FAIL(error, status, "row %zu: %s", index, error->message);
}

trivet_status trivet_row_labels_read_columns(trivet_row_labels *labels,
                                             const trivet_collection *collection,
                                             const trivet_attribute_column *columns, size_t count,
                                             trivet_error *error) {
    if (count && !columns) return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "attributes is NULL");
    for (size_t at = 0; at < count; at++) {
        size_t attribute;
        TRIVET_TRY(trivet_attribute_find(collection, columns[at].name, "", &attribute, error));
        if (labels->values[attribute] || !columns[at].values)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "attribute \"%.200s\" %s",
                               columns[at].name,
                               columns[at].values ? "is repeated" : "has NULL for its values");
        labels->values[attribute] = columns[at].values;
    }
    return TRIVET_OK;
}

size_t trivet_row_labels_count_tags(const trivet_row_labels *labels, size_t rows) {
    size_t count = 0;
    for (size_t at = 0; labels->tags && at < rows; at++)
        count += trivet_min(labels->tags[at].count, TRIVET_MAX_TAGS);
    return count;
}

static trivet_status write_values(const trivet_row_labels *labels, size_t index,
                                  trivet_write *write, size_t row, trivet_error *error) {
    const trivet_name_set *attributes = &write->collection->attributes;
    for (size_t at = 0; at < attributes->count; at++) {
        const double *values = labels->values[at];
        if (!values && !labels->is_whole) continue;
        const double value = values ? values[index * labels->value_stride] : NAN;
        const trivet_status status =
            isnan(value) ? TRIVET_OK : trivet_check_magnitude(value, "value", error);
        if (status != TRIVET_OK)
            return TRIVET_FAIL(error, status, "attribute \"%.200s\": %s", attributes->names[at],
                               error ? error->message : "");
        trivet_write_attribute(write, row, at, value);
    }
    return TRIVET_OK;
}

trivet_status trivet_row_labels_write(const trivet_row_labels *labels, size_t index,
                                      trivet_write *write, size_t row, bool is_new,
                                      trivet_error *error) {
    if (!is_new) {
        trivet_write_stamp_item(write, row);
        if (labels->tags || labels->is_whole) trivet_write_clear_tags(write, row, row + 1);
        if (labels->names || labels->is_whole)
            trivet_write_rename(write, row, labels->names ? labels->names[index] : NULL);
    }
    if (labels->tags)
        TRIVET_TRY(trivet_write_add_tags(write, labels->tags[index], row, row + 1, error));
    TRIVET_TRY(write_values(labels, index, write, row, error));
    return trivet_write_progress(write, index, error);
}
