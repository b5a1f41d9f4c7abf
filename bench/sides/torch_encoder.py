"""A sentence encoder in PyTorch, on any device. A batch's texts are equally long, so no mask."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from .. import bert

Pair = Sequence[Tensor]


def _norm(x: Tensor, pair: Pair, epsilon: float) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], pair[0], pair[1], epsilon)


def _embed(ids: Tensor, tables: Pair, norm: Pair, epsilon: float) -> Tensor:
    return _norm(functional.embedding(ids, tables[0]) + tables[1][: ids.shape[1]], norm, epsilon)


def _layer(x: Tensor, pairs: Sequence[Pair], heads: int, epsilon: float) -> Tensor:
    project, merge, attended, expand, contract, finished = pairs
    parts = functional.linear(x, *project).view(x.shape[0], x.shape[1], 3, heads, -1)
    query, key, value = parts.permute(2, 0, 3, 1, 4).unbind()
    mixed = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    x = _norm(x + functional.linear(mixed.reshape(x.shape), *merge), attended, epsilon)
    inner = functional.gelu(functional.linear(x, *expand))
    return _norm(x + functional.linear(inner, *contract), finished, epsilon)


def _pool(x: Tensor) -> Tensor:
    return functional.normalize(x.mean(1, dtype=torch.float32))


@lru_cache(maxsize=3)
def formula(
    folder: Path, precision: str, compiled: bool, device: str
) -> Callable[[Tensor], Sequence[Tensor]]:
    """From token ids to vectors. One compiled layer serves for all, which saves most of the wait:
    a layer begins with a product, so nothing could be fused across two."""
    model = bert.model(folder)

    def moved(pair: bert.Pair) -> Pair:
        return [torch.tensor(each).to(device, getattr(torch, precision)) for each in pair]

    tables, norm = moved((model.words, model.positions)), moved(model.embedded)
    layers = [[moved(getattr(each, part.name)) for part in fields(each)] for each in model.layers]
    embed, layer, pool = _embed, _layer, _pool
    if compiled:
        embed, layer, pool = (
            torch.compile(step, dynamic=False, fullgraph=True) for step in (_embed, _layer, _pool)
        )

    def encode(ids: Tensor) -> Sequence[Tensor]:
        x = embed(ids, tables, norm, model.epsilon)
        for pairs in layers:
            x = layer(x, pairs, model.heads, model.epsilon)
        return (pool(x),)

    return encode
