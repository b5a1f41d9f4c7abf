#include "tests/unit/store/stores.h"

#include "ops/collection/version/tags.h"
#include "ops/roster/roster.h"
#include "ops/table/table.h"
#include "runtime/devices/state.h"

#include <xxhash.h>

enum {
    MOST_KEYS = 1300, /* and the length of a padded upsert or update */
    PADDED_REMOVAL = 42000,
    MOST_SKILLS = 3,
    DISTINCT_TAGS = 90,
    OFFSETS = 1 << 16,
    K = 5
};

static const char *const attribute_names[] = {"price", "load"};

/* Vectors are overlapping stretches of this. */
static float values[OFFSETS + MOST_KEYS + WIDE];
static char tag_names[DISTINCT_TAGS][8];

uint64_t scramble(uint64_t value) { return XXH3_64bits(&value, sizeof value); }
size_t draw(uint64_t *seed, size_t limit) { return (*seed = scramble(*seed)) % limit; }

__attribute__((constructor)) static void make_values(void) {
    for (size_t at = 0; at < TRIVET_COUNT(values); at++)
        values[at] = (float)(scramble(at) % 4096) / 2048 - 0.75F;
    for (size_t at = 0; at < DISTINCT_TAGS; at++)
        (void)snprintf(tag_names[at], sizeof *tag_names, "tag%zu", at);
}

static trivet_matrix vectors_for(store of, uint64_t seed, size_t rows) {
    trivet_matrix matrix = trivet_matrix_of(values + scramble(seed) % OFFSETS, rows, of.dimension);
    matrix.row_stride = sizeof(float);
    return matrix;
}

static bool has_text_ids(store of) { return of.form == TEXT_TABLE || of.form == TEXT_ROSTER; }

/* The arguments of one edit, by entry. */
typedef struct arguments {
    size_t count;
    trivet_id ids[PADDED_REMOVAL];
    trivet_given_id given[PADDED_REMOVAL];
    char id_texts[MOST_KEYS][16], name_texts[MOST_KEYS][16];
    const char *names[MOST_KEYS], *tag_lists[MOST_KEYS][2];
    trivet_names tags[MOST_KEYS];
    double prices[MOST_KEYS];
    trivet_exact_attribute attributes[MOST_KEYS];
    trivet_agent agents[MOST_KEYS];
    trivet_agent_change changes[MOST_KEYS];
} arguments;

static void make_arguments(edit change, arguments *out) {
    ENSURE(change.count && change.count <= MOST_KEYS);
    const size_t padded = change.kind == REMOVE ? PADDED_REMOVAL : MOST_KEYS;
    out->count = change.is_padded && change.kind != INSERT ? padded : change.count;
    for (size_t at = 0; at < out->count; at++) {
        out->ids[at] = change.first + at % change.count;
        if (at < change.count)
            (void)snprintf(out->id_texts[at], sizeof *out->id_texts, "k%zu", change.first + at);
        out->given[at] =
            at < change.count ? STRING(out->id_texts[at]) : out->given[at % change.count];
    }
    for (size_t at = 0; at < trivet_min(out->count, MOST_KEYS); at++) {
        uint64_t seed = change.seed << 20 ^ out->ids[at];
        (void)snprintf(out->name_texts[at], sizeof *out->name_texts, "n%zu", draw(&seed, 40));
        out->names[at] = change.fields & NAMES && draw(&seed, 4) ? out->name_texts[at] : NULL;
        out->tag_lists[at][0] = tag_names[draw(&seed, 3)];
        out->tag_lists[at][1] = tag_names[draw(&seed, DISTINCT_TAGS)];
        out->tags[at] =
            (trivet_names){out->tag_lists[at], change.fields & TAGS ? draw(&seed, 3) : 0};
        out->prices[at] = (double)draw(&seed, 1000) / 10;
        out->attributes[at] = (trivet_exact_attribute){attribute_names[0], out->prices[at]};
    }
}

