"""Columns of Arrow, pandas, polars and datasets, wherever vectors, texts or labels are taken."""

import asyncio
import ctypes
import errno
import gc
import io
import json
import pickle
import sys
import threading
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import trivet
from trivet import Agents, ArgumentError, Filter, Tasks, WrongTypeError
from trivet.steps import Activation, Dense

VALUES = np.random.default_rng(3).normal(size=(11, 4)).astype(np.float32)
TEXTS = ["book a flight", "cancel my order", "what is the weather"]
pytestmark = pytest.mark.filterwarnings("error")


class OnlyArray:
    """Offers one half of Arrow's protocol, and nothing else."""

    def __init__(self, column):
        self.__arrow_c_array__ = column.__arrow_c_array__


class OnlyStream:
    def __init__(self, column):
        self.__arrow_c_stream__ = column.__arrow_c_stream__


def fixed(x):
    return pa.FixedSizeListArray.from_arrays(pa.array(x.ravel()), x.shape[1])


def lists(x, kind=pa.ListArray):
    return kind.from_arrays(np.arange(len(x) + 1) * x.shape[1], pa.array(x.ravel()))


def views(x, kind=pa.ListViewArray):
    return kind.from_arrays(np.arange(len(x)) * x.shape[1], [x.shape[1]] * len(x), x.ravel())


def views_out_of_order(x):
    starts = np.arange(len(x))[::-1] * x.shape[1]
    return pa.ListViewArray.from_arrays(starts, [x.shape[1]] * len(x), x[::-1].ravel())


def with_sliced_child(x):
    numbers = pa.concat_arrays([pa.nulls(3, pa.from_numpy_dtype(x.dtype)), pa.array(x.ravel())])
    return pa.FixedSizeListArray.from_arrays(numbers[3:], x.shape[1])


def among_faults(x):
    """A slice whose neighbours are null, hold a null, and have another length."""
    column = lists(x)
    faults = pa.array([None, [None], []], column.type)
    return pa.concat_arrays([faults, column, faults])[3:-3]


def sliced(make):
    return lambda x: make(np.concatenate([x[:3][::-1], x, x[:2]]))[3:-2]


def chunked(make):
    return lambda x: pa.chunked_array(
        [make(x)[:0], make(x)[:2], make(x)[2:2], make(x)[2:5], make(x[5:])]
    )


def arrow_series(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column), index=range(len(column), 0, -1))


def from_parquet(column):
    file = io.BytesIO()
    pd.DataFrame({"v": arrow_series(column).to_numpy()}).to_parquet(file)
    return pd.read_parquet(file)["v"]


def objects(rows):
    return np.fromiter(rows, object)


LAYOUTS = {
    "fixed_size_list": fixed,
    "list": lists,
    "large_list": lambda x: lists(x, pa.LargeListArray),
    "list_view": views,
    "large_list_view": lambda x: views(x, pa.LargeListViewArray),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray,
}
IN_PLACE = {
    **LAYOUTS,
    **{f"sliced {name}": sliced(make) for name, make in LAYOUTS.items()},
    "sliced child": with_sliced_child,
    "among faults": among_faults,
    "one chunk among empty ones": lambda x: pa.chunked_array([lists(x)[:0], lists(x)]),
    "only __arrow_c_array__": lambda x: OnlyArray(fixed(x)),
    "ArrowDtype": lambda x: arrow_series(lists(x)),
    "ArrowDtype's values": lambda x: arrow_series(fixed(x)).values,
    "polars Array": pl.Series,
    "polars List": lambda x: pl.Series(lists(x)),
    "sliced polars Array": sliced(pl.Series),
    "sliced polars List": sliced(lambda x: pl.Series(lists(x))),
}
COPIED = {
    **{f"chunked {name}": chunked(make) for name, make in LAYOUTS.items()},
    "list_view out of order": views_out_of_order,
    "only __arrow_c_stream__": lambda x: OnlyStream(chunked(lists)(x)),
    "chunked polars": lambda x: pl.concat([pl.Series(x[:4]), pl.Series(x[4:])], rechunk=False),
    "read_parquet": lambda x: from_parquet(lists(x)),
    "Series of lists": lambda x: pd.Series(x.tolist(), index=range(len(x), 0, -1)),
    "Series of tuples": lambda x: pd.Series(map(tuple, x.tolist()), index=["columns"] * len(x)),
    "Series of all three": lambda x: pd.Series([x[0].tolist(), tuple(x[1]), *x[2:]]),
    "array of arrays": objects,
    "array of lists": lambda x: objects(x.tolist()),
    "array of arrays of objects": lambda x: objects(x.astype(object)),
    "matrix of objects": lambda x: x.astype(object),
    "DataFrame": pd.DataFrame,
    "DataFrame of nullable numbers": lambda x: pd.DataFrame(x).astype("Float32"),
    "polars DataFrame": pl.DataFrame,
    "Table": lambda x: pa.table({str(at): column for at, column in enumerate(x.T)}),
}
FORMS = IN_PLACE | COPIED


