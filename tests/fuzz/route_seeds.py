import json
from pathlib import Path

AGENTS = [
    {"id": "審査", "name": "a\x1b", "embedding": [[1, 0.5], [-2e-3, 1]], "tags": ["c", "go"]},
    {"id": 7, "embedding": [0, 1], "attributes": {"load": 0.2}, "capacity": 2, "min_score": 0.3},
    {"id": "x", "embedding": [[1, 1], [0, 2]], "text": ["é", None], "from_text": True},
    {"text": "none", "attributes": {"cost": None}},
]
TASKS = [
    {"id": "t", "embedding": [1, 0], "require": ["c"], "any": ["go"], "forbid": []},
    {"id": 2.0, "embedding": [float("nan"), 1], "exclude_agents": ["審査", 7], "min_score": 0},
    {"text": ["x"], "embedding": [1, 1], "ranges": {"load": [0, None]}, "requires": 1},
    {"name": "n", "embedding": [[0, 1]], "features": [1]},
    {"id": "t", "index": 0, "embedding": "AACAPwAAAAA=", "exclude_agents": 7, "only_agents": []},
]
FORMS = {
    "lines": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "pretty": lambda records: "".join(json.dumps(each, indent=1) + "\n" for each in records),
    "array": lambda records: "\ufeff" + json.dumps(records, ensure_ascii=False),
}

for name, form in FORMS.items():
    for count in range(1, 5):
        Path(f"{name}-{count}").write_bytes(
            f"{form(AGENTS[:count])}\f{form(TASKS[count - 1 :])}".encode()
        )
