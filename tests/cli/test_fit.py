"""`trivet fit`, on made-up agents for which the best rule is known."""

import numpy as np
import pytest
from safetensors.numpy import load_file

WIDTH = 12
FIT = "fit --agents a --output fitted"


class World:
    """Agents' vectors lie around their centres. `din` is noise in two columns that all share."""

    def __init__(self, trivet, random, agents=6, spread=0.3, din=0):
        self.trivet, self.random = trivet, random
        self.centres = random.normal(size=(agents, WIDTH))
        self.noise = np.r_[[spread + din] * 2, [spread] * (WIDTH - 2)]
        self.stray_scale = 1

    def draw(self, agent, count):
        size = (count, WIDTH)
        centre = (
            self.stray_scale * self.random.normal(size=size)
            if agent is None
            else self.centres[agent]
        )
        return (centre + self.noise * self.random.normal(size=size)).tolist()

    def write_agents(self, counts, **fields):
        agents = [
            {"id": at, "embedding": self.draw(at, count) or None, **fields}
            for at, count in enumerate(counts)
        ]
        self.trivet.write("a", agents)
        return agents

    def write_tasks(self, name, count, nulls=0):
        wanted = [*((at, count) for at in range(len(self.centres))), (None, nulls)]
        tasks = [{"embedding": row, "label": at} for at, n in wanted for row in self.draw(at, n)]
        self.trivet.write(name, tasks)

    def evaluate(self, agents):
        return self.trivet.answers(f"evaluate --agents {agents} --tasks test")[0]


@pytest.fixture
def calm(trivet, random):
    return World(trivet, random)


@pytest.fixture
def loud(trivet, random):
    world = World(trivet, random, din=8)
    world.write_agents([30] * 6)
    world.write_tasks("test", 50)
    return world


def test_a_head_gains_what_it_says_on_new_tasks(trivet, loud):
    (said,) = trivet.answers(FIT)
    before, after = loud.evaluate("a")["accuracy"], loud.evaluate("fitted")["accuracy"]
    assert (said["rule"], said["held_out"]) == ("head", 180)
    assert after > before + 0.1
    assert said["given_accuracy"] == pytest.approx(before, abs=0.08)
    assert said["accuracy"] == pytest.approx(after, abs=0.08)
    assert "chosen" in trivet.ok(FIT).stdout.decode()
    trivet.refuses("evaluate --agents fitted", "head was fitted to its skills")


def test_the_head_is_the_regression_that_newtons_method_finds(trivet, loud):
    counts = [20, 30, 40, 30, 10, 50]
    loud.write_agents(counts)
    (said,) = trivet.answers(FIT)
    saved = load_file("fitted")
    units = saved["vectors"] / np.linalg.norm(saved["vectors"], axis=1, keepdims=True)
    targets = np.eye(6)[np.repeat(range(6), counts)]
    weights = np.repeat(30 / np.array(counts), counts)
    centred = units - np.average(units, 0, weights)
    centred /= np.sqrt(np.average((centred**2).sum(1), 0, weights))
    features = np.c_[centred, np.full(len(units), 0.25)]
    found = np.zeros((6, WIDTH + 1))
    for _ in range(30):
        odds = np.exp(features @ found.T)
        p = odds / odds.sum(1, keepdims=True)
        gradient = (weights[:, None] * (p - targets)).T @ features + said["regularisation"] * found
        spread = p[:, :, None] * (np.eye(6) - p[:, None, :])
        hessian = np.einsum("n,nab,ni,nj->aibj", weights, spread, features, features, optimize=True)
        hessian = hessian.reshape(found.size, -1) + said["regularisation"] * np.eye(found.size)
        found -= np.linalg.solve(hessian, gradient.ravel()).reshape(found.shape)
    due, got = features @ found.T, units @ saved["head_weights"].T + saved["head_biases"]
    assert np.linalg.norm(got / np.linalg.norm(got) - due / np.linalg.norm(due)) < 0.03
    assert np.linalg.norm(saved["head_weights"], axis=1).max() == pytest.approx(0.99)


