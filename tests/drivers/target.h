/* The devices that the drivers' tests run on. */
#ifndef TRIVET_TESTS_DRIVERS_TARGET_H
#define TRIVET_TESTS_DRIVERS_TARGET_H

#include "runtime/backend.h"
#include "tests/drivers/faults.h"
#include "tests/unit/unit.h"

enum { EXIT_SKIP = 77 };

typedef enum target_kind {
    TARGET_CUDA = 1,   /* the stand-in or, with TRIVET_TEST_REAL_GPU set, the real driver */
    TARGET_OPENCL = 2, /* the first device, as it is */
    TARGET_OPENCL_DISCRETE = 4, /* the same, posing as a card with its own memory */
    TARGET_ALL = 7
} target_kind;

typedef struct target {
    target_kind kind;
    const char *name;
    const trivet_backend *backend;
    faults_driver driver;
    int out_of_memory;                                     /* the driver's code */
    const char *launch, *poll, *load, *compile, *allocate; /* the names of its functions */
} target;

/* The one that the running test is on. */
extern const target *on;

/* faults_set for that target, which keeps up its pose. */
void set_faults(faults setting);

/* Runs the tests on each of these kinds that the machine has, and says why not on the others. The
 * exit status is that of a skip if one is missing and nothing failed. */
int run_on_targets(unsigned kinds, const TTest *const *tests, size_t count);

/* Says that a test needs a missing tool, and returns the exit status for that. */
int skip_for_lack_of(const char *tool);

/* A driver does not survive a fork, and each test is a child, so `main` must start none itself. */
bool holds_in_a_child(bool (*question)(void));

/* Gives each test ten minutes, for sweeps and compilers, unless the environment has its own say. */
void allow_long_tests(void);

#define TARGETS_MAIN(kinds, ...)                                  \
    int main(void) {                                              \
        const TTest *const tests[] = {__VA_ARGS__};               \
        return run_on_targets(kinds, tests, TRIVET_COUNT(tests)); \
    }

#define ASSERT_HOLDS(text, part) \
    ck_assert_msg(strstr(text, part), "\"%s\" does not hold \"%s\"", text, part)

#endif
