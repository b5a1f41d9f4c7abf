"""What `trivet route` says of its picks: skills, nearest agents and busy ones. And --blend."""

import pytest

ROUTE = "route --agents a.jsonl --tasks t.jsonl"
BILLING = {
    "id": "billing",
    "text": ["first sample", "second sample"],
    "embedding": [[1, 0, 0], [0, 1, 0]],
}
GARDEN = {"id": "garden", "name": "Gardener", "embedding": [0, 0, 1]}


def test_explain_names_the_skill_and_the_nearest_agent(trivet):
    trivet.write("a.jsonl", [agent | {"min_score": 0.7} for agent in (BILLING, GARDEN)])
    vectors = [[0.6, 0.8, 0], [2, 2, 1], [0, 0, 1], [0, 0, 0]]
    tasks = [{"embedding": vector} for vector in vectors]
    trivet.write("t.jsonl", [*tasks, tasks[2] | {"require": ["c"]}])
    hit, miss, unnamed, bad, filtered = trivet.answers(f"{ROUTE} --explain -k 2")
    assert (hit["skills"], hit["scores"]) == ([{"index": 1, "text": "second sample"}], [0.8])
    assert miss["nearest"] == {
        "agent": "billing",
        "score": pytest.approx(2 / 3),
        "skill": {"index": 0, "text": "first sample"},
        "stopped_by": "min_score",
        "min_score": 0.7,
    }
    assert unnamed["skills"] == [{"index": 0}]
    assert not {"skills", "nearest"} & bad.keys()
    assert (filtered["nearest"]["name"], filtered["nearest"]["stopped_by"]) == ("Gardener", "tags")
    table = trivet.ok(f"{ROUTE} --explain").stdout.decode()
    assert "1: second sample" in table
    assert "billing came nearest, 0.6667 against 0.7" in table
    assert "garden came nearest, 1.0000, but fails the task's tags" in table
    assert not {"skills", "nearest"} & {key for pick in trivet.answers(ROUTE) for key in pick}


@pytest.mark.parametrize("mode", ["", "--optimal"])
def test_a_task_whose_specialist_is_full(trivet, mode):
    trivet.write("a.jsonl", [BILLING | {"capacity": 1}, GARDEN])
    trivet.write("t.jsonl", [{"id": name, "embedding": [4, 0, 3]} for name in "abb"])
    line = f"{ROUTE} --assign {mode}"
    first, spilt, retry = trivet.answers(line)
    assert "better_busy" not in first
    assert (spilt["agents"], spilt["better_busy"]) == (["garden"], True)
    assert retry == spilt | {"replayed": True}
    assert "a better agent was busy" in trivet.ok(line).stdout.decode()
    assert trivet.answers(f"{line} --margin 0.21")[1] == spilt
    waiting = trivet.answers(f"{line} --margin 0.19 --explain")[1]
    assert (waiting["status"], waiting["nearest"]["stopped_by"]) == ("all_busy", "capacity")


def test_a_blend_is_saved_and_can_be_changed_on_loading(trivet):
    trivet.write("a.jsonl", [BILLING])
    trivet.write("t.jsonl", [{"embedding": [1, 0, 0]}])
    plain, blended = (trivet.answers(f"{ROUTE} {option}") for option in ("", "--blend 1"))
    assert plain[0]["scores"] == [1]
    assert blended[0]["scores"] == [pytest.approx(0.9238795)]
    trivet.ok("save --agents a.jsonl --blend 1 --output saved")
    assert trivet.answers("route --agents saved --tasks t.jsonl") == blended
    assert trivet.answers("route --agents saved --tasks t.jsonl --blend 0") == plain


@pytest.mark.parametrize(
    ("options", "phrase", "status"),
    [
        ("--margin 0.1", "--assign", 2),
        ("--optimal", "--assign", 2),
        ("--assign --margin -1", "--margin must not be negative", 2),
        ("--blend -1", "--blend must not be negative", 2),
        ("--blend 1001", "must be from 0 to 1000", 1),
    ],
)
def test_wrong_options(trivet, options, phrase, status):
    trivet.write("a.jsonl", [BILLING])
    trivet.write("t.jsonl", [{"embedding": [1, 0, 0]}])
    trivet.refuses(f"{ROUTE} {options}", phrase, status=status)
