/* Fuzzes CSV and TSV. */
#include "tests/fuzz/user_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"a.csv", "a.tsv", "a"};
    fuzz_user_file(names[size % 3], data, size);
    return 0;
}
