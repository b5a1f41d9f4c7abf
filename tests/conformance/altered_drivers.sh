#!/bin/sh
# The small cases on a stand-in for CUDA, which is not a GPU, and on OpenCL devices made poorer.
set -u
. "$TRIVET_SOURCE/tests/sample.sh"
result=77
test -z "${TRIVET_TEST_SHORT:-}" || export CK_RUN_SUITE=random

# run DRIVER BACKEND ROLE, where ROLE is what admission should make of the device.
run() {
    echo "=== $1 on $2"
    output=$(CK_INCLUDE_TAGS=small TRIVET_TEST_DRIVER=$1 TRIVET_TEST_TARGETS=$2 TRIVET_TEST_REQUIRE='' \
        "$TRIVET_BUILD/tests/conformance/test_altered_drivers")
    status=$?
    echo "$output"
    case $output in
    *'only screens'*) role=screens ;;
    *) role=exact ;;
    esac
    if test "$status" = 77 && test -z "${TRIVET_TEST_NO_SKIP:-}"; then return; fi
    if test "$status $role" != "0 $3"; then
        echo "$1: status $status on a device that is '$role', where 0 and '$3' were due"
        result=1
    fi
    test "$result" = 1 || result=0
}

# Hopper has a screen of its own.
for capability in $(sample_of 80 90); do
    export TRIVET_STAND_IN_CAPABILITY="$capability"
    run stand_in cuda exact
done
for driver in $TRIVET_TEST_OPENCL_DEVICES; do
    case $driver in
    flushed_denormals) run "$driver" opencl screens ;;
    small_*) run "$driver" opencl exact ;;
    esac
done
exit "$result"
