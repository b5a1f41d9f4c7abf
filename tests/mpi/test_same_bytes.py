"""1, 2 and 3 ranks print what trivet does. No count of rows here divides evenly among them."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

ROWS, AGENTS, TASKS = 101, 23, 150
TAGS = ["red", "green", "blue"]


def answers(output):
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def table(cluster, random):
    """Small whole numbers, so that rows of different shards tie."""
    rows = random.integers(-2, 3, (ROWS, 4)).astype(np.float32)
    queries = random.integers(-2, 3, (9, 4)).astype(np.float32)
    queries[1], queries[2, 0] = 0, np.nan
    labels = [
        {"id": f"r{i}", "name": f"Röw {i}", "tags": TAGS[: i % 4] + ["last"] * (i == ROWS - 1)}
        | {"attributes": {"year": 2000 + i % 9 if i % 5 else None}}
        for i in range(ROWS)
    ]
    np.save("t.npy", rows)
    np.save("fortran.npy", np.asfortranarray(rows.astype(">i2")))
    np.save("q.npy", queries)
    np.hstack([np.full((ROWS, 1), 4, np.int32).view(np.float32), rows]).tofile("t.fvecs")
    save_file({"a": queries, "rows": rows.astype(np.float16), "z": queries}, "t.safetensors")
    cluster.write_lines("meta.jsonl", labels)
    records = [
        {**label, "embedding": row} for label, row in zip(labels, rows.tolist(), strict=True)
    ]
    cluster.write_lines("t.jsonl", records)
    Path("array.json").write_text(json.dumps(rows.tolist(), indent=1))
    return rows


@pytest.mark.parametrize(
    "options",
    [
        "--table t.npy --queries q.npy -k 60 --json",
        "--table t.fvecs --queries q.npy --metric euclidean --max-distance 2 --exclude 70",
        "--table fortran.npy --like 100 --like 0 --like 50 --metric dot --storage float16 --json",
        "--table t.safetensors --table-tensor rows --meta meta.jsonl --queries q.npy --any last",
        "--table t.jsonl --like r97 --like r2 --require red --forbid blue --min-score 0.4 --json",
        "--table array.json --meta meta.jsonl --like r100 --any blue -k 1000",
        "--table t.jsonl --queries q.npy --range year=2002:2005 --json",
        "--table t.npy --meta meta.jsonl --like r1 --only r1 --only r51 --only r99 --range year=:",
    ],
)
@pytest.mark.usefixtures("table")
def test_search(cluster, options):
    assert len(cluster.same(f"search {options}").splitlines()) > 1


def test_an_empty_shard_and_queries_from_a_pipe(cluster, table):
    np.save("two.npy", table[:2])
    found = answers(cluster.same("search --table two.npy --queries - -k 5 --json", piped="q.npy"))
    assert [len(each["ids"]) for each in found] == [2, 0, 0, 2, 2, 2, 2, 2, 2]


@pytest.mark.usefixtures("table")
def test_a_saved_table(cluster):
    cluster.alone("save --table t.jsonl --metric euclidean --storage float16 --output saved").ok()
    assert b"R\xc3\xb6w" in cluster.same("search --table saved --like r99 --any red --exclude r5")


def test_saved_files_with_many_tags(cluster, random):
    records = [
        {
            "embedding": random.integers(-2, 3, 4).tolist(),
            "tags": [f"tenant{i % 1100}", *TAGS][: i % 5],
            "attributes": {"year": i},
        }
        for i in range(2301)
    ]
    cluster.write_lines("t.jsonl", records)
    cluster.alone("save --table t.jsonl --output table").ok()
    cluster.alone("save --agents t.jsonl --output roster").ok()
    options = "--like 3 --like 2300 --any tenant1 --any tenant1099 --range year=2: --json"
    for found in answers(cluster.same(f"search --table table {options}")):
        assert sorted(found["ids"]) == [1099, 1101, 2199, 2201]
    cluster.write_lines("tasks.jsonl", [{"embedding": [1, 0, 0, 0], "require": "tenant1"}])
    [pick] = answers(cluster.same("route --agents roster --tasks tasks.jsonl -k 9 --json"))
    assert sorted(pick["agents"]) == [1, 1101, 2201]


def test_several_batches_over_tcp(cluster, random, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")
    np.save("t.npy", random.normal(size=(700, 3)).astype(np.float32))
    np.save("q.npy", random.normal(size=(130, 3)).astype(np.float32))
    output = cluster.same("search --table t.npy --queries q.npy -k 600", ranks=[3])
    assert output.count(b"query") > 1


@pytest.fixture
def roster(cluster, random):
    """Only the last agent has one attribute and one tag, and the first has no vectors."""
    agents = [
        {
            "id": f"a{i}" if i % 2 else i,
            "name": f"Agent {i}",
            "embedding": random.integers(-1, 2, (1 + i % 3, 3)).tolist() if i else [],
            "tags": TAGS[: i % 4],
            "attributes": {"load": i % 3 / 4} | ({"cost": 1} if i == AGENTS - 1 else {}),
            "capacity": i % 5,
            "min_score": 0.9 if i % 7 == 3 else None,
        }
        for i in range(AGENTS)
    ]
    agents[-1]["tags"] = ["last"]
    agents[4]["colour"] = "unknown"
    filters = [
        {},
        {"require": ["last"]},
        {"any": ["green"], "exclude_agents": [2, "a3"]},
        {"forbid": ["red"], "ranges": {"load": [0.2, None]}},
        {"min_score": 0.95},
        {"require": ["none"]},
        {"only_agents": [2, "a3", "a21"]},
        {"only_agents": []},
    ]
    tasks = [
        {
            "id": f"t{i}",
            "embedding": random.integers(-1, 2, 3).tolist(),
            "features": [i % 3],
            **filters[i % len(filters)],
        }
        for i in range(TASKS)
    ]
    cluster.write_lines("agents.jsonl", agents)
    cluster.write_lines("two.jsonl", agents[-2:])
    cluster.write_lines("tasks.jsonl", tasks)


@pytest.mark.parametrize(
    "options",
    [
        "--agents agents.jsonl -k 20 --weight load=-0.2 --seed 5 --explain --json",
        "--agents two.jsonl -k 3 --weight similarity=0 --weight cost=1 --default cost=2",
        "--agents agents.jsonl -k 2 --explain MODEL --default cost=0 --storage float16",
        "--agents agents.jsonl --assign MODEL --model-candidates 4 --default cost=0 --json",
        "--agents agents.jsonl --assign --optimal --margin 0.3 --penalty 0.1 --blend 1 --explain",
    ],
)
@pytest.mark.usefixtures("roster")
def test_route(cluster, options):
    options = options.replace("MODEL", cluster.write_model("m", 3, 1))
    assert len(cluster.same(f"route --tasks tasks.jsonl {options}").splitlines()) >= TASKS


@pytest.mark.parametrize("agents", ["agents.jsonl", "saved"])
@pytest.mark.usefixtures("roster")
def test_assign(cluster, agents):
    cluster.alone("save --agents agents.jsonl --output saved").ok()
    line = f"route --agents {agents} --tasks - --assign --penalty 0.1 --seed 1 --explain --json"
    found = answers(cluster.same(line, piped="tasks.jsonl"))
    statuses = {"ok", "all_busy", "below_threshold", "none_eligible", "bad_input"}
    assert {each["status"] for each in found} == statuses


def test_a_fitted_roster(cluster, random):
    centres = random.normal(size=(5, 1, 8)) * [1, 1, 1, 1, 0, 0, 0, 0]
    skills = centres + random.normal(size=(5, 30, 8)) * [0.2, 0.2, 0.2, 0.2, 3, 3, 3, 3]
    agents = [
        {"id": f"a{i}", "embedding": own.tolist(), "text": [f"{i}.{j}" for j in range(30)]}
        for i, own in enumerate(skills)
    ]
    cluster.write_lines("agents.jsonl", agents)
    cluster.write_lines("tasks.jsonl", [{"embedding": own[7].tolist()} for own in skills])
    summary = cluster.alone("fit --agents agents.jsonl --output saved --json").ok()
    assert json.loads(summary.output)["rule"] == "head"
    found = answers(cluster.same("route --agents saved --tasks tasks.jsonl -k 2 --explain --json"))
    assert [each["skills"][0]["text"] for each in found] == [f"{i}.7" for i in range(5)]


@pytest.mark.parametrize("agents", ["agents.jsonl", "saved"])
@pytest.mark.usefixtures("roster")
def test_replays_and_bad_lines(cluster, agents):
    cluster.alone("save --agents agents.jsonl --output saved").ok()
    task = {"id": "t", "embedding": [1, 1, 0]}
    everyone = [f"a{i}" if i % 2 else i for i in range(AGENTS)]
    exclusions = [None, None, everyone, ["22"], ["nobody"]]
    cluster.write_lines("tasks.jsonl", [task | {"exclude_agents": each} for each in exclusions])
    line = f"route --agents {agents} --tasks tasks.jsonl --assign --json"
    due, found = cluster.alone(line).finish(), cluster.start(3, line).finish()
    assert (found.status, found.output, found.said) == (1, due.output, due.said)
    statuses = [each["status"] for each in answers(found.output)]
    assert statuses == ["ok", "ok", "already_held", "bad_input", "ok"]


def test_a_table_whose_ids_are_other_rows_positions(cluster):
    cluster.write_lines("q.jsonl", [[1, 0]])
    saved = Path(__file__).parents[1] / "saved/version-1/program-table.safetensors"
    Path("saved").symlink_to(saved)
    [found] = answers(cluster.same("search --table saved --queries q.jsonl --exclude 1 --json"))
    assert (found["ids"], found["names"]) == ([2, 0], ["oak", "pier"])


@pytest.mark.parametrize(
    "line", ["search --table t.jsonl --queries t.jsonl", "route --agents t.jsonl --tasks t.jsonl"]
)
@pytest.mark.usefixtures("table")
def test_an_output_file_is_written_by_rank_0_and_checked(cluster, line):
    cluster.start(2, f"{line} --json --output found").ok()
    assert Path("found").read_bytes() == cluster.alone(f"{line} --json").ok().output
    job = cluster.start(2, f"{line} --output /dev/full").finish()
    assert job.status == 1
    assert "No space left" in job.errors


@pytest.mark.parametrize(
    "options", ["--input t.npy --output -", "--input two.npy", "--input t.jsonl --json"]
)
def test_predict(cluster, table, options):
    np.save("two.npy", table[:2])
    cluster.same(f"predict {cluster.write_model('m', 4, 3)} {options}")


@pytest.mark.parametrize("source", ["x.npy", "-"])
def test_predict_several_batches_into_a_file(cluster, random, source):
    np.save("x.npy", np.asfortranarray(random.normal(size=(140_001, 2)).astype(np.float16)))
    line = f"predict {cluster.write_model('m', 2, 3)}"
    cluster.alone(f"{line} --input x.npy --output due.npy").ok()
    with open("x.npy", "rb") as stdin:
        cluster.start(3, f"{line} --input {source} --output found.npy", stdin=stdin).ok()
    assert Path("found.npy").read_bytes() == Path("due.npy").read_bytes()


def test_help_is_printed_once_with_trivets_options(cluster):
    due = cluster.alone("route --help").ok().output.decode().splitlines()
    found = cluster.start(2, "route --help").ok().output.decode().splitlines()
    assert found[0] == due[0].replace("trivet", "trivet-mpi")
    assert [line for line in found[1:] if line in due] == due[1:]