@pytest.fixture
def identity(rt):
    return rt.model([Activation("none")], input_width=4)


def bits(*arrays):
    return [(array.shape, array.tobytes()) for array in arrays]


def answers(rt, vectors, folder):
    """What every call that takes a matrix gives for these vectors."""
    ids = range(len(VALUES))
    table, roster = rt.table(VALUES), rt.roster(Agents(VALUES))
    model = rt.model([Dense(VALUES[:1])])
    written = [rt.table(vectors), rt.table(dimension=4), rt.table(-VALUES), rt.table(-VALUES)]
    written[1].insert(vectors)
    written[2].upsert(vectors, ids=ids)
    written[3].update(ids, vectors)
    with trivet.Writer(folder / "rows.npy", 4) as writer:
        writer.write(vectors)
    tasks = pickle.loads(pickle.dumps(Tasks(vectors, features=vectors)))

    async def queued():
        async with rt.queue() as queue:
            return (
                (await queue.search(table, vectors)).scores,
                (await queue.score(roster, vectors)).scores,
                (await queue.assign(roster, vectors, keep_holds=False)).scores,
                await queue.predict(model, vectors),
                await queue.cosine(vectors, VALUES),
            )

    return bits(
        *(each.search(VALUES).scores for each in written),
        *table.search(vectors),
        *table.search(vectors, filter=[Filter(exclude=at) for at in ids]),
        roster.score(vectors, k=3).scores,
        roster.score(tasks, model=model).scores,
        rt.roster(Agents(vectors)).score(VALUES, k=3).scores,
        model.predict(vectors),
        rt.cosine(vectors, vectors, all_pairs=True),
        rt.array(vectors),
        np.load(folder / "rows.npy"),
        *asyncio.run(queued()),
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_call_gives_the_bits_of_the_equal_array(rt, tmp_path, form):
    assert answers(rt, FORMS[form](VALUES), tmp_path) == answers(rt, VALUES, tmp_path)


@pytest.mark.parametrize("kind", ["f2", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"])
@pytest.mark.parametrize("make", [sliced(fixed), chunked(lists), objects])
def test_every_type_of_number(rt, identity, random, kind, make):
    if kind[0] in "iu":
        values = random.integers(np.iinfo(kind).min, np.iinfo(kind).max, (11, 4), kind)
    else:
        values = (random.normal(size=(11, 4)) if kind[0] == "f" else VALUES > 0).astype(kind)
    assert bits(identity.predict(make(values))) == bits(identity.predict(values))
    assert bits(rt.array(make(values))) == bits(rt.array(values))


@pytest.mark.parametrize("form", [*IN_PLACE, "chunked list"])
def test_one_chunk_is_read_in_place(rt, form):
    values = np.zeros((1000, 256), np.float32)
    identity = rt.model([Activation("none")], input_width=256)
    given, out = FORMS[form](values), np.empty_like(values)
    tracemalloc.start()
    identity.predict(given, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak > values.nbytes) == (form not in IN_PLACE)


@pytest.mark.parametrize("form", FORMS)
def test_python_runs_no_line_for_each_row(identity, form):
    def lines_run(rows):
        given, events = FORMS[form](np.ones((rows, 4), np.float32)), []

        def trace(*_):
            events.append(None)
            return trace

        sys.settrace(trace)
        try:
            identity.predict(given)
        finally:
            sys.settrace(None)
        return len(events)

    assert lines_run(5010) - lines_run(10) < 5000


@pytest.mark.parametrize(
    "make",
    [
        pa.array,
        pd.Series,
        pl.Series,
        lambda x: pa.chunked_array([x[:1], x[1:]]),
        lambda x: pd.Series(x, dtype=object),
        lambda x: lists(x[None])[0],
    ],
)
def test_a_column_of_numbers_is_one_vector(rt, identity, make):
    assert bits(identity.predict(make(VALUES[2]))) == bits(VALUES[2])
    assert rt.table(VALUES).search(make(VALUES[2]), k=1).ids.tolist() == [[2]]
    assert rt.roster(Agents(VALUES)).score(make(VALUES[2])).best == [2]


@pytest.mark.parametrize(
    "column",
    [
        lists(VALUES)[4:4],
        pa.chunked_array([], pa.list_(pa.float32(), 4)),
        pa.array([]),
        pd.Series([], dtype=object),
        pl.Series([], dtype=pl.List(pl.Float32)),
    ],
)
def test_an_empty_column_is_no_rows(rt, identity, column):
    assert identity.predict(column).shape == (0, 4)
    assert rt.table(VALUES).insert(column).size == len(Agents(column)) == len(Tasks(column)) == 0


def test_an_empty_column_of_a_fixed_size_gives_the_dimension(rt):
    assert rt.table(fixed(VALUES)[:0]).dimension == 4


def test_a_column_of_datasets(rt, tmp_path):
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset(pa.table({"id": range(11, 0, -1), "v": lists(VALUES[::-1])}))
    data = data.select(range(10, -1, -1))  # which only maps the indices
    for column in (data["v"], data.with_format("numpy")["v"]):
        assert answers(rt, column, tmp_path) == answers(rt, VALUES, tmp_path)
    doubled = data.with_transform(lambda batch: {"v": np.array(batch["v"]) * 2})
    assert bits(rt.array(doubled["v"])) == bits(VALUES * 2)
    assert rt.table(data["v"], ids=data["id"]).search(VALUES[0], k=1).ids.tolist() == [[1]]
    with pytest.raises(WrongTypeError, match=r"whole Dataset.*data\['v'\]"):
        rt.table(data)


def calls(rt):
    """The calls that take a column, under the name that each gives it."""
    table, roster = rt.table([[1, 2]]), rt.roster({"embedding": [1, 2]})
    return [
        ("vectors", rt.table),
        ("vectors", table.insert),
        ("queries", table.search),
        ("embeddings", roster.score),
        ("features", lambda column: Tasks(features=column)),
        ("inputs", rt.model([Dense(np.eye(2))]).predict),
        ("b", lambda column: rt.cosine([1, 2], column)),
        ("values", rt.array),
    ]


def in_chunks(rows, kind):
    return pa.chunked_array([pa.array([[0, 0], *rows[:2]], kind)[1:], pa.array(rows[2:], kind)])


FAULTY = {
    "list": lambda rows: in_chunks(rows, pa.list_(pa.float32())),
    "list of integers": lambda rows: in_chunks(rows, pa.large_list(pa.int8())),
    "list_view": lambda rows: in_chunks(rows, pa.list_view(pa.float64())),
    "ArrowDtype": lambda rows: arrow_series(pa.array(rows)),
    "polars": pl.Series,
    "Series": lambda rows: pd.Series(rows, index=range(len(rows), 0, -1)),
    "objects": objects,
}


@pytest.mark.parametrize("form", FAULTY)
@pytest.mark.parametrize(
    ("row", "message"),
    [
        (None, "row 3 is missing"),
        ([1, None], "expected real numbers, but row 3 has a null at index 1"),
        ([1, 2, 3], "its rows differ in length: 3 in row 3, but 2 in row 0"),
        ([], "its rows differ in length: 0 in row 3"),
    ],
)
def test_a_faulty_row_is_named(rt, form, row, message):
    column = FAULTY[form]([[1, 2], [3, 4], [5, 6], row, [7, 8]])
    for name, call in calls(rt):
        with pytest.raises(ArgumentError, match=f"^{name}: {message}"):
            call(column)
    # An agent may have no vectors.
    told = pytest.raises(ArgumentError) if row else pytest.warns(UserWarning, match="no tasks")
    with told as caught:
        rt.roster(Agents(column, ids=list("abcde")))
    assert 'agent "d"' in str(caught.value if row else caught[0].message)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.Series([np.nan, [1, 2]]), "row 0 is missing"),
        (objects([[1, 2], np.float32("nan")]), "row 1 is missing"),
        (pd.Series([[1, 2], pd.NA]), "row 1 is missing"),
        (pa.array([None, None]), "row 0 is missing"),
        (pa.array([[1, 2]] * 9 + [None], pa.list_(pa.float32(), 2))[7:], "row 2 is missing"),
        (pa.array([[1, 2]] * 9 + [[None, 2]], pa.list_(pa.float32(), 2))[7:], "row 2 has a null"),
        (pl.Series([[1, 2]] * 9 + [None], dtype=pl.Array(pl.Float32, 2))[7:], "row 2 is missing"),
        (pa.chunked_array([[1.0], [None]], pa.float32()), "row 0 has a null at index 1"),
        (pd.Series([[1, 2], 3]), "row 1 is 3"),
        (pd.Series([[1, 2], [3, "4"]]), "row 1 has '4' at index 1"),
        (pd.Series([[1, 2], "[3, 4]"]), r"row 1 is the string '\[3, 4\]'"),
        (pa.array([["a", "b"]]), "row 0 has 'a' at index 0"),
        (pa.array([[[1.0, 2.0]]]), "a list of numbers in each row, not of lists"),
    ],
)
def test_other_faults(rt, column, message):
    for _, call in calls(rt):
        with pytest.raises(ArgumentError, match=message):
            call(column)


