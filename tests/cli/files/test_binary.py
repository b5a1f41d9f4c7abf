"""Vectors in .npz and in the benchmarks' formats, and the formats that are refused by name."""

import gzip
import io
import pickle
import shlex
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from samples import NAMED, NUMBERED, PAIRS, VECTORS, WITH_IDS, WORDS

MATRIX = np.array(VECTORS)


def npz(save=np.savez_compressed, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    ("arrays", "records"),
    [
        ({"arr_0": MATRIX}, MATRIX),
        ({"x": np.asfortranarray(MATRIX.astype(">f4")), "model": np.array("m")}, MATRIX),
        ({"chunks": np.array(WORDS), "embeddings": MATRIX}, NAMED),
        ({"x": MATRIX, "words": np.array(WORDS, ">U9"), "norms": MATRIX[0]}, NAMED),
        ({"x": MATRIX, "ids": np.char.encode(WORDS, "utf-8")}, WITH_IDS),
        (
            {"x": MATRIX, "ids": np.array([[5], [-6], [7]], ">i2")},
            [{"id": id, **row} for id, row in zip([5, -6, 7], NUMBERED, strict=True)],
        ),
        ({word: np.array(vector) for word, vector in PAIRS}, WITH_IDS),
        ({WORDS[0]: MATRIX[0]}, WITH_IDS[:1]),
        ({word: np.array([vector]) for word, vector in PAIRS}, WITH_IDS),
    ],
)
def test_npz(same_table, save, arrays, records):
    same_table("rows.npz", npz(save, **arrays), records)


def test_pickled_names_are_left_out_and_that_is_said(same_table):
    content = npz(x=MATRIX, texts=np.array(WORDS, object))
    assert 'pickled, or has no string or integer for each row: "texts"' in same_table(
        "rows.npz", content, MATRIX
    )


def test_npz_in_batches_and_from_a_pipe(trivet, random):
    rows = random.standard_normal((70_000, 64)).astype(np.float16)
    trivet.write("rows.npy", rows)
    trivet.write("rows.npz", content := npz(np.savez, rows=rows))
    trivet.write("one.npy", rows[:1])
    expected = trivet.ok("cosine rows.npy one.npy --all-pairs --output -").stdout
    assert trivet.ok("cosine rows.npz one.npy --all-pairs --output -").stdout == expected
    assert trivet.ok("cosine - one.npy --all-pairs --output -", input=content).stdout == expected


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


