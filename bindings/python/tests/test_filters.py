"""Lists of ids, the attributes of a table's rows, and many tags."""

import asyncio
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import trivet
from trivet import Filter

ROWS = [[1, 0], [4, 1], [1, 1], [0, 1]]
YEARS = [1995, 2001, None, 2020]


def found(table, **options):
    result = table.search([1, 0], k=len(table), filter=Filter(**options))
    return result.ids[0, : result.counts[0]].tolist()


def recent(table):
    return found(table, ranges={"year": (2000, None)})


@pytest.mark.parametrize(
    ("only", "ids"),
    [
        (None, [0, 1, 2, 3]),
        (0, [0]),
        ([], []),
        (np.array([], np.int64), []),
        ({3, 1, 99}, [1, 3]),
        (iter([3, None]), [3]),
        (np.array([[3, -1], [1, 3]]).T, [1, 3]),
        (np.array([3, 1], ">u2"), [1, 3]),
        (np.array([2**64 - 2, 1], np.uint64), [1]),
        (np.int32(2), [2]),
        (pd.Series([3, None], dtype="Int64"), [3]),
        (pl.Series([3, 1]), [1, 3]),
    ],
)
def test_only_takes_ids_in_any_form(rt, only, ids):
    table, made = rt.table(ROWS), Filter(only=only)
    for each in (made, pickle.loads(pickle.dumps(made))):
        result = table.search([1, 0], k=4, filter=each)
        assert result.ids[0, : result.counts[0]].tolist() == ids


def test_a_filter_keeps_its_own_copy_of_an_array(rt):
    ids = np.array([-5, 7])
    made = Filter(only=ids, exclude=ids[1:])
    ids[:] = 0
    assert repr(made) == "Filter(exclude=(7,), only=(-5, 7))"
    assert repr(Filter(only=[], min_score=0)) == "Filter(only=(), min_score=0)"
    assert rt.table(ROWS, ids=[0, 7, -5, 1]).search([1, 0], filter=made).ids[0, 0] == -5


def test_a_list_may_repeat_a_filter(rt):
    table, one, other = rt.table(ROWS), Filter(only=1), Filter(only=2)
    for filters, ids in (([one] * 3, [1, 1, 1]), ([one, other, one], [1, 2, 1])):
        assert table.search(ROWS[:3], k=1, filter=filters).ids.ravel().tolist() == ids


def test_mistaken_ids_are_refused(rt):
    with pytest.raises(trivet.ArgumentError, match='id is "7"'):
        found(rt.table(ROWS[:2], ids=["7", "8"]), only=np.array([7]))
    with pytest.raises(TypeError, match="an id is a string or a number"):
        Filter(only=np.array([True, False]))


def test_a_queue_and_a_roster_take_the_lists(rt):
    table = rt.table(ROWS, ids=list("abcd"))
    roster = rt.roster([{"id": id, "embedding": row} for id, row in zip("abcd", ROWS, strict=True)])
    lists = [["d", "b"], [], None]
    tasks = [{"embedding": [1, 0], "only_agents": each and iter(each)} for each in lists]
    assert roster.score(tasks, k=2).agents == [["b", "d"], [], ["a", "b"]]
    tasks[0]["only_agents"] = {"c"}

    async def run():
        with rt.queue() as queue:
            filters = [Filter(only=each) for each in lists]
            searches = [queue.search(table, [1, 0], k=2, filter=each) for each in filters]
            return await asyncio.gather(*searches), await queue.score(roster, tasks)

    results, picks = asyncio.run(run())
    assert [each.ids[0].tolist() for each in results] == [["b", "d"], [None, None], ["a", "b"]]
    assert picks.agents == [["c"], [], ["a"]]


@pytest.mark.parametrize(
    "attributes",
    [
        {"year": YEARS},
        {"year": iter(YEARS)},
        {"year": np.array(YEARS, np.float32)},
        {"year": np.ma.masked_equal([1995, 2001, 3000, 2020], 3000)},
        {"year": np.array([[1995, 0], [2001, 0], [0, 0], [2020, 0]])[:, 0]},
        pd.DataFrame({"year": YEARS}),
        pd.DataFrame({"year": pd.array(YEARS, "Int64")}),
        pl.DataFrame({"year": YEARS}),
    ],
)
def test_attributes_take_columns_in_any_form(rt, attributes):
    table = rt.table(ROWS, attributes=attributes)
    assert table.attributes == ("year",)
    assert recent(table) == [1, 3]


