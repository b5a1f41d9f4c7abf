# shellcheck shell=bash
# What a run checks: the stages, the files that changed, and which slow stages get their turn.
# shellcheck disable=SC2034 # .ci/run reads these
usual_stages=(lint test abi python asan tsan tidy)

# Each slow stage, its seconds on two fast cores, and the paths whose changes call for it.
slow_table='
mpi       35  ^(mpi|cli|ops/(shards|routing)|tests/mpi)/
examples  45  ^(examples|include|monitoring|tests/examples)/|^\.ci/examples
bare      50  ^(configure|m4/|Makefile\.am|\.gitignore|backends/(list|local\.mk))
dist      60  ^(configure|m4/|Makefile\.am|.*\.pc\.in)|local\.mk$
aarch64   75  ^(backends/(arithmetic|cpu)|runtime/(base|os))/|^\.ci/aarch64
fuzz      90  ^(formats|cli/(json|input|report)|tests/fuzz)/
install   80  ^(configure|m4/|Makefile\.am|MANIFEST\.in|setup\.py|pyproject\.toml|README\.md|\.ci/install)
'
slow_seconds=100 # what one run may spend on them
mapfile -t slow_stages < <(awk 'NF {print $1}' <<<"$slow_table")

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# Files that differ from TRIVET_CI_BASE. Without it, a push is taken to be the commits of the four hours
# up to HEAD. Where the history lacks such a commit, every file counts as changed.
changed_files() {
    local base
    base=${TRIVET_CI_BASE:-$(git rev-list -1 --before=$(($(git log -1 --format=%ct) - 4 * 3600)) HEAD)}
    if test -z "$base" || test "$TRIVET_TEST_SAMPLE" = all; then
        files .
    else
        git diff --name-only --no-renames "$base" && git ls-files --others --exclude-standard
    fi
}

# Prints the lines of its input in an order that the sample's number decides.
shuffle() {
    local line
    while read -r line; do
        echo "$(sha1sum <<<"$TRIVET_TEST_SAMPLE $line") $line"
    done | sort | cut -d ' ' -f 4-
}

# Takes the stages whose paths changed, and then the others, as long as they fit in the time. One run in
# four puts none first, or paths that nearly always change would keep the other stages out for ever.
choose_slow_stages() {
    local changed name seconds paths left=$slow_seconds entry changes first=() rest=() waiting=()
    changed=$(changed_files)
    while read -r name seconds paths; do
        entry="$name $seconds $(grep -cE "$paths" <<<"$changed" || true)"
        if [[ $entry != *' 0' ]] && ((TRIVET_TEST_SAMPLE % 4)); then first+=("$entry"); else rest+=("$entry"); fi
    done < <(grep . <<<"$slow_table" | shuffle)
    for entry in "${first[@]}" "${rest[@]}"; do
        read -r name seconds changes <<<"$entry"
        if ((seconds <= left)); then
            echo "$name"
            left=$((left - seconds))
        elif ((changes)); then
            waiting+=("$name")
        fi
    done
    ((!${#waiting[@]})) || echo "Changed, and no time left for them: .ci/run ${waiting[*]}" >&2
}
