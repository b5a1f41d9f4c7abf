"""Seeded inputs, so that every process makes the same ones for itself."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import bert
from .work import Encode, Floats, Predict, Route, Search, Vectors, Work

TABLE, QUERIES, SAMPLES, SHAPE, LABELS = range(5)  # streams of random numbers
CHUNK_ROWS = 2048
SAMPLE_COUNT = 16

ROW_TAGS = {"half": 0.5, "most": 0.9, "third": 1 / 3, "rare": 0.01}  # the share that has each
AGENT_TAGS = [f"skill{number}" for number in range(16)]
WEIGHTS = {"cost": -0.05, "latency": -0.1, "load": -0.2, "success": 0.1}


def _unit(rows: Floats) -> Floats:
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _shaped(kind: str, noise: Floats, random: np.random.Generator) -> Floats:
    """Rows of a kind, from Gaussian noise. All chunks and streams share the same centres."""
    if kind in ("gaussian", "sorted", "equal"):
        return noise
    centres = np.random.default_rng(SHAPE).standard_normal((20, noise.shape[1]), np.float32)
    if kind == "clusters":
        noise *= 0.02
        noise += centres[random.integers(len(centres), size=len(noise))]
        return noise
    if kind == "outlier":
        centres[0, :3] = np.sqrt(noise.shape[1])
    # Two rows then have a mean cosine of 0.85.
    noise *= np.sqrt(1 - 0.85, dtype=np.float32)
    noise += (
        np.sqrt(0.85 / np.mean(centres[0] ** 2)) * centres[0] if kind == "common" else centres[0]
    )
    return noise


def _generate(kind: str, count: int, dimension: int, stream: int) -> Floats:
    rows = np.empty((count, dimension), np.float32)

    def fill(first: int) -> None:
        random = np.random.default_rng((stream, first))
        chunk = rows[first : first + CHUNK_ROWS]
        _unit(_shaped(kind, random.standard_normal(dtype=np.float32, out=chunk), random))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(fill, range(0, count, CHUNK_ROWS)))
    return rows


def _load(folder: Path, name: str) -> Floats:
    return _unit(np.array(np.load(folder / f"{name}.npy"), np.float32, order="C"))


def _direction(dimension: int) -> Floats:
    return _generate("gaussian", 1, dimension, SHAPE)


@lru_cache(maxsize=1)
def table(vectors: Vectors) -> Floats:
    if isinstance(vectors.kind, Path):
        return _load(vectors.kind, "train")[: vectors.rows]
    rows = _generate(vectors.kind, vectors.rows, vectors.dimension, TABLE)
    if vectors.kind == "equal":
        rows[1:] = rows[0]
    if vectors.kind == "sorted":  # from worst to best, for queries near one direction
        rows = rows[np.argsort(rows @ _direction(vectors.dimension)[0])]
    return rows


def inputs(work: Work, count: int, stream: int) -> NDArray[Any]:
    """Queries, tasks, texts or a model's inputs."""
    if isinstance(work, Encode):
        ids = bert.random_ids(work.folder, count, work.tokens, stream)
        return bert.spelled(work.folder, ids) if work.spelled else ids
    if isinstance(work, Predict):
        return _generate("gaussian", count, work.widths[0], stream) * np.float32(
            work.widths[0] ** 0.5
        )
    vectors = work.table if isinstance(work, Search) else work.agents
    if isinstance(vectors.kind, Path):
        rows = np.random.default_rng(stream).permutation(_load(vectors.kind, "test"))
        return np.resize(rows, (count, vectors.dimension))
    rows = _generate(vectors.kind, count, vectors.dimension, stream)
    if vectors.kind == "sorted" or (isinstance(work, Route) and work.alike):
        return _unit(_direction(vectors.dimension) + np.float32(0.05) * rows)
    return rows


@lru_cache(maxsize=1)
def batches(work: Work, batch: int) -> NDArray[Any]:
    """Distinct batches for the timed calls to take in turn."""
    rows = batch * (work.tokens // 4 if isinstance(work, Encode) else 1)
    count = max(2, min(1024, 8192 // rows))
    return inputs(work, count * batch, QUERIES).reshape(count, batch, -1)


def rows_with(tag: str, count: int) -> NDArray[np.bool_]:
    random = np.random.default_rng((LABELS, list(ROW_TAGS).index(tag)))
    return random.random(count) < ROW_TAGS[tag]


def layers(work: Predict) -> list[tuple[Floats, Floats]]:
    """Weights, of shape (outputs, inputs), and biases."""
    random = np.random.default_rng(TABLE)
    return [
        (
            random.normal(0, (2 / before) ** 0.5, (after, before)).astype(np.float32),
            random.normal(0, 0.1, after).astype(np.float32),
        )
        for before, after in pairwise(work.widths)
    ]


@dataclass(frozen=True)
class Roster:
    vectors: Floats
    attributes: Floats  # a column for each of WEIGHTS
    weights: Floats
    has_tag: NDArray[np.bool_]  # a row for each of AGENT_TAGS


def roster(work: Route) -> Roster:
    random = np.random.default_rng(LABELS)
    count = work.agents.rows
    return Roster(
        table(work.agents),
        random.random((count, len(WEIGHTS)), np.float32),
        np.array(list(WEIGHTS.values()), np.float32),
        random.random((len(AGENT_TAGS), count)) < 0.5,
    )


def required_tags(work: Route, batch: int) -> NDArray[np.intp]:
    """The number of the tag that each task of a batch requires."""
    return np.arange(batch) % (1 if work.alike else len(AGENT_TAGS))
