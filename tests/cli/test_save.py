"""`trivet save`, and saved files in place of others."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

TESTS = Path(__file__).parents[1]
SAVED = TESTS / "saved" / "version-1"
DEMO = TESTS.parent / "examples" / "demo" / "vectors"
ROWS = [
    {"id": 'a"\n', "name": "千と千尋", "tags": ["x"]},
    {"id": 2**70, "tags": ["x", "y"]},
    {"id": -3.5, "name": "third"},
    {},
]


@pytest.fixture(autouse=True)
def files(trivet):
    trivet.write("t.npy", np.array([[1, 0], [4, 1], [4, 1], [0, 1]]))
    trivet.write("q.npy", np.array([[1.0, 0], [1, 3]]))
    trivet.write("m.jsonl", ROWS)


@pytest.mark.parametrize("form", ["", "--meta m.jsonl --metric euclidean --storage float16"])
def test_a_saved_table_answers_as_its_source_does(trivet, form):
    trivet.ok(f"save --table t.npy {form} --output s")
    assert load_file("s")["vectors"].dtype == ("float16" if form else "float32")
    questions = ["--queries q.npy", "--like 3"]
    questions += ["--like third --exclude 3", "--queries q.npy --require x --forbid y"] * bool(form)
    for question in questions:
        expected = trivet.answers(f"search --table t.npy {form} {question}")
        assert expected[0]["ids"]
        assert trivet.answers(f"search --table s {question}") == expected
    with open("s", "rb") as file:
        assert trivet.answers(f"search --table - {questions[-1]}", stdin=file) == expected


@pytest.mark.parametrize("options", ["-k 3 --explain", "--assign --seed 1 --weight similarity=0"])
def test_a_saved_roster_routes_as_its_source_does(trivet, options):
    trivet.write("s", trivet.ok("save --output - --agents", DEMO / "agents.jsonl").stdout)
    line = f"route {options} --weight load=-0.1 --tasks"
    for form in [[], ["--json"]]:
        words = DEMO / "tasks.jsonl", *form, "--agents"
        expected = trivet.ok(line, *words, DEMO / "agents.jsonl").stdout
        assert b"deploy-us" in expected
        assert trivet.ok(line, *words, "s").stdout == expected


def test_a_saved_model_predicts_as_its_source_does(trivet, random):
    source = TESTS / "cli/models/exports" / "sklearn_three_classes.onnx"
    trivet.ok("save --output s --model", source)
    trivet.write("x.npy", random.normal(size=(3, int(load_file("s")["input_width"][0]))))
    line = "predict --input x.npy --model"
    assert trivet.answers(line, "s") == trivet.answers(line, source)


def test_a_table_that_has_its_own_ids(trivet):
    line, table = "search --like 30 --table", SAVED / "table.safetensors"
    [answer] = trivet.answers(line, table)
    assert (answer["query"], answer["ids"]) == (30, [20, 10])
    assert answer["scores"] == pytest.approx([0.8, 0.6])
    assert trivet.answers(line, table, "--exclude=20")[0]["ids"] == [10]
    assert trivet.answers(line, table, "--forbid=été")[0]["ids"] == [10]


def test_a_roster_from_python_keeps_its_ids_and_holds(trivet):
    task = {"embedding": [1, 0]}
    trivet.write("t.jsonl", [task, task | {"exclude_agents": ["deploy"]}, task | {"id": 7}])
    answers = trivet.answers(
        "route --tasks t.jsonl --assign --agents", SAVED / "roster.safetensors"
    )
    assert [each["agents"] or each["status"] for each in answers] == [
        ["deploy"],
        "all_busy",
        ["review"],
    ]


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("search --table s --like 0 --metric dot", "saved with cosine, not dot"),
        ("search --table s --like 0 --storage float16", "saved with float32, not float16"),
        ("search --table s --like 0 --meta m.jsonl", "its own ids"),
        ("search --table s --like 0 --require x", 'no row in s has the tag "x"'),
        ("search --table changed --like 0", "checksum"),
        ("search --table cut --like 0", "cut off"),
        ("search --table t.npy --queries s", "only by --table"),
        ("route --agents s --tasks m.jsonl", "table"),
        ("search --table r --like 0", "roster"),
        ("route --agents r --tasks m.jsonl", 'no agent has an "embedding"'),
        ("save --table s --output again", "already"),
        ("save --table t.npy --meta q.npy --output s", "q.npy"),
        ("save --table t.npy --output absent/s", "absent/s"),
    ],
)
def test_refusals_spare_the_file(trivet, line, phrase):
    trivet.ok("save --table t.npy --output s")
    trivet.ok("save --agents m.jsonl --output r")
    whole = Path("s").read_bytes()
    trivet.write("changed", whole[:-1] + b"\xff")
    trivet.write("cut", whole[:-1])
    trivet.refuses(line, phrase)
    assert Path("s").read_bytes() == whole


@pytest.mark.parametrize(
    "line",
    [
        "save --table m.jsonl",
        "save --table t.npy --meta m.jsonl",
        "save --agents m.jsonl",
        "save --model m.jsonl",
        "predict --input t.npy --model m.jsonl",
    ],
)
def test_the_output_may_not_replace_its_source(trivet, line):
    os.symlink("m.jsonl", "link")
    trivet.refuses(f"{line} --output link", "would replace", status=2)


@pytest.mark.parametrize("step", ["flush_file", "close", "rename", "flush_directory"])
@pytest.mark.parametrize("line", ["save --table t.npy", "cosine t.npy t.npy"])
def test_output_that_does_not_reach_the_disk_is_a_failure(trivet, monkeypatch, line, step):
    trivet.path = str(Path(os.environ["TRIVET_BUILD"], "tests/cli/failing_disk_trivet"))
    trivet.write("old", "old")
    monkeypatch.setenv("TRIVET_TEST_DISK_FAULT", f"{step}:{errno.EIO}")
    for name in ("old", "new"):
        trivet.refuses(f"{line} --output {name}", f"{name}: cannot ", "Input/output error")
    assert Path("old").read_text() == "old"


def test_a_named_pipe_is_read_once(trivet):
    reading, writing = os.pipe()
    os.write(writing, Path("t.npy").read_bytes())
    os.close(writing)
    trivet.ok(f"save --table /dev/fd/{reading} --output s", pass_fds=[reading])
    os.close(reading)
    assert load_file("s")["vectors"].tolist() == np.load("t.npy").tolist()
