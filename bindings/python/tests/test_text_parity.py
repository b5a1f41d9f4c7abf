"""From text, the program and Python give the same bytes, and read each other's saved files."""

import numpy as np
import pytest
import tiny_encoders

AGENTS = [
    {"id": "billing", "text": ["I was charged twice", "refund my payment"], "capacity": 1},
    {"id": 7, "name": "Logins", "text": "reset my password"},
]
TEXTS = ["refund me", "Héllo, wörld", "me " * 40, "my card was charged"]
TASKS = [{"id": f"t{at}", "text": text} for at, text in enumerate([*TEXTS, "", "สวัสดี"])]
pytestmark = pytest.mark.filterwarnings("ignore::trivet.TextWarning")


@pytest.mark.parametrize(
    ("model", "precision", "role"),
    [
        ({"prompts": {"query": "query: "}}, "int16", "query"),
        ({"model_type": "mpnet", "pooling": "cls"}, "int8", "document"),
        ({"model_type": "xlm-roberta", "unigram": True, "normalises": False}, "int16", "query"),
    ],
)
def test_vectors(rt, program, tmp_path, model, precision, role):
    folder = tiny_encoders.write(tmp_path / "model", **model)
    options = "--encoder=model", f"--precision={precision}", f"--as={role}", "--output=out.npy"
    program("embed", *options, "texts", texts=[{"text": text} for text in TEXTS])
    vectors = rt.encoder(folder, precision=precision).encode(TEXTS, role)
    assert np.load(tmp_path / "out.npy").tobytes() == vectors.tobytes()


@pytest.mark.parametrize("is_named", [False, True])
def test_picks(rt, program, tiny, is_named):
    options = "--agents=agents", "--tasks=tasks", "--assign", "--json"
    named = [f"--encoder={tiny}"] * is_named
    printed = program("route", *options, *named, agents=AGENTS, tasks=TASKS)
    for line, pick in enumerate(printed, 1):
        if "error" in pick:
            pick["error"] = pick["error"].removeprefix(f"line {line}: ")
    assert list(rt.roster(AGENTS, encoder=tiny if is_named else None).assign(TASKS)) == printed


def test_saved_tables(rt, program, tiny, tmp_path):
    rows = [{"id": f"r{at}", "text": text} for at, text in enumerate(TEXTS)]
    rt.table(rows, encoder=tiny).save(tmp_path / "ours.safetensors")
    program("save", "--table=rows", f"--encoder={tiny}", "--output=its.safetensors", rows=rows)
    found = rt.load_table(tmp_path / "its.safetensors").search("refund my card", k=4)
    (printed,) = program("search", "--table=ours.safetensors", "--text=refund my card", "--json")
    assert (printed["ids"], printed["scores"]) == (found.ids[0].tolist(), found.scores[0].tolist())
