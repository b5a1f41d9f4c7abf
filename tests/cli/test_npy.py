"""Reading and writing .npy, through `trivet cosine`."""

import gzip
import io
import os
import pickle
import resource
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROWS = np.array([[1, 2, 3], [100, 0, 7], [5, 127, 1], [9, 9, 2]])
PAIRS = "cosine a.npy a.npy --output"


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def claiming(shape):
    text = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + bytes(48)


@pytest.fixture(autouse=True)
def inputs(trivet):
    trivet.write("a.npy", ROWS.astype(np.float32))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_every_dtype_and_order_gives_the_clean_result(trivet, kind, endian, order):
    values = ROWS * [1, 2, 1] if kind[0] == "u" else ROWS * [1, -1, 1]
    trivet.write("clean.npy", values.astype(np.float32))
    trivet.write("b.npy", np.array(values, endian + kind, order=order))
    clean = trivet.answers("cosine clean.npy a.npy --all-pairs")
    assert trivet.answers("cosine b.npy a.npy --all-pairs") == clean


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions_and_a_single_vector(trivet, cosines, version):
    trivet.write("b.npy", npy(ROWS[1].astype(np.float32), version))
    [answer] = trivet.answers("cosine b.npy a.npy --all-pairs")
    assert answer["scores"] == pytest.approx(cosines(ROWS[1:2], ROWS)[0], abs=1e-6)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_a_file_of_several_batches(trivet, random, cosines, order, piped):
    many = np.array(random.normal(size=(140_000, 3)), ">f8", order=order)
    trivet.write("b.npy", many)
    source = {"input": npy(many)} if piped else {}
    trivet.ok(f"cosine {'-' if piped else 'b.npy'} a.npy --all-pairs --output s.npy", **source)
    scores = np.load("s.npy")
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, cosines(many, ROWS), atol=1e-6)


def test_no_rows(trivet):
    trivet.write("b.npy", np.zeros((0, 3)))
    trivet.ok("cosine b.npy a.npy --all-pairs --output s.npy")
    assert np.load("s.npy").shape == (0, 4)
    trivet.ok("cosine a.npy b.npy --all-pairs --output s.npy")
    assert np.load("s.npy").shape == (4, 0)


