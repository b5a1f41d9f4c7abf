"""Writes dicts as JSON Lines for the library to read and check."""

import array
import io
import json
from binascii import b2a_base64
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._errors import WrongTypeError
from .._files._source import Source
from .._types import Record
from ._columns import is_frame
from ._ids import Spelt, listed
from ._rows import is_list

AGENT_KEYS = frozenset(
    {"id", "name", "text", "embedding", "tags", "attributes", "capacity", "min_score", "from_text"}
)
_VECTOR_KEYS = {"embedding", "features"}
_LIST_KEYS = {"tags", "text", "require", "any", "forbid", "exclude_agents", "only_agents"}


def _stand_in(value: object) -> object:
    """Replaces what JSON cannot hold. Every key that the library reads refuses this shape."""
    return [{"type": type(value).__name__}]


def _plain(value: Any) -> object:
    if isinstance(value, Real | Decimal) and not isinstance(value, np.integer):
        return float(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection) and not isinstance(value, bytes | bytearray):
        return list(value)
    return _stand_in(value)


_encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode


def _encodable(value: object) -> object:
    try:
        _encode(value)
    except (TypeError, ValueError):
        return _stand_in(value)
    return value


def _base64(floats: bytes) -> str:
    return b2a_base64(floats, newline=False).decode()


def _vectors(value: Any) -> object:
    """Gives each vector as base64 float32, which is much quicker to write than digits."""
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))
        if kinds == {float}:
            return _base64(array.array("f", value).tobytes())
        return value if kinds <= {int, float} else [_vectors(item) for item in value]
    if not (hasattr(value, "__array__") or isinstance(value, memoryview | array.array)):
        return value
    numbers = np.asarray(value)
    if numbers.ndim > 1:
        return [_vectors(row) for row in numbers]
    if numbers.ndim and numbers.dtype == object:
        return _vectors(numbers.tolist())
    if not numbers.ndim or not np.can_cast(numbers.dtype, np.float32, "same_kind"):
        return numbers.tolist()
    if numbers.dtype != np.float32:
        with np.errstate(over="ignore"):  # the library deals with what becomes infinite
            numbers = numbers.astype(np.float32)
    return _base64(numbers.tobytes())


def _spelt_member(key: str, value: object) -> str | None:
    """Writes ids among which is a Spelt, whose spelling the json module would lose."""
    if isinstance(value, Spelt):
        return f'"{key}":{value!r}'
    ids = listed(value) if isinstance(value, Collection) and not isinstance(value, str) else ()
    if Spelt not in map(type, ids):
        return None
    items = (repr(each) if isinstance(each, Spelt) else _encode(each) for each in ids)
    return f'"{key}":[{",".join(items)}]'


def _line(record: Record, vector_keys: Set[str] = _VECTOR_KEYS) -> str:
    for key in ("id", "label", "exclude_agents", "only_agents"):
        if key in record and (member := _spelt_member(key, record[key])):
            rest = _line({name: each for name, each in record.items() if name != key}, vector_keys)
            return f"{{{member}{',' * (rest != '{}')}{rest[1:]}"
    fields = dict(record)
    for key, value in record.items():
        if key in vector_keys:
            fields[key] = _vectors(value)
        elif key in _LIST_KEYS and isinstance(value, Iterator):
            fields[key] = list(value)
    try:
        return _encode(fields)
    except (TypeError, ValueError):
        # A key that the library ignores may hold anything, even a cycle.
        return _encode({str(key): _encodable(value) for key, value in fields.items()})


def as_text(records: Iterable[Record], noun: str) -> bytes:
    """Returns the dicts as JSON Lines."""
    lines = io.BytesIO()  # to join them at the end would be one long step, which Ctrl-C waits for
    for index, record in enumerate(records):
        if not isinstance(record, Mapping):
            kind = type(record).__name__
            raise WrongTypeError(f"{noun} at index {index}: expected a dict, got {kind}")
        lines.write(f"{_line(record)}\n".encode())
    return lines.getvalue()


def as_source(
    records: Sequence[Record], noun: str, own_keys: Set[str] = frozenset()
) -> Source | bytes:
    """Returns dicts for a new table or roster: as JSON Lines if they are in Trivet's own shape.

    The first dict decides. It is in that shape if it has an id and an input, or only `own_keys`.
    """
    first = records[0] if records else None
    if not isinstance(first, Mapping) or first.keys() <= own_keys:
        return as_text(records, noun)
    if "id" in first and not is_list(first["id"]) and ("embedding" in first or "text" in first):
        return as_text(records, noun)
    # The keys of a lone dict may be names, whose vectors must not become base64.
    text = _line(first, frozenset()).encode() if len(records) == 1 else as_text(records, noun)
    return Source(None, text)


def listed_records(given: Record | Iterable[Record]) -> list[Record]:
    if is_frame(given):
        raise WrongTypeError(
            f"expected dicts, got a whole {type(given).__name__}; pass its rows, as with "
            "to_dict('records'), or its columns to Agents or Tasks"
        )
    return [given] if isinstance(given, Mapping) else list(given)


def has_embedding(record: Record) -> bool:
    embedding = record.get("embedding")
    return embedding is not None and not (isinstance(embedding, list | tuple) and not embedding)


def has_texts(records: Iterable[Record]) -> bool:
    """Whether the library could have a text to encode, so that an encoder should be at hand."""
    return any(record.get("text") is not None and not has_embedding(record) for record in records)
