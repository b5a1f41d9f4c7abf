#!/bin/sh
# An installed Trivet can be used through pkg-config, shared and static, from C and C++, and
# uninstalls without a trace.
# shellcheck disable=SC2046,SC2086 # compilers and flags are lists of words
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage=$work/stage
staged() { MAKEFLAGS='' $MAKE -s -C "$TRIVET_BUILD" DESTDIR="$stage" "$1"; }
staged install
cd "$work"

module=$(find "$stage" -name trivet.pc)
libdir=$stage$(pkg-config --variable=libdir "$module")
includedir=$stage$(pkg-config --variable=includedir "$module")
flags() {
    pkg-config --define-variable=libdir="$libdir" --define-variable=includedir="$includedir" \
        "$@" "$module"
}
version=$(flags --modversion)
strict="-Wall -Wextra -pedantic -Werror $(flags --cflags)"
export LD_LIBRARY_PATH="$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

test "$("$(find "$stage" -name trivet -type f)" --version)" = "trivet $version"
grep -F "Trivet $version" "$(find "$stage" -path '*/man1/trivet.1')"

for header in "$TRIVET_SOURCE"/include/trivet/*.h; do
    name=${header##*/}
    echo "#include <trivet/$name>" >"alone_$name.c"
    test "$name" = trivet.h || test "$name" = libcsv.h || grep -qF "<trivet/$name>" "$includedir/trivet/trivet.h"
done
$CC $strict -std=c99 -fsyntax-only alone_*.c
c++ $strict -std=c++11 -fsyntax-only -x c++ alone_*.c

program=$TRIVET_SOURCE/tests/packaging/user.c
if test -f "$libdir/libtrivet.so"; then
    $CC $CFLAGS $strict "$program" $LDFLAGS $(flags --libs) -o shared
    ./shared "$version"
    readelf --dynamic shared | grep -E 'NEEDED.*\[libtrivet\.so\.[0-9]+\]'
    c++ $strict -c -x c++ "$program" -o user.o
    $CC $CFLAGS user.o $LDFLAGS $(flags --libs) -o from_cxx
    ./from_cxx "$version"
fi
if test -f "$libdir/libtrivet.a"; then
    rm -f "$libdir"/libtrivet.so
    $CC $CFLAGS $strict "$program" $LDFLAGS $(flags --static --libs) -o static
    ./static "$version"
    if readelf --dynamic static | grep -F libtrivet; then exit 1; fi
fi

staged uninstall
find "$stage" ! -type d -o -name trivet | awk '{print "left behind: " $0} END {exit NR > 0}'
