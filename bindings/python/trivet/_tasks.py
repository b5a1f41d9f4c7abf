"""Batches of tasks."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import _columns, _ids, _records, _texts
from ._errors import ArgumentError, WrongTypeError
from ._files._file import AnyFile, File, as_file
from ._filter import Filter, Filters, compiled_filters, row_count
from ._types import Id, Record, Texts


class Tasks:
    """Tasks as columns, ready for any number of calls.

    `texts` take the place of `embeddings`. Arrays of numbers are not copied, so a caller may refill
    them between calls. `filter` is a Filter, or a list with one for each task. Without `ids`, a
    task is known by its position, and it cannot keep a hold. `count` is needed only if no other
    argument gives the number of tasks.
    """

    __slots__ = ("_compiled", "_filter", "has_texts", "ids")

    def __init__(
        self,
        embeddings: ArrayLike | AnyFile | None = None,
        *,
        texts: Texts | AnyFile | None = None,
        ids: Id | Iterable[Id] | None = None,
        features: ArrayLike | AnyFile | None = None,
        filter: Filters = None,
        count: int | None = None,
    ) -> None:
        if embeddings is not None and texts is not None:
            raise ArgumentError("give either embeddings or texts")
        words = None if texts is None else tuple(_texts.listed(texts)[0])
        vectors = None if embeddings is None else _columns.as_array(embeddings, "embeddings")
        inputs = None if features is None else _columns.as_array(features, "features")
        named = None if ids is None else _ids.listed(ids)
        lengths = {row_count(array) for array in (vectors, inputs) if array is not None}
        lengths |= {len(column) for column in (words, named) if column is not None}
        if count is not None:
            lengths.add(count)
        if len(lengths) != 1:
            raise ArgumentError(
                "embeddings or texts, features, ids and count must show one length, "
                f"not {sorted(lengths)}"
            )
        count = lengths.pop()
        self.ids: Sequence[Id] = range(count) if named is None else named
        self._filter = filter if filter is None or isinstance(filter, Filter) else list(filter)
        given_ids = None if named is None else _native.ids_create(named)
        filters = compiled_filters(self._filter, count)
        self.has_texts = bool(words)
        self._compiled = count, given_ids, vectors, words, inputs, filters

    def __len__(self) -> int:
        return len(self.ids)

    def __reduce__(self) -> tuple[Any, ...]:
        count, given_ids, vectors, texts, inputs, _ = self._compiled
        ids = None if given_ids is None else self.ids
        return partial(
            Tasks, vectors, texts=texts, ids=ids, features=inputs, filter=self._filter, count=count
        ), ()


class TaskLines(NamedTuple):
    """Dicts as JSON Lines, which the library can read once it has the roster and the policy."""

    text: bytes
    excludes_agents: bool  # by a list of ids; if so, reading them takes the roster's lock
    has_texts: bool


Batch = Tasks | TaskLines | File
TaskSource = (
    Tasks
    | AnyFile
    | Texts
    | Record
    | Iterable[Record]
    | NDArray[Any]
    | Sequence[float]
    | Sequence[Sequence[float]]
)


def batch_of(given: TaskSource) -> Batch:
    """From embeddings, texts, a file, or dicts in the shape that `trivet route` reads."""
    if isinstance(given, Tasks):
        return given
    if file := as_file(given):
        return file
    items: Any = given
    if not (isinstance(given, str | memoryview) or _columns.is_column(given)):
        items = _records.listed_records(items)
        if not items or isinstance(items[0], Mapping):
            text = _records.as_text(items, "task")
            excludes = any(
                item.get("exclude_agents") is not None or item.get("only_agents") is not None
                for item in items
            )
            return TaskLines(text, excludes, _records.has_texts(items))
    vectors, texts = _texts.told_apart(items, "embeddings")
    return Tasks(vectors, texts=texts)


Labels = Id | Iterable[Id | None]


def checked_labels(batch: Batch | None, labels: Labels | None, key: str) -> tuple[Any, ...] | None:
    """Returns the labels as the extension takes them, or None if the tasks have their own."""
    if not isinstance(key, str):
        raise WrongTypeError(f"label_key: expected a str, got {type(key).__name__}")
    if batch is None and labels is not None:
        raise ArgumentError("labels: there are no tasks to go with them")
    if isinstance(batch, Tasks) and labels is None:
        raise ArgumentError("labels: give an agent's id or None for each task that is not a dict")
    return None if labels is None else _ids.listed(labels)
