#include "runtime/os/cpu_budget.h"

#include "runtime/base/support.h"
#include "runtime/os/platform.h"

#include <hwloc.h>
#ifdef __linux__
#include <hwloc/linux.h>
#endif
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_QUOTA SIZE_MAX

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return (size_t)length < sizeof path ? fopen(path, "re") : NULL;
}

/* The number that is a file's first or second word; 0 for "max", or if there is none. */
static long long read_number(const char *folder, const char *name, bool second) {
    char line[64] = "";
    FILE *file = open_in(folder, name);
    if (!file) return 0;
    const char *word = fgets(line, sizeof line, file);
    (void)fclose(file);
    if (word && second) word = strchr(word, ' ');
    return word ? strtoll(word, NULL, 10) : 0;
}

/* Rounded down, since one thread too many gets them all throttled in the middle of a call. */
static size_t quota_of_group(const char *folder, bool unified) {
    const long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", false);
    if (quota <= 0) return NO_QUOTA;
    const long long period =
        read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    return period > 0 ? trivet_max((size_t)(quota / period), 1) : NO_QUOTA;
}

static bool lists_cpu(char *names) {
    for (const char *name; (name = strsep(&names, ",\n"));)
        if (strcmp(name, "cpu") == 0) return true;
    return false;
}

/* Lines are "id:controllers:group"; version 2 lists no controller. */
static bool find_own_group(const char *root, bool unified, char out_group[PATH_MAX]) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) return false;
    bool found = false;
    for (char line[PATH_MAX]; !found && fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (unified ? !*controllers : lists_cpu(controllers));
        if (found) (void)snprintf(out_group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    (void)fclose(file);
    return found;
}

/* mountinfo writes a space or backslash in a path as a backslash and three octal digits. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; from++) {
        const bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ =
            (char)(escaped ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + from[3] - '0' : *from);
        if (escaped) from += 3;
    }
    *to = '\0';
    return path;
}

/* The lowest quota from this process's cgroup up to `top`, the cgroup mounted at `mount_point`. */
static size_t quota_of_hierarchy(const char *root, const char *top, const char *mount_point,
                                 bool unified) {
    char group[PATH_MAX];
    if (!find_own_group(root, unified, group)) return NO_QUOTA;
    const size_t shared = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, shared) != 0 || (group[shared] && group[shared] != '/'))
        return NO_QUOTA;
    char folder[PATH_MAX];
    const int length = snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, group + shared);
    if ((size_t)length >= sizeof folder) return NO_QUOTA;
    char *below_top = folder + strlen(root) + strlen(mount_point);
    size_t quota = quota_of_group(folder, unified);
    for (char *slash; (slash = strrchr(below_top, '/'));) {
        *slash = '\0';
        quota = trivet_min(quota, quota_of_group(folder, unified));
    }
    return quota;
}

/* A line is "id parent device top mount_point options... - type source options". */
static size_t quota_of_mount(const char *root, char *line) {
    char *rest = strstr(line, " - ");
    if (!rest) return NO_QUOTA;
    rest += strlen(" - ");
    const char *type = strsep(&rest, " ");
    strsep(&rest, " ");
    const bool unified = strcmp(type, "cgroup2") == 0;
    if (!unified && !(strcmp(type, "cgroup") == 0 && lists_cpu(rest))) return NO_QUOTA;
    for (int skipped = 0; skipped < 3; skipped++) strsep(&line, " ");
    char *top = strsep(&line, " ");
    char *mount_point = strsep(&line, " ");
    if (!mount_point) return NO_QUOTA;
    return quota_of_hierarchy(root, unescape(top), unescape(mount_point), unified);
}

static size_t cgroup_quota(const char *root) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts) return NO_QUOTA;
    size_t quota = NO_QUOTA;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, mounts) > 0;)
        quota = trivet_min(quota, quota_of_mount(root, line));
    free(line);
    (void)fclose(mounts);
    return quota;
}

/* No hwloc topology is built. That would load every hwloc plugin, and with them the OpenCL and X11
 * libraries, which only a change to the host's environment could prevent. */
static bool read_siblings(const char *root, int cpu, hwloc_bitmap_t out_siblings) {
#ifdef __linux__
    char path[PATH_MAX];
    const int length = snprintf(
        path, sizeof path, "%s/sys/devices/system/cpu/cpu%d/topology/thread_siblings", root, cpu);
    return (size_t)length < sizeof path &&
           hwloc_linux_read_path_as_cpumask(path, out_siblings) == 0;
#else
    (void)root, (void)cpu, (void)out_siblings;
    return false;
#endif
}

size_t trivet_cpu_budget_under(const char *root, hwloc_const_bitmap_t allowed) {
    const size_t quota = cgroup_quota(root);
    hwloc_bitmap_t uncounted = hwloc_bitmap_dup(allowed);
    hwloc_bitmap_t siblings = hwloc_bitmap_alloc();
    size_t cores = 0;
    int cpu = uncounted && siblings ? hwloc_bitmap_first(uncounted) : -1;
    for (; cpu >= 0 && cores < quota; cpu = hwloc_bitmap_next(uncounted, cpu)) {
        cores++;
        if (read_siblings(root, cpu, siblings)) hwloc_bitmap_andnot(uncounted, uncounted, siblings);
    }
    hwloc_bitmap_free(siblings);
    hwloc_bitmap_free(uncounted);
    return trivet_max(cores, 1);
}

size_t trivet_cpu_budget(void) {
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    const bool known = allowed && trivet_allowed_cpus(allowed);
    const size_t budget = known ? trivet_cpu_budget_under("", allowed) : 1;
    hwloc_bitmap_free(allowed);
    return budget;
}