def test_a_dictionary_is_not_mistaken_for_its_indices(identity):
    column = pa.ListArray.from_arrays([0, 4], pa.array([7.0, 7.0, 9.0, 5.0]).dictionary_encode())
    assert identity.predict(column).tolist() == [[7, 7, 9, 5]]


def test_a_tensor_keeps_its_shape(rt):
    skills = VALUES[:8].reshape(4, 2, 4)
    turned = pa.fixed_shape_tensor(pa.float32(), [4, 2], permutation=[1, 0])
    storage = fixed(skills.transpose(0, 2, 1).reshape(4, 8))
    expected = bits(rt.roster(Agents(skills)).score(VALUES, k=4).scores)
    for column in (LAYOUTS["tensor"](skills), pa.ExtensionArray.from_storage(turned, storage)):
        assert bits(rt.array(column)) == bits(skills)
        assert bits(rt.roster(Agents(column)).score(VALUES, k=4).scores) == expected
        with pytest.raises(ArgumentError, match="3 axes"):
            rt.cosine(column, column)


@pytest.mark.parametrize(
    "printed",
    [
        str(VALUES[0].tolist()),
        str(list(VALUES[0])),
        str(tuple(VALUES[0].tolist())),
        str(VALUES[:1]),
        repr(VALUES[0]),
        str(np.linspace(-1e-9, 1, 40)),
        str(np.zeros(2000)),
        "{0.1,-2}",
    ],
)
@pytest.mark.parametrize("make", [pd.Series, pa.array, pl.Series, objects])
def test_printed_lists_are_not_taken_for_texts(rt, printed, make):
    for name, call in [*calls(rt), ("embeddings", Agents)]:
        with pytest.raises(WrongTypeError, match=f"^{name}: row 0 is the string .*json.loads"):
            call(make([printed, printed]))


