import json
from pathlib import Path

SMALL = [[1, 20.0, True], [255, 0, False]]
SQUARE = [[(row * column) % 10 for column in range(9)] for row in range(9)]
TASK = {"train": [{"input": SMALL, "output": SQUARE}], "test": [{"input": SMALL}]}

for name, steps, text in [
    ("array", "rot90,flipud,gt:5", json.dumps([SMALL, [], [[]], SQUARE], separators=",:")),
    ("lines", "recolour:1=5:5=1, neighbours", f"{json.dumps(SMALL)}\r\n{json.dumps([SQUARE])}"),
    ("task", "rot90:-2,recolour:3:4,transpose", "\ufeff" + json.dumps(TASK, indent=1)),
]:
    Path(name).write_bytes(f"{steps}\n{text}".encode())
