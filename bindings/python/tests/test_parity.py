"""The same input gets the same result, warning or refusal from the program and from Python."""

import base64
import json
import os
import re
import subprocess
import warnings
from dataclasses import dataclass, field

import numpy as np
import pytest
import trivet
from trivet import ArgumentError, ExistsError, LimitError, NotFoundError, WrongTypeError

EAST, NORTH = {"embedding": [1, 0]}, {"embedding": [0, 1]}
TEAM = [
    {"id": "a", "embedding": [[1, 0], [0, 1]], "tags": ["c"], "attributes": {"load": 0.5}},
    {"id": 7, "embedding": [3, 4], "attributes": {"load": 0.1}, "capacity": 1},
    {"id": "z", "embedding": [-1, 0], "tags": ["c", "ops"], "min_score": -0.5},
]
ALIKE = [
    {"id": id, "embedding": [1, 2], "attributes": {"load": 0.3, "cost": 0.7}, "capacity": 3}
    for id in ("z", 9, "a", 0, "é", -1, "m", 4)
]
MANY = [
    {"id": id, "embedding": [2, 1]}
    for id in (0, 5, -5, 2**64 - 2, 2**64 - 1, 2**70, "", "6", "tâche", *map(str, range(10, 30)))
]
SPREAD = {"weights": {"load": -0.2, "cost": 0.1}, "penalty": 0.01}
ZEROS = [{"id": id, "embedding": [0, 0]} for id in ("crème", "oak", "pier")]
OUT_OF_ORDER = [
    {"object": "embedding", "index": index, "embedding": vector}
    for index, vector in ((2, [-1, 0]), (0, [1, 0]), (1, [0.6, 0.8]))
]
PAIR = [EAST | {"id": "east", "capacity": 1}, NORTH | {"id": "north", "capacity": 1}]
RIVALS = [{"id": "t1", "embedding": [4, 3]}, EAST | {"id": "t2"}, EAST | {"id": "t3"}]
PACKED = {"embedding": base64.b64encode(np.float32([3, 4])).decode()}


@dataclass
class Case:
    """Rows to search, or else agents and tasks. It is good unless it `warns` or `raises`."""

    agents: list = field(default_factory=lambda: TEAM)
    tasks: list = field(default_factory=lambda: [EAST])
    rows: list | None = None
    policy: dict = field(default_factory=dict)
    assigns: bool = False
    blend: float | None = None
    storage: str = "float32"
    warns: bool = False
    raises: type | None = None


def agent(keys, **more):
    return Case(agents=[*TEAM, NORTH | {"id": "x"} | keys], **more)


def task(keys, **more):
    return Case(tasks=[NORTH, EAST | {"id": "t"} | keys], **more)


def row(keys, **more):
    return Case(rows=[EAST | {"id": 7}, NORTH | keys], **more)


def again(keys):
    first = {"id": "j1", "embedding": [3, 4]}
    return Case(tasks=[first, first | {"id": "j2"}, first | keys], assigns=True)