BAD_FILES = {
    "is empty": b"",
    "cut off at byte 40": npy(ROWS)[:40],
    "cut off at byte 223": npy(ROWS)[:-1],
    "cut off": claiming((10**11, 3)),
    "too large": claiming((2**62, 2**62)),
    "damaged": claiming("(4, -3)"),
    "limit": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "version 9": b"\x93NUMPY\x09\0\0\0\0\0",
    "one array only": npy(ROWS) * 2,
    "more follows its 0 x 3 numbers": claiming((0, 3)),
    "a Python pickle": pickle.dumps(ROWS),
    "pickled Python objects": npy(np.array([[1], [1, 2]], object)),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "binary data": np.full((4, 3), 0.6, np.float32).tobytes(),
    "gzip": gzip.compress(npy(ROWS)),
    "'<c8'": npy(ROWS.astype(np.complex64)),
    "fields": npy(np.zeros(3, [("shape", "f4")])),
    "(2, 2, 3)": npy(ROWS.reshape(2, 2, 3)),
    "shape is ()": npy(np.float32(1)),
    "dimension 4, but a.npy needs 3; is it transposed": npy(ROWS.T),
    "row 2, column 1 (counting from 0) is NaN": npy(np.where(ROWS == 127, np.nan, ROWS)),
    "too large for float32": npy(ROWS * 1e300),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_are_refused_and_spare_the_old_output(trivet, cause):
    trivet.write("b.npy", BAD_FILES[cause])
    trivet.write("s.npy", "old")
    trivet.refuses("cosine a.npy b.npy --all-pairs --output s.npy", "b.npy: ", cause)
    piped = BAD_FILES[cause]
    trivet.refuses(
        "cosine a.npy - --all-pairs --output s.npy", "standard input: ", cause, input=piped
    )
    assert Path("s.npy").read_text() == "old"


def test_a_bad_row_is_named_by_its_place_in_the_file(trivet):
    many = np.ones((70_001, 3), np.float32)
    many[70_000, 2] = np.inf
    trivet.write("b.npy", many)
    trivet.refuses("cosine b.npy a.npy --all-pairs --output s.npy", "b.npy: row 70000, column 2")
    trivet.refuses("search --table b.npy --queries a.npy", "b.npy: row 70000, column 2")


def test_paths_that_cannot_serve(trivet):
    os.mkdir("folder")
    os.symlink("loop", "loop")
    trivet.write("b.npy", ROWS[:2])
    trivet.refuses("cosine a.npy missing.npy", "missing.npy", "No such file")
    trivet.refuses("cosine a.npy folder", "folder", "Is a directory")
    trivet.refuses("cosine a.npy b.npy", "4 rows", "--all-pairs")
    trivet.refuses(f"{PAIRS} folder", "folder", "Is a directory")
    trivet.refuses(f"{PAIRS} missing/s.npy", "missing/s.npy", "No such file")
    trivet.refuses(f"{PAIRS} loop", "loop", "symbolic links")


def test_output_is_what_numpy_would_write(trivet):
    trivet.ok(f"{PAIRS} s.npy", umask=0o027)
    np.testing.assert_allclose(np.load("s.npy"), np.ones(4), atol=1e-6)
    assert Path("s.npy").read_bytes() == npy(np.load("s.npy"))
    assert stat.S_IMODE(os.stat("s.npy").st_mode) == 0o640


@pytest.mark.parametrize("files", ["a.npy other.npy", "other.npy a.npy", "- other.npy"])
def test_output_may_not_replace_an_input(trivet, files):
    whole = Path("a.npy").read_bytes()
    trivet.write("other.npy", whole)
    os.symlink("a.npy", "symbolic")
    os.link("a.npy", "hard")
    with open("a.npy", "r+b") as file:
        for output in ("a.npy", "./a.npy", "symbolic", "hard", "-", "/dev/stdout"):
            line = f"cosine {files} --output {output}"
            trivet.refuses(line, "would replace the input", status=2, stdin=file, stdout=file)
    assert Path("a.npy").read_bytes() == whole


def test_links_are_followed_and_permissions_kept(trivet):
    os.mkdir("folder")
    os.symlink("real.npy", "folder/link.npy")
    trivet.ok(f"{PAIRS} folder/link.npy")
    os.chmod("folder/real.npy", 0o604)
    trivet.ok("cosine a.npy a.npy --all-pairs --output folder/link.npy")
    assert os.path.islink("folder/link.npy")
    assert np.load("folder/real.npy").shape == (4, 4)
    assert stat.S_IMODE(os.stat("folder/real.npy").st_mode) == 0o604


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_as_a_pipe_and_appended_to_a_file(trivet, name):
    piped = trivet.ok(f"{PAIRS} {name}").stdout
    assert np.load(io.BytesIO(piped)).shape == (4,)
    trivet.write("log", "before")
    with open("log", "ab") as log:
        trivet.ok(f"{PAIRS} {name}", stdout=log)
    assert Path("log").read_bytes() == b"before" + piped


def test_a_fifo_stays_a_fifo(trivet):
    os.mkfifo("fifo")
    with subprocess.Popen(trivet.command(f"{PAIRS} fifo")) as process:
        assert np.load(io.BytesIO(Path("fifo").read_bytes())).shape == (4,)
    assert process.returncode == 0
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)


def test_a_failed_write_leaves_the_old_file(trivet):
    trivet.write("b.npy", np.ones((300_000, 3), np.float32))
    trivet.write("s.npy", "old")
    trivet.refuses(
        "cosine b.npy b.npy --output s.npy",
        "s.npy: cannot write",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert Path("s.npy").read_text() == "old"


def test_a_kill_leaves_the_old_file(trivet):
    trivet.write("s.npy", "old")
    command = trivet.command("cosine - a.npy --all-pairs --output s.npy")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # A pipe holds little, so once this returns, several batches have been written.
        process.stdin.write(npy(np.ones((400_000, 3), np.float32))[:-4])
        process.stdin.flush()
        process.kill()
    assert Path("s.npy").read_text() == "old"
    assert sorted(path.name for path in trivet.folder.glob("*.npy")) == ["a.npy", "s.npy"]


@pytest.mark.parametrize("form", ["", "--json", "--output -"])
def test_lost_output_is_a_failure(trivet, form):
    with open("/dev/full", "wb") as full:
        trivet.refuses(f"cosine a.npy a.npy {form}", "No space left", stdout=full)
    reader, writer = os.pipe()
    os.close(reader)
    trivet.refuses(f"cosine a.npy a.npy {form}", "Broken pipe", stdout=writer)
    os.close(writer)
