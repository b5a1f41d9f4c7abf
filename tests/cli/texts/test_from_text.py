"""`route`, `search` and `save` from text give what they give from `embed`'s vectors."""

import json
import os
import subprocess
from pathlib import Path

import pytest

AGENTS = [
    {"id": "billing", "text": ["refund my payment", "charged twice"], "capacity": 1},
    {"id": "travel", "text": "book flight and hotel"},
    {"id": "login", "text": ["reset my password"]},
]
TASKS = [{"id": "a", "text": "charged twice"}, {"id": "b", "text": "book hotel"}]
ROWS = [{"id": word, "text": f"my {word}"} for word in ["card", "flight", "password", "weather"]]
LONG = "hello " * 40
PREFIXES = ["--query-prefix=query: ", "--document-prefix=passage: "]


def embed(trivet, name, *options):
    """Agents are marked, so that their vectors get the blend that their texts would."""
    records = [json.loads(line) for line in trivet.ok("embed", name, *options).stdout.splitlines()]
    mark = {"from_text": True} if name == "a" else {}
    trivet.write(f"{name}.jsonl", [record | mark for record in records])


@pytest.fixture(autouse=True)
def files(trivet, model):
    for name, records in {"a": AGENTS, "t": TASKS, "r": ROWS}.items():
        trivet.write(name, records)
        embed(trivet, name, "--encoder", model.name)


ROUTE = "route --agents {a} --tasks {t} -k 3 --json"
SEARCH = "search --table {r} --queries {t} --json"
TEXTS = {"a": "a", "t": "t", "r": "r"}
VECTORS = {name: f"{name}.jsonl" for name in TEXTS}
BOTH = pytest.mark.parametrize("line", [ROUTE, SEARCH], ids=["route", "search"])


def save(trivet, *options):
    trivet.ok("save --agents a --output a.saved", *options)
    trivet.ok("save --table r --output r.saved", *options)
    return {"a": "a.saved", "r": "r.saved", "t": "t"}


@BOTH
def test_vectors_need_no_model_and_texts_fetch_the_default(trivet, hub, line):
    due = trivet.ok(line.format(**VECTORS)).stdout
    assert not hub.requests
    assert trivet.ok(line.format(**TEXTS)).stdout == due
    assert hub.downloads("model.safetensors") == 1


def test_texts_are_blended_by_default_and_vectors_are_not(trivet):
    trivet.ok("embed --encoder model a --output plain.jsonl")
    line = "route --tasks t --encoder model -k 3 --agents"
    blended, plain = trivet.answers(f"{line} a"), trivet.answers(f"{line} plain.jsonl")
    assert trivet.answers(f"{line} plain.jsonl --blend 0.5") == blended != plain
    assert trivet.answers(f"{line} a --blend 0") == plain
    trivet.ok("save --agents a --encoder model --blend 0 --output saved")
    assert trivet.answers(f"{line} saved") == plain
    assert trivet.answers(f"{line} saved --blend 0.5") == blended


def test_the_nearest_text_wins(trivet):
    picks = trivet.answers("route --agents a --tasks t --encoder model --assign")
    assert [each["agents"] for each in picks] == [["billing"], ["travel"]]
    line = "search --table r --encoder model -k 1"
    hits = trivet.answers(line, "--text", "my flight", "--text=card")
    assert [(each["query"], each["ids"]) for each in hits] == [(0, ["flight"]), (1, ["card"])]
    assert b"\nmy flight  flight  1.0000" in trivet.ok(line, "--text", "my flight").stdout


@BOTH
def test_tasks_are_queries_and_the_rest_are_documents(trivet, line):
    plain = trivet.ok(line.format(**VECTORS)).stdout
    options = ["--encoder=model", "--precision=int8", *PREFIXES]
    for name, role in {"a": "document", "r": "document", "t": "query"}.items():
        embed(trivet, name, "--as", role, *options)
    due = trivet.ok(line.format(**VECTORS)).stdout
    assert trivet.ok(line.format(**TEXTS), *options).stdout == due != plain
    saved = {name: trivet.folder / path for name, path in save(trivet, *options).items()}
    assert trivet.ok(line.format(**saved), cwd="model").stdout == due


