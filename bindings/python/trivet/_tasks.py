"""Batches of tasks."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import _ids, _records
from ._errors import ArgumentError
from ._filter import Filter, Filters, one_each
from ._types import Id, Record

# A task's keys, and what Filter calls them.
_FILTER_KEYS = {
    "require": "require",
    "any": "any",
    "forbid": "forbid",
    "exclude_agents": "exclude",
    "ranges": "ranges",
    "min_score": "min_score",
}
_KEYS = {"id", "name", "text", "embedding", "features", *_FILTER_KEYS}


def _filter(record: Record, task: Id) -> Filter | None:
    given = {name: record[key] for key, name in _FILTER_KEYS.items() if key in record}
    try:
        return Filter(**given) if given else None
    except (TypeError, ValueError) as error:
        raise _records.with_context(error, f"task {task!r}") from None


def _column(records: Sequence[Record], ids: Sequence[Id], key: str) -> NDArray[Any] | None:
    """Stacks the tasks' vectors, which all or none of them must have."""
    if not any(key in record for record in records):
        return None
    rows: list[NDArray[Any]] = []
    for task, record in zip(ids, records, strict=True):
        place = f"task {task!r}: {key}"
        if key not in record:
            raise ArgumentError(f"{place}: it has none, and other tasks do")
        row = _records.numbers(record[key], place)
        if row.ndim == 2 and len(row) == 1:
            row = row[0]
        if row.ndim != 1:
            raise ArgumentError(f"{place}: expected one vector, got shape {row.shape}")
        if rows and len(row) != len(rows[0]):
            raise ArgumentError(
                f"{place}: {len(row)} values, where task {ids[0]!r} has {len(rows[0])}"
            )
        rows.append(row)
    return np.array(rows)


class Tasks:
    """Tasks as columns, ready for any number of calls.

    Arrays are not copied, so a caller may refill them between calls. `filter` is a Filter, or a
    list with one for each task. Without `ids`, a task's id is its position, and it cannot keep a
    hold. `count` is needed only if no other argument gives the number of tasks.
    """

    __slots__ = (
        "_columns",
        "_compiled",
        "_filters",
        "_has_ids",
        "_lacks_vectors",
        "_repeated",
        "ids",
    )

    def __init__(
        self,
        embeddings: ArrayLike | None = None,
        *,
        ids: Id | Iterable[Id] | None = None,
        features: ArrayLike | None = None,
        filter: Filters = None,
        count: int | None = None,
    ) -> None:
        vectors = None if embeddings is None else _records.numbers(embeddings, "embeddings")
        inputs = None if features is None else _records.numbers(features, "features")
        named = None if ids is None else _ids.listed(ids)
        lengths = {_records.row_count(array) for array in (vectors, inputs) if array is not None}
        if named is not None:
            lengths.add(len(named))
        if count is not None:
            lengths.add(count)
        if len(lengths) != 1:
            raise ArgumentError(
                f"embeddings, features, ids and count must show one length, not {sorted(lengths)}"
            )
        count = lengths.pop()
        self.ids: Sequence[Id] = range(count) if named is None else named
        self._has_ids = named is not None
        self._repeated = None if named is None else _ids.repeated(named)
        self._lacks_vectors = vectors is None and count > 0
        self._columns = count, None if named is None else _ids.task_numbers(named), vectors, inputs

        if filter is None:
            self._filters = []
        else:
            self._filters = [filter] if isinstance(filter, Filter) else one_each(filter, count)
        # Excluded agents are the only part that depends on the roster.
        fixed = not any(each._excluded for each in self._filters)
        self._compiled = self._compile({}) if fixed else None

    @classmethod
    def of(cls, given: "TaskSource") -> "Tasks":
        """From embeddings, or from one dict or several in the shape that `trivet route` reads."""
        if isinstance(given, Tasks):
            return given
        if isinstance(given, np.ndarray | memoryview) or hasattr(given, "__array__"):
            return cls(np.asarray(given))
        items: list[Any] = [given] if isinstance(given, Mapping) else list(given)
        if items and not isinstance(items[0], Mapping):
            return cls(items)
        records = _records.read(items, "task", _KEYS)
        ids = _ids.listed(record.get("id", at) for at, record in enumerate(records))
        filters = [_filter(record, task) for record, task in zip(records, ids, strict=True)]
        tasks = cls(
            _column(records, ids, "embedding"),
            ids=ids,
            features=_column(records, ids, "features"),
            filter=filters if any(filters) else None,
        )
        tasks._has_ids = all("id" in record for record in records)
        return tasks

    @classmethod
    def _to_assign(cls, given: "TaskSource", keep_holds: bool) -> "Tasks":
        """As `of`, and checks that the tasks have the ids that holds need."""
        tasks = cls.of(given)
        if keep_holds and not tasks._has_ids:
            raise ArgumentError("holds go by task id: give every task one, or keep_holds=False")
        if tasks._repeated is not None:
            # The library would take the second task for a replay, and give it the first one's pick.
            raise ArgumentError(f"the task id {tasks._repeated!r} is repeated")
        return tasks

    def __len__(self) -> int:
        return len(self.ids)

    def _detached(self) -> "Tasks":
        """Returns a copy that is unaffected when the caller refills the arrays."""
        tasks = copy.copy(self)
        tasks._columns = copy.deepcopy(self._columns)
        return tasks

    def _compile(self, positions: Mapping[Id, int]) -> tuple[Any, ...]:
        filters = tuple(each._roster_form(positions) for each in self._filters)
        return *self._columns, filters or None


TaskSource = (
    Tasks | Record | Iterable[Record] | NDArray[Any] | Sequence[float] | Sequence[Sequence[float]]
)
