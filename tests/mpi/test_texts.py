"""Each rank encodes its own share of the texts, and together they print what trivet does."""

import pytest

WORDS = ["card", "flight", "password", "weather", "refund", "hotel", "email"]
LONG = "hello " * 40


@pytest.fixture(autouse=True)
def files(cluster, tiny_encoder):
    tiny_encoder(cluster.folder / "model")
    rows = [{"id": word, "text": f"my {word}"} for word in WORDS]
    rows[2]["text"] = rows[4]["text"] = LONG
    cluster.write_lines("rows", rows)
    cluster.write_lines("agents", [row | {"text": [row["text"], "help"]} for row in rows])
    cluster.write_lines("two", rows[:2])
    cluster.write_lines("tasks", [{"text": text} for text in [*WORDS, LONG]])


@pytest.mark.parametrize(
    "line",
    [
        "route --agents agents --tasks tasks --assign --penalty 0.1",
        "route --agents two --tasks tasks -k 2 --precision int8",
        "search --table rows --queries tasks -k 4",
        "search --table rows --like flight --like hotel",
        "search --table two --text card",
    ],
)
def test_texts(cluster, line):
    assert b'"ok"' in cluster.same(f"{line} --encoder model --json", ranks=(2, 3))


@pytest.mark.parametrize(
    ("option", "line"), [("--agents", "route --tasks"), ("--table", "search --queries")]
)
def test_a_saved_file_brings_its_encoder(cluster, option, line):
    cluster.alone(f"save {option} rows --encoder model --output saved").ok()
    assert b'"ok"' in cluster.same(f"{line} tasks {option} saved --json", ranks=[3])


def test_a_bad_task_spoils_only_its_line(cluster):
    cluster.write_lines("tasks", [{"text": "card"}, {"text": ""}, {"text": "hotel"}])
    line = "route --agents two --tasks tasks --encoder model --json"
    due, found = cluster.alone(line).finish(), cluster.start(2, line).finish()
    assert (found.status, found.output, found.said) == (1, due.output, due.said)
    assert due.output.count(b'"ok"') == 2


def test_a_bad_text_of_another_rank_names_its_line(cluster):
    cluster.write_lines("two", [{"text": "card"}, {"text": "สวัสดี"}])
    job = cluster.start(2, "search --table two --text card --encoder model").finish()
    assert (job.status, job.output) == (1, b"")
    assert "rank 1: two: line 2: " in job.errors


def test_ranks_with_different_models_are_refused(cluster, tiny_encoder):
    tiny_encoder(cluster.folder / "other", seed=1)
    first, second = (
        cluster.words("trivet-mpi", f"search --table two --text card --encoder {name}")
        for name in ("model", "other")
    )
    job = cluster.launch("-n", 1, *first, ":", "-n", 1, *second).finish()
    assert (job.status, job.output) == (1, b"")
    assert "not the model that rank 0 has" in job.errors
