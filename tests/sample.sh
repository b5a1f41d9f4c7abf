# shellcheck shell=sh
# Long tests run a sample of their cases. TRIVET_TEST_SAMPLE is the number that chooses it, by default
# the start of the commit's hash, or "all" for every case. sample.h is the same for C.
if test -z "${TRIVET_TEST_SAMPLE:-}"; then
    TRIVET_TEST_SAMPLE=$((0x0$(git -C "${TRIVET_SOURCE:-.}" rev-parse HEAD 2>/dev/null | cut -c 1-7)))
fi
export TRIVET_TEST_SAMPLE

sample_is_drawn() { test "$TRIVET_TEST_SAMPLE" != all || test -n "${TRIVET_TEST_SHORT:-}"; }

# sample_of WORD... prints one of the words, or all of them if no sample is drawn. Callers that give
# the same words get the same one.
sample_of() {
    if sample_is_drawn; then
        shift $((0x$(echo "$TRIVET_TEST_SAMPLE $*" | sha1sum | cut -c 1-7) % $#))
        set -- "$1"
    fi
    echo "$@"
}