@BOTH
@pytest.mark.parametrize("names", [TEXTS | {"t": "t.jsonl"}, VECTORS | {"t": "t"}])
@pytest.mark.usefixtures("hub")
def test_texts_and_vectors_mix_only_under_a_named_encoder(trivet, line, names):
    refused = trivet.run(line.format(**names))
    assert refused.returncode == 1
    assert b'"ok"' not in refused.stdout
    assert "(--encoder)" in refused.stderr
    due = trivet.ok(line.format(**VECTORS)).stdout
    assert trivet.ok(line.format(**names), "--encoder=model").stdout == due


@BOTH
@pytest.mark.parametrize("first", [0, 1])
def test_one_file_may_have_both(trivet, line, first):
    for name in TEXTS:
        forms = [Path(path).read_text().splitlines() for path in (name, VECTORS[name])]
        mixed = [forms[(at + first) % 2][at] for at in range(len(forms[0]))]
        trivet.write(name, "\n".join(mixed))
    due = trivet.ok(line.format(**VECTORS)).stdout
    assert trivet.ok(line.format(**TEXTS), "--encoder=model").stdout == due


@pytest.mark.usefixtures("hub")
def test_arrays_are_of_unknown_origin(trivet):
    trivet.ok("embed r --encoder model --output r.npy")
    trivet.refuses("search --queries r.npy --table " + save(trivet)["r"], "name the encoder")
    for line in ["search --table r.npy --meta r --text card", "search --table r --queries r.npy"]:
        trivet.refuses(line, "r.npy: has vectors of unknown origin", "(--encoder)")
        assert trivet.answers(f"{line} --encoder model")[0]["ids"][0] == "card"


@pytest.mark.usefixtures("hub")
def test_rows_like_a_row_of_text(trivet):
    due = trivet.answers("search --table r.jsonl --like weather --like card")
    for table in ("r", save(trivet)["r"]):
        assert trivet.answers("search --like weather --like card --table", table) == due


@BOTH
def test_a_saved_file_records_its_encoder(trivet, hub, forget_models, tiny_encoder, line):
    due = trivet.ok(line.format(**VECTORS)).stdout
    saved = save(trivet, "--encoder=tiny/model")
    forget_models()
    hub.requests.clear()
    assert trivet.ok(line.format(**saved | {"t": "t.jsonl"})).stdout == due
    assert trivet.ok(line.format(**saved), "--encoder=model").stdout == due
    assert not hub.requests
    assert trivet.ok(line.format(**saved)).stdout == due
    assert hub.requests[0].path.startswith("/tiny/model/")
    tiny_encoder(trivet.folder / "other", seed=1)
    trivet.refuses(line.format(**saved) + " --encoder other", "tiny/model", "other")
    trivet.refuses(line.format(**saved) + " --precision int8", "int16", "int8")


@BOTH
@pytest.mark.usefixtures("hub")
def test_saving_does_not_let_in_vectors_of_unknown_origin(trivet, line):
    due = trivet.ok(line.format(**VECTORS)).stdout
    saved = save(trivet)
    assert trivet.ok(line.format(**saved)).stdout == due
    for tasks in (["t.jsonl"], ["t.jsonl", "--precision=int16"]):
        refused = trivet.run(line.format(**saved | {"t": " ".join(tasks)}))
        assert (refused.returncode, b'"ok"' in refused.stdout) == (1, False)
        assert "(--encoder)" in refused.stderr
    assert trivet.ok(line.format(**saved | {"t": "t.jsonl"}), "--encoder=model").stdout == due


@BOTH
def test_a_recorded_folder_that_has_moved(trivet, model, line):
    saved = save(trivet, "--encoder=model", *PREFIXES)
    due = trivet.ok(line.format(**saved)).stdout
    model.rename("moved")
    trivet.refuses(line.format(**saved), str(model), "--encoder can name a copy")
    assert trivet.ok(line.format(**saved), "--encoder=moved").stdout == due


def test_routing_by_attributes_needs_no_model(trivet, model):
    line = "route --tasks t --weight similarity=0 --agents"
    trivet.refuses("save --agents a --output s", "HF_HUB_OFFLINE", "--no-encoder")
    trivet.ok("save --agents a --no-encoder --output s")
    assert trivet.answers(line, "a") == trivet.answers(line, "s") != []
    trivet.ok("save --agents a --encoder model --output encoded")
    model.rename("gone")
    assert trivet.answers(line, "encoded") == trivet.answers(line, "a")
    trivet.refuses("route --agents a --tasks t", "all-MiniLM-L6-v2", "HF_HUB_OFFLINE")