def test_the_advice_for_a_csv_file_works(rt):
    text = pd.DataFrame({"id": range(3), "v": [None, *VALUES[:2].tolist()]}).to_csv(index=False)
    column = pd.read_csv(io.StringIO(text))["v"]
    with pytest.raises(WrongTypeError, match="row 1 is the string"):
        rt.table(column)
    assert bits(rt.array(column.dropna().map(json.loads))) == bits(VALUES[:2])


def test_texts_may_look_a_little_like_lists(rt, tiny):
    encoder = rt.encoder(tiny)
    for texts in (["[1, 2]", *TEXTS], ["[1, 2] hello", "[1] hello [2]"]):
        assert len(rt.table(pd.Series(texts), encoder=encoder)) == len(texts)
    report = trivet.TextReport()
    assert encoder.encode(pd.Series(["[1, 2]"]), report=report).shape == (1, 32)


@pytest.mark.parametrize(
    "make", [pa.table, pa.record_batch, pl.DataFrame, lambda data: pa.table(data).to_pandas()]
)
def test_a_whole_frame_is_refused_with_its_columns_of_lists(rt, make):
    data = {"id": pa.array(range(11)), "title": fixed(VALUES), "body": lists(VALUES)}
    for name, call in [*calls(rt), ("embeddings", Agents)]:
        with pytest.raises(WrongTypeError, match=f"^{name}: got a whole .*are 'title', 'body'$"):
            call(make(data))
    for only in (fixed(VALUES), pa.array(["[1, 2]"])):
        with pytest.raises(WrongTypeError, match=r"as in data\['v'\]"):
            rt.table(make({"v": only}))


