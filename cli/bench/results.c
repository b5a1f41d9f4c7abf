/* Turns sweeps into the file's series. */
#include "cli/bench/bench.h"

#include "cli/bench/inputs.h"

/* Discards a failed device's earlier figures, since it may have been failing already. */
static void propagate_failure(sweep *self) {
    const char *failure = self->device->failure;
    if (failure && self->status != POINT_WRONG) {
        self->status = POINT_FAILED;
        self->reason = failure;
    }
    for (point *at = self->points; at < self->points + self->count; at++) {
        if (at->status != POINT_OK || self->status < POINT_FAILED) continue;
        at->status = failure ? POINT_FAILED : POINT_SKIPPED;
        at->reason = failure ? failure : "it was wrong at another size";
    }
}

/* Returns the speed-up over the CPU, or 0 unless both devices were timed. */
static double speedup_of(const sweep *self, size_t index) {
    if (!self->reference) return 0;
    const point *ours = &self->points[index];
    const point *theirs = &self->reference->points[index];
    if (ours->status != POINT_OK || theirs->status != POINT_OK) return 0;
    return theirs->figures.median / ours->figures.median;
}

static size_t overtakes_at(const sweep *self) {
    size_t x = 0;
    for (size_t index = self->count; index--;) {
        const double speedup = speedup_of(self, index);
        if (speedup > 1)
            x = self->points[index].x;
        else if (speedup > 0)
            break;
    }
    return x;
}

static void add_point(json_t *series, const sweep *self, size_t index) {
    const point *at = &self->points[index];
    json_t *entry = run_add_point(series, at->x);
    run_set_status(entry, at->status, at->reason);
    if (at->status == POINT_OK)
        run_set_figures(entry, at->figures, self->heading.rate_unit ? at->work : 0);
    if (!at->has_answers || (at->status != POINT_OK && at->status != POINT_WRONG)) return;
    run_set_checksum(entry, "inputs", at->inputs);
    run_set_checksum(entry, "answers", checksum_add(0, at->answers, sizeof at->answers));
    if (at->status != POINT_OK) return;
    run_set_number(entry, "cold", at->cold);
    if (speedup_of(self, index) > 0) run_set_number(entry, "speedup", speedup_of(self, index));
    run_set_count(entry, "peak_bytes", at->peak.all);
    if (!self->device->is_cpu) run_set_count(entry, "peak_device_bytes", at->peak.on_device);
}

void results_add(bench *run) {
    for (sweep *each = run->sweeps; each; each = each->next) propagate_failure(each);
    for (const sweep *each = run->sweeps; each; each = each->next) {
        json_t *series = run_add_series(run->file, &each->heading);
        run_set_status(series, each->status, each->reason);
        if (each->status == POINT_OK && each->cold > 0) run_set_number(series, "cold", each->cold);
        if (overtakes_at(each)) run_set_count(series, "overtakes_at", overtakes_at(each));
        if (each->status == POINT_UNAVAILABLE) continue;
        for (size_t index = 0; index < each->count; index++) add_point(series, each, index);
    }
}
