"""Times the reading of vectors from each kind of file, against other libraries, on one thread.

Each file is written once and then read from the page cache into one matrix, which must equal the
vectors that were written. A time is the best of several reads.
"""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import trivet

from .work import Floats

Read = Callable[[Path], Any]


@dataclass(frozen=True)
class Case:
    title: str
    path: Path
    vectors: Floats
    peers: dict[str, Read]


def read_with_trivet(path: Path) -> Floats:
    with trivet.Reader(path) as reader:
        return reader.read()


def arrow_csv(path: Path) -> Any:
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False))


def arrow_lists(path: Path) -> Any:
    table = pyarrow.json.read_json(path, pyarrow.json.ReadOptions(use_threads=False))
    return table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


def write_cases(folder: Path, rows: int, columns: int) -> Iterator[Case]:
    random = np.random.default_rng(0)
    floats = random.normal(0, 0.05, (rows, columns)).astype(np.float32)
    integers = random.integers(0, 140, (rows, columns))
    wide: dict[str, Read] = {
        "pyarrow": lambda path: np.column_stack(arrow_csv(path).columns),
        "pandas": lambda path: pd.read_csv(path).to_numpy(),
        "NumPy": lambda path: np.loadtxt(path, np.float32, delimiter=",", skiprows=1),
    }
    for title, matrix in (("floats", floats), ("small integers", integers)):
        path = folder / f"{title}.csv"
        pd.DataFrame(matrix).add_prefix("x").to_csv(path, index=False)
        yield Case(f"CSV, {title} in columns", path, matrix.astype(np.float32), wide)

    lists = pd.DataFrame({"embedding": floats.tolist()})
    lists.to_csv(path := folder / "lists.csv")
    cells: dict[str, Read] = {
        "pyarrow and json": lambda path: np.array(
            [json.loads(cell) for cell in arrow_csv(path)["embedding"].to_pylist()]
        )
    }
    yield Case("CSV, a list in one column", path, floats, cells)

    path = folder / "rows.jsonl"
    path.write_text("".join(json.dumps({"embedding": row}) + "\n" for row in floats.tolist()))
    yield Case("JSON Lines", path, floats, {"pyarrow": arrow_lists})

    np.savez_compressed(path := folder / "rows.npz", rows=floats)
    yield Case("Compressed .npz", path, floats, {"NumPy": lambda path: np.load(path)["rows"]})


def best_seconds(read: Read, case: Case, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        found = read(case.path)
        times.append(time.perf_counter() - start)
        if not np.allclose(found, case.vectors, rtol=1e-6, atol=1e-12):
            raise SystemExit(f"{case.title}: a reader gave other vectors than were written")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.files", description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--columns", type=int, default=384)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", trivet.FileNote)
    pa.set_cpu_count(1)
    print("| File | MB | Trivet, MB/s | Fastest peer | Trivet is |\n|---|--:|--:|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for case in write_cases(Path(folder), options.rows, options.columns):
            own = best_seconds(read_with_trivet, case, options.repeats)
            other, peer = min(
                (best_seconds(read, case, options.repeats), name)
                for name, read in case.peers.items()
            )
            size = case.path.stat().st_size / 1e6
            print(f"| {case.title} | {size:.0f} | {size / own:.0f} | {peer} | {other / own:.1f}x |")


if __name__ == "__main__":
    main()
