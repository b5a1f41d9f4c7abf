#!/bin/sh
# Two PoCL devices and the CPU share the work: copied, sharded, and under a memory limit; first sound,
# then with a driver call failing in each case.
set -u
. "$TRIVET_SOURCE/tests/sample.sh"
export POCL_DEVICES='pthread pthread' TRIVET_TEST_REQUIRE=''
export TRIVET_TEST_SHARE="${TRIVET_TEST_SHARE:-opencl:0,opencl:1,cpu}"
program=$TRIVET_BUILD/tests/conformance/test_altered_drivers

if ! "$TRIVET_BUILD/trivet" devices --device "$TRIVET_TEST_SHARE"; then
    # shellcheck source=tests/skip.sh
    . "$TRIVET_SOURCE/tests/skip.sh"
    skip_for_lack_of "the devices $TRIVET_TEST_SHARE"
fi
result=0

# run TARGETS DUE [SETTING...], where DUE is a pattern that each target's last line must match.
run() {
    targets=$1 due=$2
    shift 2
    echo "=== $targets $*"
    output=$(env TRIVET_TEST_SAMPLE=all TRIVET_TEST_TARGETS="$targets" "$@" "$program") || result=1
    echo "$output"
    if echo "$output" | grep '^shared/' | grep -qv "$due"; then
        echo "'$due' was due of each target"
        result=1
    fi
}

shared='shared [1-9]'
survived="$shared.*outlived [1-9]"
if ! sample_is_drawn && test -z "${TRIVET_TEST_SHORT:-}"; then
    run shared "$shared"
    run shared "$survived" TRIVET_TEST_DRIVER=failing
else
    run shared/copied,shared/sharded "$shared" CK_INCLUDE_TAGS=small CK_RUN_SUITE=random
    test -z "${TRIVET_TEST_SHORT:-}" || exit "$result"
    for suite in $(sample_of search_answers roster_assign); do
        run shared/copied,shared/sharded "$survived" TRIVET_TEST_DRIVER=failing CK_RUN_SUITE="$suite"
    done
fi
# Posing as a GPU, PoCL cannot read the host's rows in place, so they count against the limit.
run shared/limited 'shared \([1-9]\) of the \1 ' TRIVET_TEST_DRIVER=small_allocations \
    CK_RUN_CASE=dimension_384
exit "$result"
