import json
from pathlib import Path

POINT = {"status": "ok", "value": 2e-5, "spread": 0.1, "rate": 7, "inputs": "a", "answers": "b"}
SWEPT = [POINT | {"x": 1, "speedup": 2}, POINT | {"x": 1e30, "value": 0, "efficiency": 0.5}]
SINGLE = {"name": "s", "unit": "s", "better": "lower", "status": "ok", "points": [POINT]}
LINE = SINGLE | {"x_name": "batch", "parameters": {"rows": 3, "a": "<script>"}, "points": SWEPT}
RIVALS = [
    {"device": "cpu", "overtakes_at": 1},
    {"variant": "v", "x_unit": "B", "points": [POINT | {"x": 1, "value": 1e-30, "answers": "c"}]},
    {"status": "failed", "points": [POINT | {"x": 1, "status": "wrong", "inputs": "d"}]},
]
RUN = {"schema": "trivet-bench", "version": 1, "price_per_hour": 2, "devices": [{"name": "cpu"}]}

for group in ("workload", "platform", "energy", "cluster"):
    series = [each | {"group": group} for each in [SINGLE, *(LINE | rival for rival in RIVALS)]]
    text = json.dumps(RUN | {"machine": {"ranks": 2}, "series": series}, separators=",:")
    for padding in range(6):
        Path(f"{group}-{padding}").write_text(text + " " * padding, "utf-8-sig")
