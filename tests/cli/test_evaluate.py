"""`trivet evaluate`, against NumPy."""

import json
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest

AGENTS = [
    {"id": "billing", "embedding": [[1, 0, 0], [0, 1, 0]], "min_score": 0.7},
    {"id": "garden", "embedding": [0, 0, 1], "min_score": 0.7},
]
TASKS = [
    {"id": "a", "embedding": [1, 0, 0], "label": "billing"},
    {"id": "b", "embedding": [0, 0, 1], "label": "garden"},
    {"id": "c", "embedding": [0, 0.28, 0.96], "label": "billing"},
    {"id": "d", "embedding": [2, 2, 1], "label": None},
]
EVALUATE = "evaluate --agents a --tasks t"
TALLY = ["right_picks", "wrong_picks", "stray_picks", "rightly_away", "wrongly_away"]


@pytest.fixture(autouse=True)
def files(trivet):
    trivet.write("a", AGENTS)
    trivet.write("t", TASKS)


def unit(rows):
    norms = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(norms, norms, 1)


def similarity(skills, blend, task):
    skills = unit(skills)
    if len(skills) > 1:
        skills = unit(skills + blend * unit(skills.sum(axis=0)) * skills.any(axis=1, keepdims=True))
    return (skills @ unit(task)).max()


def tally(scores, labels, least):
    """Of a row of scores for each task, with -inf for an agent that cannot take it."""
    counts = dict.fromkeys(TALLY, 0)
    for row, label in zip(scores, labels, strict=True):
        if row.max() < least or row.max() == -np.inf:
            counts["rightly_away" if label is None else "wrongly_away"] += 1
        elif label is None:
            counts["stray_picks"] += 1
        else:
            counts["right_picks" if row.argmax() == label else "wrong_picks"] += 1
    return counts


def check_figures(found, scores, labels, least=-np.inf):
    def counts(figures):
        return {key: figures[key] for key in TALLY}

    def accuracy(at):
        due = tally(scores, labels, at)
        return (due["right_picks"] + due["rightly_away"]) / len(labels)

    assert (found["tasks"], found["accuracy"]) == (len(labels), accuracy(least))
    assert counts(found) == tally(scores, labels, least)
    ranked = [
        [agent for agent in np.argsort(-row, kind="stable") if row[agent] > max(least, -1e9)]
        for row in scores
    ]
    pairs = [(label, (best or [None])[0]) for label, best in zip(labels, ranked, strict=True)]
    in_top = sum(
        label in best[: found["k"]] or (label is None and not best)
        for label, best in zip(labels, ranked, strict=True)
    )
    assert found["top_k_accuracy"] == in_top / len(labels)
    mistakes = [pair for pair in pairs if pair[0] != pair[1]]
    assert [(each["label"], each["picked"]) for each in found["mistakes"]] == mistakes
    confused = Counter(pair for pair in mistakes if None not in pair)
    assert [(-each["count"], each["label"], each["picked"]) for each in found["confusions"]] == (
        sorted((-count, *pair) for pair, count in confused.items())
    )
    for agent in found["agents"]:
        own = [picked for label, picked in pairs if label == agent["id"]]
        assert agent == {
            "id": agent["id"],
            "tasks": len(own),
            "right": own.count(agent["id"]),
            "turned_away": own.count(None),
            "picks": [picked for _, picked in pairs].count(agent["id"]),
        }
    tops = scores.max(axis=1)
    points = found["trade_offs"]
    assert points[0]["min_score"] <= tops[tops > -np.inf].min()
    assert points[-1]["min_score"] > tops.max()
    for point in points:
        assert counts(point) == tally(scores, labels, point["min_score"])
    assert found["most_accurate"]["accuracy"] == max(map(accuracy, [-np.inf, *(tops + 1e-9)]))
    wrong = [top for top, row, to in zip(tops, scores, labels, strict=True) if row.argmax() != to]
    assert found["safest"]["min_score"] == pytest.approx(max(wrong), abs=1e-5)


def test_a_small_case(trivet):
    output = trivet.ok(f"{EVALUATE} --json").stdout
    assert output.startswith(b'{"tasks":4,"accuracy":0.75,')
    found = json.loads(output)
    assert found["mistakes"] == [
        {
            "task": "c",
            "line": 3,
            "label": "billing",
            "picked": "garden",
            "score": 0.96,
            "status": "ok",
        }
    ]
    safest = found["safest"]["min_score"]
    assert np.float32(safest) == np.nextafter(np.float32(0.96), np.float32(1))
    (strict,) = trivet.answers(f"{EVALUATE} --min-score {safest}")
    assert (strict["wrong_picks"], strict["mistakes"][0]["status"]) == (0, "below_threshold")
    printed = trivet.ok(EVALUATE).stdout.decode()
    assert "3 of 4 tasks are right" in printed
    assert f"A least score of {safest} makes no wrong pick" in printed
    assert printed.splitlines()[-1].split() == ["3", "c", "billing", "garden", "0.9600"]


@pytest.fixture
def crowd(trivet, random):
    """Agents with 1 to 9 skills, one of them zero, and the terms that --weight load=-0.1 adds."""
    centres = random.normal(size=(9, 6))
    skills = [centres[at] + 0.8 * random.normal(size=(at + 1, 6)) for at in range(9)]
    skills[4][2] = 0
    loads = random.uniform(size=9)
    agents = [
        {"id": at, "embedding": skills[at].tolist(), "attributes": {"load": loads[at]}}
        for at in range(9)
    ]
    agents[5]["min_score"] = 0.75
    agents[6]["capacity"] = 0
    del agents[7]["attributes"]
    trivet.write("a", agents)

    def score(own_skills, blend, task):
        row = np.array([similarity(each, blend, task) for each in own_skills]) - 0.1 * loads
        row[7] = -np.inf
        row[5] = row[5] if row[5] >= 0.75 else -np.inf
        return row

    return centres, skills, score


