"""The limits of docs/reading.md on what a small file may expand to, and on a large one."""

import io
import json
import zipfile

import numpy as np


def test_an_archive_that_expands_too_far(trivet):
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            header, {"descr": "<f4", "fortran_order": False, "shape": (3 << 18, 64)}
        )
        with archive.open("x.npy", "w") as entry:
            entry.write(header.getvalue())
            for _ in range(192):
                entry.write(bytes(1 << 20))
    trivet.refuses("save --table bomb.npz --output out", "100 times its size plus 64 MiB")


def test_aliases_that_expand_too_far(trivet):
    levels = [f"a{at}: &a{at} [{', '.join([f'*a{at - 1}'] * 9)}]" for at in range(1, 12)]
    trivet.write("a.yaml", "\n".join(["a0: &a0 [laugh]", *levels]))
    trivet.refuses("save --agents a.yaml --output out", "aliases expanded", "64 MiB")


def test_merges_count_as_expansion(trivet):
    merges = "".join(f"b{at}: {{<<: *a, key: 1}}\n" for at in range(2000))
    trivet.write("a.yaml", f"a: &a {{key: {'x' * 100_000}}}\n{merges}")
    trivet.refuses("save --agents a.yaml --output out", "aliases expanded")


def test_deep_yaml(trivet):
    trivet.write("a.yaml", "a: " + "[" * 200_000)
    trivet.refuses("save --agents a.yaml --output out", "limit of 64 levels")


def test_too_many_columns(trivet):
    trivet.write("a.csv", "1.5," * 70_000 + "1\n")
    trivet.refuses("save --table a.csv --output out", "70001 columns; the limit is 65536")


def test_an_endless_line(trivet):
    trivet.refuses("save --table - --output out", "limit of 64 MiB", input=b"word " * (14 << 20))


def test_an_object_of_many_vectors_may_pass_a_records_limit(trivet):
    padding = " " * 70_000
    members = (f'"w{at}":{padding}{json.dumps([at, 1])}' for at in range(1000))
    trivet.write("a.json", "{" + ",".join(members) + "}")
    (answer,) = trivet.answers("search --table a.json --like w999 -k 1 --metric euclidean")
    assert answer["ids"] == ["w998"]
