/* Fuzzes CSV and TSV. */
#include "tests/fuzz/user_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_user_file("a.csv", data, size);
    fuzz_user_file("a.tsv", data, size);
    fuzz_user_file("a", data, size);
    return 0;
}