def test_the_same_bytes_on_every_backend_and_thread_count(trivet, loud, backend):
    loud.write_tasks("t", 3, nulls=10)
    due = trivet.ok(f"{FIT} --tasks t --threads 1 --json").stdout
    assert trivet.ok("fit --agents a --tasks t --output again --json", backend).stdout == due
    assert (trivet.folder / "again").read_bytes() == (trivet.folder / "fitted").read_bytes()


def test_a_tie_keeps_the_rosters_own_rule(trivet, calm):
    calm.write_agents([8] * 6, min_score=0.25)
    (said,) = trivet.answers(f"{FIT} --blend 0.3")
    assert {each["accuracy"] for each in said["candidates"]} == {1}
    assert (said["rule"], said["blend"], said["notes"]) == ("blend", 0.3, [])
    assert set(load_file("fitted")["min_scores"]) == {0.25}


def test_duplicates_do_not_give_each_other_away(trivet, random):
    rows = random.normal(size=(10, 10, WIDTH))
    trivet.write("a", [{"embedding": np.tile(each, (3, 1)).tolist()} for each in rows])
    (said,) = trivet.answers(FIT)
    assert max(each["accuracy"] for each in said["candidates"]) < 0.3


def test_tasks_become_skills_once(trivet, loud):
    loud.write_agents([1, 1, 1, 1, 1, 0])
    loud.write_tasks("t", 25)
    (said,) = trivet.answers(f"{FIT} --tasks t --storage float16")
    assert (said["rule"], said["skills"], said["added"]) == ("head", 5, 150)
    assert loud.evaluate("fitted")["accuracy"] > loud.evaluate("a")["accuracy"] + 0.3
    (again,) = trivet.answers("fit --agents fitted --tasks t --output again")
    assert (again["skills"], again["added"], again["given_accuracy"]) == (155, 0, None)
    assert sorted(load_file("again")["vector_counts"]) == [25] + [26] * 5


def test_filters_apply_to_held_out_tasks(trivet, calm):
    trivet.write("a", [{"id": at, "tags": [at], "embedding": calm.draw(0, 1)} for at in "xy"])
    rows = calm.draw(0, 20)
    trivet.write(
        "t",
        [{"embedding": rows.pop(), "label": at, "require": [at]} for at in "xy" * 10],
    )
    assert trivet.answers(f"{FIT} --tasks t")[0]["accuracy"] == 1


def test_null_tasks_set_a_least_score(trivet, calm):
    agents = calm.write_agents([10] * 6, min_score=0.1)
    agents[0]["min_score"] = 0.2
    trivet.write("a", [*agents, {"id": 6, "embedding": calm.draw(None, 1), "min_score": 2}])
    calm.write_tasks("t", 10, nulls=20)
    calm.write_tasks("test", 30, nulls=60)
    (said,) = trivet.answers(f"{FIT} --tasks t")
    assert said["null_share"] == 0.25
    saved = load_file("fitted")
    *common, strict = saved["min_scores"][np.argsort(saved["ids"])]
    assert set(common) == {np.float32(said["min_score"])}
    assert strict > 1
    assert calm.evaluate("fitted")["accuracy"] > 0.95 > 0.8 > calm.evaluate("a")["accuracy"]


@pytest.fixture
def guarded(trivet, loud):
    """Fits a head with a least score, and returns the summary."""
    loud.noise[:2] = 5
    loud.centres[:, -3:] = 0
    loud.stray_scale = np.r_[[0] * (WIDTH - 3), [4] * 3]
    loud.write_agents([60] * 6)
    loud.write_tasks("t", 10, nulls=20)
    loud.write_tasks("test", 50, nulls=100)
    (said,) = trivet.answers(f"{FIT} --tasks t")
    assert said["rule"] == "head"
    return said


