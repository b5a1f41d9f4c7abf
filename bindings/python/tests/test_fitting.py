"""Evaluating and fitting a roster, which give the program's figures and bytes."""

import asyncio
import gc

import numpy as np
import pytest
import trivet
from trivet import ArgumentError, NotFoundError

AGENTS = [
    {"id": "billing", "embedding": [[1, 0, 0], [0, 1, 0]], "min_score": 0.7},
    {"id": 7, "name": "Garden", "embedding": [0, 0, 1], "min_score": 0.7},
]
VECTORS = np.array([[1, 0, 0], [0, 0, 1], [0, 0.28, 0.96], [2, 2, 1]])
LABELS = ["billing", 7, "billing", None]
TASKS = [
    {"id": id, "embedding": vector, "label": label}
    for id, vector, label in zip("abcd", VECTORS.tolist(), LABELS, strict=True)
]
SPOKEN = [
    {"id": "billing", "text": ["I was charged twice", "refund my payment", "my card"]},
    {"id": "login", "text": ["reset my password", "help my password"]},
]
SAID = [{"text": "refund me", "label": "billing"}, {"text": "my password", "label": "login"}]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def noisy(random):
    """Agents and tasks that differ in one quiet dimension each, which a head can learn."""

    def examples(agent, count):
        vectors = random.normal(size=(count, 16)) * np.repeat([0.05, 1], [3, 13])
        vectors[:, agent] += 0.5
        return vectors.astype(np.float32).tolist()

    agents = [{"id": f"a{at}", "embedding": examples(at, 20), "capacity": 1} for at in range(3)]
    tasks = [{"embedding": each, "label": f"a{at}"} for at in range(3) for each in examples(at, 40)]
    return agents, tasks


def test_an_evaluation_is_the_program_s(rt, program):
    command, roster = ("evaluate", "--agents=agents", "--json"), rt.roster(AGENTS)
    figures = roster.evaluate(TASKS)
    assert [figures] == program(
        *command, "--tasks=tasks", agents=AGENTS, tasks=TASKS, as_float32=False
    )
    assert (figures["accuracy"], [each["task"] for each in figures["mistakes"]]) == (0.75, ["c"])
    assert [roster.evaluate(TASKS, k=1, min_score=0.97)] == program(
        *command, "--tasks=tasks", "-k1", "--min-score=0.97", as_float32=False
    )
    assert [roster.evaluate()] == program(*command, as_float32=False)


def test_labels_may_come_apart_from_their_tasks(rt):
    roster = rt.roster(AGENTS)
    expected = roster.evaluate(TASKS)
    renamed = [{"embedding": each["embedding"], "intent": each["label"]} for each in TASKS]
    for figures in (
        roster.evaluate(VECTORS, LABELS),
        roster.evaluate(trivet.Tasks(VECTORS), np.array(LABELS, object)),
        roster.evaluate([{"embedding": each} for each in VECTORS], iter(LABELS)),
        roster.evaluate(renamed, label_key="intent"),
    ):
        assert figures | {"mistakes": None} == expected | {"mistakes": None}
        assert [(each["task"], each["picked"]) for each in figures["mistakes"]] == [(2, 7)]
    assert roster.evaluate(VECTORS[1], np.array([7]))["accuracy"] == 1


@pytest.mark.parametrize("null_share", [None, 0.3])
def test_a_fit_is_the_program_s(rt, program, noisy, tmp_path, null_share):
    agents, tasks = noisy
    command = ["fit", "--agents=agents", "--tasks=tasks", "--output=its.safetensors", "--json"]
    if null_share:
        tasks += [{"embedding": each, "label": None} for each in np.eye(16)[3:].tolist()]
        command.append(f"--null-share={null_share}")
    printed = program(*command, agents=agents, tasks=tasks, as_float32=False)
    vectors, labels = zip(*((each["embedding"], each["label"]) for each in tasks), strict=True)
    for given in ((tasks,), (np.array(vectors), labels)):
        fitted = rt.roster(agents).fit(*given, null_share=null_share)
        fitted.save(tmp_path / "ours.safetensors")
        assert [fitted.fit_summary] == printed
        ours, its = (tmp_path / f"{name}.safetensors" for name in ("ours", "its"))
        assert ours.read_bytes() == its.read_bytes()


def test_a_fitted_roster_is_a_new_one_with_the_same_holds(rt, noisy):
    agents, tasks = noisy
    roster = rt.roster(agents)
    picks = roster.assign(tasks[0] | {"id": "t"}, lease=1000)
    fitted = roster.fit(tasks[::2])
    assert (roster.has_head, roster.fit_summary, roster.agent("a0").vector_count) == (
        False,
        None,
        20,
    )
    assert (fitted.has_head, fitted.fit_summary["rule"]) == (True, "head")
    assert fitted.evaluate(tasks[1::2])["accuracy"] > roster.evaluate(tasks[1::2])["accuracy"]
    assert (fitted.release("t", token=picks.tokens[0]), len(roster.holds())) == (1, 1)
    newcomer = agents[0] | {"id": "new"}
    with pytest.raises(trivet.UnsupportedError, match="head"):
        fitted.insert(newcomer)
    assert rt.load_roster(fitted.snapshot()).has_head
    rt.load_roster(fitted.snapshot(), blend=0).insert(newcomer)
    rt.close()
    with pytest.raises(trivet.ClosedError):
        len(fitted)


