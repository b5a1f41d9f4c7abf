import json
import os
import subprocess
import warnings

import numpy as np
import pytest
import trivet
from trivet import Agents, Filter, Policy, Tasks

AGENTS = [
    {"id": "review", "embedding": [[1, 0], [0, 1]], "tags": ["c"], "attributes": {"load": 0.5}},
    {"id": 7, "name": "Seven", "embedding": [3, 4], "attributes": {"load": 0}, "capacity": 1},
    {"id": "deploy", "embedding": [-1, 0], "tags": ["c", "ops"], "attributes": {"load": None}},
]
EAST = {"id": "t", "embedding": [1, 0]}


@pytest.fixture
def roster(rt):
    return rt.roster(AGENTS)


def test_ids_come_back_as_given(roster):
    picks = roster.score([EAST, {"id": -3, "embedding": [0, 0]}], k=4)
    assert picks[:] == [
        {
            "task": "t",
            "status": "ok",
            "agents": ["review", 7, "deploy"],
            "scores": pytest.approx([1, 0.6, -1]),
        },
        {"task": -3, "status": "bad_input", "agents": [], "scores": []},
    ]
    assert json.loads(json.dumps(list(picks))) == list(picks)
    assert picks.agents == [["review", 7, "deploy"], []]
    assert picks.best == ["review", None]
    assert picks.positions.tolist() == [[0, 1, 2, -1], [-1] * 4]
    assert (roster.ids, len(roster), roster.dimension) == (["review", 7, "deploy"], 3, 2)
    assert (roster.has_tag("ops"), roster.has_tag("go")) == (True, False)


@pytest.mark.parametrize(
    ("task", "options", "agents"),
    [
        ({"require": ["c"], "forbid": ["ops"]}, {}, ["review"]),
        ({"any": ["ops", "go"], "text": "ship it"}, {}, ["deploy"]),
        ({"exclude_agents": ["review", "gone"]}, {}, [7, "deploy"]),
        ({"ranges": {"load": [None, 0.2]}, "require": None}, {}, [7]),
        ({"min_score": 0.7}, {}, ["review"]),
        ({}, {"min_score": 0}, ["review", 7]),
        ({}, {"weights": {"load": -1}}, [7, "review"]),
        ({}, {"weights": {"load": -1}, "defaults": {"load": -9}}, ["deploy", 7, "review"]),
        ({}, {"weights": {"similarity": -1}}, ["deploy", 7, "review"]),
    ],
)
def test_filters_and_policies(roster, task, options, agents):
    assert roster.score(EAST | task, 3, **options).agents == [agents]
    assert roster.score(EAST | task, 3, Policy(**options)).agents == [agents]


def test_holds(roster):
    tasks = [{"id": name, "embedding": [3, 4], "forbid": ["c"]} for name in ("a", 2**70)]
    assert roster.assign(tasks, keep_holds=False).best == [7, None]
    assert roster.agent(7) == trivet.AgentInfo(7, "Seven", 1, capacity=1, held=0)
    for _ in range(2):
        assert roster.assign(tasks).status.tolist() == ["ok", "all_busy"]
    assert roster.agent(7).held == 1
    assert roster.score(tasks[1]).best == [None]
    assert roster.score(tasks[1], include_busy=True).best == [7]
    assert (roster.release(["a", "b"]), roster.release("a")) == (1, 0)
    assert roster.assign(tasks[1]).best == [7]
    assert roster.release(2**70) == 1


@pytest.mark.parametrize("tasks", [[EAST, {"embedding": [1, 0]}], np.eye(2)])
def test_holds_need_ids(roster, tasks):
    with pytest.raises(trivet.ArgumentError, match="keep_holds=False"):
        roster.assign(tasks)


def test_the_model_term_and_its_explanation(rt, roster):
    model = rt.model([trivet.steps.Dense([[0, 0], [10, 1]])])
    policy = Policy(weights={"load": 2}, model=model, model_weight=0.5, model_output=1)
    picks = roster.score(EAST | {"features": [3]}, policy=policy, explain=True)
    assert picks[0]["terms"] == [{"similarity": 1, "model": 15.25, "attributes": {"load": 1}}]
    assert picks.terms.tolist() == [[[1, 15.25, 0, 1]]]
    model.close()
    with pytest.raises(trivet.ArgumentError, match="the model is closed"):
        roster.score(EAST | {"features": [3]}, policy=policy)


