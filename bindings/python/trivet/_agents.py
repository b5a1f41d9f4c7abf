"""Checks agents, given as dicts or columns, and converts them for a roster."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import _ids, _records
from ._errors import ArgumentError
from ._types import Id, Names, Record

_KEYS = {"id", "name", "text", "embedding", "tags", "attributes", "capacity", "min_score"}


class Agent(NamedTuple):
    """One agent's fields, in the order that the extension reads them."""

    id: Id
    name: str | None
    vectors: NDArray[Any] | None
    tags: Names | None
    attributes: dict[str, float]
    capacity: int | None
    min_score: float


def _capacity(given: Any) -> int | None:
    if given is None or given == math.inf:
        return None
    count = int(given) if isinstance(given, float) and given.is_integer() else given
    if not isinstance(count, int | np.integer) or count < 0:
        raise ArgumentError(f"capacity: expected a whole number, 0 or more, got {given!r}")
    return operator.index(count)


def _agent(record: Record, position: int) -> Agent:
    try:
        embedding = record.get("embedding")
        attributes = dict(record.get("attributes", ()))
        return Agent(
            _ids.checked(record.get("id", position)),
            record.get("name"),
            None if embedding is None else _records.numbers(embedding, "embedding"),
            record.get("tags"),
            {name: value for name, value in attributes.items() if value is not None},
            _capacity(record.get("capacity")),
            record.get("min_score", -math.inf),
        )
    except (TypeError, ValueError) as error:
        raise _records.with_context(error, f"agent {record.get('id', position)!r}") from None


def _change(record: Record, attributes: Sequence[str]) -> dict[str, Any]:
    if record.get("id") is None:
        raise ArgumentError("each change needs the id of its agent")
    agent = _agent({key: value for key, value in record.items() if value is not None}, 0)
    fields = {
        "name": agent.name or "",
        "embedding": agent.vectors,
        "tags": agent.tags,
        "attributes": agent.attributes,
        "capacity": agent.capacity,
        "min_score": agent.min_score,
    }
    values = record.get("attributes", {})
    named = dict.fromkeys(attributes) if values is None else dict(values)
    unset = [name for name, value in named.items() if value is None]
    return {key: fields[key] for key in fields.keys() & record} | {"id": agent.id, "unset": unset}


def changes_in(given: Record | Iterable[Record], attributes: Sequence[str]) -> list[dict[str, Any]]:
    """Converts changes for the extension. The caller must replace each id with its number."""
    records = _records.read(given, "agent", _KEYS, keep_none=True)
    return [_change(record, attributes) for record in records]


def _length(columns: Mapping[str, Sequence[Any]]) -> int:
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ArgumentError(f"the columns differ in length: {lengths}")
    return next(iter(lengths.values()), 0)


class Agents:
    """Agents as columns, each with an item for every agent.

    An item of `embeddings` is a vector, or a matrix of them. `attributes` maps a name to a column.
    `capacity` and `min_score` may also be one number for all. Without `ids`, an agent's id is the
    count of those inserted before it.
    """

    def __init__(
        self,
        embeddings: Iterable[ArrayLike] | None = None,
        *,
        ids: Iterable[Id] | None = None,
        names: Iterable[str | None] | None = None,
        tags: Iterable[Names] | None = None,
        attributes: Mapping[str, Iterable[float | None]] | None = None,
        capacity: int | Iterable[int | None] | None = None,
        min_score: float | Iterable[float | None] | None = None,
    ) -> None:
        given: dict[str, Any] = {
            "embedding": embeddings,
            "id": ids,
            "name": names,
            "tags": tags,
            "capacity": capacity,
            "min_score": min_score,
        }
        shared = {key: value for key, value in given.items() if np.isscalar(value)}
        columns = {
            key: list(value)
            for key, value in given.items()
            if value is not None and key not in shared
        }
        values = {name: list(column) for name, column in (attributes or {}).items()}
        count = _length(columns | {f"attribute {name}": values[name] for name in values})
        self._records: list[dict[str, Any]] = [
            shared
            | {key: column[at] for key, column in columns.items() if column[at] is not None}
            | {"attributes": {name: column[at] for name, column in values.items()}}
            for at in range(count)
        ]

    @classmethod
    def of(cls, given: "Agents | Record | Iterable[Record]") -> "Agents":
        """From one dict or several, in the shape that `trivet route` reads."""
        if isinstance(given, Agents):
            return given
        agents = cls()
        agents._records = _records.read(given, "agent", _KEYS)
        return agents

    def __len__(self) -> int:
        return len(self._records)

    @property
    def dimension(self) -> int:
        """The length of the first vector, or 0 if no agent has one."""
        for position, record in enumerate(self._records):
            vectors = _agent(record, position).vectors
            if vectors is not None and vectors.ndim and vectors.size:
                return int(vectors.shape[-1])
        return 0

    @property
    def attributes(self) -> tuple[str, ...]:
        """The names of the agents' attributes, sorted."""
        return tuple(
            sorted({name for each in self._records for name in each.get("attributes", ())})
        )

    def _checked(self, first_position: int) -> list[Agent]:
        return [_agent(record, at) for at, record in enumerate(self._records, first_position)]
