"""JSON in Trivet's own format means the same whatever other keys it has."""

import pytest

OTHER_KEYS = [
    {"shifts": [1, 2]},
    {"description": "on leave"},
    {"type": "human"},
    {"team": "x"},
    {"examples": ["a b"], "name": "n"},
]


@pytest.mark.parametrize("other", OTHER_KEYS)
@pytest.mark.parametrize("first", [{}, {"id": "a"}, {"embedding": [1, 0]}])
def test_agents(saved, first, other):
    agents = [first, {"embedding": [0, 1]}, {"id": "c", "embedding": [1, 1]}]
    expected = [first | {key: other[key] for key in other.keys() & {"name"}}, *agents[1:]]
    assert (
        saved("--agents", "a", [first | other, *agents[1:]])[0]
        == saved("--agents", "b", expected)[0]
    )


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ({"tags": ["x"]}, {"label": "g", "host": "h1"}),
        ({"tags": ["x"]}, {"ports": [80, 443]}),
        ({}, {"host": "h1"}),
        ({}, {"owner": "al", "host": "h1"}),
    ],
)
def test_agents_without_skills(saved, own, other):
    agents = [{"id": name} | own for name in "ab"]
    expected = saved("--agents", "a", agents)[0]
    assert saved("--agents", "b", [agent | other for agent in agents])[0] == expected


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    "other", [{"reviews": [{"text": "very good"}]}, {"error": {"message": "x"}}]
)
def test_names_of_rows(trivet, saved, other, count):
    names = [{"name": f"r{at}", "tags": ["a"]} for at in range(count)]
    trivet.write("plain", names)
    trivet.write("more", [each | other for each in names])
    rows = [[1, 0]] * count
    assert (
        saved("--table", "t", rows, "--meta=more")[0]
        == saved("--table", "t", rows, "--meta=plain")[0]
    )


@pytest.mark.parametrize(
    "task",
    [{"history": [[1, 2], [3, 4]]}, {"require": [], "items": [{"text": "a b"}, {"text": "c d"}]}],
)
@pytest.mark.parametrize("count", [1, 2])
def test_tasks_that_need_no_text(trivet, task, count):
    trivet.write("agents", [{"id": "a"}])
    trivet.write("tasks", [task] * count)
    assert len(trivet.answers("route --agents agents --tasks tasks --weight similarity=0")) == count
