/* Exports the runtime's CPU counting and its reading of sized structs to libtrivet-mpi. */
#include "ops/shards/shards.h"
#include "runtime/base/sized.h"
#include "runtime/os/cpu_budget.h"
#include "runtime/os/platform.h"

#include <hwloc.h>

trivet_status trivet_shards_read_sized(void *known, const void *given, size_t index,
                                       const char *type, trivet_error *error) {
    return trivet_sized_read(known, given, index, type, error);
}

void trivet_shards_mark_cpus(int *cpus, size_t count) {
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    if (allowed && trivet_allowed_cpus(allowed))
        for (unsigned cpu = 0; cpu < count; cpu++) cpus[cpu] = hwloc_bitmap_isset(allowed, cpu);
    hwloc_bitmap_free(allowed);
}

size_t trivet_shards_count_cores(const int *cpus, size_t count) {
    hwloc_bitmap_t marked = hwloc_bitmap_alloc();
    for (unsigned cpu = 0; marked && cpu < count; cpu++)
        if (cpus[cpu]) (void)hwloc_bitmap_set(marked, cpu);
    const size_t cores = marked ? trivet_cpu_budget_under("", marked) : 1;
    hwloc_bitmap_free(marked);
    return cores;
}
