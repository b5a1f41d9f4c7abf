/* Calls that pin a version, and go on only after writes and other calls have passed them. */
#ifndef TRIVET_TESTS_SEAM_PINS_H
#define TRIVET_TESTS_SEAM_PINS_H

#include "tests/conformance/support/history.h"

/* It takes the plan's `steps`, `most` and `before_step`. */
void live_with_pins(history plan);

#endif
