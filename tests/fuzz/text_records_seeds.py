import json
from pathlib import Path

RECORDS = [
    {"id": "a", "text": "refund me", "tags": ["t"]},
    {"text": ["a b c d e f g h i"], "embedding": None},
    {"id": 7, "text": "label", "embedding": [1, 0, 0.5, 2]},
    {"text": ["é\0\n", "cut \ud83d", "", "ขอคืนเงิน"], "embedding": []},
    {"text": 5},
]

for count in range(1, len(RECORDS) + 1):
    some = RECORDS[:count]
    Path(f"lines-{count}").write_text("".join(json.dumps(each) + "\n" for each in some))
    Path(f"array-{count}").write_text(json.dumps(some, indent=1))
