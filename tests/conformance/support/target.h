/* The places where a case can run: "cpu/KERNEL/THREADS", "cuda:0", "opencl:1", "shared/copied" and
 * so on. */
#ifndef CONFORMANCE_TARGET_H
#define CONFORMANCE_TARGET_H

#include "tests/conformance/support/case.h"

enum { MAX_TARGETS = 64 };

typedef enum target_state {
    TARGET_READY,
    TARGET_ABSENT, /* its cases are skipped */
    TARGET_BROKEN  /* it is there, or required, and cannot be used: its cases fail */
} target_state;

typedef enum sharing_way { COPIED, SHARDED, LIMITED, SHARING_WAYS } sharing_way;

typedef struct sharing {
    const char *devices;
    sharing_way way;
    size_t limit_bytes;
    const void *first_store; /* that the case searched, which takes the room under a limit */
    size_t due, shared;      /* calls that should have run on several devices, and those that did */
    size_t failed;           /* calls during which a device failed */
} sharing;

typedef struct target {
    char name[64];
    target_state state;
    char detail[TRIVET_MESSAGE_BYTES]; /* what it is, or why it is not ready */
    trivet_runtime *runtime;           /* shared by all its cases, with fallback off */
    trivet_device_info device;
    sharing *sharing; /* NULL on one device */
    bool falls_back;  /* only in a copy that a case has made, with a runtime of its own */
} target;

/* The one that the running case is on. */
extern const target *here;

/* Opens the targets that `selected` names, and adds a broken one for each name in `required` or
 * `selected` that is not met. Both are comma-separated lists of the beginnings of names; an empty
 * `selected` takes all. Returns how many there are; the CPU's come first. */
size_t open_targets(const char *selected, const char *required, target out_targets[MAX_TARGETS]);

/* A report for one call, which fails expect_ran_here unless the call fills it. */
trivet_report *new_report(void);

/* The call ran on this target. If it had no result to give, it may have run nowhere. */
void expect_ran_here(const trivet_report *report, bool gave_results);

#endif
