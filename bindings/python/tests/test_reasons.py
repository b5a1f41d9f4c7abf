"""Blends, margins, optimal assignment and explanations. test_parity.py has more cases."""

import pickle

import numpy as np
import pytest
import trivet

SKILLED = {"id": "a", "embedding": [[1, 0], [0, 1]]}
PAIR = trivet.Agents([[1, 0], [0, 1]], ids=["east", "north"], capacity=1)
RIVALS = trivet.Tasks([[4, 3], [1, 0]], ids=["t1", "t2"])
TEXTS = {"id": "billing", "text": ["I was charged twice", "refund my payment"]}


def score(roster, task=(1, 0)):
    return roster.score(task).scores[0, 0]


def test_a_blend_draws_skills_together_and_is_saved(rt):
    plain, blended = rt.roster(SKILLED), rt.roster(SKILLED, blend=0.3)
    skill = np.array([1, 0]) + 0.3 * np.sqrt([0.5, 0.5])
    assert (plain.blend, blended.blend, score(plain)) == (None, 0.3, 1)
    assert score(blended) == pytest.approx(skill[0] / np.linalg.norm(skill))
    loaded, unblended = (rt.load_roster(blended.snapshot(), blend=each) for each in (None, 0))
    assert (loaded.blend, score(loaded)) == (0.3, score(blended))
    assert (unblended.blend, score(unblended)) == (0, 1)


def test_texts_are_blended_by_default(rt):
    default, half, none = (rt.roster(TEXTS, blend=each) for each in (None, 0.5, 0))
    assert score(default, "refund me") == score(half, "refund me") != score(none, "refund me")
    assert (default.blend, half.blend) == (None, 0.5)


@pytest.mark.parametrize("blend", [-1, np.nan, 1e6, "much"])
def test_a_bad_blend_is_refused(rt, blend):
    with pytest.raises(trivet.Error, match="blend"):
        rt.roster(SKILLED, blend=blend)
    with pytest.raises(trivet.Error, match="blend"):
        rt.load_roster(rt.roster(SKILLED).snapshot(), blend=blend)


@pytest.mark.parametrize("is_named", [False, True])
def test_appended_skills_are_as_if_given_at_first(rt, tiny, is_named):
    encoder = rt.encoder(tiny) if is_named else None
    whole = rt.roster(TEXTS, encoder=encoder)
    grown = rt.roster(TEXTS | {"text": TEXTS["text"][0]}, encoder=encoder)
    grown.update({"id": "billing", "text": TEXTS["text"][1], "append": True})
    picks = grown.score("refund my payment", explain=True)
    assert list(picks) == list(whole.score("refund my payment", explain=True))
    assert picks.skills == [[{"index": 1, "text": "refund my payment"}]]
    assert grown.record("billing") == whole.record("billing")


def test_a_task_whose_agent_is_busy_says_so_or_waits(rt):
    roster = rt.roster(PAIR)
    spilt = roster.assign(RIVALS, keep_holds=False)
    assert (spilt.best, spilt.better_busy.tolist()) == (["east", "north"], [False, True])
    waiting = roster.assign(RIVALS, margin=0.5)
    assert (waiting.best, waiting.status.tolist()) == (["east", None], ["ok", "all_busy"])


def test_an_optimal_assignment_gives_way(rt):
    roster = rt.roster(PAIR)
    picks = roster.assign(RIVALS, optimal=True, lease=30)
    assert roster.holds() == {"t1": "north", "t2": "east"}
    assert roster.release(picks.tasks, token=picks.tokens) == 2


def test_explanations_name_the_skill_or_the_nearest_agent(rt):
    agents = trivet.Agents(
        [np.eye(3)[:2], np.eye(3)[2]],
        texts=[["first sample", "second sample"], None],
        ids=["billing", "garden"],
        min_score=0.7,
    )
    roster, tasks = rt.roster(agents), [[0.6, 0.8, 0], [2, 2, 1], [0, 0, 0], [0, 0, 1]]
    picks = pickle.loads(pickle.dumps(roster.score(tasks, k=2, explain=True)))
    assert picks.skills == [[{"index": 1, "text": "second sample"}], [], [], [{"index": 0}]]
    nearest = {
        "agent": "billing",
        "score": pytest.approx(2 / 3),
        "skill": {"index": 0, "text": "first sample"},
        "stopped_by": "min_score",
        "min_score": pytest.approx(0.7),
    }
    assert picks.nearest == [None, nearest, None, None]
    assert (picks[-3]["nearest"], picks[-1]["skills"]) == (nearest, [{"index": 0}])
    unexplained = roster.score(tasks)
    assert (unexplained.skills, unexplained.nearest) == (None, None)
    assert roster.score([], explain=True).skills == []
