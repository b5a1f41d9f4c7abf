/* Each test lays out /proc and /sys of a machine with 64 cores, of two CPUs each. */
#include "runtime/os/cpu_budget.h"
#include "tests/unit/unit.h"

#include <hwloc.h>
#include <stdio.h>
#include <unistd.h>

enum { CORES = 64 };

#define OTHER_MOUNT "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"

static void write_topology(void) {
    for (int cpu = 0; cpu < 2 * CORES; cpu++) {
        const unsigned low = cpu % CORES < 32 ? 1U << cpu % 32 : 0;
        const unsigned high = low ? 0 : 1U << cpu % 32;
        char path[PATH_MAX];
        char mask[64];
        (void)snprintf(path, sizeof path, "sys/devices/system/cpu/cpu%d/topology/thread_siblings",
                       cpu);
        (void)snprintf(mask, sizeof mask, "%08x,%08x,%08x,%08x\n", high, low, high, low);
        write_text(path, mask);
    }
}

static size_t budget_for(const char *cpu_list) {
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    ck_assert_int_eq(hwloc_bitmap_list_sscanf(allowed, cpu_list), 0);
    char root[PATH_MAX];
    const size_t budget = trivet_cpu_budget_under(getcwd(root, sizeof root), allowed);
    hwloc_bitmap_free(allowed);
    return budget;
}

static void write_machine(const char *mounts, const char *groups) {
    write_topology();
    write_text("proc/self/mountinfo", mounts);
    write_text("proc/self/cgroup", groups);
}

static void write_version_2(const char *groups) {
    write_machine(OTHER_MOUNT "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
                  groups);
}

static size_t budget_with(const char *path, const char *text) {
    write_text(path, text);
    return budget_for("0-127");
}

START_TEST(physical_cores_within_the_affinity_mask_count) {
    write_topology();
    ck_assert_uint_eq(budget_for("0-127"), CORES);
    ck_assert_uint_eq(budget_for("3,67"), 1);
    ck_assert_uint_eq(budget_for("0-3,66-69"), 6);
    ck_assert_uint_eq(budget_for("100-127"), 28);
}

START_TEST(without_sysfs_each_cpu_counts) { ck_assert_uint_eq(budget_for("0-5"), 6); }

START_TEST(a_container_s_quota_counts) {
    const char *limit = "sys/fs/cgroup/cpu.max";
    write_version_2("0::/\n");
    ck_assert_uint_eq(budget_with(limit, "200000 100000\n"), 2);
    ck_assert_uint_eq(budget_for("5"), 1);
    ck_assert_uint_eq(budget_with(limit, "175000 50000\n"), 3);
    ck_assert_uint_eq(budget_with(limit, "10000 100000\n"), 1);
    ck_assert_uint_eq(budget_with(limit, "99900000 100000\n"), CORES);
    ck_assert_uint_eq(budget_with(limit, "max 100000\n"), CORES);
}

START_TEST(the_least_quota_on_the_way_up_counts) {
    write_version_2("0::/pods/pod:1/app\n");
    ck_assert_uint_eq(budget_with("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n"), CORES);
    ck_assert_uint_eq(budget_with("sys/fs/cpu.max", "100000 100000\n"), CORES);
    ck_assert_uint_eq(budget_with("sys/fs/cgroup/pods/pod:1/app/cpu.max", "800000 100000\n"), 8);
    ck_assert_uint_eq(budget_with("sys/fs/cgroup/pods/pod:1/cpu.max", "max 100000\n"), 8);
    ck_assert_uint_eq(budget_with("sys/fs/cgroup/pods/cpu.max", "400000 100000\n"), 4);
}

START_TEST(version_1_is_read_where_only_the_container_s_group_is_mounted) {
    const char *limit = "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us";
    write_machine(
        "31 22 0:27 /docker/a1 /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 /docker/a1 /sys/fs/cgroup/cpu,cpuacct ro - cgroup none rw,cpu,cpuacct\n"
        "33 22 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
        "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/a1\n0::/\n");
    write_text("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(budget_with(limit, "-1\n"), CORES);
    ck_assert_uint_eq(budget_with(limit, "300000\n"), 3);
    ck_assert_uint_eq(budget_with("proc/self/cgroup", "4:cpu,cpuacct:/docker/a1/job\n"), 3);
    ck_assert_uint_eq(budget_with("proc/self/cgroup", "4:cpu,cpuacct:/docker/a12\n"), CORES);
}

START_TEST(escapes_in_a_mount_s_paths_are_undone) {
    write_machine("30 22 0:26 /a\\134x2db /my\\040groups rw - cgroup2 cgroup2 rw\n",
                  "0::/a\\x2db/app\n");
    ck_assert_uint_eq(budget_with("my groups/app/cpu.max", "500000 100000\n"), 5);
}

START_TEST(files_that_make_no_sense_set_no_quota) {
    const char *const limits[] = {"", "\n", "200000", "200000 0\n", "x y\n", "-5 -1\n"};
    write_version_2("0::/\n");
    for (size_t i = 0; i < TRIVET_COUNT(limits); i++)
        ck_assert_uint_eq(budget_with("sys/fs/cgroup/cpu.max", limits[i]), CORES);
    ck_assert_uint_eq(budget_with("proc/self/cgroup", "\n0\n0:\n"), CORES);
    ck_assert_uint_eq(budget_with("proc/self/mountinfo", "\n - \n - cgroup\n1 - cgroup2 x\n"),
                      CORES);
}

UNIT_MAIN("cpu_budget", physical_cores_within_the_affinity_mask_count,
          without_sysfs_each_cpu_counts, a_container_s_quota_counts,
          the_least_quota_on_the_way_up_counts,
          version_1_is_read_where_only_the_container_s_group_is_mounted,
          escapes_in_a_mount_s_paths_are_undone, files_that_make_no_sense_set_no_quota)
