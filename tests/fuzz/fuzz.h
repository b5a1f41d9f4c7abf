/* What the libFuzzer targets share. */
#ifndef TRIVET_TESTS_FUZZ_H
#define TRIVET_TESTS_FUZZ_H

#include <trivet/trivet.h>

/* Each target defines this. It returns 0, and aborts on a finding. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))

_Noreturn void fuzz_abort(const char *file, int line, const char *condition);

/* The process's one runtime: the CPU, with one thread. */
trivet_runtime *fuzz_runtime(void);

/* Returns the path of a file with this content. It lasts until the next call for the same slot,
 * which is 0 or 1. */
const char *fuzz_file(size_t slot, const void *data, size_t size);

/* Returns the reading end of a pipe with this content, for the caller to close, or -1 if a pipe
 * does not hold so much. */
int fuzz_pipe(const void *data, size_t size);

/* Returns whether a call succeeded. Aborts if the error does not begin with `path`, or is one that
 * a small file should never cause, such as running out of memory. */
bool fuzz_accepted(trivet_status status, const trivet_error *error, const char *path);

/* Runs a model on one row. */
void fuzz_predict(trivet_model *model);

#endif