def test_a_head_that_is_dropped_leaves_the_blends_least_score(trivet, guarded):
    trivet.write("stray", [{"embedding": [0] * (WIDTH - 1) + [1]}])
    (pick,) = trivet.answers("route --agents fitted --blend 0 --tasks stray --explain")
    due = guarded["candidates"][0]["min_score"]
    assert due != pytest.approx(guarded["min_score"], abs=0.1)
    assert pick["nearest"]["min_score"] == due


@pytest.mark.usefixtures("guarded")
def test_a_fit_without_null_tasks_keeps_an_earlier_least_score(trivet, loud):
    trivet.ok("fit --agents fitted --output again")
    before, after = loud.evaluate("fitted"), loud.evaluate("again")
    assert before["rightly_away"] > 50
    assert after["rightly_away"] == pytest.approx(before["rightly_away"], abs=20)
    assert after["wrongly_away"] == pytest.approx(before["wrongly_away"], abs=30)


def test_one_odd_null_task_does_not_turn_the_rest_away(trivet, calm):
    calm.write_agents([20] * 6)
    trivet.write("t", [{"embedding": calm.centres[0].tolist(), "label": None}])
    (said,) = trivet.answers(f"{FIT} --tasks t")
    assert said["min_score"] is None
    assert "no least score was fitted" in said["notes"][-1]
    assert trivet.answers(f"{FIT} --tasks t --null-share 0.9")[0]["min_score"] > 0


def test_an_agents_least_score_turns_as_many_away_under_a_head(trivet, loud):
    loud.write_agents([60] * 6, min_score=0.97)
    (said,) = trivet.answers(FIT)
    assert said["rule"] == "head"
    before, after = (loud.evaluate(name)["wrongly_away"] for name in ("a", "fitted"))
    assert 40 < before < 260
    assert after == pytest.approx(before, abs=40)


@pytest.mark.parametrize(
    ("counts", "note"),
    [
        ([1] * 6, "no agent has two different examples"),
        ([5], "only one agent has examples"),
        ([5, 0], "only one agent has examples"),
        ([2, 1, 0, 300, 3, 2], None),
    ],
)
def test_odd_rosters_lose_nothing(trivet, calm, counts, note):
    calm.write_agents(counts)
    calm.centres = calm.centres[: len(counts)]
    calm.write_tasks("test", 20)
    (said,) = trivet.answers(FIT)
    assert not note or note in said["notes"][0]
    assert calm.evaluate("fitted")["accuracy"] >= calm.evaluate("a")["accuracy"]


def test_zero_and_equal_vectors(trivet, loud):
    agents = loud.write_agents([30] * 6)
    agents[0]["embedding"][3] = [0] * WIDTH
    trivet.write("a", [{"id": "blank", "embedding": [0] * WIDTH}, *agents])
    trivet.write("t", [{"embedding": [0] * WIDTH, "label": 1}])
    (said,) = trivet.answers(f"{FIT} --tasks t")
    assert (said["rule"], said["held_out"], said["bad_inputs"]) == ("head", 179, 1)
    assert loud.evaluate("fitted")["agents"][0]["picks"] == 0
    trivet.write("a", [{"embedding": [[1, 0], [2, 0], [4, 0]]}] * 2)
    assert trivet.answers(FIT)[0]["accuracy"] == 0.5


def test_thousands_of_agents_get_no_head(trivet, random):
    rows = random.integers(-9, 9, size=(6000, 2, 64))
    trivet.write("a", [{"embedding": each.tolist()} for each in rows])
    (said,) = trivet.answers(FIT)
    assert {each["rule"] for each in said["candidates"]} == {"blend"}
    assert "so many agents" in said["notes"][0]


def test_refusals(trivet, calm):
    calm.write_agents([2, 2])
    trivet.write("t", [{"embedding": calm.draw(0, 1), "label": 5}])
    trivet.refuses(f"{FIT} --tasks t", 't: line 1: "label" is 5, which is no agent\'s id')
    trivet.refuses("fit --agents a --output a", "would replace", status=2)
    trivet.refuses("fit --agents a --output -", "give --output a path", status=2)
    trivet.refuses(f"{FIT} --tasks t --null-share 1", "below 1", status=2)
