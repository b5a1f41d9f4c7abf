/* How many threads are worth running. */
#ifndef TRIVET_RUNTIME_OS_CPU_BUDGET_H
#define TRIVET_RUNTIME_OS_CPU_BUDGET_H

#include <stddef.h>

struct hwloc_bitmap_s;

/* The physical cores that this process may run on, or its cgroups' quota if that is less. At least
 * 1. It reads a few files each time. */
size_t trivet_cpu_budget(void);

/* The same for the CPUs in `allowed`, with /proc and /sys under `root`, an absolute path. */
size_t trivet_cpu_budget_under(const char *root, const struct hwloc_bitmap_s *allowed);

#endif