@pytest.mark.parametrize("origin", ["default", "named", "saved"])
@pytest.mark.parametrize("tasks", [None, SAID])
def test_a_fitted_roster_keeps_the_encoder(rt, tiny, origin, tasks):
    def made():
        roster = rt.roster(SPOKEN, encoder=None if origin == "default" else tiny)
        return rt.load_roster(roster.snapshot()) if origin == "saved" else roster

    assert made().evaluate(tasks)["tasks"] == (2 if tasks else 5)
    roster = made()
    fitted = roster.fit(tasks)
    roster.encoder.close()
    roster.close()
    del roster
    gc.collect()
    assert fitted.score("reset my password").best == ["login"]
    assert fitted.fit_summary["added"] == len(tasks or ())


@pytest.mark.parametrize("method", ["evaluate", "fit"])
def test_a_bad_text_gets_a_warning(rt, tiny, method):
    roster = rt.roster(SPOKEN, encoder=tiny)
    with pytest.warns(trivet.TextWarning, match="index 1"):
        result = getattr(roster, method)(["refund me", ""], ["billing", "login"])
    assert (result if method == "evaluate" else result.fit_summary)["bad_inputs"] == 1


def test_they_run_on_a_queue(rt):
    roster = rt.roster(AGENTS)

    async def main():
        async with rt.queue() as queue:
            fitted = await queue.call(roster.fit, TASKS)
            return await queue.call(fitted.evaluate, VECTORS, LABELS)

    assert asyncio.run(main()) == roster.fit(TASKS).evaluate(VECTORS, LABELS)


@pytest.mark.parametrize("method", ["evaluate", "fit"])
@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ((VECTORS,), ArgumentError, "labels: give an agent's id or None"),
        ((None, LABELS), ArgumentError, "labels: there are no tasks"),
        ((VECTORS, LABELS[1:]), ArgumentError, "each of 4 tasks, got 3"),
        ((TASKS, LABELS[1:]), ArgumentError, "each of 4 tasks, got 3"),
        ((VECTORS, [*LABELS[1:], "biling"]), NotFoundError, "biling"),
        ((VECTORS, [*LABELS[1:], b"x"]), trivet.WrongTypeError, "an id is a string or a number"),
        ((VECTORS[:, :2], LABELS), ArgumentError, "2"),
        (({"id": "t", "embedding": [1, 0, 0]},), ArgumentError, 'task "t": .* no "label"'),
        ((TASKS[0] | {"label": "7"},), NotFoundError, 'task "a": "label" is "7"'),
    ],
)
def test_bad_labelled_tasks(rt, method, arguments, kind, message):
    with pytest.raises(kind, match=message):
        getattr(rt.roster(AGENTS), method)(*arguments)


def test_bad_options(rt):
    roster = rt.roster(AGENTS)
    for call, message in (
        (lambda: roster.evaluate([]), "task"),
        (lambda: roster.evaluate(TASKS, k=0), "k"),
        (lambda: roster.evaluate(TASKS, label_key=1), "label_key"),
        (lambda: roster.fit(TASKS, null_share=1), "share"),
        (lambda: rt.roster(SPOKEN, dimension=0).evaluate(SAID), r"\(encoder=\)"),
    ):
        with pytest.raises(ArgumentError, match=message):
            call()


def test_a_later_agent_gets_the_fitted_least_score(rt):
    agents = [{"id": n, "embedding": np.eye(4)[n] + np.eye(4)[:3] / 9} for n in range(2)]
    fitted = rt.roster(agents).fit([[0, 0, 0, 1], [0, 0, 1, 1]], [None, None], null_share=0.3)
    roster = rt.load_roster(fitted.snapshot())
    roster.insert(
        [
            {"id": "new", "embedding": [0, 0, 1, 0]},
            {"id": "own", "embedding": [0, 0, 0, 1], "min_score": 0.125},
        ]
    )
    assert roster.record("new")["min_score"] == roster.record(0)["min_score"] > 0.2
    assert roster.record("own")["min_score"] == 0.125
    roster.update({"id": "new", "min_score": None})
    assert "min_score" not in rt.load_roster(roster.snapshot()).record("new")


@pytest.mark.parametrize(
    ("label", "hint"), [("Garden", "name, but its id is 7"), ("", "give null"), ("null", "null w")]
)
def test_a_label_that_is_nearly_right_gets_a_hint(rt, label, hint):
    with pytest.raises(trivet.Error, match=hint):
        rt.roster(AGENTS).evaluate([{"embedding": [1, 0, 0], "label": label}])
