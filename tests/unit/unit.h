/* What the unit tests of the runtime's parts share. */
#ifndef TRIVET_TESTS_UNIT_H
#define TRIVET_TESTS_UNIT_H

#include "runtime/base/support.h"

#include <check.h>
#include <limits.h>
#include <pthread.h>
#include <sys/types.h>

#define ASSERT_OK(call) ck_assert_int_eq(call, TRIVET_OK)

/* Runs each test in a process of its own, inside an empty folder that is removed afterwards.
 * Returns the program's exit status. */
int run_tests(const char *name, const TTest *const *tests, size_t count);

#define UNIT_MAIN(name, ...)                                \
    int main(void) {                                        \
        const TTest *const tests[] = {__VA_ARGS__};         \
        return run_tests(name, tests, TRIVET_COUNT(tests)); \
    }

/* Writes a text file, and makes the folders above it. */
void write_text(const char *path, const char *text);

void sleep_ms(unsigned milliseconds);

pthread_t start_thread(void *(*body)(void *), void *argument);

/* Runs `body` on `count` threads and waits for them. */
void run_on_threads(size_t count, void *(*body)(void *), void *argument);

void assert_exits_cleanly(pid_t child);

#endif