@pytest.mark.parametrize("index", [[7, 2, 5], pd.Index(list("abc"), name="key")])
def test_an_index_that_pandas_stored_is_no_dimension(rt, index):
    stored = pa.table(pd.DataFrame(VALUES[:3], columns=list("wxyz"), index=index))
    assert stored.num_columns == 5
    assert bits(rt.array(stored)) == bits(VALUES[:3])


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pd.DataFrame])
def test_ids_and_dates_are_no_dimensions(rt, make):
    with pytest.raises(WrongTypeError, match="the column 'ID' would become a dimension"):
        rt.table(make({"ID": [7, 8], "x": [1.0, 0.0]}))
    with pytest.raises(WrongTypeError, match="expected real numbers"):
        rt.table(make({"x": [1.0], "day": np.array(["2020-01-01"], "datetime64[ms]")}))


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame])
def test_a_null_in_a_frame_is_refused(rt, make):
    with pytest.raises(ArgumentError, match=r"row 2 has .* at index 1"):
        rt.array(make({"a": [1.0, 2.0, 3.0], "b": [1, 2, None]}))


def test_a_null_among_pandas_floats_is_refused(rt):
    with pytest.raises(ArgumentError, match=r"^values: .* 1"):
        rt.array(pd.Series([1, None], dtype="Float32"))


def test_a_frame_of_agents_is_refused_with_the_way_to_pass_it(rt):
    with pytest.raises(WrongTypeError, match=r"whole DataFrame.*to_dict\('records'\)"):
        rt.roster(pd.DataFrame({"id": ["a"], "text": ["billing"]}))


def test_a_table_with_list_views_is_refused_likewise(rt):
    with pytest.raises(WrongTypeError, match=r"as in data\['v'\]"):
        rt.table(pa.table({"v": views(VALUES)}))


LABELS = {
    "Array": pa.array,
    "ChunkedArray": lambda items: pa.chunked_array([pa.array(items)[:1], pa.array(items)[1:]]),
    "ArrowDtype": lambda items: arrow_series(pa.array(items)),
    "Series": lambda items: pd.Series(items, index=range(len(items), 0, -1)),
    "read_parquet": lambda items: from_parquet(pa.array(items)),
    "polars": pl.Series,
}


@pytest.mark.parametrize("form", LABELS)
@pytest.mark.parametrize("ids", [[2**62 + 1, 7, 5], ["x", "y", "z"]])
def test_ids_names_and_tags(rt, form, ids):
    make = LABELS[form]
    labels = {"names": make(["oak", None, "elm"]), "tags": make([["a", "b"], None, ["b"]])}
    table, updated = rt.table(VALUES[:3], ids=make(ids), **labels), rt.table(VALUES[:3], ids=ids)
    updated.update(make(ids), **labels)
    for each in (table, updated):
        found = each.search(VALUES[:3], k=1)
        assert found.ids.ravel().tolist() == ids
        assert found.names.ravel().tolist() == ["oak", None, "elm"]
        tagged = Filter(require=make(["b"]), exclude=make(ids[:1]))
        assert each.search(VALUES[0], k=1, filter=tagged).ids.tolist() == [ids[2:]]
    roster = rt.roster(Agents(VALUES[:3], ids=make(ids), **labels))
    assert (roster.ids, roster.record(ids[0])["tags"]) == (ids, ["a", "b"])
    assert roster.assign(Tasks(VALUES[:3], ids=make(ids))).best == ids
    assert roster.release(make(ids)) == table.remove(make(ids)) == 3


@pytest.mark.parametrize("make", [pa.array, pl.Series, lambda ids: pd.Series(ids, dtype="Int64")])
def test_a_null_does_not_turn_integer_ids_into_floats(rt, make):
    assert rt.table(VALUES).remove(make([1, None, 2])) == 2
    roster = rt.roster(Agents(VALUES))
    assert roster.evaluate(VALUES[:2], make([0, None])) == roster.evaluate(VALUES[:2], [0, None])


@pytest.mark.parametrize(
    "make",
    [
        *LABELS.values(),
        lambda texts: pa.array(texts, pa.string_view()),
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pd.Series(texts, dtype="category"),
    ],
)
def test_texts(rt, tiny, make):
    encoder = rt.encoder(tiny)
    assert bits(encoder.encode(make(TEXTS))) == bits(encoder.encode(TEXTS))
    table = rt.table(make(TEXTS), encoder=encoder)
    assert bits(*table.search(make(TEXTS))) == bits(*rt.table(TEXTS, encoder=encoder).search(TEXTS))
    roster = rt.roster(Agents(texts=make(TEXTS)), encoder=encoder)
    for tasks in (make(TEXTS), Tasks(texts=make(TEXTS))):
        assert list(roster.score(tasks)) == list(roster.score(TEXTS))
    with pytest.raises(WrongTypeError, match="text at index 1: expected a str, got None"):
        table.search(make(["hello", None]))


