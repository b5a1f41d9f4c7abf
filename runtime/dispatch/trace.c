/* Turns the record of where a call's jobs ran into the caller's report and the statistics. */
#include "runtime/dispatch/dispatch.h"

#include "runtime/base/sized.h"
#include "runtime/devices/state.h"
#include "runtime/dispatch/failover.h"
#include "runtime/os/platform.h"

#include <stdlib.h>
#include <string.h>

/* Two threads may each add the same name, which only wastes its bytes. */
static const trivet_set_name *add_name(trivet_runtime *runtime, trivet_device_set devices) {
    const size_t count = (size_t)__builtin_popcountll(devices);
    trivet_set_name *added = malloc(sizeof *added + count * sizeof runtime->host->info.name);
    if (!added) return NULL;
    added->devices = devices;
    char *end = added->text;
    TRIVET_EACH_DEVICE_OF (device, runtime, devices) {
        if (end != added->text) *end++ = ',';
        end = stpcpy(end, device->info.name);
    }
    added->next = runtime->set_names;
    while (!atomic_compare_exchange_weak(&runtime->set_names, &added->next, added)) continue;
    return added;
}

/* The call has succeeded, so if there is no memory for the name, the first device's is used. */
static const char *name_of(const trivet_trace *trace) {
    if (!trace->first) return "";
    trivet_runtime *runtime = trace->first->runtime;
    const trivet_set_name *found = NULL;
    if (trace->devices != trivet_device_bit(trace->first)) {
        found = runtime->set_names;
        while (found && found->devices != trace->devices) found = found->next;
        if (!found) found = add_name(runtime, trace->devices);
    }
    return found ? found->text : trace->first->info.name;
}

void trivet_trace_add(trivet_trace *trace, const trivet_trace *earlier) {
    if (!earlier->first) return;
    const uint64_t devices = trace->devices | earlier->devices;
    if (!trace->first || trivet_further(trace->reason, earlier->reason) != trace->reason)
        *trace = *earlier;
    if (earlier->first->runtime->choice.shares) trace->devices = devices;
}

void trivet_trace_report(const trivet_trace *trace, trivet_report *out_report) {
    if (!out_report) return;
    trivet_report report;
    trivet_report_init(&report, sizeof report);
    report.device = name_of(trace);
    report.reason = trace->reason;
    trivet_sized_write(out_report, &report);
}

void trivet_trace_count(const trivet_trace *trace, const trivet_resident *resident,
                        trivet_call_kind kind, size_t rows, uint64_t start_ticks,
                        trivet_status status) {
    const trivet_runtime *runtime = resident->runtime;
    if (status == TRIVET_OK && trace->first) {
        /* The tick counters of two cores may differ a little. */
        const int64_t ticks = (int64_t)(trivet_ticks() - start_ticks);
        const uint64_t ns =
            ticks > 0 ? (uint64_t)ticks * runtime->tick_scale >> TRIVET_TICK_SCALE_BITS : 0;
        trivet_count_call(trace->first->counters, kind, rows, trace->reason, ns);
    } else if (status == TRIVET_ERROR_MEMORY || status == TRIVET_ERROR_UNAVAILABLE ||
               status == TRIVET_ERROR_DEVICE || status == TRIVET_ERROR_TIMEOUT) {
        trivet_count_failure(runtime->host->counters, kind);
    }
}
