#!/bin/sh
# The programs in the manual compile, and print what it says.
# shellcheck disable=SC2086 # compilers and flags are lists of words
set -eu
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"

# block PAGE LANGUAGE
block() { sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/p" "$TRIVET_SOURCE/docs/$1.md" | grep -v '^```'; }

for page in arithmetic monitoring queue routing search; do
    block $page c >$page.c
    block $page text >$page.due
    "$TRIVET_BUILD/libtool" --quiet --tag=CC --mode=link $CC $CFLAGS -std=c99 -Wall -Wextra -pedantic \
        -Werror -ffp-contract=off -I"$TRIVET_SOURCE/include" $page.c $LDFLAGS \
        "$TRIVET_BUILD/libtrivet.la" -no-install -pthread -lm -o $page
    ./$page >$page.found
    diff $page.due $page.found
done