def test_columns_give_what_dicts_give(rt, roster):
    columns = rt.roster(
        Agents(
            [agent["embedding"] for agent in AGENTS],
            ids=["review", np.int64(7), "deploy"],
            tags=["c", None, ["c", "ops"]],
            attributes={"load": [0.5, 0, None]},
            capacity=np.array([np.inf, 1, np.inf]),
        )
    )
    dicts = [EAST | {"exclude_agents": [7]}, {"id": 1, "embedding": [3, 4]}]
    tasks = Tasks([[1, 0], [3, 4]], ids=["t", 1], filter=[Filter(exclude=7), None])
    assert list(columns.score(tasks, 3)) == list(roster.score(dicts, 3))
    assert columns.agent(7).capacity == 1


def test_tasks_see_a_refilled_array_and_later_agents(rt):
    roster, vectors = rt.roster(Agents(np.eye(2), capacity=2)), np.array([[1.0, 0]])
    tasks = Tasks(vectors, filter=Filter(exclude="late"))
    assert roster.score(tasks).best == [0]
    vectors[0] = [1, 2]
    roster.insert([{"id": "late", "embedding": [1, 2]}, {"embedding": [0, -1]}])
    assert roster.score(tasks, 4).agents == [[1, 0, 3]]
    assert roster.score(vectors).best == roster.score([1, 2]).best == ["late"]


def test_no_vectors_and_no_agents(rt):
    roster = rt.roster(attributes=["cost"])
    options = {"weights": {"similarity": 0, "cost": -1}}
    assert roster.score({"id": 1}, **options).status.tolist() == ["none_eligible"]
    roster.insert(Agents(attributes={"cost": [3, 1, 2]}))
    assert roster.score(Tasks(count=2), **options).best == [1, 1]
    assert list(roster.score([], **options)) == []


@pytest.mark.parametrize(
    ("agent", "kind", "message"),
    [
        ({"id": 7}, trivet.ExistsError, "agent 7: the id is taken"),
        ({"id": "7"}, trivet.ExistsError, "agent '7': the id is taken by 7"),
        ({"id": "new"}, trivet.ExistsError, "agent 'new'"),
        ({"id": 1.5}, TypeError, "string or an integer"),
        ({"id": "x", "embedding": [1, np.nan]}, trivet.ArgumentError, "agent 'x'"),
        ({"id": "x", "embedding": [1, 2, 3]}, trivet.ArgumentError, "agent 'x'.*dimension 3"),
        ({"id": "x", "embedding": [[1, 2], [3]]}, trivet.ArgumentError, "agent 'x'.*differ"),
        ({"id": "x", "capacity": 1.5}, trivet.ArgumentError, "agent 'x': capacity"),
        ({"id": "x", "attributes": {"laod": 1}}, trivet.Error, "agent 'x'.*laod"),
        ({"id": "x", "attributes": {"load": "high"}}, TypeError, "'load' must be a number"),
        ("x", TypeError, "agent 1: expected a dict"),
    ],
)
def test_a_refused_insert_changes_nothing(roster, agent, kind, message):
    good = {"id": "new", "embedding": [1, -1]}
    with pytest.raises(kind, match=message):
        roster.insert([good, agent])
    with pytest.raises(trivet.NotFoundError):
        roster.agent("new")
    roster.insert(good)
    assert roster.ids == ["review", 7, "deploy", "new"]
    assert roster.score([1, -1]).best == ["new"]


