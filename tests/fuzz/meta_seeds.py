import json
from pathlib import Path

ROWS = [
    {"id": "a", "name": "Toy Story", "tags": ["comedy", "家族"]},
    {
        "id": 2**70,
        "name": "Ame\u0301lie\x1b",
        "tags": [],
        "text": "x",
        "attributes": {"n": 1, "s": ""},
    },
    {"name": "a", "tag": None},
]

Path("lines").write_text("".join(json.dumps(row) + "\r\n" for row in ROWS))
Path("array").write_bytes(json.dumps(ROWS, ensure_ascii=False, indent=1).encode("utf-8-sig"))
Path("bare").write_text('{}{"id":-1.0}{"id":1e3}')
