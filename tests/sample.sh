# shellcheck shell=sh
# Long tests run a sample of their cases. TRIVET_TEST_SAMPLE is the number that chooses it, by default
# the start of the commit's hash, or "all" for every case. sample.h is the same for C.
if test -z "${TRIVET_TEST_SAMPLE:-}"; then
    commit=$(git -C "${TRIVET_SOURCE:-.}" rev-parse --quiet --verify HEAD 2>/dev/null) || commit=0
    TRIVET_TEST_SAMPLE=$((0x$(echo "$commit" | cut -c 1-7)))
fi
export TRIVET_TEST_SAMPLE

sample_is_drawn() { test "$TRIVET_TEST_SAMPLE" != all; }

# sample_of WORD... prints one of the words, or all of them if no sample is drawn.
sample_of() {
    if sample_is_drawn; then
        shift $((0x$(echo "$TRIVET_TEST_SAMPLE $*" | sha1sum | cut -c 1-7) % $#))
        set -- "$1"
    fi
    echo "$@"
}

# Each of these OpenCL devices compiles or interprets every kernel again, so a sample has one of them.
TRIVET_TEST_OPENCL_DEVICES=$(sample_of flushed_denormals small_allocations small_groups oclgrind)
export TRIVET_TEST_OPENCL_DEVICES
