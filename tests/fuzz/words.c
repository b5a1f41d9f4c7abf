/* Fuzzes word vectors and plain text. */
#include "tests/fuzz/user_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_user_file(size % 2 ? "a.txt" : "a", data, size);
    return 0;
}
