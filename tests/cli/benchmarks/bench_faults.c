/* Linked into a second build of the program, with the fault layer and the stand-in for CUDA.
 * TRIVET_TEST_FAULT names a fault and the moment when it begins, as in "corrupt uploaded". */
#include "tests/drivers/faults.h"

#include "cli/base/message.h"

#include <trivet/runtime.h>

#include <stdlib.h>
#include <string.h>

trivet_status real_warm_up(trivet_runtime *runtime,
                           trivet_error *error) __asm__("__real_trivet_runtime_warm_up");
trivet_status warm_up(trivet_runtime *runtime,
                      trivet_error *error) __asm__("__wrap_trivet_runtime_warm_up");
void real_show(const char *text) __asm__("__real_progress_show_text");
void show(const char *text) __asm__("__wrap_progress_show_text");

static void reach(const char *moment) {
    const char *order = getenv("TRIVET_TEST_FAULT");
    if (!order || !strstr(order, moment)) return;
    faults_set(FAULTS_CUDA, (faults){.corrupts = strstr(order, "corrupt"),
                                     .kind = strstr(order, "fail") ? FAULTS_FOR_GOOD : FAULTS_NONE,
                                     .memory_bytes = strstr(order, "fill") ? 1 : 0});
}

trivet_status warm_up(trivet_runtime *runtime, trivet_error *error) {
    const trivet_status status = real_warm_up(runtime, error);
    static int calls;
    if (++calls == 2) reach("uploaded"); /* the first is the CPU's */
    return status;
}

void show(const char *text) {
    if (strncmp(text, "round 2 ", strlen("round 2 ")) == 0) reach("timing");
    real_show(text);
}

__attribute__((constructor)) static void start(void) {
    if (!faults_use_stand_in() || setenv("TRIVET_STAND_IN_PAGEABLE", "1", 1) != 0) {
        say("the stand-in for CUDA cannot run here");
        _Exit(EXIT_FAILURE);
    }
    reach("always");
}
