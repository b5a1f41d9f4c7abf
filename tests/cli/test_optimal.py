"""`trivet route --assign --optimal`, against SciPy."""

import json

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

ROUTE = "route --agents a.jsonl --tasks t.jsonl"
OPTIMAL = f"{ROUTE} --assign --optimal"
REWARD = 1e4  # for placing a task: more than any difference between totals here


def write_case(trivet, random, agents, tasks, *, kinds, most_capacity):
    """With few `kinds` of vector, many scores tie."""
    pool = random.normal(size=(kinds, 6)) + 1
    trivet.write(
        "a.jsonl",
        roster := [
            {
                "id": i,
                "embedding": pool[random.integers(kinds, size=1 + i % 2)].tolist(),
                "tags": [tag for tag in "abc" if random.random() < 0.6],
                "attributes": {"load": int(random.integers(3)) / 8},
                "capacity": int(random.integers(most_capacity + 1)),
                "min_score": 0.62 if i % 9 == 4 else None,
            }
            for i in range(agents)
        ],
    )
    filters = [{}, {}, {"require": ["a"]}, {"forbid": ["b", "c"]}, {"ranges": {"load": [0, 0.1]}}]
    trivet.write(
        "t.jsonl",
        [
            {"embedding": pool[random.integers(kinds)].tolist()} | filters[random.integers(5)]
            for _ in range(tasks)
        ],
    )
    return roster


def gains_by_seat(trivet, roster, options, penalty, least):
    """A column for each unit of capacity, with 0 where a task may not have it, and its agent."""
    answers = trivet.answers(f"{ROUTE} -k {len(roster)} {options}")
    scores = np.full((len(answers), len(roster)), -np.inf)
    for row, answer in zip(scores, answers, strict=True):
        row[answer["agents"]] = np.float32(answer["scores"])
    owners = np.repeat(np.arange(len(roster)), [agent["capacity"] for agent in roster])
    units = np.concatenate([np.arange(agent["capacity"]) for agent in roster])
    gains = scores[:, owners] - penalty * units
    floors = np.array([max(agent["min_score"] or least, least) for agent in roster])[owners]
    return np.where(gains >= floors, gains + REWARD, 0), owners, answers


def best_total(gains):
    return gains[linear_sum_assignment(gains, maximize=True)].sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("penalty", [0, 0.03125])
@pytest.mark.parametrize(
    ("agents", "tasks", "kinds", "most_capacity"),
    [(400, 150, 500, 1), (200, 260, 12, 2), (12, 200, 300, 40), (150, 120, 3, 3)],
)
def test_the_count_and_the_total_are_scipys(
    trivet, seed, penalty, agents, tasks, kinds, most_capacity
):
    random = np.random.default_rng([seed, agents])
    roster = write_case(trivet, random, agents, tasks, kinds=kinds, most_capacity=most_capacity)
    least = [-9, 0.3, 0.55][seed]
    options = f"--weight load=-1 --min-score {least}" + " --seed 5" * (seed == 1)
    gains, _, _ = gains_by_seat(trivet, roster, options, penalty, least)
    picks = trivet.answers(f"{OPTIMAL} {options} --penalty {penalty}")
    placed = [pick for pick in picks if pick["agents"]]
    total = sum(pick["scores"][0] + REWARD for pick in placed)
    assert total == pytest.approx(best_total(gains), abs=2e-5, rel=0)
    loads = np.bincount([pick["agents"][0] for pick in placed], minlength=agents)
    assert all(load <= agent["capacity"] for load, agent in zip(loads, roster, strict=True))
    assert all(pick["scores"][0] >= np.float32(least) for pick in placed)


@pytest.mark.parametrize("penalty", [0, 0.03125])
@pytest.mark.parametrize(
    ("agents", "kinds", "most_capacity"),
    [(1300, 900, 1), (500, 900, 1), (900, 2, 2), (30, 900, 50)],
)
def test_tasks_that_all_want_the_same_agents(trivet, penalty, agents, kinds, most_capacity):
    """These are slow enough from no prices that the solver estimates some."""
    random = np.random.default_rng(agents)
    roster = write_case(trivet, random, agents, 500, kinds=kinds, most_capacity=most_capacity)
    options = "--weight load=-16"
    gains, _, _ = gains_by_seat(trivet, roster, options, penalty, -99)
    picks = trivet.answers(f"{OPTIMAL} {options} --penalty {penalty}")
    total = sum(pick["scores"][0] + REWARD for pick in picks if pick["agents"])
    assert total == pytest.approx(best_total(gains), abs=1e-4, rel=0)


@pytest.mark.parametrize("seed", range(4))
def test_each_task_in_turn_has_the_best_agent_that_keeps_the_total(trivet, seed):
    random = np.random.default_rng(seed)
    roster = write_case(trivet, random, 90, 70, kinds=4, most_capacity=1 + seed % 2)
    # Scores are then multiples of 1/8, so SciPy's sums are exact.
    options = "--weight similarity=0 --weight load=1" + " --seed 1" * (seed > 1)
    penalty = 0.125 * (seed % 2)
    gains, owners, ranked = gains_by_seat(trivet, roster, options, penalty, -9)
    highest = best_total(gains)
    for task, pick in enumerate(trivet.answers(f"{OPTIMAL} {options} --penalty {penalty}")):
        for agent in [*ranked[task]["agents"], None]:
            # A second reward holds the task to this agent, if that costs the total nothing.
            trial = gains.copy()
            trial[task] = np.where((owners == agent) & (gains[task] > 0), gains[task] + REWARD, 0)
            if agent is None or best_total(trial) == highest + REWARD:
                break
        assert pick["agents"] == [agent] * (agent is not None)
        gains, highest = trial, highest + REWARD * (agent is not None)


def test_a_bad_line_is_answered_in_its_place_and_splits_nothing(trivet):
    agents = [{"id": "x", "embedding": [1, 0]}, {"id": "y", "embedding": [0, 1]}]
    trivet.write("a.jsonl", [agent | {"capacity": 1} for agent in agents])
    lines = [
        '{"id":"a","embedding":[4,3]}',
        '{"id":"long","embedding":[1,2,3]}',
        '{"id":"cut","embedding":[1,',
        '{"id":"b","embedding":[1,0]}',
        '{"id":"tags","embedding":[1,0],"require":7}',
    ]
    result = trivet.run(
        "route --agents a.jsonl --tasks - --assign --optimal --json",
        input="\n".join(lines).encode(),
    )
    picks = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(pick["task"], pick["agents"]) for pick in picks] == [
        ("a", ["y"]),
        ("long", []),
        ("cut", []),
        ("b", ["x"]),
        ("tags", []),
    ]
    assert result.returncode == 1
    assert picks[1]["error"].startswith("line 2: ")
    assert result.stderr.count("standard input: line") == 3


def test_more_tasks_than_a_batch_are_one_problem(trivet):
    trivet.write("a.jsonl", [{"id": "x", "embedding": [1, 0], "capacity": 1}])
    trivet.write("t.jsonl", '{"embedding":[1,1]}\n' * 20_000 + '{"embedding":[1,0]}\n')
    assert [pick["task"] for pick in trivet.answers(OPTIMAL) if pick["agents"]] == [20_000]
    trivet.write("t.jsonl", '{"embedding":[1,1]}\n' * 100_001)
    trivet.refuses(OPTIMAL, "t.jsonl: --optimal takes at most 100000 tasks")
