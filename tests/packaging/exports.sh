#!/bin/sh
# The shared library exports the public API and nothing else, and needs no driver to load. The
# static one defines no name that could clash with its user's.
set -eu
. "$TRIVET_SOURCE/tests/skip.sh"
shared=$TRIVET_BUILD/.libs/libtrivet.so
static=$TRIVET_BUILD/.libs/libtrivet.a
test -f "$shared" || skip_for_lack_of "the shared library"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat "$TRIVET_SOURCE"/include/trivet/*.h | grep -v '^#' | tr '\n' ' ' |
    grep -o 'TRIVET_API [^(;]*(' | sed 's/.*[ *]\([a-z0-9_]*\)($/\1/' | sort >"$work/declared"
nm -D --defined-only "$shared" | awk '$2 != "A" && !/@TRIVET_PRIVATE_/ { sub(/@.*/, "", $3); print $3 }' |
    sort >"$work/exported"
grep -qx trivet_runtime_create "$work/declared"
diff -u "$work/declared" "$work/exported"
private="trivet_shards_.*@TRIVET_PRIVATE_$(sed -n 's/^Version: //p' "$TRIVET_BUILD/trivet.pc")\$"
if nm -D --defined-only "$shared" | grep -v " A \|@TRIVET_[0-9]\|$private"; then exit 1; fi

# In C++ too, each has its C name.
{
    echo '#include <trivet/trivet.h>'
    sed 's/.*/auto *address_of_& = &;/' "$work/declared"
} | c++ -I"$TRIVET_SOURCE/include" -x c++ -c - -o "$work/all.o"
nm --undefined-only "$work/all.o" | awk '/trivet_/ { print $2 }' | sort | diff -u "$work/declared" -

readelf -d "$shared" | grep NEEDED >"$work/needed"
if grep -iE 'cuda|nvrtc|blas|opencl|mpi' "$work/needed"; then exit 1; fi

if test -f "$static"; then
    nm -g --defined-only "$static" |
        awk 'NF == 3 && $3 !~ /^(trivet_|__)/ { print "no prefix: " $3; stray = 1 } END { exit stray }'
fi