CASES = {
    "agents: plain": Case(),
    "agents: no ids": Case(agents=[NORTH, EAST]),
    "agents: a name": agent({"name": "Ünï"}),
    "agents: 8.0 is 8": agent({"id": 8.0}),
    "agents: a fraction as id": agent({"id": 1.5}),
    "agents: a huge id": agent({"id": 2**70}),
    "agents: base64": agent(PACKED),
    "agents: nulls": agent({"tags": None, "capacity": None, "attributes": {"load": None}}),
    "agents: a flag as attribute": agent(
        {"attributes": {"up": True}}, policy={"weights": {"up": 1}}
    ),
    "agents: index is the id": Case(agents=OUT_OF_ORDER),
    "agents: float16": agent({"embedding": [0.1, 0.7]}, storage="float16"),
    "agents: a default": Case(policy={"weights": {"load": -1}, "defaults": {"load": -9}}),
    "agents: unknown key": agent({"tag": "c"}, warns=True),
    "agents: no embedding": agent({"embedding": None}, warns=True),
    "agents: all zero": Case(agents=ZEROS, warns=True),
    "agents: repeated id": agent({"id": "a"}, raises=ExistsError),
    "agents: 7 and '7'": agent({"id": "7"}, raises=ExistsError),
    "agents: a flag as id": agent({"id": True}, raises=WrongTypeError),
    "agents: a number as name": agent({"name": 5}, raises=WrongTypeError),
    "agents: another dimension": agent({"embedding": [1, 2, 3]}, raises=ArgumentError),
    "agents: ragged": agent({"embedding": [[1.0, 2.0], [3.0]]}, raises=ArgumentError),
    "agents: NaN": agent({"embedding": [1.0, np.nan]}, raises=ArgumentError),
    "agents: past float32": agent({"embedding": [1.0, 1e39]}, raises=ArgumentError),
    "agents: past float16": agent({"embedding": [1, 7e4]}, storage="float16", raises=ArgumentError),
    "agents: negative capacity": agent({"capacity": -1}, raises=ArgumentError),
    "agents: tags with a comma": agent({"tags": "a,b"}, raises=WrongTypeError),
    "agents: a long tag": agent({"tags": ["t" * 2000]}, raises=LimitError),
    "agents: text as attribute": agent({"attributes": {"load": "high"}}, raises=WrongTypeError),
    "agents: a huge attribute": agent({"attributes": {"load": 1e19}}, raises=LimitError),
    "agents: 17 attributes": agent(
        {"attributes": dict.fromkeys("abcdefghijklmnop", 1)}, raises=LimitError
    ),
    "tasks: tags": task({"require": "c", "forbid": ["ops"], "any": ["c", "go"]}),
    "tasks: exclusion": task({"exclude_agents": ["a"]}),
    "tasks: a range": task({"ranges": {"load": [None, 0.1]}}),
    "tasks: a range at float64": Case(
        agents=[EAST | {"attributes": {"seen": 1800000000}}],
        tasks=[EAST | {"ranges": {"seen": [1800000060, None]}}],
    ),
    "tasks: a least score": task({"min_score": 2}),
    "tasks: zero": task({"embedding": [0, 0]}),
    "tasks: NaN": task({"embedding": [np.nan, 0.0]}),
    "tasks: base64": task(PACKED),
    "tasks: index is the label": Case(tasks=OUT_OF_ORDER),
    "tasks: a repeated id": again({"embedding": [1, 0]}),
    "tasks: already held": again({"exclude_agents": [7]}),
    "tasks: ties": Case(ALIKE, MANY, policy=SPREAD, assigns=True),
    "tasks: ties by seed 0": Case(ALIKE, MANY, policy=SPREAD | {"seed": 0}, assigns=True),
    "tasks: ties by seed 12": Case(ALIKE, MANY, policy=SPREAD | {"seed": 12}, assigns=True),
    "tasks: seeded, with no ids": Case(ALIKE, [EAST] * 9, policy={"seed": 5}),
    "tasks: unknown key": task({"requires": ["c"]}, warns=True),
    "tasks: unknown agent": task({"exclude_agents": ["gone"]}, warns=True),
    "tasks: '7' for 7": task({"exclude_agents": ["7"]}, raises=ArgumentError),
    "tasks: no embedding": task({"embedding": None}, raises=ArgumentError),
    "tasks: two vectors": task({"embedding": [[1, 0], [0, 1]]}, raises=ArgumentError),
    "tasks: another dimension": task({"embedding": [1.0]}, raises=ArgumentError),
    "tasks: a word in a vector": task({"embedding": [1, "one"]}, raises=WrongTypeError),
    "tasks: a list as id": task({"id": [1]}, raises=WrongTypeError),
    "tasks: a number as tag": task({"require": [5]}, raises=WrongTypeError),
    "tasks: a reversed range": task({"ranges": {"load": [1, 0]}}, raises=ArgumentError),
    "tasks: unknown attribute": task({"ranges": {"laod": [0, 1]}}, raises=NotFoundError),
    "blend: 2": Case(tasks=[EAST, PACKED], blend=2),
    "blend: vectors of texts": agent({"embedding": [[1, 0], [1, 3]], "from_text": True}),
    "skills: named": agent({"embedding": [[0, 1], [9, 1]], "text": ["north", "ëast"]}),
    "nearest: tags": task({"require": "go"}),
    "nearest: range": task({"ranges": {"load": [5, 6]}}),
    "nearest: excluded": task({"exclude_agents": ["a", 7, "z"]}),
    "nearest: attribute": Case(
        [EAST | {"name": "East"}, NORTH | {"attributes": {"load": 1}, "tags": ["c"]}],
        [EAST | {"forbid": "c"}],
        policy={"weights": {"load": 1}},
    ),
    "assigning: a better agent is busy": Case(PAIR, RIVALS, assigns=True),
    "assigning: a margin": Case(PAIR, RIVALS, policy={"margin": 0.05}, assigns=True),
    "assigning: optimal": Case(PAIR, RIVALS, policy={"optimal": True}, assigns=True),
    "assigning: optimal, with ties": Case(
        ALIKE, MANY, policy=SPREAD | {"optimal": True, "seed": 3}, assigns=True
    ),
    "rows: no ids": Case(rows=[NORTH, EAST]),
    "rows: text and names": row({"id": "oak", "name": "Oak", "tags": ["tree"]}),
    "rows: a negative id": row({"id": -1}),
    "rows: past int64": row({"id": 2**63}),
    "rows: ties": row(EAST | {"id": 3}),
    "rows: base64": row(PACKED),
    "rows: index is the id": Case(rows=OUT_OF_ORDER),
    "rows: all zero": Case(rows=ZEROS, warns=True),
    "rows: unknown key": row({"title": "Oak"}, warns=True),
    "rows: repeated id": row({"id": 7}, raises=ExistsError),
    "rows: 7 and '7'": row({"id": "7"}, raises=ExistsError),
    "rows: no embedding": row({"embedding": []}, raises=ArgumentError),
    "rows: another dimension": row({"embedding": [1, 2, 3]}, raises=ArgumentError),
    "rows: a number as tag": row({"tags": [1]}, raises=WrongTypeError),
}