STORED = npz(np.savez, x=MATRIX, ids=np.array(WORDS))
SPARSE = io.BytesIO()
scipy.sparse.save_npz(SPARSE, scipy.sparse.csr_matrix(MATRIX))


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (STORED[:-30], "damaged or cut off"),
        (flipped(STORED, STORED.index(MATRIX.tobytes()) + 30), "is damaged: CRC error"),
        (flipped(STORED, STORED.index("oak".encode("utf-32-le"))), '"ids": is damaged: CRC error'),
        (
            zipped({"x.npy": npy(MATRIX).replace(b"(3, 3)", b"(9, 3)")}),
            "shape does not fit its size",
        ),
        (
            npz(x=np.array([[1.0], [1.0, 2.0]], object), ids=np.arange(2)),
            '"x": holds pickled Python',
        ),
        (npz(x=MATRIX, ids=np.arange(2)), '"ids" has 2 items, and there are 3 rows'),
        (npz(x=MATRIX, ids=np.array([1, 2, 1])), "row 2 (counting from 0): the id 1 is repeated"),
        (npz(x=np.zeros((2, 2, 2))), '"x": its shape is (2, 2, 2)'),
        (zipped({"rows.csv": "1,2\n"}), "unzip rows.npz"),
        (SPARSE.getvalue(), "sparse matrix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archives(trivet, content, phrase):
    trivet.write("rows.npz", content)
    trivet.refuses("save --table rows.npz --output out", phrase)


SMALL = np.array([[5, 0, 0], [3, 4, 0], [0, 0, 127]])


@pytest.mark.parametrize(
    ("name", "dtype", "rows"),
    [
        ("a.fbin", "<f4", MATRIX),
        ("base.bin", "<f4", MATRIX),
        ("plain", "<f4", MATRIX[:2, :2]),
        ("a.f16bin", "<f2", SMALL),
        ("a.ibin", "<i4", -SMALL),
        ("a.u8bin", "u1", 2 * SMALL),
        ("a.i8bin", "i1", -SMALL),
        ("a.fbin", "<f4", np.ones((70_000, 1))),
    ],
)
def test_fbin(saved, name, dtype, rows):
    content = np.array(rows.shape, "<u4").tobytes() + rows.astype(dtype).tobytes()
    assert saved("--table", name, content) == saved("--table", "a.npy", rows)


@pytest.mark.parametrize(
    ("name", "dtype", "rows"), [("a.bvecs", "u1", 2 * SMALL), ("A.IVECS", "<i4", SMALL - 70_000)]
)
def test_vecs_of_integers(saved, name, dtype, rows):
    content = b"".join(b"\3\0\0\0" + row.astype(dtype).tobytes() for row in rows)
    assert saved("--table", name, content) == saved("--table", "a.npy", rows)


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.fbin", np.array([3, 3, 0, 0], "<u4").tobytes(), "cut off at byte 16"),
        ("a.fbin", np.array([3, 0], "<u4").tobytes(), "3 rows of 0 numbers"),
        ("a.bvecs", b"\3\0\0\0abc\3\0\0\0a", "as .bvecs of dimension 3, it is cut off"),
    ],
)
def test_cut_files(trivet, name, content, phrase):
    trivet.write(name, content)
    trivet.refuses(f"save --table {name} --output out", phrase)


@pytest.mark.parametrize(
    ("content", "kind", "tool"),
    [
        (b"PAR1\x15\x04\x15\x32", "Parquet", "pyarrow.parquet"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5", "h5py"),
        (b"ARROW1\0\0\xff\xff", "Arrow", "pyarrow.feather"),
        (b"SQLite format 3\0\x10\0", "SQLite", "sqlite3"),
        (b"3 3\noak " + MATRIX.astype("<f4").tobytes(), "word2vec's binary", "gensim"),
        (zipped({"[Content_Types].xml": "<x/>"}), "Excel", "read_excel"),
        (zipped({"archive/data.pkl": "x"}), "PyTorch", "torch.load"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(trivet, content, kind, tool):
    trivet.write("data", content)
    trivet.refuses("save --table data --output out", kind, "converts it: ", tool)
    trivet.refuses("save --agents data --output out", kind, tool)


def matlab():
    file = io.BytesIO()
    scipy.io.savemat(file, {"rows": MATRIX})
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "converted"),
    [
        (gzip.compress(npy(MATRIX)), "plain"),
        (str(VECTORS).encode("utf-16"), "plain"),
        (pickle.dumps(MATRIX), "rows.npy"),
        (matlab(), "arrays.npz"),
        (SPARSE.getvalue(), "rows.npy"),
    ],
    ids=["gzip", "UTF-16", "pickle", "MATLAB", "sparse"],
)
def test_the_line_converts_the_file(trivet, content, converted):
    trivet.write("data.x", content)
    line = trivet.run("save --table data.x --output out").stderr.partition("converts it: ")[2]
    subprocess.run(line.replace("python", shlex.quote(sys.executable), 1), shell=True, check=True)
    trivet.write("expected.npy", MATRIX)
    assert [a["score"] for a in trivet.answers(f"cosine {converted} expected.npy")] == [1, 1, 1]


def test_an_odd_name_stays_out_of_the_line(trivet):
    trivet.write("a$(b).gz", gzip.compress(b"x"))
    trivet.refuses("save --table a$(b).gz --output out", "gzip -dc FILE > plain")