static outcome edit_table(store to, edit change, const arguments *with) {
    const trivet_id *ids = has_text_ids(to) ? NULL : with->ids;
    const trivet_given_id *given = ids ? NULL : with->given;
    outcome result = {0};
    if (change.kind == REMOVE)
        result.status =
            ids ? trivet_table_remove(to.table, ids, with->count, &result.count, NULL)
                : trivet_table_remove_given(to.table, given, with->count, &result.count, NULL);
    if (change.kind >= REMOVE) return result;
    const trivet_matrix vectors = vectors_for(to, change.seed, with->count);
    const trivet_attribute_column prices = {attribute_names[0], with->prices};
    const trivet_row_changes changes = {
        .size = sizeof changes,
        .count = with->count,
        .ids = ids,
        .given_ids = given,
        .vectors = change.fields & VECTORS || change.is_padded ? &vectors : NULL,
        .tags = change.fields & TAGS ? with->tags : NULL,
        .names = change.fields & NAMES ? with->names : NULL,
        .attributes = &prices,
        .attribute_count = (change.fields & ATTRIBUTES) != 0};
    const trivet_insert_options options = {.size = sizeof options,
                                           .ids = ids,
                                           .given_ids = given,
                                           .tags = changes.tags,
                                           .names = changes.names,
                                           .attributes = &prices,
                                           .attribute_count = changes.attribute_count};
    if (change.kind == UPDATE)
        return (outcome){.status = trivet_table_update(to.table, &changes, NULL)};
    result.status = (change.kind == INSERT ? trivet_table_insert : trivet_table_upsert)(
        to.table, &vectors, &options, NULL);
    return result;
}

static void make_agents(store of, edit change, arguments *with) {
    for (size_t at = 0; at < with->count; at++) {
        uint64_t seed = ~(change.seed << 20 ^ with->ids[at]);
        trivet_agent *agent = &with->agents[at];
        trivet_agent_init(agent, sizeof *agent);
        agent->id = with->ids[at];
        agent->given_id = has_text_ids(of) ? &with->given[at] : NULL;
        agent->name = with->names[at];
        const size_t skills = change.is_padded ? 1 + !draw(&seed, 8) : draw(&seed, MOST_SKILLS + 1);
        agent->vectors = vectors_for(of, seed, skills);
        agent->tags = with->tags[at];
        agent->exact_attributes = &with->attributes[at];
        agent->exact_attribute_count = (change.fields & ATTRIBUTES) != 0;
        if (change.fields & CAPACITIES) agent->capacity = draw(&seed, 4);
        if (change.fields & CAPACITIES && !draw(&seed, 8)) agent->min_score = 0.5F;
        with->changes[at] = (trivet_agent_change){
            .size = sizeof *with->changes,
            .id = agent->id,
            .given_id = agent->given_id,
            .name = agent->name,
            .vectors = change.fields & VECTORS || change.is_padded ? &agent->vectors : NULL,
            .tags = change.fields & TAGS ? &agent->tags : NULL,
            .exact_attributes = agent->exact_attributes,
            .exact_attribute_count = agent->exact_attribute_count,
            .capacity = change.fields & CAPACITIES ? &agent->capacity : NULL,
            .min_score = change.fields & CAPACITIES ? &agent->min_score : NULL};
    }
}

static outcome assign(store to, edit change, const arguments *with) {
    DECLARE(trivet_tasks, tasks);
    tasks.count = with->count;
    tasks.given_ids = with->given;
    tasks.vectors = vectors_for(to, change.seed, with->count);
    size_t counts[MOST_KEYS];
    const trivet_results results = {.size = sizeof results, .counts = counts};
    outcome result = {.status =
                          trivet_roster_assign(to.roster, &tasks, NULL, NULL, &results, NULL)};
    for (size_t at = 0; result.status == TRIVET_OK && at < with->count; at++)
        result.count += counts[at];
    return result;
}

