"""`evaluate` and `fit` on agents and tasks that are given as text."""

import json

from safetensors.numpy import load_file

AGENTS = [
    {"id": "billing", "text": ["refund my payment", "charged twice", "book hotel"]},
    {"id": "travel", "text": ["book flight and hotel", "book hotel"]},
]
TASKS = [
    {"text": "my card", "label": "billing"},
    {"text": "", "label": "travel"},
    {"text": "weather", "label": None},
]


def test_a_skill_that_is_left_out_goes_by_its_text(trivet, hub):
    trivet.write("a", AGENTS)
    (found,) = trivet.answers("evaluate --agents a --blend 0")
    assert ("billing", 2, "book hotel") in [
        (each["label"], each["skill"], each["text"]) for each in found["mistakes"]
    ]


def test_a_fitted_roster_keeps_its_encoder_and_the_tasks_texts(trivet, hub):
    trivet.write("a", AGENTS)
    trivet.write("t", TASKS)
    result = trivet.ok("fit --agents a --tasks t --output fitted --json")
    said = json.loads(result.stdout)
    assert (said["added"], said["bad_inputs"], said["candidates"][0]["blend"]) == (1, 1, 0.5)
    assert "t: line 2: the text is empty" in result.stderr
    assert b"charged twice\0book hotel\0my card\0" in load_file("fitted")["skill_names"].tobytes()
    assert trivet.answers("evaluate --agents fitted --tasks t")[0]["tasks"] == 3
    trivet.write("v", [{"embedding": [1] * 32, "label": "billing"}])
    trivet.refuses("evaluate --agents fitted --tasks v", "--encoder")