@pytest.mark.parametrize("form", LABELS)
def test_agents_with_several_skills_or_gaps(rt, tiny, form):
    encoder = rt.encoder(tiny)
    vectors = encoder.encode(TEXTS).tolist()
    columns = {
        "embeddings": [vectors[:2], None, vectors[2:]],
        "texts": [TEXTS[:2], TEXTS[1:], None],
        "min_score": [0.5, None, 0.25],
    }
    given = {key: LABELS[form](items) for key, items in columns.items()}
    roster = rt.roster(Agents(**given, attributes={"x": given["min_score"]}), encoder=encoder)
    plain = rt.roster(Agents(**columns, attributes={"x": columns["min_score"]}), encoder=encoder)
    assert list(map(roster.record, range(3))) == list(map(plain.record, range(3)))


def owned_by_arrow(make):
    """A column in Arrow's own memory, which Arrow counts."""
    return pa.concat_arrays([make(VALUES[:5]), make(VALUES[5:])])


@pytest.mark.parametrize("wrap", [OnlyArray, lambda column: pa.chunked_array([column])])
def test_arrows_memory_lives_as_long_as_it_is_used(rt, wrap):
    roster = rt.roster(Agents(VALUES))
    gc.collect()
    before = pa.total_allocated_bytes()
    tasks = Tasks(wrap(owned_by_arrow(fixed)))
    assert pa.total_allocated_bytes() >= before + VALUES.nbytes
    assert bits(roster.score(tasks).scores) == bits(roster.score(VALUES).scores)
    del tasks
    for rows in ([[1.0], None], [[1.0], [1.0, 2.0]], [["a"]]):
        with pytest.raises((ArgumentError, TypeError)):
            rt.array(wrap(pa.array(rows)))
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_a_queue_keeps_the_column_that_it_borrows(rt, identity):
    class Fleeting:
        """Only the exported struct keeps its memory."""

        def __arrow_c_stream__(self):
            return pa.chunked_array([owned_by_arrow(lists)]).__arrow_c_stream__()

    async def main():
        async with rt.queue(borrow_inputs=True) as queue:
            gate = threading.Event()
            blocker = asyncio.create_task(queue.call(gate.wait))
            request = asyncio.create_task(queue.predict(identity, Fleeting()))
            await asyncio.sleep(0)
            held = pa.total_allocated_bytes()
            gate.set()
            await blocker
            return held, await request

    gc.collect()
    before = pa.total_allocated_bytes()
    held, outputs = asyncio.run(main())
    assert bits(outputs) == bits(VALUES)
    assert held >= before + VALUES.nbytes
    assert pa.total_allocated_bytes() == before


def test_offsets_outside_the_numbers_are_refused(identity):
    offsets = np.array([0, 4, 8], np.int32)
    column = pa.ListArray.from_arrays(offsets, VALUES[:2].ravel())
    for offsets[1] in (-1, 12):
        with pytest.raises(ArgumentError, match="malformed"):
            identity.predict(column)


def test_a_stream_that_fails_gives_its_cause(identity):
    column = pa.chunked_array([lists(VALUES)])
    capsule, cause = column.__arrow_c_stream__(), ctypes.create_string_buffer(b"the disk is gone")
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_array_stream")
    callbacks = (
        ctypes.CFUNCTYPE(ctypes.c_int)(lambda: errno.EIO),  # get_next
        ctypes.CFUNCTYPE(ctypes.c_void_p)(lambda: ctypes.addressof(cause)),  # get_last_error
    )
    members = (ctypes.c_void_p * 3).from_address(address)
    members[1:3] = [ctypes.cast(each, ctypes.c_void_p).value for each in callbacks]
    with pytest.raises(ArgumentError, match="stream failed with error 5: the disk is gone"):
        identity.predict(SimpleNamespace(__arrow_c_stream__=lambda: capsule))


def test_the_package_imports_none_of_them(run_script):
    code = """
        import sys
        trivet.Runtime("cpu").table(np.fromiter([[1, 2], [3, 4]], object))
        print({"pyarrow", "pandas", "polars", "datasets"} & set(sys.modules))
    """
    assert run_script(code) == "set()\n"
