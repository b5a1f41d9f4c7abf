#include "tests/conformance/support/target.h"

#include "tests/conformance/support/sharing.h"

#include <stdio.h>
#include <stdlib.h>

/* Odd, and more than a small machine has cores, so that work divides unevenly. */
enum { SEVERAL_THREADS = 3 };

/* Emulators and sanitizers are slow, and slowness is not what this suite looks for. */
enum { TIMEOUT_MS = 3600 * 1000 };

typedef struct target_list {
    const char *selected;
    target *items;
    size_t count;
} target_list;

const target *here;

/* Steps through a comma-separated list. Returns the length of the word now at `*word`, or 0. */
static size_t next_word(const char **word, size_t previous_length) {
    *word += previous_length;
    *word += strspn(*word, ",");
    return strcspn(*word, ",");
}

/* Whether a word of the list begins `name` or, for a backend's name, begins with it. */
static bool is_selected(const char *list, const char *name, bool is_backend) {
    if (!list[0]) return true;
    for (size_t length = next_word(&list, 0); length; length = next_word(&list, length))
        if (strncmp(list, name, is_backend && strlen(name) < length ? strlen(name) : length) == 0)
            return true;
    return false;
}

static target *add(target_list *list, const char *name, target_state state, const char *detail) {
    /* Past the limit, the last entry fails the suite. */
    const bool full = list->count == MAX_TARGETS;
    target *added = &list->items[full ? MAX_TARGETS - 1 : list->count++];
    *added = (target){.state = full ? TARGET_BROKEN : state};
    (void)snprintf(added->name, sizeof added->name, "%s", name);
    (void)snprintf(added->detail, sizeof added->detail, "%s", full ? "too many targets" : detail);
    return added;
}

static trivet_device_info device_at(trivet_runtime *runtime, size_t index) {
    DEFAULT(trivet_device_info, info);
    if (trivet_runtime_device(runtime, index, &info, NULL) != TRIVET_OK) info.name[0] = 0;
    return info;
}

static void open_runtime(target *into, const char *device, trivet_runtime_options options) {
    if (!into->sharing) options.fallback = false;
    options.timeout_ms = TIMEOUT_MS;
    trivet_runtime_destroy(into->runtime);
    into->runtime = NULL;
    if (trivet_runtime_create(&options, &into->runtime, &why) != TRIVET_OK ||
        trivet_runtime_warm_up(into->runtime, &why) != TRIVET_OK) {
        into->state = TARGET_BROKEN;
        (void)snprintf(into->detail, sizeof into->detail, "%s", why.message);
        return;
    }
    (void)snprintf(into->device.name, sizeof into->device.name, "%s", device);
    /* Listing devices loads every driver, which a run on the CPU alone should not. */
    if (!options.device || into->sharing) return;
    for (size_t index = 0; index < trivet_runtime_device_count(into->runtime); index++) {
        const trivet_device_info info = device_at(into->runtime, index);
        if (strcmp(info.name, device) == 0) into->device = info;
    }
    const bool screens = into->device.screens_only;
    (void)snprintf(into->detail, sizeof into->detail, "%s%s%s", into->device.description,
                   screens ? ", which only screens: " : "", screens ? into->device.reason : "");
}

static void add_cpu_kernels(target_list *list) {
    const size_t thread_counts[] = {1, SEVERAL_THREADS};
    DEFAULT(trivet_runtime_options, options);
    options.backend = "cpu";
    for (size_t kernel = 0; trivet_cpu_kernel_name(kernel); kernel++) {
        for (size_t index = 0; index < COUNT(thread_counts); index++) {
            options.cpu_kernel = trivet_cpu_kernel_name(kernel);
            options.threads = thread_counts[index];
            char name[sizeof list->items->name];
            (void)snprintf(name, sizeof name, "cpu/%s/%zu", options.cpu_kernel, options.threads);
            if (is_selected(list->selected, name, false))
                open_runtime(add(list, name, TARGET_READY, ""), "cpu", options);
        }
    }
}

