/* Fuzzes YAML. */
#include "tests/fuzz/user_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_user_file("a.yaml", data, size);
    return 0;
}
