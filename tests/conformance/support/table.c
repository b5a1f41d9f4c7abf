#include "tests/conformance/support/table.h"

#include "tests/conformance/support/identities.h"
#include "tests/conformance/support/sharing.h"

static void destroy(void *handle) { trivet_table_destroy(handle); }

static void expect_kind(const table *in) {
    EXPECT(trivet_table_metric(in->handle) == in->copy.metric);
    EXPECT(trivet_table_storage(in->handle) == in->copy.storage);
    const trivet_names attributes = in->copy.attributes;
    for (size_t at = 0; at < attributes.count; at++) {
        const char *name = trivet_table_attribute_name(in->handle, at);
        EXPECT(name && strcmp(name, attributes.items[at]) == 0);
    }
    EXPECT(!trivet_table_attribute_name(in->handle, attributes.count));
}

table *empty_table(size_t dimension, const trivet_table_options *options) {
    table *made = NEW(table, 1);
    OK(trivet_table_create(here->runtime, dimension, options, &made->handle, &why));
    defer(destroy, made->handle);
    EXPECT(trivet_table_dimension(made->handle) == dimension);
    if (options)
        made->copy = (mirror){.metric = options->metric,
                              .storage = options->storage,
                              .attributes = options->attributes};
    expect_kind(made);
    return made;
}

table *table_for(size_t dimension, trivet_metric metric, trivet_type storage) {
    DEFAULT(trivet_table_options, options);
    options.metric = metric;
    options.storage = storage;
    return empty_table(dimension, &options);
}

table *table_with(trivet_names attributes) {
    DEFAULT(trivet_table_options, options);
    options.attributes = attributes;
    return empty_table(NARROW, &options);
}

table *table_of(trivet_matrix rows) {
    table *made = empty_table(rows.columns, NULL);
    insert(made, rows, NULL, NULL);
    return made;
}

static const trivet_exact_attribute *values_at(const trivet_attribute_column *columns, size_t count,
                                               size_t row) {
    trivet_exact_attribute *values = NEW(trivet_exact_attribute, count);
    for (size_t at = 0; at < count; at++)
        values[at] = (trivet_exact_attribute){columns[at].name, columns[at].values[row]};
    return values;
}

/* The row as the oracle takes it, but for its id. */
static trivet_agent agent_of(trivet_matrix rows, const trivet_insert_options *options, size_t row) {
    return (trivet_agent){.name = options->names ? options->names[row] : NULL,
                          .vectors = rows_of(rows, row, 1),
                          .tags = options->tags ? options->tags[row] : (trivet_names){0},
                          .exact_attributes =
                              values_at(options->attributes, options->attribute_count, row),
                          .exact_attribute_count = options->attribute_count,
                          .capacity = TRIVET_UNLIMITED,
                          .min_score = -INFINITY};
}

void insert(table *into, trivet_matrix rows, const trivet_id *ids, const trivet_names *tags) {
    DEFAULT(trivet_insert_options, options);
    options.ids = ids;
    options.tags = tags;
    insert_rows(into, rows, &options);
}

void insert_rows(table *into, trivet_matrix rows, const trivet_insert_options *options) {
    OK(trivet_table_insert(into->handle, &rows, options, &why));
    trivet_agent *agents = NEW(trivet_agent, rows.rows);
    for (size_t row = 0; row < rows.rows; row++) {
        agents[row] = agent_of(rows, options, row);
        agents[row].id = options->ids ? options->ids[row] : into->next_id;
        if (agents[row].id >= into->next_id) into->next_id = agents[row].id + 1;
    }
    mirror_insert(&into->copy, agents, rows.rows);
    EXPECT(trivet_table_row_count(into->handle) == into->copy.count);
}

void upsert_rows(table *into, trivet_matrix rows, const trivet_insert_options *options) {
    OK(trivet_table_upsert(into->handle, &rows, options, &why));
    for (size_t row = 0; row < rows.rows; row++) {
        trivet_agent agent = agent_of(rows, options, row);
        if (options->ids)
            agent.id = options->ids[row];
        else
            agent.given_id = &options->given_ids[row];
        mirror_upsert(&into->copy, agent);
    }
    expect_same_rows(into);
}

void expect_same_rows(const table *in) {
    trivet_identities *list = new_list();
    OK(trivet_table_list(in->handle, list, &why));
    expect_all_listed(&in->copy, list);
}

void update(table *in, const trivet_id *ids, size_t count, const trivet_matrix *rows,
            const trivet_names *tags) {
    const trivet_row_changes changes = {
        .size = sizeof changes, .count = count, .ids = ids, .vectors = rows, .tags = tags};
    update_rows(in, &changes);
}

