"""Ids, names and numbers reach the answers as they were given."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

SAVED = Path(__file__).parents[1] / "saved" / "version-1"
ROUTE = "route --agents a.jsonl --tasks t.jsonl"
SEARCH = "search --table rows.json --queries q.jsonl"
SHUFFLED = [
    {"object": "embedding", "index": 2, "embedding": [0, 0, 2]},
    {"object": "embedding", "index": 0, "embedding": [1, 0, 0]},
    {"object": "embedding", "index": 1, "embedding": [0.6, 0.8, 0]},
]


@pytest.fixture(autouse=True)
def query(trivet):
    trivet.write("q.jsonl", [[0.6, 0.8, 0]])
    trivet.write("t.jsonl", [{"embedding": [0.6, 0.8, 0]}])


def test_a_table_that_the_first_release_saved_gives_its_own_ids(trivet):
    trivet.write("q.jsonl", [[1, 0]])
    table = f"--table={SAVED / 'program-table.safetensors'}"
    [answer] = trivet.answers("search --queries q.jsonl", table)
    assert (answer["ids"], answer["names"]) == ([2, 0, 1], ["oak", "pier", "elm"])
    [answer] = trivet.answers("search --like 2 --exclude elm", table)
    assert (answer["query"], answer["ids"]) == (2, [0])


@pytest.mark.parametrize("saved", [False, True])
def test_any_id_comes_back_and_ties_in_the_files_order(trivet, saved):
    ids = [9, "b", 0, -1, 2**70, 1.5, "", "a\0b", "\ud800", "é", 2**64 - 1, 3]
    trivet.write("rows.json", [{"id": each, "embedding": [1, 0, 0]} for each in ids])
    trivet.write("a.jsonl", Path("rows.json").read_text())
    if saved:
        for option, name in ("--table", "rows.json"), ("--agents", "a.jsonl"):
            trivet.ok(f"save {option} {name} --output saved")
            Path("saved").replace(name)
    assert trivet.answers(f"{SEARCH} -k 20")[0]["ids"] == ids
    assert trivet.answers(f"{ROUTE} -k 20")[0]["agents"] == ids
    trivet.write("t.jsonl", [{"embedding": [1, 0, 0], "exclude_agents": ids[:-1]}])
    assert trivet.answers(f"{ROUTE} -k 20")[0]["agents"] == [3]


def test_route_gives_names_as_search_does(trivet):
    trivet.write("a.jsonl", [{"embedding": [1, 0, 0], "name": "Ann"}, {"embedding": [0, 1, 0]}])
    assert trivet.answers(f"{ROUTE} -k 2")[0]["names"] == [None, "Ann"]


def test_an_index_is_the_id(trivet):
    trivet.write("rows.json", json.dumps(SHUFFLED, indent=1))
    result = trivet.ok(f"{SEARCH} --json")
    assert json.loads(result.stdout)["ids"] == [1, 0, 2]
    assert "warning" not in result.stderr
    assert trivet.answers("route --agents rows.json --tasks t.jsonl -k 3")[0]["agents"] == [1, 0, 2]


def test_an_index_labels_a_task_and_never_replays(trivet):
    trivet.write("a.jsonl", SHUFFLED)
    trivet.write("t.jsonl", [SHUFFLED[0], SHUFFLED[1] | {"index": 2}])
    answers = trivet.answers(f"{ROUTE} --assign")
    assert [(each["task"], each["agents"]) for each in answers] == [(2, [2]), (2, [0])]


def test_an_index_gives_way_to_an_id(trivet):
    trivet.write("rows.json", [row | {"id": f"r{row['index']}"} for row in SHUFFLED])
    assert trivet.answers(SEARCH)[0]["ids"] == ["r1", "r0", "r2"]
    trivet.write("rows.json", [row | {"index": "products"} for row in SHUFFLED])
    assert trivet.answers(SEARCH)[0]["ids"] == [2, 1, 0]


def test_queries_are_answered_in_the_order_of_their_index(trivet):
    trivet.write("rows.json", SHUFFLED)
    answers = trivet.answers("search --table rows.json --queries rows.json -k 1")
    assert [each["ids"] for each in answers] == [[0], [1], [2]]


@pytest.mark.parametrize(
    "line",
    [
        SEARCH,
        "search --table rows.npy --queries q.jsonl --storage float16",
        "route --agents rows.json --tasks t.jsonl",
        "route --agents small.json --tasks t.jsonl --storage float16",
        "save --table rows.json --output saved",
        "save --agents rows.json --output saved",
    ],
)
def test_zero_vectors_are_counted(trivet, line):
    rows = np.float32([[0, 0, 0], [0, -0.0, 0], [0, 1, 0]])
    trivet.write("rows.json", [{"embedding": row} for row in rows.tolist()])
    trivet.write("small.json", [{"embedding": row} for row in (rows + 1e-9).tolist()])
    trivet.write("rows.npy", rows + 1e-9)
    assert trivet.ok(line).stderr.count("2 of 3 vectors are all zeros") == 1


def test_a_zero_row_is_a_point_like_any_other_for_distances(trivet):
    trivet.write("rows.json", [[0, 0, 0]])
    assert "warning" not in trivet.ok(f"{SEARCH} --metric euclidean").stderr


@pytest.mark.parametrize(
    ("value", "ends", "passes"),
    [
        (1_800_000_000, [1_800_000_060, None], False),
        (1_800_000_060, [1_800_000_060, None], True),
        (20_000_001, [20_000_000, 20_000_000], False),
        (20_000_001, [20_000_001, 20_000_001], True),
        (0.8, [0, 0.8], True),
        (float(np.nextafter(0.8, 1)), [0, 0.8], False),
        (-0.0, [0, 0], True),
        (1e-60, [None, 0], False),
    ],
)
def test_ranges_compare_the_numbers_as_given(trivet, backend, value, ends, passes):
    agents = [{"attributes": {"x": value}}, {"attributes": {"x": None}}]
    trivet.write("a.jsonl", agents)
    trivet.write("t.jsonl", [{"ranges": {"x": ends}}])
    trivet.ok("save --agents a.jsonl --output saved")
    line = f"route --agents saved --tasks t.jsonl -k 2 --weight similarity=0 --default x={value}"
    [answer] = trivet.answers(line, backend)
    assert (answer["status"], answer["agents"]) == (
        ("ok", [0, 1]) if passes else ("none_eligible", [])
    )


def test_attributes_saved_as_float32_pass_the_ranges_that_they_did(trivet, backend):
    due = [
        ({"tenant": [20_000_001, 20_000_001]}, ["w0"]),
        ({"tenant": [20_000_003, 1e300]}, []),
        ({"tenant": [None, -5]}, ["w1"]),
        ({"tenant": [-4, None]}, ["w0"]),
        ({"tenant": [1e300, None]}, []),
        ({"load": [1 / 3, 1 / 3]}, ["w0"]),
        ({"load": [-0.0, 0.3333333]}, ["w1", "w2"]),
    ]
    trivet.write("t.jsonl", [{"embedding": [1, 0], "ranges": ranges} for ranges, _ in due])
    roster = f"--agents={SAVED / 'rounded-roster.safetensors'}"
    answers = trivet.answers("route --tasks t.jsonl -k 3 --default load=0.1", roster, backend)
    assert [each["agents"] for each in answers] == [agents for _, agents in due]


def test_a_whole_number_that_float64_rounds_gets_a_warning(trivet):
    for tenant, warns in (2**53 + 1, True), (2**53 + 2, False), (-(2**53) - 1, True):
        trivet.write("a.jsonl", [{"embedding": [1, 0, 0], "attributes": {"tenant": tenant}}])
        assert ('"tenant" is rounded' in trivet.ok(ROUTE).stderr) == warns


def test_ids_past_the_limit_of_one_record_are_saved(trivet):
    ids = [letter * (23 << 20) for letter in "abc"]
    trivet.write("rows.json", [{"id": each, "embedding": [1]} for each in ids])
    trivet.ok("save --table rows.json --output saved")
    assert json.loads(load_file("saved")["python.ids"].tobytes())["ids"] == ids
