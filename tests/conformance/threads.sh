#!/bin/sh
# The cases with several callers alone, on the CPU: what ThreadSanitizer runs of the suite.
set -e
unset TRIVET_TEST_SHORT TRIVET_TEST_SAMPLE # every case, in every run
for suite in threads threads_writing; do
    CK_RUN_SUITE=$suite TRIVET_TEST_TARGETS=cpu TRIVET_TEST_REQUIRE=cpu \
        "$TRIVET_BUILD/tests/conformance/test_conformance"
done
# This one is long, and its locking is the same under every kernel.
CK_RUN_SUITE=threads_versions TRIVET_TEST_TARGETS=cpu/portable TRIVET_TEST_REQUIRE=cpu \
    "$TRIVET_BUILD/tests/conformance/test_conformance"
