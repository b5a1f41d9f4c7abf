"""`trivet route`: what its options and keys do."""

import json
import subprocess
from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import save

ROUTE = "route --agents a.jsonl --tasks t.jsonl"
AGENTS = [
    {"id": "review", "embedding": [[1, 0], [0, 1]], "tags": ["c"], "attributes": {"load": 0.5}},
    {"id": "deploy", "embedding": [4, 3], "tags": ["ops"], "attributes": {"load": 0, "cost": 2}},
    {"id": 7, "embedding": [3, 4], "tags": ["c", "ops"], "attributes": {"cost": 1, "load": 0.25}},
]


@pytest.fixture(autouse=True)
def files(trivet):
    trivet.write("a.jsonl", AGENTS)
    trivet.write("t.jsonl", [{"id": "t1", "embedding": [1, 0]}])


def test_the_contract(trivet):
    result = trivet.ok(f"{ROUTE} --json")
    assert result.stdout == b'{"task":"t1","status":"ok","agents":["review"],"scores":[1]}\n'
    assert result.stderr == "trivet: ran on cpu\n"


@pytest.mark.parametrize(
    ("options", "agents", "scores"),
    [
        ("", ["review", "deploy", 7], [1, 0.8, 0.6]),
        ("--weight load=-1", ["deploy", "review", 7], [0.8, 0.5, 0.35]),
        ("--weight cost=1", ["deploy", 7], [2.8, 1.6]),
        ("--weight cost=1 --default cost=5", ["review", "deploy", 7], [6, 2.8, 1.6]),
        ("--weight similarity=-2", [7, "deploy", "review"], [-1.2, -1.6, -2]),
        ("--min-score 0.7", ["review", "deploy"], [1, 0.8]),
    ],
)
def test_policies(trivet, options, agents, scores):
    [answer] = trivet.answers(f"{ROUTE} -k 5 {options}")
    assert answer["agents"] == agents
    assert answer["scores"] == pytest.approx(scores, abs=1e-6)


def test_each_task_has_its_own_filter_and_outcome(trivet):
    cases = [
        ({"require": ["c", "ops"]}, [7]),
        ({"any": ["ops", "rust"], "require": []}, ["deploy", 7]),
        ({"forbid": ["ops"], "any": None}, ["review"]),
        ({"exclude_agents": ["review", 7, "gone"]}, ["deploy"]),
        ({"ranges": {"load": [0.1, 0.3]}}, [7]),
        ({"ranges": {"load": [0.25, None]}}, ["review", 7]),
        ({"min_score": 0.9}, ["review"]),
        ({"min_score": 2}, "below_threshold"),
        ({"require": ["rust"]}, "none_eligible"),
        ({"embedding": [0, 0]}, "bad_input"),
        ({"embedding": [float("nan"), 1]}, "bad_input"),
        ({"embedding": [float("-inf"), 1]}, "bad_input"),
        ({"embedding": [None, 1]}, "bad_input"),
        ({"embedding": [1e300, 1]}, "bad_input"),
        ({"embedding": [[1, 0]]}, ["review", "deploy", 7]),
    ]
    trivet.write("t.jsonl", [{"embedding": [1, 0]} | keys for keys, _ in cases])
    answers = trivet.answers(f"{ROUTE} -k 3")
    assert [answer["agents"] or answer["status"] for answer in answers] == [c[1] for c in cases]
    assert [answer["task"] for answer in answers] == list(range(len(cases)))


def test_an_agents_own_least_score(trivet):
    trivet.write("a.jsonl", [AGENTS[1] | {"min_score": 0.9}, AGENTS[2]])
    assert trivet.answers(ROUTE)[0]["agents"] == [7]


def test_explain(trivet):
    trivet.write("t.jsonl", [{"text": "Fix it", "embedding": [1, 0], "require": ["c"]}] * 2)
    options = f"{ROUTE} --explain --assign --penalty 0.125 --weight load=-0.5"
    assert trivet.answers(options)[1]["terms"] == [
        {"similarity": 1, "penalty": -0.125, "attributes": {"load": -0.25}}
    ]
    assert trivet.ok(options).stdout.decode().splitlines() == [
        "task  text    agent    score  similarity  penalty     load  skill",
        "0     Fix it  review  0.7500      1.0000   0.0000  -0.2500  0",
        "1     Fix it  review  0.6250      1.0000  -0.1250  -0.2500  0",
    ]


