#!/bin/sh
# Each block of C in the manual is a program. It compiles, and prints the next block of text.
# shellcheck disable=SC2086 # compilers and flags are lists of words
set -eu
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cd "$stage"

# The reference's blocks are the headers' declarations. tests/mpi runs the one that needs MPI.
awk 'FILENAME ~ /\/(api|mpi)\.md$/ { nextfile }
    FNR == 1 { page = FILENAME; gsub(/.*\/|\.md$/, "", page); name = "" }
    /^```/ {
        file = ""
        if ($0 == "```c") { name = page "-" FNR; file = name ".c" }
        if ($0 == "```text" && name) { file = name ".due"; name = "" }
        next
    }
    file { print >file }' "$TRIVET_SOURCE/README.md" "$TRIVET_SOURCE"/docs/*.md

link() {
    "$TRIVET_BUILD/libtool" --quiet --tag=CC --mode=link $CC $CFLAGS -I"$TRIVET_SOURCE/include" \
        "$@" $LDFLAGS "$TRIVET_BUILD/libtrivet.la" -no-install -pthread -lm
}

# A program that takes text loads the folder "model". A tiny encoder stands in for a real one.
mkdir tiny
echo '#include "tests/encoder/tiny.h"
int main(void) {
    tiny_model *model = tiny_create(NULL);
    tiny_write(model, "model");
    tiny_destroy(model);
}' >tiny/write.c
link -I"$TRIVET_SOURCE" tiny/write.c "$TRIVET_BUILD/tests/encoder/libtiny.la" -o tiny/write
tiny/write

for source in *.c; do
    name=${source%.c}
    echo "$name"
    link -std=c99 -Wall -Wextra -pedantic -Werror -ffp-contract=off "$source" -lcsv -o "$name"
    "./$name" >"$name.found"
    diff "$name.due" "$name.found"
done