static outcome edit_roster(store to, edit change, arguments *with) {
    trivet_roster *roster = to.roster;
    const size_t count = with->count;
    outcome result = {0};
    if (change.kind < REMOVE) make_agents(to, change, with);
    switch (change.kind) {
    case INSERT:
        result.status = trivet_roster_insert(roster, with->agents, count, NULL);
        break;
    case UPSERT:
        result.status = trivet_roster_upsert(roster, with->agents, count, NULL);
        break;
    case UPDATE:
        result.status = trivet_roster_update(roster, with->changes, count, NULL);
        break;
    case REMOVE:
        result.status =
            has_text_ids(to)
                ? trivet_roster_remove_given(roster, with->given, count, &result.count, NULL, NULL)
                : trivet_roster_remove(roster, with->ids, count, &result.count, NULL);
        break;
    case ASSIGN:
        return assign(to, change, with);
    default:
        result.count = trivet_roster_release_given(roster, with->given, count);
    }
    return result;
}

outcome apply(store to, edit change) {
    arguments with;
    make_arguments(change, &with);
    return to.table ? edit_table(to, change, &with) : edit_roster(to, change, &with);
}

typedef struct errand {
    store to;
    edit change;
    outcome result;
} errand;

static void *run_errand(void *argument) {
    errand *self = argument;
    self->result = apply(self->to, self->change);
    return NULL;
}

outcome apply_on_another_thread(store to, edit change) {
    errand self = {.to = to, .change = change};
    run_on_threads(1, run_errand, &self);
    return self.result;
}

static store with_collection(store made) {
    made.collection = made.table ? &made.table->collection : &made.roster->collection;
    return made;
}

store new_store(store_form form, size_t dimension, size_t count) {
    store made = {.form = form, .dimension = dimension};
    DECLARE(trivet_table_options, for_table);
    DECLARE(trivet_roster_options, for_roster);
    for_table.attributes = for_roster.attributes =
        (trivet_names){attribute_names, TRIVET_COUNT(attribute_names)};
    ASSERT_OK(form < PLAIN_ROSTER
                  ? trivet_table_create(cpu(), dimension, &for_table, &made.table, NULL)
                  : trivet_roster_create(cpu(), dimension, &for_roster, &made.roster, NULL));
    made = with_collection(made);
    ASSERT_OK(apply(made, (edit){.kind = REMOVE, .count = 1}).status);
    const edit fill = {.kind = INSERT, .count = count, .fields = ALL_FIELDS};
    ASSERT_OK(apply_on_another_thread(made, fill).status);
    return made;
}

void destroy_store(store gone) {
    trivet_table_destroy(gone.table);
    trivet_roster_destroy(gone.roster);
}

trivet_status save_store(store from, const char *path) {
    return from.table ? trivet_table_save(from.table, path, NULL)
                      : trivet_roster_save(from.roster, path, NULL);
}

trivet_status load_store(store like, const char *path, store *out_store) {
    store made = {.form = like.form, .dimension = like.dimension};
    TRIVET_TRY(like.table ? trivet_table_load(cpu(), path, NULL, &made.table, NULL)
                          : trivet_roster_load(cpu(), path, NULL, &made.roster, NULL));
    *out_store = with_collection(made);
    return TRIVET_OK;
}

static bool count_pairs(void *count, const trivet_tree_pair *pairs, size_t more) {
    (void)pairs;
    *(size_t *)count += more;
    return true;
}

static size_t size_of(const trivet_store_version *version, trivet_index index) {
    size_t count = 0;
    trivet_tree_visit(&version->indexes[index], 0, UINT64_MAX, count_pairs, &count);
    return count;
}

static bool check_tags(void *version, const trivet_tree_pair *pairs, size_t count) {
    for (size_t at = 0; at < count; at++) {
        size_t tiles = 0;
        trivet_tag_visit(version, trivet_pointer_of(pairs[at]), count_pairs, &tiles);
        ENSURE(tiles);
    }
    return true;
}

