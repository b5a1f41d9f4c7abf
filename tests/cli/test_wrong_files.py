"""Each of the usual wrong files, in each place that takes a file."""

import pickle
from pathlib import Path

import pytest

VECTORS = b'{"embedding":[1,0]}\n'
SAVED = Path(__file__).parents[1] / "saved" / "version-1"
PLACES = {
    "route --agents bad --tasks good": VECTORS,
    "route --agents good --tasks bad": VECTORS,
    "route --agents good --tasks good --model bad": SAVED / "model.safetensors",
    "search --table bad --queries good": SAVED / "table.safetensors",
    "search --table good --queries bad": VECTORS,
    "search --table good --queries good --meta bad": b'{"id":"first"}\n',
    "cosine bad good --output old": VECTORS,
    "cosine good bad --output old": VECTORS,
    "predict --model bad --input good --output old": SAVED / "model.safetensors",
    "predict --model model --input bad --output old": VECTORS,
    "grid --steps rot90 bad": b"[[[1,0]]]",
    "save --table bad --output old": VECTORS,
    "save --agents bad --output old": VECTORS,
}
WRONG = {
    "pickle": pickle.dumps([[1, 0]]),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "HTML": b"<!DOCTYPE html><title>404</title>",
}


def refuses(trivet, line, content, *phrases):
    trivet.write("good", VECTORS)
    trivet.write("model", (SAVED / "model.safetensors").read_bytes())
    trivet.write("old", "old")
    trivet.write("bad", content)
    trivet.refuses(line, "bad: ", *phrases)
    assert Path("old").read_text() == "old"


@pytest.mark.parametrize("line", PLACES)
@pytest.mark.parametrize("kind", WRONG)
def test_another_kind_of_file_is_named(trivet, line, kind):
    refuses(trivet, line, WRONG[kind], kind)


@pytest.mark.parametrize(("line", "whole"), PLACES.items(), ids=PLACES)
def test_a_file_that_is_cut_off(trivet, line, whole):
    content = whole.read_bytes() if isinstance(whole, Path) else whole
    if line.endswith("--tasks bad"):
        trivet.write("good", VECTORS)
        trivet.write("bad", content[:-3])
        trivet.skips(line, "bad: ", "cut off")
    else:
        refuses(trivet, line, content[:-3], "cut off")


@pytest.mark.parametrize("line", [line for line in PLACES if isinstance(PLACES[line], Path)])
def test_a_saved_file_whose_header_claims_a_terabyte(trivet, line):
    content = (1 << 40).to_bytes(8, "little") + PLACES[line].read_bytes()[8:]
    refuses(trivet, line, content, str(1 << 40))
