"""An installed program and package route the demo's tasks alike. Arguments: PROGRAM VECTORS."""

import json
import subprocess
import sys
from pathlib import Path

import trivet

program, demo = sys.argv[1], Path(sys.argv[2])
assert Path(trivet.__file__).is_relative_to(sys.prefix), trivet.__file__


def records(text):
    return [json.loads(line) for line in text.splitlines()]


agents, tasks = demo / "agents.jsonl", demo / "tasks.jsonl"
options = ["--assign", "--penalty=0.05", "--weight=load=-0.1", "--min-score=0.15", "--json"]
command = [program, "route", "--agents", agents, "--tasks", tasks, *options]
printed = records(subprocess.check_output(command))
roster = trivet.Runtime().roster(records(agents.read_bytes()))
picks = roster.assign(
    records(tasks.read_bytes()), penalty=0.05, weights={"load": -0.1}, min_score=0.15
)

outcomes = {pick["task"]: pick["agents"] or pick["status"] for pick in picks}
assert outcomes == {line["task"]: line["agents"] or line["status"] for line in printed}
assert len(outcomes) == 30
assert (outcomes["t4"], outcomes["t25"]) == (["deploy-us"], "all_busy")
print(f"The program and the package agree on {len(outcomes)} tasks.")