@BOTH
@pytest.mark.parametrize(
    "text",
    ['""', '"สวัสดี"', '"caf\udce9"', "null", "[]"],
    ids=["empty", "Thai", "Latin-1", "null", "empty list"],
)
def test_a_bad_text_spoils_only_its_line(trivet, line, text):
    due = trivet.answers(line.format(**VECTORS))
    lines = [json.dumps(TASKS[0]), f'{{"text":{text}}}', json.dumps(TASKS[1])]
    trivet.write("t", "\n".join(lines).encode(errors="surrogateescape"))
    answers = trivet.skips(line.format(**TEXTS) + " --encoder model", "t: line 2: ")
    assert [each["scores"] for each in answers] == [due[0]["scores"], [], due[1]["scores"]]
    assert answers[1]["error"].startswith("line 2: ")


def test_a_replay_with_a_bad_text_is_answered(trivet):
    trivet.write("t", [TASKS[0], TASKS[0] | {"text": ""}])
    first, again = trivet.answers("route --agents a --tasks t --encoder model --assign")
    assert again == first | {"replayed": True}


def test_a_command_without_an_encoder_points_to_embed(trivet):
    trivet.refuses("cosine r r", "r: line 1: ", "trivet embed")


def test_an_empty_text_option(trivet):
    trivet.skips("search --table r --encoder model --text=", "--text: ", "empty")


@BOTH
def test_a_cut_names_its_file_and_line(trivet, line):
    trivet.write("a", [*AGENTS, {"text": ["hello", LONG]}])
    trivet.write("r", [*ROWS[:3], {"id": "long", "text": LONG}])
    trivet.write("t", [*TASKS, {"text": LONG}])
    said = trivet.ok(line.format(**TEXTS), "--encoder=model").stderr.splitlines()
    places = [each.split(": ")[2:4] for each in said if "warning" in each]
    assert places == [["a" if line == ROUTE else "r", "line 4"], ["t", "line 3"]]


@BOTH
@pytest.mark.parametrize("text", [" ", "สวัสดี"])
def test_a_bad_agent_or_row_is_refused_by_its_line(trivet, line, text):
    trivet.write("a", [*AGENTS, {"id": "bad", "text": ["hello", text]}])
    trivet.write("r", [*ROWS[:3], {"id": "bad", "text": text}])
    trivet.refuses(line.format(**TEXTS) + " --encoder model", ": line 4: ")


def test_a_table_of_several_batches(trivet):
    trivet.write("r", [{"text": LONG if n == 4_500 else f"order {n}"} for n in range(5_000)])
    result = trivet.ok("search --table r --encoder model -k 1 --json", "--text=order 4321")
    assert json.loads(result.stdout)["ids"] == [4_321]
    assert "r: line 4501: " in result.stderr


@BOTH
def test_a_pipe_is_answered_line_by_line(trivet, line):
    due = trivet.ok(line.format(**VECTORS)).stdout.splitlines(keepends=True)
    words = trivet.command(line.format(**TEXTS | {"t": "-"}), "--encoder=model")
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for task, answer in zip(TASKS, due, strict=True):
            process.stdin.write(json.dumps(task).encode() + b"\n")
            process.stdin.flush()
            assert process.stdout.readline() == answer
        process.stdin.close()
    assert process.returncode == 0


@pytest.mark.usefixtures("hub")
def test_the_demo_routes_what_the_user_wrote(trivet):
    demo = Path(os.environ["TRIVET_SOURCE"], "examples", "demo", "run").read_text()
    trivet.write("run", demo)
    trivet.write("agents.jsonl", [agent | {"attributes": {"load": 0}} for agent in AGENTS])
    trivet.write("tasks.jsonl", [{"id": "mine", "text": "reset my password"}])
    words = ["sh", "run", trivet.path, "--backend=cpu"]
    assert "\nmine  reset my password  login" in subprocess.check_output(words, text=True)
    trivet.write("agents.jsonl", "{")
    broken = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (broken.returncode, "shipped vectors" in broken.stdout) == (1, False)
