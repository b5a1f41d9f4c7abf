/* Fuzzes JSON with other keys than Trivet's: services' responses, catalogues and the like. */
#include "tests/fuzz/user_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_user_file("a.json", data, size);
    return 0;
}