def test_attributes_follow_writes_and_are_saved(rt, tmp_path):
    table = rt.table(dimension=2, attributes=["year", "price"])
    table.insert(ROWS, attributes={"year": YEARS, "price": 20000001})
    table.update([0, 1], attributes={"year": [2005, None]})
    assert recent(table) == [0, 3]
    table.upsert([[0, 1]], ids=[3], attributes={"year": 2030})
    table.update(0, attributes={"year": None})
    table.save(tmp_path / "saved")
    for source in (tmp_path / "saved", table.snapshot()):
        loaded = rt.load_table(source, attributes="rating,year")
        assert loaded.attributes == ("year", "price", "rating")
        assert recent(loaded) == [3]
        assert found(loaded, ranges={"price": (20000001, 20000001)}) == [0, 1, 2]
        assert found(loaded, ranges={"price": (None, 20000000)}) == []


@pytest.mark.parametrize(
    ("attributes", "kind", "words"),
    [
        ({"yaer": YEARS}, trivet.NotFoundError, "yaer"),
        ({"year": YEARS[:3]}, trivet.ArgumentError, "3 for 4 rows"),
        ({"year": np.ones((4, 1))}, trivet.ArgumentError, "one number for each row"),
        ({"year": [1, 2, "2000", 4]}, TypeError, "row 2 has '2000'"),
        ({"year": np.arange(4).astype("M8[D]")}, TypeError, "datetime64"),
        ({"year": [1, 2, 3, np.inf]}, trivet.ArgumentError, "year"),
        ({5: YEARS}, TypeError, "must be a string"),
        ([{"year": 1}] * 4, TypeError, "expected a dict"),
        ({"year": dict(enumerate(YEARS))}, TypeError, "'year' is a dict"),
        ({"year": set(YEARS)}, TypeError, "'year' is a set"),
    ],
)
def test_bad_attributes_change_nothing(rt, attributes, kind, words):
    table = rt.table(ROWS, attributes={"year": YEARS})
    with pytest.raises(kind, match=words):
        table.insert(ROWS, attributes=attributes)
    with pytest.raises(kind, match=words):
        table.update(range(4), attributes=attributes)
    assert (len(table), recent(table)) == (4, [1, 3])


def test_values_are_not_taken_for_names(rt):
    with pytest.raises(trivet.WrongTypeError, match="a dict from names to columns"):
        rt.table(ROWS, attributes=[{"year": year} for year in YEARS])
    with pytest.raises(trivet.WrongTypeError, match="only names"):
        rt.load_table(rt.table(ROWS).snapshot(), attributes={"year": YEARS})


@pytest.mark.parametrize("ends", [2000, "19", {1990, 2000}, {"gte": 1, "lte": 2}, slice(1, 2)])
def test_a_range_is_a_pair_in_order(ends):
    with pytest.raises(trivet.WrongTypeError, match="the range for 'year' must be a pair"):
        Filter(ranges={"year": ends})


@pytest.mark.filterwarnings("ignore::trivet.FileNote")
def test_files_and_dicts_have_attributes(rt, tmp_path):
    pairs = list(zip(ROWS, YEARS, strict=True))
    dicts = [{"embedding": row, "attributes": {"year": year}} for row, year in pairs]
    assert recent(rt.table(dicts)) == [1, 3]
    plain = [{"embedding": row, "year": year} for row, year in pairs]
    assert recent(rt.table(plain, attributes="year")) == [1, 3]

    path = tmp_path / "rows.csv"
    path.write_text("x,y,year\n" + "".join(f"{x},{y},{year or ''}\n" for (x, y), year in pairs))
    np.save(tmp_path / "rows.npy", ROWS)
    both = trivet.File(tmp_path / "rows.npy", meta=path)
    for source in (path, both):
        table = rt.table(source, attributes=["year"])
        assert (table.dimension, recent(table)) == (2, [1, 3])
        table.insert(source)
        table.insert(source, attributes={"year": 0})
        assert recent(table) == [1, 5, 3, 7]


def test_a_table_warns_of_attributes_that_it_cannot_take(rt, tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text(json.dumps({"embedding": [1, 0], "attributes": {"year": "old", "size": 1}}))
    table = rt.table(dimension=2, attributes=["year"])
    with pytest.warns(UserWarning, match="ignoring the attribute") as said:
        table.insert(path)
    assert [str(each.message).split(": ")[-1] for each in said] == [
        "it is not a number",
        "the table has no such attribute",
    ]
    assert (len(table), recent(table)) == (1, [])


def test_1100_tenants(rt, tmp_path):
    rows, tags = [[1, n] for n in range(2200)], [[f"tenant{n % 1100}"] for n in range(2200)]
    rt.table(rows, tags=tags).save(tmp_path / "table")
    assert found(rt.load_table(tmp_path / "table"), require="tenant1099") == [1099, 2199]
    agents = [{"embedding": row, "tags": each} for row, each in zip(rows, tags, strict=True)]
    rt.roster(agents).save(tmp_path / "roster")
    picks = rt.load_roster(tmp_path / "roster").score({"embedding": [1, 0], "any": "tenant7"}, k=3)
    assert picks.agents == [[7, 1107]]
