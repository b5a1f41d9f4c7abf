import json
from pathlib import Path

CASES = Path(__file__).parents[1] / "text" / "cases.jsonl"

seeds = []
for line in CASES.read_bytes().splitlines():
    if line.startswith(b"{"):
        seeds.append([line])
    else:
        seeds[-1].append(json.loads(line)[1].encode())
for index, parts in enumerate(seeds):
    Path(f"case-{index}").write_bytes(b"\0".join(parts))
