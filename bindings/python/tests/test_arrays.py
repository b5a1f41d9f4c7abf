"""What goes in and what comes out, whatever the operation."""

import array
import tracemalloc

import numpy as np
import pytest
import trivet
from trivet.steps import Activation

# Exact in every type that is tried.
VALUES = np.arange(24, dtype=np.float32).reshape(6, 4)


@pytest.fixture
def identity(rt):
    return rt.model([Activation("none")], input_width=4)


def misaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field_of_records(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = values
    return records["value"]


class HasArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


IN_PLACE = {
    "float32": lambda x: x,
    "float64": lambda x: x.astype(np.float64),
    "float16": lambda x: x.astype(np.float16),
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "every second row": lambda x: x.repeat(2, axis=0)[::2],
    "misaligned and read-only": misaligned,
    "field of records": field_of_records,
    "memoryview": lambda x: memoryview(x.tobytes()).cast("f", x.shape),
    "__array__": HasArray,
}
CONVERTED = {
    "lists": np.ndarray.tolist,
    "list of arrays": list,
    "int8": lambda x: x.astype(np.int8),
    "uint64": lambda x: x.astype(np.uint64),
    "other byte order": lambda x: x.astype(x.dtype.newbyteorder()),
    "long double": lambda x: x.astype(np.longdouble),
}


@pytest.mark.parametrize("form", IN_PLACE | CONVERTED)
def test_every_form_gives_the_same_values(identity, form):
    outputs = identity.predict((IN_PLACE | CONVERTED)[form](VALUES))
    assert outputs.dtype == np.float32
    assert outputs.tolist() == VALUES.tolist()


@pytest.mark.parametrize("form", [*IN_PLACE, "int8"])
def test_only_what_must_be_converted_is_copied(identity, form):
    values = np.zeros((50_000, 4), np.float32)
    given, out = (IN_PLACE | CONVERTED)[form](values), np.empty_like(values)
    tracemalloc.start()
    identity.predict(given, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak > values.nbytes // 4) == (form in CONVERTED)


def test_bfloat16(identity):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    assert identity.predict(VALUES.astype(ml_dtypes.bfloat16)).tolist() == VALUES.tolist()


def test_a_read_only_mapped_file(identity, tmp_path):
    np.save(tmp_path / "x.npy", VALUES)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert identity.predict(mapped[::2]).tolist() == VALUES[::2].tolist()


@pytest.mark.parametrize(
    "vector", [VALUES[1], misaligned(VALUES[1]), array.array("d", VALUES[1]), [4, 5, 6, 7]]
)
def test_a_vector_gives_a_vector(identity, vector):
    assert identity.predict(vector).tolist() == [4, 5, 6, 7]


def test_no_rows(identity):
    assert identity.predict([]).shape == identity.predict(np.empty((0, 4))).shape == (0, 4)


@pytest.mark.parametrize(
    ("given", "kind", "message"),
    [
        (None, TypeError, "inputs: expected real numbers"),
        (["1", "2", "3", "4"], TypeError, "inputs: expected real numbers"),
        (VALUES * 1j, TypeError, "complex"),
        (3.0, trivet.ArgumentError, "0 axes"),
        (VALUES[None], trivet.ArgumentError, "3 axes"),
        (VALUES[0, :3], trivet.ArgumentError, "3, where 4"),
        (VALUES.T, trivet.ArgumentError, "6, where 4"),
        ([[1, 2, 3, 4], [1]], trivet.ArgumentError, "1 in row 1, but 4 in row 0"),
    ],
)
def test_bad_inputs(identity, given, kind, message):
    with pytest.raises(kind, match=message):
        identity.predict(given)


def test_out_is_filled_and_returned(identity):
    out = np.empty_like(VALUES)
    assert identity.predict(VALUES, out=out) is out
    assert out.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((6, 4)),
        np.zeros((5, 4), np.float32),
        np.zeros(24, np.float32),
        np.zeros((6, 4), np.float32, order="F"),
        np.zeros((6, 4), np.dtype("f4").newbyteorder()),
        misaligned(VALUES),
        np.frombuffer(bytes(96), np.float32).reshape(6, 4),
        [],
    ],
)
def test_an_out_that_does_not_fit(identity, out):
    with pytest.raises(trivet.ArgumentError, match=r"float32 with shape \(6, 4\)"):
        identity.predict(VALUES, out=out)


def test_out_may_touch_its_input_but_not_overlap_it(identity):
    memory = np.zeros((12, 4), np.float32)
    memory[:6] = VALUES
    for inputs, out in [(memory[:6], memory[5:11]), (memory[:5:-1], memory[1:7])]:
        with pytest.raises(trivet.ArgumentError, match="overlaps"):
            identity.predict(inputs, out=out)
    assert identity.predict(memory[5::-1], out=memory[6:]).tolist() == VALUES[::-1].tolist()


def test_pool_arrays_are_aligned_counted_and_given_back(rt, identity):
    before = rt.pool_stats().used_bytes
    arrays = [rt.array(VALUES), rt.empty((6, 4), np.int64), identity.predict(VALUES, pooled=True)]
    assert arrays[0].tolist() == arrays[2].tolist() == VALUES.tolist()
    assert arrays[1].dtype == np.int64
    assert [each.ctypes.data % 256 for each in arrays] == [0, 0, 0]
    assert rt.pool_stats().used_bytes >= before + sum(each.nbytes for each in arrays)
    del arrays
    assert rt.pool_stats().used_bytes == before
    assert rt.pool_stats().kept_bytes > 0
    rt.trim()
    assert rt.pool_stats().kept_bytes == 0


def test_pool_arrays_that_cannot_be(rt):
    assert rt.empty((0, 3)).shape == (0, 3)
    with pytest.raises(TypeError, match="numbers only"):
        rt.empty(3, object)
    for shape in [-1, (2**40, 2**40)]:
        with pytest.raises(trivet.ArgumentError, match="negative or too large"):
            rt.empty(shape)
    with pytest.raises((MemoryError, trivet.LimitError)):
        rt.empty(2**58)
