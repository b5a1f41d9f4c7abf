/* What the targets for users' text files share. */
#ifndef TRIVET_TESTS_FUZZ_USER_FILE_H
#define TRIVET_TESTS_FUZZ_USER_FILE_H

#include "tests/fuzz/fuzz.h"

/* Reads the bytes, as a file of this name, for its rows, rows' names, agents, tasks, texts or
 * queries. The first byte chooses. It must give the same from memory as from a file that arrives in
 * two parts.
 */
void fuzz_user_file(const char *path, const uint8_t *data, size_t size);

#endif
