"""Agents as columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import _columns
from ._errors import ArgumentError
from ._types import Id, Names, Record, Texts


def _length(columns: Mapping[str, Sequence[Any]]) -> int:
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ArgumentError(f"the columns differ in length: {lengths}")
    return next(iter(lengths.values()), 0)


class Agents:
    """Agents as columns, each with an item for every agent.

    An item of `embeddings` is a vector, or a matrix of them, and one of `texts` is a str, or a list
    of them. Given both, the texts name the vectors in explanations. `attributes` maps a name to a
    column. `capacity` and `min_score` may also be one number for all. Without `ids`, an agent's id
    is the count of those inserted before it. Iterating gives each agent as a dict.
    """

    def __init__(
        self,
        embeddings: Iterable[ArrayLike] | None = None,
        *,
        texts: Iterable[Texts] | None = None,
        ids: Iterable[Id] | None = None,
        names: Iterable[str | None] | None = None,
        tags: Iterable[Names] | None = None,
        attributes: Mapping[str, Iterable[float | None]] | None = None,
        capacity: int | Iterable[int | None] | None = None,
        min_score: float | Iterable[float | None] | None = None,
    ) -> None:
        given: dict[str, Any] = {
            "embedding": _columns.each_row(embeddings, "embeddings"),
            "text": texts,
            "id": ids,
            "name": names,
            "tags": tags,
            "capacity": capacity,
            "min_score": min_score,
        }
        shared = {key: value for key, value in given.items() if np.isscalar(value)}
        columns = {
            key: list(_columns.items(value))
            for key, value in given.items()
            if value is not None and key not in shared
        }
        values = {name: list(_columns.items(column)) for name, column in (attributes or {}).items()}
        count = _length(columns | {f"attribute {name}": values[name] for name in values})
        self._records: list[dict[str, Any]] = [
            shared
            | {key: column[at] for key, column in columns.items() if column[at] is not None}
            | {"attributes": {name: column[at] for name, column in values.items()}}
            for at in range(count)
        ]

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)