void update_rows(table *in, const trivet_row_changes *changes) {
    OK(trivet_table_update(in->handle, changes, &why));
    const size_t width = changes->attribute_count;
    for (size_t at = 0; at < changes->count; at++) {
        const trivet_matrix row =
            changes->vectors ? rows_of(*changes->vectors, at, 1) : (trivet_matrix){0};
        const char **unset = NEW(const char *, width);
        trivet_agent_change change = {.id = changes->ids[at],
                                      .vectors = changes->vectors ? &row : NULL,
                                      .tags = changes->tags ? &changes->tags[at] : NULL,
                                      .exact_attributes = values_at(changes->attributes, width, at),
                                      .exact_attribute_count = width,
                                      .unset.items = unset};
        for (size_t column = 0; column < width; column++)
            if (isnan(change.exact_attributes[column].value))
                unset[change.unset.count++] = change.exact_attributes[column].name;
        mirror_update(&in->copy, &change);
    }
}

size_t remove_rows(table *in, const trivet_id *ids, size_t count) {
    size_t removed = SIZE_MAX;
    OK(trivet_table_remove(in->handle, ids, count, &removed, &why));
    EXPECT(removed == mirror_remove(&in->copy, ids, count));
    EXPECT(trivet_table_row_count(in->handle) == in->copy.count);
    return removed;
}

void reload_table(table *in) {
    const char *path = temporary_file();
    OK(trivet_table_save(in->handle, path, &why));
    OK(trivet_table_load(here->runtime, path, NULL, &in->handle, &why));
    defer(destroy, in->handle);
    EXPECT(trivet_table_row_count(in->handle) == in->copy.count);
    expect_kind(in);
}

trivet_filter *filters_for(const table *in, size_t count, size_t distinct_tags,
                           const trivet_id *ids, size_t id_count) {
    trivet_filter *filters = random_filters(count, distinct_tags, ids, id_count);
    /* The cosine's thresholds, as they are for Gaussian vectors. */
    const float square = (float)trivet_table_dimension(in->handle);
    for (trivet_filter *filter = filters; filter < filters + count; filter++) {
        if (in->copy.metric == TRIVET_METRIC_DOT) filter->min_score *= square;
        if (in->copy.metric != TRIVET_METRIC_EUCLIDEAN) continue;
        filter->max_distance = sqrtf(2 * square * (1 - filter->min_score));
        filter->min_score = -INFINITY;
    }
    return filters;
}

/* Few, so that rows tie and ranges end on them. Neighbours differ only as float64. */
static double random_value(void) { return 20000000 + (double)below(7) * (one_in(8) ? -1e7 : 1); }

size_t random_columns(const table *in, size_t rows, const trivet_attribute_column **out_columns) {
    const trivet_names names = in->copy.attributes;
    trivet_attribute_column *columns = NEW(trivet_attribute_column, names.count);
    size_t count = 0;
    for (size_t at = names.count; at--;) {
        if (one_in(4)) continue;
        double *values = NEW(double, rows);
        for (size_t row = 0; row < rows; row++) values[row] = one_in(6) ? NAN : random_value();
        columns[count++] = (trivet_attribute_column){names.items[at], values};
    }
    *out_columns = columns;
    return count;
}

void add_random_ranges(const table *in, trivet_filter *filters, size_t count) {
    const trivet_names names = in->copy.attributes;
    for (trivet_filter *filter = filters; filter < filters + count; filter++) {
        trivet_exact_range *exact = NEW(trivet_exact_range, 2);
        trivet_range *rounded = NEW(trivet_range, 2);
        for (size_t left = below(3); left > 0; left--) {
            const char *name = names.items[below(names.count)];
            const double a = one_in(4) ? -INFINITY : random_value();
            const double b = one_in(4) ? INFINITY : random_value();
            if (one_in(3))
                rounded[filter->range_count++] =
                    (trivet_range){name, (float)fmin(a, b), (float)fmax(a, b)};
            else
                exact[filter->exact_range_count++] =
                    (trivet_exact_range){name, fmin(a, b), fmax(a, b)};
        }
        filter->ranges = rounded;
        filter->exact_ranges = exact;
    }
}

trivet_names *tags_for_rows(size_t rows, size_t most, size_t distinct) {
    trivet_names *tags = NEW(trivet_names, rows);
    for (size_t row = 0; row < rows; row++) tags[row] = random_tags(most, distinct);
    return tags;
}

answer search(table *in, trivet_matrix queries, size_t k) {
    return search_filtered(in, queries, k, NULL, 0);
}

answer search_filtered(table *in, trivet_matrix queries, size_t k, const trivet_filter *filters,
                       size_t filter_count) {
    request asked = request_for(queries);
    asked.tasks.filters = filters;
    asked.tasks.filter_count = filter_count;
    const answer due = mirror_score(&in->copy, &asked, k);

    DEFAULT(trivet_search_options, options);
    options.filters = filters;
    options.filter_count = filter_count;
    options.report = new_report();
    const answer got = answer_for(&in->copy, queries.rows, k);
    OK(trivet_table_search(in->handle, &queries, k, &options, &got.out, &why));
    identify(&in->copy, got);
    expect_same_answer(got, due);
    expect_ran_here(options.report, count_outcomes(due, TRIVET_OUTCOME_OK) > 0);
    expect_shared(options.report, queries.rows, &in->copy);
    return got;
}
