#include "tests/conformance/support/sharing.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_LIMIT_BYTES = 1 << 20,
    LEAST_SHARDED_ITEMS = 64, /* so that no agent's vectors are most of the rows */
    LEAST_JUDGED_CALLS = 8
};

void (*clear_faults)(void), (*set_next_fault)(void);

static size_t count_names(const char *list) {
    size_t count = *list != 0;
    for (; *list; list++) count += *list == ',';
    return count;
}

const char *describe_sharing(sharing_way way, const char *devices,
                             trivet_runtime_options *out_options, sharing *out_sharing) {
    static const char *const names[] = {
        [COPIED] = "shared/copied", [SHARDED] = "shared/sharded", [LIMITED] = "shared/limited"};
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any */
    const char *limit = getenv("TRIVET_TEST_DEVICE_MEMORY");
    *out_sharing = (sharing){.devices = devices, .way = way};
    if (way == LIMITED)
        out_sharing->limit_bytes = limit ? strtoull(limit, NULL, 0) : DEFAULT_LIMIT_BYTES;
    trivet_runtime_options_init(out_options, sizeof *out_options);
    out_options->device = devices;
    out_options->even_shares = way != LIMITED;
    out_options->always_shard = way == SHARDED;
    out_options->device_memory_bytes = out_sharing->limit_bytes;
    out_options->fallback = way == LIMITED || set_next_fault;
    out_options->retry_ms = 0;
    return names[way];
}

void renew_sharing(void) {
    if (!here->sharing) return;
    here->sharing->first_store = NULL;
    if (!set_next_fault) return;
    clear_faults();
    OK(trivet_runtime_warm_up(here->runtime, &why));
    set_next_fault();
}

void expect_ran_on_group(const trivet_report *report) {
    sharing *group = here->sharing;
    const trivet_reason reason = report->reason;
    group->failed += reason == TRIVET_REASON_FAILED;
    const bool is_limit = reason == TRIVET_REASON_FASTER || reason == TRIVET_REASON_NO_MEMORY;
    const bool is_short_list = reason == TRIVET_REASON_FASTER && strcmp(report->device, "cpu") == 0;
    EXPECT_THAT(*report->device && *report->device != '(' &&
                    (reason == TRIVET_REASON_PREFERRED || is_short_list || set_next_fault ||
                     (group->way == LIMITED && is_limit)),
                "the call ran on \"%s\" (%s)", report->device, trivet_reason_name(reason));
}

static bool is_past_limit(const sharing *group, const mirror *store) {
    const size_t dimension = store->members[0]->agent.vectors.columns;
    const size_t element_bytes = store->storage == TRIVET_FLOAT16 ? 2 : sizeof(float);
    return store->count * dimension * element_bytes > group->limit_bytes;
}

static size_t devices_due(const sharing *group, size_t rows, const mirror *store) {
    const size_t devices = count_names(group->devices);
    const bool is_large = store && store->count >= LEAST_SHARDED_ITEMS;
    if (group->way == LIMITED)
        return is_large && store == group->first_store && is_past_limit(group, store) ? 2 : 0;
    if (group->way == SHARDED && store) return is_large ? devices : 0;
    return rows < devices ? rows : devices;
}

void expect_shared(const trivet_report *report, size_t rows, const mirror *store) {
    sharing *group = here->sharing;
    if (!group || !*report->device) return;
    if (!group->first_store) group->first_store = store;
    const size_t due = devices_due(group, rows, store);
    const bool is_shared = count_names(report->device) >= due;
    group->due += due > 1;
    group->shared += due > 1 && is_shared;
    /* Under a limit, a very wide table leaves no room to work in. */
    EXPECT_THAT(is_shared || set_next_fault || group->way == LIMITED,
                "the call ran on \"%s\", where %zu devices were due", report->device, due);
}

bool sum_up_sharing(target *of) {
    const sharing *group = of->sharing;
    if (!group || of->state != TARGET_READY) return true;
    (void)snprintf(of->detail, sizeof of->detail,
                   "%s: shared %zu of the %zu calls due, and outlived %zu failures", group->devices,
                   group->shared, group->due, group->failed);
    /* While a device that failed is tested again, calls go on without it. */
    return group->due < LEAST_JUDGED_CALLS ||
           (set_next_fault ? group->shared > 0 : 2 * group->shared > group->due);
}