def cause(message):
    """Drops the place, which each front end gives in its own way, and hints at key options."""
    message = re.sub(r"(; |, or group the records with )--\w+-key .*", "", message)
    program = r"(trivet: )?(warning: )?(\w+\.jsonl: )?(line \d+: )?"
    python = r'((agent|task|row) (at index \d+|"[^"]*"|\S+): )?'
    return re.sub(f"^{program}{python}", "", message)


def from_program(case, folder):
    """Returns the results, the warnings and the refusal."""
    assert "TRIVET" in os.environ, "TRIVET must name the trivet program"
    command = [os.environ["TRIVET"], "search" if case.rows else "route", "--backend=cpu", "--json"]
    command += [f"--storage={case.storage}", "--assign" if case.assigns else "-k4"]
    files = {"table": case.rows, "queries": [EAST]}
    if not case.rows:
        files = {"agents": case.agents, "tasks": case.tasks}
        command += ["--explain"] if case.blend is None else ["--explain", f"--blend={case.blend}"]
    for name, records in files.items():
        lines = [json.dumps(record, separators=(",", ":")) for record in records]
        (folder / f"{name}.jsonl").write_text("\n".join(lines))
        command.append(f"--{name}={name}.jsonl")
    for key, value in case.policy.items():
        if isinstance(value, dict):
            command += [f"--{key[:-1]}={name}={number}" for name, number in value.items()]
        else:
            command.append(f"--{key}" if value is True else f"--{key}={value}")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    results = [
        json.loads(line, parse_float=lambda text: float(np.float32(text)))
        for line in done.stdout.splitlines()
    ]
    said = done.stderr.splitlines()
    warned = [cause(line) for line in said if "warning: " in line]
    if not done.returncode:
        return results, warned, None
    assert done.returncode == 1, done.stderr
    bad_tasks = [result["error"] for result in results if "error" in result]
    return None, warned, cause((bad_tasks or said)[-1])


def compute(rt, case):
    if case.rows:
        found = rt.table(case.rows, storage=case.storage).search([1, 0], k=4)
        columns = {"ids": found.ids, "scores": found.scores}
        if found.names.any():
            columns["names"] = found.names
        hits = {name: column[0, : found.counts[0]].tolist() for name, column in columns.items()}
        return [{"query": 0, "status": found.status[0], **hits}]
    roster = rt.roster(case.agents, storage=case.storage, blend=case.blend)
    if case.assigns:
        return list(roster.assign(case.tasks, explain=True, **case.policy))
    return list(roster.score(case.tasks, k=4, explain=True, **case.policy))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_python_agrees_with_the_program(rt, tmp_path, case):
    results = refusal = kind = None
    with warnings.catch_warnings(record=True, action="always") as seen:
        try:
            results = compute(rt, case)
        except trivet.Error as error:
            refusal, kind = cause(str(error)), type(error)
    warned = [cause(str(each.message)) for each in seen]
    assert (results, warned, refusal) == from_program(case, tmp_path)
    assert (kind, bool(warned)) == (case.raises, case.warns)