static void check_tag_indexes(const trivet_store_version *version) {
    size_t listed = 0;
    for (size_t tile = 0; tile < version->tile_count; tile++) {
        const trivet_tile_tags *tags = trivet_store_tile(&version->store, tile)->tags;
        for (size_t at = 0; tags && at < tags->count; at++, listed++) {
            const trivet_tile_tag *item = &tags->items[at];
            uint64_t rows = 0;
            trivet_tree_get(&version->indexes[TRIVET_INDEX_OF_TAGGED],
                            trivet_tagged_key(item->tag, tile), &rows);
            ENSURE(rows && rows == item->rows && rows == item->indexed_rows);
            ENSURE(trivet_tag_find(version, item->tag->name) == item->tag);
        }
    }
    ENSURE(size_of(version, TRIVET_INDEX_OF_TAGGED) == listed);
    ENSURE(size_of(version, TRIVET_INDEX_OF_TAGS) == version->tag_count);
    trivet_tree_visit(&version->indexes[TRIVET_INDEX_OF_TAGS], 0, UINT64_MAX, check_tags,
                      (void *)version);
}

static uint64_t add_array(uint64_t sum, const trivet_store *from, trivet_store_array array,
                          size_t row) {
    const size_t bytes = from->shape->entry_bytes[array];
    return bytes ? XXH3_64bits_withSeed(trivet_store_entry(from, array, 0, row), bytes, sum) : sum;
}

static uint64_t add_row(uint64_t sum, const trivet_store *from, size_t row) {
    const trivet_tile *tile = trivet_tile_of_row(from, row);
    sum =
        scramble(sum + 2 * (tile->vectorless >> row % 64 & 1) + (tile->following >> row % 64 & 1));
    sum = add_array(sum, from, TRIVET_ARRAY_VECTORS, row);
    sum = add_array(sum, from, TRIVET_ARRAY_INVERSE_NORMS, row);
    sum = add_array(sum, from, TRIVET_ARRAY_CAPACITIES, row);
    for (size_t at = 0; at < from->shape->attribute_count; at++) {
        const double value = trivet_store_attribute(from, at, row);
        sum = isnan(value) ? scramble(sum) : XXH3_64bits_withSeed(&value, sizeof value, sum);
    }
    const trivet_tag *tag = NULL;
    for (size_t cursor = 0; (tag = trivet_next_tag(from, row, &cursor));) sum += tag->hash;
    return sum;
}

uint64_t digest_of_version(const trivet_store_version *version, uint64_t known_positions) {
    const trivet_store *from = &version->store;
    uint64_t total = 0;
    size_t items = 0;
    size_t rows = 0;
    size_t stored = 0;
    size_t named = 0;
    TRIVET_EACH_ITEM(item, from) {
        const trivet_identity who = trivet_item_identity(version, item);
        uint64_t indexed = TRIVET_NOWHERE;
        trivet_tree_get(&version->indexes[TRIVET_INDEX_OF_POSITIONS], who.position, &indexed);
        ENSURE(indexed == item && who.position < version->numbering.next_position);
        ENSURE(trivet_item_find(version, (trivet_id_list){.given = &who.id}, 0) == item);
        uint64_t sum =
            scramble(trivet_id_hash(&who.id)) + trivet_min(who.position, known_positions);
        if (who.name) sum += trivet_name_hash(who.name);
        sum = add_array(sum, from, TRIVET_ARRAY_MIN_SCORES, item);
        for (size_t row = item; row < trivet_store_item_end(from, item); row++, rows++) {
            ENSURE(trivet_store_item_of(from, row) == item);
            ENSURE(trivet_store_position(from, row) == who.position);
            sum = add_row(sum, from, row);
        }
        total += scramble(sum);
        items++;
        stored += trivet_stored_identity_of(version, item) != NULL;
        named += who.name != NULL;
    }
    ENSURE(items == from->item_count && rows + version->vacant_rows == from->row_count);
    ENSURE(version->tile_count == trivet_tiles_of(from->row_count));
    ENSURE(size_of(version, TRIVET_INDEX_OF_POSITIONS) == items);
    ENSURE(size_of(version, TRIVET_INDEX_OF_IDS) == stored && version->identity_count == stored);
    ENSURE(size_of(version, TRIVET_INDEX_OF_NAMES) == named && version->name_count == named);
    check_tag_indexes(version);
    return total;
}