@pytest.mark.parametrize(("blend", "least"), [(0, -9), (0.5, 0.7)])
def test_labelled_tasks(trivet, random, crowd, blend, least):
    centres, skills, score = crowd
    labels = [int(each) if each < 9 else None for each in random.integers(12, size=200)]
    vectors = [random.normal(size=6) + (0 if to is None else 2 * centres[to]) for to in labels]
    tasks = [{"embedding": v.tolist(), "label": to} for v, to in zip(vectors, labels, strict=True)]
    scores = np.array([score(skills, blend, vector) for vector in vectors])
    for at in range(0, 200, 9):
        tasks[at]["exclude_agents"] = [3]
        scores[at, 3] = -np.inf
    trivet.write("t", tasks)
    line = f"{EVALUATE} --weight load=-0.1 --blend {blend} --min-score {least} -k 2"
    check_figures(*trivet.answers(line), scores, labels, least)


@pytest.mark.parametrize("blend", [0, 0.5, 1, 4])
def test_each_skill_is_left_out_of_its_agent_and_its_centre(trivet, crowd, blend):
    _, skills, score = crowd
    left = [(at, row) for at in range(1, 9) for row in range(at + 1) if (at, row) != (4, 2)]
    scores = [
        score(
            [*skills[:at], np.delete(skills[at], row, 0), *skills[at + 1 :]], blend, skills[at][row]
        )
        for at, row in left
    ]
    (found,) = trivet.answers(f"evaluate --agents a --weight load=-0.1 --blend {blend}")
    check_figures(found, np.array(scores), [at for at, _ in left])
    assert found["untested_skills"] == 2
    assert all((each["label"], each["skill"]) in left for each in found["mistakes"])


def test_a_skill_that_two_agents_have_goes_to_the_first(trivet):
    trivet.write("a", [{"id": name, "embedding": [[3, 1], [3, 1]]} for name in "xy"])
    (found,) = trivet.answers("evaluate --agents a")
    assert found["confusions"] == [{"label": "y", "picked": "x", "count": 2}]


def test_single_skills_cannot_be_left_out(trivet):
    trivet.write("a", AGENTS[1:])
    trivet.refuses("evaluate --agents a", "no agent has two skills", "give labelled tasks")


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ("", 'the task has no "label"'),
        (
            ',"label":"biling"',
            '"label" is "biling", which is no agent\'s id; did you mean "billing"',
        ),
        (',"label":["billing"]', "an id is a string or a number"),
        (',"label":null,"label":null', '"label" is given twice'),
    ],
)
def test_a_bad_label_names_its_line(trivet, fields, phrase):
    trivet.write("t", json.dumps(TASKS[0]) + '\n{"embedding":[1,0,0]' + fields + "}")
    trivet.refuses(f"{EVALUATE} --output page.html", "t: line 2: ", phrase)


def test_a_number_is_not_its_string(trivet):
    trivet.write("a", [{"id": 7, "embedding": [1, 0, 0]}])
    trivet.write("t", [{"embedding": [1, 0, 0], "label": "7"}])
    trivet.refuses(EVALUATE, '"label" is "7", but the agent\'s id is 7')


@pytest.mark.parametrize("key", ["intent", "name"])
def test_the_label_under_another_key(trivet, key):
    due = trivet.answers(EVALUATE)
    trivet.write("t", [{**task, key: task["label"], "label": "unread"} for task in TASKS])
    result = trivet.ok(f"{EVALUATE} --label-key {key} --json")
    assert ([json.loads(result.stdout)], result.stderr) == (due, "")


def test_route_takes_labelled_tasks(trivet):
    assert "warning" not in trivet.ok("route --agents a --tasks t").stderr


def test_a_zero_task_is_turned_away_with_a_warning(trivet):
    trivet.write("t", [{"embedding": [0, 0, 0], "label": "garden"}])
    result = trivet.ok(f"{EVALUATE} --json --output page.html")
    found = json.loads(result.stdout)
    assert (found["bad_inputs"], found["wrongly_away"], found["trade_offs"]) == (1, 1, [])
    assert "a bad text or vector in 1 of 1 tasks" in result.stderr


def test_wrong_usage(trivet):
    trivet.refuses(f"{EVALUATE} --output t", "would replace", status=2)
    trivet.refuses(f"{EVALUATE} -k 0", "at least 1", status=2)
    trivet.refuses(f"{EVALUATE} --weight load=1", 'has the attribute "load"')
    trivet.write("t", "")
    trivet.refuses(EVALUATE, "t: holds no tasks")


def test_the_page_has_charts_and_keeps_text_as_text(trivet):
    markup = '<script>alert("&")</script>'
    trivet.write("a", [{**agent, "name": markup} for agent in AGENTS])
    trivet.write("t", [{**task, "text": markup + "\x1b"} for task in TASKS])
    assert b"3 of 4" in trivet.ok(f"{EVALUATE} --output page.html").stdout
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    page = (trivet.folder / "page.html").read_text()
    parser.feed(page)
    assert not [tag for tag, more in tags if tag in ("script", "link", "img") or "src" in more]
    classes = Counter(more.get("class") for _, more in tags)
    assert (classes["plot"], classes["bars"]) == (1, 2)
    assert f"garden ({markup})" in texts
    assert "\x1b" not in page
    assert "nan" not in page.split("</style>")[1]
