/* Small writes reach a GPU as one gathered patch, without a full upload. */
#include "backends/gpu/gpu.h"
#include "tests/conformance/support/roster.h"
#include "tests/unit/seam/trial.h"

#include <stdatomic.h>

enum { ROWS = 800 }; /* two blocks, where a block is held to 1 MiB */

static atomic_size_t uploads;

__typeof__(trivet_gpu_upload) real_upload __asm__("__real_trivet_gpu_upload");
__typeof__(trivet_gpu_upload) count_upload __asm__("__wrap_trivet_gpu_upload");

trivet_status count_upload(trivet_gpu *gpu, trivet_block *block, const trivet_gpu_span *spans,
                           size_t count, trivet_error *error) {
    uploads++;
    return real_upload(gpu, block, spans, count, error);
}

/* Checks the transfers since the last call. There is one patch for each block that has changed. */
static void expect_traffic(bool uploaded, size_t least_patches, size_t most_patches) {
    const size_t uploads_seen = atomic_exchange(&uploads, 0);
    const size_t patches_seen = atomic_exchange(&patch_transfers, 0);
    EXPECT_THAT(!on_gpu() || ((uploads_seen > 0) == uploaded && patches_seen >= least_patches &&
                              patches_seen <= most_patches),
                "%zu uploads and %zu patches", uploads_seen, patches_seen);
}

static void read_all(table *in) { search(in, gaussians(1, WIDE), in->copy.count); }

static table *uploaded_table(void) {
    DEFAULT(trivet_table_options, options);
    options.expected_rows = 2 * ROWS;
    table *in = empty_table(WIDE, &options);
    insert(in, gaussians(ROWS, WIDE), NULL, NULL);
    read_all(in);
    expect_traffic(true, 0, SIZE_MAX);
    return in;
}

CASE(many_updates_and_removals_cost_one_transfer, small) {
    table *in = uploaded_table();
    for (trivet_id id = 0; id < ROWS; id += 19) {
        const trivet_matrix row = gaussians(1, WIDE);
        if (id % 3)
            update(in, &id, 1, &row, NULL);
        else
            remove_rows(in, &id, 1);
    }
    read_all(in);
    expect_traffic(false, 1, 2);
    read_all(in);
    expect_traffic(false, 0, 0);
}

CASE(a_table_that_has_grown_once_has_room_for_more, small) {
    table *in = uploaded_table();
    for (int turn = 0; turn < 3; turn++) {
        insert(in, gaussians(33, WIDE), NULL, tags_for_rows(33, 2, 2 * turn + 1));
        read_all(in);
        expect_traffic(turn == 0, turn > 0, turn ? 2 : 0);
    }
}

CASE(a_large_write_is_uploaded, small) {
    table *in = uploaded_table();
    const trivet_matrix rows = gaussians(ROWS, WIDE);
    for (int turn = 0; turn < 2; turn++) update(in, ids_from(0, ROWS), ROWS, &rows, NULL);
    read_all(in);
    expect_traffic(true, 0, 0);
}

CASE(a_device_goes_back_to_a_pinned_version_by_a_patch, small) {
    table *in = uploaded_table();
    const trivet_matrix queries = gaussians(1, WIDE);
    trial *before = trial_on(collection_of(in), queries, ROWS, NULL);
    run_trial(before, 0, 1);
    const trivet_hit *due = copy_of(before->hits, ROWS * sizeof *due);
    for (trivet_id id = 0; id < 15; id += 5) {
        const trivet_matrix rows = gaussians(3, WIDE);
        update(in, ids_from(id, 3), 3, &rows, NULL);
        remove_rows(in, ids_from(id + 3, 2), 2);
        read_all(in);
        expect_traffic(false, 1, 2);
        run_trial(before, 0, 1);
        expect_traffic(false, 1, 2);
        EXPECT(before->counts[0] == ROWS);
        for (size_t at = 0; at < ROWS; at++)
            EXPECT(before->hits[at].tie_key == due[at].tie_key &&
                   bits_of(before->hits[at].score) == bits_of(due[at].score));
    }
}

CASE(agents_are_patched_across_blocks_and_their_loads_are_not_sent, small) {
    enum { AGENTS = ROWS / 3 };
    const trivet_matrix skills = gaussians(ROWS, WIDE);
    trivet_agent *agents = agents_with(rows_of(skills, 0, AGENTS));
    for (size_t at = 0; at < AGENTS; at++) agents[at].vectors = rows_of(skills, 3 * at, 3);
    roster *in = roster_of(agents, AGENTS);
    const request asked = numbered(gaussians(1, WIDE), 0);
    score(in, &asked, AGENTS);
    expect_traffic(true, 0, SIZE_MAX);
    const trivet_matrix fresh = gaussians(3, WIDE);
    for (int turn = 0; turn < 2; turn++) {
        for (trivet_id id = 0; id < AGENTS; id += 11) {
            trivet_agent_change *one = changes_for(&id, 1);
            one->attributes = copy_of(&(trivet_attribute){"load", 1}, sizeof(trivet_attribute));
            one->attribute_count = 1;
            one->vectors = turn ? &fresh : NULL;
            change(in, one, 1);
        }
        score(in, &asked, AGENTS);
        expect_traffic(false, turn, 2 * (size_t)turn);
    }
}