/* One that only screens needs the CPU behind it, for cosines and models. */
static void add_device(target_list *list, const trivet_device_info *info, const char *with_cpu) {
    target *added = add(list, info->name, TARGET_READY, "");
    DEFAULT(trivet_runtime_options, options);
    options.backend = info->backend;
    options.device = info->name;
    open_runtime(added, info->name, options);
    options.backend = with_cpu;
    if (added->device.screens_only) open_runtime(added, info->name, options);
}

/* A device that is there but fails its admission is broken, not absent. To tell the two apart the
 * devices are listed by a runtime that has the CPU to fall back on. */
static void add_devices(target_list *list, const char *backend) {
    if (!is_selected(list->selected, backend, true)) return;
    char order[32];
    (void)snprintf(order, sizeof order, "%s,cpu", backend);
    DEFAULT(trivet_runtime_options, options);
    options.backend = order;
    options.timeout_ms = TIMEOUT_MS;
    trivet_runtime *lister = NULL;
    if (trivet_runtime_create(&options, &lister, &why) != TRIVET_OK) {
        add(list, backend, TARGET_BROKEN, why.message);
        return;
    }
    for (size_t index = 0; index < trivet_runtime_device_count(lister); index++) {
        const trivet_device_info info = device_at(lister, index);
        if (strcmp(info.backend, backend) != 0) continue;
        if (info.state == TRIVET_DEVICE_MISSING)
            add(list, info.name, TARGET_ABSENT, info.reason);
        else if (is_selected(list->selected, info.name, false))
            add_device(list, &info, order);
    }
    trivet_runtime_destroy(lister);
}

static void add_shared(target_list *list) {
    static sharing groups[SHARING_WAYS];
    const char *devices = getenv("TRIVET_TEST_SHARE"); /* NOLINT(concurrency-mt-unsafe) */
    for (sharing_way way = 0; devices && way < SHARING_WAYS; way++) {
        trivet_runtime_options options;
        const char *name = describe_sharing(way, devices, &options, &groups[way]);
        if (!is_selected(list->selected, name, false)) continue;
        target *added = add(list, name, TARGET_READY, "");
        added->sharing = &groups[way];
        open_runtime(added, "", options);
    }
}

/* Adds a broken target for each name that begins none. Admission lets a device with a wrong kernel
 * stay on to screen, so that does not meet a requirement, any more than an absent one does. */
static void insist_on(target_list *list, const char *names, bool required) {
    for (size_t length = next_word(&names, 0); length; length = next_word(&names, length)) {
        bool met = false;
        for (const target *one = list->items; one < list->items + list->count; one++)
            met |= strncmp(one->name, names, length) == 0 &&
                   !(required && (one->state == TARGET_ABSENT || one->device.screens_only));
        if (met) continue;
        char name[sizeof list->items->name];
        (void)snprintf(name, sizeof name, "%.*s", (int)length, names);
        add(list, name, TARGET_BROKEN,
            required ? "it is required, and is absent or only screens" : "there is no such target");
    }
}

size_t open_targets(const char *selected, const char *required, target out_targets[MAX_TARGETS]) {
    target_list list = {selected, out_targets, 0};
    add_cpu_kernels(&list);
    add_devices(&list, "cuda");
    add_devices(&list, "opencl");
    add_shared(&list);
    insist_on(&list, selected, false);
    insist_on(&list, required, true);
    return list.count;
}

trivet_report *new_report(void) {
    trivet_report *report = OUTPUT(trivet_report, 1);
    trivet_report_init(report, sizeof *report);
    report->device = "(not reported)";
    return report;
}

void expect_ran_here(const trivet_report *report, bool gave_results) {
    if (here->falls_back) return;
    if (!gave_results && !report->device[0]) return;
    if (here->sharing) {
        expect_ran_on_group(report);
        return;
    }
    if (here->device.screens_only && report->reason == TRIVET_REASON_INEXACT) return;
    EXPECT_THAT(strcmp(report->device, here->device.name) == 0 &&
                    report->reason == TRIVET_REASON_PREFERRED,
                "the call ran on \"%s\" (%s)", report->device, trivet_reason_name(report->reason));
}