@pytest.mark.parametrize(
    ("tasks", "options", "message"),
    [
        ([EAST, {"id": "u"}], {}, "task 'u': embedding: it has none"),
        ([EAST, {"id": "u", "embedding": [1]}], {}, "task 'u'.*1 values"),
        (EAST | {"ranges": {"load": [1]}}, {}, "task 't'.*a pair"),
        (EAST | {"exclude_agents": ["7"]}, {}, "the agent's id is 7"),
        (EAST, {"weights": {"laod": 1}}, "laod"),
        (EAST, {"seed": -1}, "seed"),
        ({"id": "t", "text": "not embedded"}, {}, "the tasks have no embeddings"),
    ],
)
def test_bad_tasks_and_policies(roster, tasks, options, message):
    with pytest.raises(trivet.Error, match=message):
        roster.score(tasks, **options)


def test_agents_without_embeddings_need_no_weight_on_similarity(rt):
    roster = rt.roster({"id": "a", "text": "not embedded"})
    with pytest.raises(trivet.ArgumentError, match="the roster has no embeddings"):
        roster.assign(EAST)
    assert roster.assign({"id": "t"}, weights={"similarity": 0}).best == ["a"]


def test_assign_refuses_two_tasks_with_one_id(roster):
    with pytest.raises(trivet.ArgumentError, match="the task id 0 is repeated"):
        roster.assign([EAST, EAST | {"id": 0}, {"id": 0, "embedding": [-1, 0]}])
    assert roster.release(["t", 0]) == 0


def test_none_means_not_given(roster):
    nothing = Filter(require=None, any=None, forbid=None, exclude=None, min_score=None)
    picks = roster.score(Tasks([1, 0], filter=nothing), k=3, min_score=None)
    assert picks.agents == [["review", 7, "deploy"]]


def test_options_that_would_be_ignored(roster):
    with pytest.raises(TypeError, match="either"):
        roster.score(EAST, policy=Policy(), penalty=1)
    with pytest.raises(TypeError, match="wieghts"):
        roster.score(EAST, wieghts={})
    with pytest.raises(trivet.ArgumentError, match="one length"):
        Tasks(np.eye(2), ids=["a"])
    with pytest.raises(trivet.ArgumentError, match="differ in length"):
        Agents(np.eye(2), attributes={"load": [1]})


def test_an_unknown_key_gets_one_warning_at_the_caller(roster):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        roster.score([EAST | {"requires": ["c"]}] * 3)
    assert [(each.filename, "'requires'" in str(each.message)) for each in seen] == [
        (__file__, True)
    ]


@pytest.mark.parametrize("seed", [None, 0, 12])
def test_ties_and_terms_agree_with_the_command_line(rt, tmp_path, seed):
    if "TRIVET" not in os.environ:
        pytest.skip("TRIVET does not name the trivet program")
    same = {"embedding": [1, 2], "attributes": {"load": 0.3, "cost": 0.7}, "capacity": 3}
    agents = [same | {"id": name} for name in ("z", 9, "a", 0, "é", -1, "m", 4)]
    ids = [0, 5, -5, 2**64 - 2, 2**64 - 1, 2**70, "", "6", "tâche", *(f"t{n}" for n in range(20))]
    tasks = [{"id": name, "embedding": [2, 1]} for name in ids]
    command = [os.environ["TRIVET"], "route", "--backend=cpu", "--json", "--assign", "--explain"]
    command += ["--weight", "load=-0.2", "--weight", "cost=0.1", "--penalty", "0.01"]
    for name, records in {"agents": agents, "tasks": tasks}.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        command += [f"--{name}", tmp_path / name]
    printed = subprocess.check_output(command + ["--seed", str(seed)] * (seed is not None))
    expected = [
        json.loads(line, parse_float=lambda text: float(np.float32(text)))
        for line in printed.splitlines()
    ]
    policy = Policy(weights={"load": -0.2, "cost": 0.1}, penalty=0.01, seed=seed)
    assert list(rt.roster(agents).assign(tasks, policy, explain=True)) == expected


def test_picks_say_which_holds_were_there_already(rt):
    roster, tasks = rt.roster([{"embedding": [1, 0]}]), trivet.Tasks(np.eye(2), ids=["a", "b"])
    assert roster.assign({"id": "b", "embedding": [1, 0]}).replayed.tolist() == [False]
    assert roster.assign(tasks).replayed.tolist() == [False, True]
    assert roster.score(tasks).replayed is None