uint64_t digest_of_holds(trivet_roster *roster) {
    const trivet_store *from = &trivet_collection_latest(&roster->collection)->store;
    size_t held = 0;
    TRIVET_EACH_ITEM(item, from) {
        const size_t own = trivet_holds_on(&roster->holds, trivet_store_position(from, item)).count;
        const bool is_busy = own >= TRIVET_STORED(uint64_t, from, CAPACITIES, item);
        for (size_t row = item; row < trivet_store_item_end(from, item); row++)
            ENSURE(roster->loads.held[row] == own &&
                   (roster->loads.busy[row / 64] >> row % 64 & 1) == is_busy);
        held += own;
    }
    trivet_hold_list *list = NULL;
    ASSERT_OK(trivet_roster_holds(roster, &list, NULL));
    ENSURE(list->count == held);
    uint64_t sum = 0;
    for (const trivet_hold *hold = list->holds; hold < list->holds + list->count; hold++)
        sum += scramble(scramble(trivet_id_hash(&hold->task)) + trivet_id_hash(&hold->agent));
    trivet_hold_list_destroy(list);
    return sum;
}

/* The screen reads the codes, which the rest of the digest leaves out. */
static uint64_t digest_of_scores(store of) {
    enum { QUERIES = 4 };
    trivet_filter filters[QUERIES];
    for (size_t at = 0; at < QUERIES; at++) trivet_filter_init(&filters[at], sizeof *filters);
    filters[0].require = filters[1].forbid = (trivet_names){(const char *[]){tag_names[0]}, 1};
    filters[2].exact_ranges = &(trivet_exact_range){attribute_names[0], 20, 60};
    filters[2].exact_range_count = 1;
    DECLARE(trivet_tasks, tasks);
    DECLARE(trivet_search_options, options);
    tasks.vectors = vectors_for(of, UINT64_MAX, QUERIES);
    tasks.filters = options.filters = filters;
    tasks.count = tasks.filter_count = options.filter_count = QUERIES;
    float scores[QUERIES * K];
    const trivet_results results = {.size = sizeof results, .scores = scores};
    ASSERT_OK(of.table ? trivet_table_search(of.table, &tasks.vectors, K, &options, &results, NULL)
                       : trivet_roster_score(of.roster, &tasks, NULL, K, NULL, &results, NULL));
    return XXH3_64bits(scores, sizeof scores);
}

uint64_t digest_up_to(store of, uint64_t known_positions) {
    return digest_of_version(trivet_collection_latest(of.collection), known_positions) +
           digest_of_scores(of) + (of.roster ? digest_of_holds(of.roster) : 0);
}

uint64_t digest(store of) { return digest_up_to(of, UINT64_MAX); }

static bool is_taken(const trivet_rwlock *lock) { return lock->writers_in != lock->writers_out; }
bool is_in_long_write(store of) { return is_taken(&of.collection->resident->long_turn); }
bool is_turn_taken(store of) { return is_taken(&of.collection->resident->turn); }

uint64_t pooled_bytes(void) {
    DECLARE(trivet_pool_stats, stats);
    ASSERT_OK(trivet_runtime_pool_stats(cpu(), &stats, NULL));
    return stats.used_bytes + stats.resident_host_bytes;
}
