"""Vectors in .fvecs, safetensors and JSON Lines give what the same .npy file does."""

import contextlib
import json
import os
import pty
import select
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save

ROWS = np.array([[1, 2, -3], [0, 0.5, 8], [-7, 1, 0], [4, 4, 0.25]], np.float32)


def fvecs(rows, dtype="f4"):
    rows = np.asarray(rows, dtype)
    return b"".join(np.int32(len(row)).tobytes() + row.tobytes() for row in rows)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def objects(rows):
    return [{"embedding": row} for row in rows.tolist()]


def bfloat16(rows):
    return save({"v": (rows.view("u4") >> 16).astype("u2")}).replace(
        b'"dtype":"U16","shape":[4,3],"data_offsets":[0,24]}} ',
        b'"dtype":"BF16","shape":[4,3],"data_offsets":[0,24]}}',
    )


FORMS = {
    "fvecs": fvecs(ROWS),
    "safetensors": save({"v": ROWS}),
    "float16": save({"v": ROWS.astype("f2")}, {"note": "x"}),
    "float64": save({"v": ROWS.astype("f8")}),
    "bfloat16": bfloat16(ROWS),
    "objects": lines(objects(ROWS)),
    "lists": lines(ROWS.tolist()),
    "windows": b"\xef\xbb\xbf" + lines(ROWS.tolist()).replace(b"\n", b"\r\n\r\n").strip(),
    "array of objects": json.dumps(objects(ROWS)).encode(),
    "array of lists": b"\n" + json.dumps(ROWS.tolist(), indent=2).encode(),
}
COMMANDS = [
    "cosine {} a.npy",
    "cosine a.npy {}",
    "cosine a.npy {} --all-pairs",
    "search --table {} --queries a.npy",
    "search --table a.npy --queries {}",
    "predict --model m --input {}",
]


@pytest.fixture(autouse=True)
def clean_files(trivet):
    trivet.write("a.npy", ROWS)
    trivet.write("m", save({"weight": ROWS[:2]}, {"activations": "tanh"}))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("command", COMMANDS)
def test_each_form_from_a_file_and_a_pipe(trivet, form, command):
    expected = trivet.answers(command.format("a.npy"))
    assert len(expected) == len(ROWS)
    trivet.write("b", FORMS[form])
    assert trivet.answers(command.format("b")) == expected
    assert trivet.answers(command.format("-"), input=FORMS[form]) == expected


@pytest.mark.parametrize("dimension", [8, 9, 10, 32, 91, 123, 239, 640, 2056, 8827])
@pytest.mark.parametrize("first", [0, 1.5])
def test_fvecs_that_begin_as_other_formats_do(trivet, random, dimension, first):
    rows = random.normal(size=(3, dimension)).astype("f4")
    rows[0, 0] = first
    rows.view("u1")[0, 4] = ord("{")
    trivet.write("a.npy", rows)
    trivet.write("b", fvecs(rows))
    assert trivet.answers("cosine b a.npy") == trivet.answers("cosine a.npy a.npy")


def test_long_files_of_unknown_length_cross_batches(trivet, random):
    rows = random.normal(size=(70_001, 3)).astype("f4")
    trivet.write("long.npy", rows)
    trivet.ok("predict --model m --input long.npy --output y.npy")
    nearest = trivet.answers("search --table long.npy --like 70000")
    for content in (fvecs(rows), lines(rows.tolist())):
        trivet.ok("predict --model m --input - --output z.npy", input=content)
        assert np.load("z.npy").tobytes() == np.load("y.npy").tobytes()
        assert trivet.answers("search --table - --like 70000", input=content) == nearest


def test_one_of_several_tensors_is_named(trivet):
    content = save({"before": np.ones(5, "i8"), "table": ROWS, "wanted": ROWS[2].astype("f2")})
    trivet.write("b", content)
    line = "search --table b --table-tensor table --queries - --queries-tensor wanted -k 1"
    assert trivet.answers(line, input=content)[0]["ids"] == [2]
    trivet.refuses("cosine b a.npy", "3 tensors", "before, table, wanted")
    trivet.refuses("cosine b a.npy --a-tensor tabel", 'no tensor "tabel"', "table")
    trivet.refuses("cosine b a.npy --a-tensor table --b-tensor table", "a.npy: is .npy")
    trivet.refuses("predict --model m --input - --input-tensor x", "is text", input=FORMS["lists"])


