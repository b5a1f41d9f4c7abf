#!/bin/sh
# The cases on the machine's own devices, and then on some that it lacks.
set -eu
. "$TRIVET_SOURCE/tests/sample.sh"
program=$TRIVET_BUILD/tests/unit/test_seam
"$program"

# altered DRIVER BACKEND
altered() {
    echo "=== $1"
    status=0
    TRIVET_TEST_DRIVER=$1 TRIVET_TEST_TARGETS=$2 TRIVET_TEST_REQUIRE='' "$program" || status=$?
    test "$status" = 0 || test "$status${TRIVET_TEST_NO_SKIP:-}" = 77
}

altered stand_in cuda
export CK_INCLUDE_TAGS=small
for driver in $TRIVET_TEST_OPENCL_DEVICES; do
    case $driver in flushed_denormals | small_allocations) altered "$driver" opencl ;; esac
done
