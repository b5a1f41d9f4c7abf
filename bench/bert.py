"""A BERT sentence encoder with mean pooling: its weights, texts for it, and its float64 vectors."""

import json
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .work import Floats

Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Pair = tuple[Floats, Floats]  # a weight, as outputs x inputs or a normalisation's scale, and a bias


@dataclass(frozen=True)
class Layer:
    project: Pair  # to the queries, then the keys, then the values
    merge: Pair
    attended: Pair
    expand: Pair
    contract: Pair
    finished: Pair


@dataclass(frozen=True)
class Model:
    words: Floats
    positions: Floats  # with the first token type's row added
    embedded: Pair
    layers: list[Layer]
    heads: int
    epsilon: float

    @property
    def width(self) -> int:
        return int(self.words.shape[1])


@lru_cache(maxsize=1)
def model(folder: Path) -> Model:
    from safetensors.numpy import load_file

    config = json.loads((folder / "config.json").read_bytes())
    if config["model_type"] != "bert":
        raise ValueError(f"the benchmark takes a BERT, and {folder} is {config['model_type']}")
    tensors = {
        name.removeprefix("bert."): array.astype(np.float32, copy=False)
        for name, array in load_file(folder / "model.safetensors").items()
    }

    def pair(at: str, *names: str) -> Pair:
        weight, bias = (
            np.concatenate([tensors[f"{at}.{name}.{kind}"] for name in names])
            for kind in ("weight", "bias")
        )
        return weight, bias

    layers = [
        Layer(
            pair(f"{at}.attention.self", "query", "key", "value"),
            pair(at, "attention.output.dense"),
            pair(at, "attention.output.LayerNorm"),
            pair(at, "intermediate.dense"),
            pair(at, "output.dense"),
            pair(at, "output.LayerNorm"),
        )
        for at in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"]))
    ]
    words, positions, types = (
        tensors[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    settings = config["num_attention_heads"], config["layer_norm_eps"]
    return Model(words, positions + types[0], pair("embeddings", "LayerNorm"), layers, *settings)


@lru_cache(maxsize=1)
def _vocabulary(folder: Path) -> dict[str, int]:
    return dict(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])


def random_ids(folder: Path, count: int, tokens: int, seed: int) -> Ids:
    """Texts of whole words, drawn evenly from the vocabulary, between [CLS] and [SEP]."""
    ids = _vocabulary(folder)
    words = [ids[word] for word in ids if word.isascii() and word.isalpha() and word.islower()]
    rows = np.random.default_rng(seed).choice(np.array(words, np.int32), (count, tokens))
    rows[:, 0], rows[:, -1] = ids["[CLS]"], ids["[SEP]"]
    return rows


def spelled(folder: Path, rows: Ids) -> NDArray[np.object_]:
    """The texts that have these ids, as a column."""
    words = {number: word for word, number in _vocabulary(folder).items()}
    return np.array(
        [[" ".join(map(words.__getitem__, row[1:-1]))] for row in rows.tolist()], object
    )


def _gelu(x: Doubles) -> Doubles:
    """NumPy has no erf. This one, 7.1.26 of Abramowitz and Stegun, is within 1.5e-7."""
    t = 1 / (1 + 0.3275911 / math.sqrt(2) * abs(x))
    tail = np.polyval([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0], t)
    return np.asarray(np.maximum(x, 0) - abs(x) * tail * np.exp(-x * x / 2) / 2)


def vector(bert: Model, ids: Ids) -> Doubles:
    """One text's mean, before it gets unit length."""

    def dense(pair: Pair, x: Doubles) -> Doubles:
        return x @ pair[0].T + pair[1]

    def norm(pair: Pair, x: Doubles) -> Doubles:
        deviation = np.sqrt(x.var(1, keepdims=True) + bert.epsilon)
        return np.asarray((x - x.mean(1, keepdims=True)) / deviation * pair[0] + pair[1])

    x = norm(bert.embedded, bert.words[ids].astype(np.float64) + bert.positions[: len(ids)])
    for layer in bert.layers:
        parts = dense(layer.project, x).reshape(len(ids), 3, bert.heads, -1)
        query, key, value = parts.transpose(1, 2, 0, 3)
        scores = query @ key.swapaxes(1, 2) / math.sqrt(key.shape[2])
        weights = np.exp(scores - scores.max(2, keepdims=True))
        mixed = weights @ value / weights.sum(2, keepdims=True)
        x = norm(layer.attended, x + dense(layer.merge, mixed.swapaxes(0, 1).reshape(x.shape)))
        x = norm(layer.finished, x + dense(layer.contract, _gelu(dense(layer.expand, x))))
    return np.asarray(x.mean(0))