def test_a_table_in_json_lines_describes_itself(trivet):
    described = [
        {"id": f"row {at}", "name": "xyzw"[at], "tags": ["odd"] * (at % 2)} | each
        for at, each in enumerate(objects(ROWS))
    ]
    trivet.write("t.jsonl", described)
    for files in ("--table t.jsonl", "--table a.npy --meta t.jsonl"):
        result = trivet.ok(f"search {files} --like x --require odd --json")
        assert "warning" not in result.stderr
        answer = json.loads(result.stdout)
        assert [answer[key] for key in ("query", "ids")] == ["row 0", ["row 3", "row 1"]]
    trivet.refuses("search --table a.npy --like 0 --require odd", "no tags", "--meta")


BAD = {
    "cut off at byte 63, in row 3": fvecs(ROWS)[:-1],
    "row 4 (counting from 0) has dimension 7": fvecs(ROWS) + fvecs([[1] * 7]),
    "seems to hold integers": fvecs([[1, 2, 3]], "i4"),
    "cut off at byte": FORMS["safetensors"][:-1],
    "more follows": FORMS["safetensors"] + b"x",
    "has 3 dimensions": save({"v": ROWS.reshape(2, 2, 3)}),
    "line 2: the vector has dimension 2, and earlier ones have 3": b"[1,2,3]\n[1,2]\n",
    'line 1: "embedding" is missing': lines([{"count": 3}]),
    "has 2 vectors": lines([{"id": 1, "embedding": ROWS[:2].tolist()}]),
    "line 2: expected a number": b'[1,2,3]\n[1,"2",3]\n',
    "line 2: cut off": b"[1,2,3]\n[1,2",
    "row 1, column 1 (counting from 0) is NaN": b"[1,2,3]\n[1,NaN,3]\n",
    "it begins: # vectors": b"# vectors\n[1,2,3]\n",
    "has no vectors": b"[]\n",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_are_refused(trivet, cause):
    trivet.write("b", BAD[cause])
    trivet.refuses("search --table b --queries a.npy", "b: ", cause)
    trivet.refuses("search --table - --queries a.npy", "standard input: ", cause, input=BAD[cause])


def test_no_queries_get_no_answers(trivet):
    assert trivet.answers("search --table a.npy --queries -", input=b"[]") == []


@pytest.mark.parametrize("files", ["a.npy b", "b a.npy"])
@pytest.mark.parametrize(("count", "cause"), [(3, "b has 3 rows"), (5, "a.npy has 4 rows")])
def test_pairs_of_unequal_length_are_refused(trivet, files, count, cause):
    trivet.write("b", lines([[1, 2, 3]] * count))
    trivet.refuses(f"cosine {files} --output s.npy", cause)


@contextlib.contextmanager
def started(trivet, line, **streams):
    with subprocess.Popen(
        trivet.command(line), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **streams
    ) as program:
        yield program
        program.communicate()
    assert program.returncode == 0


def test_lines_are_answered_as_they_arrive(trivet):
    with started(trivet, "search --table a.npy --queries - -k 1 --json") as program:
        for at, row in enumerate(ROWS.tolist()):
            program.stdin.write(lines([row]))
            assert select.select([program.stdout], [], [], 60)[0]
            assert json.loads(program.stdout.readline())["ids"] == [at]


def test_long_work_shows_its_progress_on_a_terminal(trivet):
    terminal, theirs = pty.openpty()
    shown = b""
    with started(trivet, "predict --model m --input - --output y.npy", stderr=theirs) as program:
        for _ in range(600):
            program.stdin.write(lines([[1, 2, 3]]))
            if select.select([terminal], [], [], 0.1)[0]:
                shown += os.read(terminal, 4096)
            if b" rows" in shown:
                break
    os.close(theirs)
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while more := os.read(terminal, 4096):
            shown += more
    os.close(terminal)
    assert b"\r\x1b[Kstandard input: " in shown
    assert shown.count(b" rows") == shown.count(b" rows\r\x1b[K")