def test_no_embeddings_are_needed_without_similarity(trivet):
    trivet.write("a.jsonl", [{"id": n, "attributes": {"load": abs(n - 2)}} for n in range(4)])
    trivet.write("t.jsonl", [{"id": "t"}])
    assert trivet.answers(f"{ROUTE} --weight similarity=0 --weight load=-1")[0]["agents"] == [2]
    trivet.refuses(ROUTE, "a.jsonl", "--weight similarity=0")


def test_capacity_holds_across_batches(trivet):
    trivet.write("a.jsonl", [{"id": n, "embedding": [1, n], "capacity": 10_000} for n in range(3)])
    trivet.write("t.jsonl", [{"id": f"t{n}", "embedding": [1, 0]} for n in range(35_000)])
    answers = trivet.answers(f"{ROUTE} --assign")
    expected = [[n] for n in range(3) for _ in range(10_000)] + ["all_busy"] * 5_000
    assert [answer["agents"] or answer["status"] for answer in answers] == expected


def test_seeded_ties_spread_and_follow_the_task_not_its_place(trivet):
    trivet.write("a.jsonl", [{"id": name, "embedding": [1, 1]} for name in "hgfedcba"])
    tasks = [{"id": n if n % 2 else f"t{n}", "embedding": [1, 0]} for n in range(8_000)]
    trivet.write("t.jsonl", tasks)
    assert {answer["agents"][0] for answer in trivet.answers(ROUTE)} == {"h"}
    answers = trivet.answers(f"{ROUTE} --seed 0")
    shares = Counter(answer["agents"][0] for answer in answers)
    assert all(850 < shares[name] < 1150 for name in "abcdefgh")
    assert trivet.answers(f"{ROUTE} --seed 1") != answers
    trivet.write("t.jsonl", tasks[::-3])
    assert trivet.answers(f"{ROUTE} --seed 0") == answers[::-3]


def test_the_model_term(trivet):
    weights = np.float32([[1, 10, 100], [0, -1, 0]])  # a feature, then cost, then load
    trivet.write("m", save({"0.weight": weights}))
    trivet.write("t.jsonl", [{"embedding": [1, 0], "features": [3]}])
    model = f"{ROUTE} -k 3 --model m --activations none"

    def scores(options, *more):
        [answer] = trivet.answers(f"{model} {options}", *more)
        return dict(zip(answer["agents"], answer["scores"], strict=True))

    assert scores("") == pytest.approx({7: 38.6, "deploy": 23.8})
    assert scores("--model-attributes load,cost") == pytest.approx({"deploy": 203.8, 7: 106.1})
    assert scores("--model-output 1 --model-weight 2") == pytest.approx({7: -1.4, "deploy": -3.2})
    assert scores("--default cost=0 --model-candidates 1") == pytest.approx({"review": 54})
    trivet.refuses(f"{model} --model-output 2", "has 2 outputs")
    trivet.skips(f"{model} --model-attributes load", "t.jsonl: line 1", '"features"', "takes 2")
    trivet.write("t.jsonl", [{"embedding": [1, 0], "features": [1, 1, 1]}])
    assert scores("--model-attributes", "")["review"] == 112


@pytest.mark.parametrize(
    "option", ["--weight laod=1", "--default Load=1", "--model m --model-attributes lod"]
)
def test_an_unknown_attribute_in_an_option(trivet, option):
    trivet.refuses(f"{ROUTE} {option}", "a.jsonl", 'did you mean "load"')


def test_a_task_is_answered_before_the_next_is_sent(trivet):
    command = trivet.command("route --agents a.jsonl --tasks - --json")
    with subprocess.Popen(["timeout", "60", *command], stdin=-1, stdout=-1, bufsize=0) as process:
        for name in "abc":
            process.stdin.write(json.dumps({"id": name, "embedding": [1, 0]}).encode() + b"\n")
            assert json.loads(process.stdout.readline())["task"] == name
    assert process.returncode == 0
