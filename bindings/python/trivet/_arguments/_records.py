"""Writes dicts as JSON Lines for the library to read and check, and reports what it finds."""

import array
import json
import os
import sys
import warnings
from binascii import b2a_base64
from collections.abc import Collection, Iterable, Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._errors import ArgumentError, ExistsError, WrongTypeError, from_status
from .._types import Id, Record
from ._ids import Spelt, listed

_VECTOR_KEYS = {"embedding", "features"}
_LIST_KEYS = {"tags", "text", "require", "any", "forbid", "exclude_agents"}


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


def _line(record: Record) -> str:
    for key in ("id", "label", "exclude_agents"):
        if key in record and (member := _spelt_member(key, record[key])):
            rest = _line({name: value for name, value in record.items() if name != key})
            return f"{{{member}{',' * (rest != '{}')}{rest[1:]}"
    fields = dict(record)
    for key, value in record.items():
        if key in _VECTOR_KEYS:
            fields[key] = _vectors(value)
        elif key in _LIST_KEYS and isinstance(value, Iterator):
            fields[key] = list(value)
    try:
        return _encode(fields)
    except (TypeError, ValueError):
        # A key that the library ignores may hold anything, even a cycle.
        return _encode({str(key): _encodable(value) for key, value in fields.items()})


def as_text(records: Iterable[Record], noun: str) -> str:
    """Returns the dicts as JSON Lines."""
    lines = []
    for index, record in enumerate(records):
        if not isinstance(record, Mapping):
            kind = type(record).__name__
            raise WrongTypeError(f"{noun} at index {index}: expected a dict, got {kind}")
        lines.append(_line(record))
    return "\n".join(lines)


def listed_records(given: Record | Iterable[Record]) -> list[Record]:
    return [given] if isinstance(given, Mapping) else list(given)


def has_embedding(record: Record) -> bool:
    embedding = record.get("embedding")
    return embedding is not None and not (isinstance(embedding, list | tuple) and not embedding)


def has_texts(records: Iterable[Record]) -> bool:
    """Whether the library could have a text to encode, so that an encoder should be at hand."""
    return any(record.get("text") is not None and not has_embedding(record) for record in records)


def warn(message: str, *, names_id: bool = False, kind: type[Warning] = UserWarning) -> None:
    """Warns, and attributes the warning to the first caller outside this package."""
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    frame = sys._getframe()
    while frame.f_code.co_filename.startswith(package) and frame.f_back:
        frame = frame.f_back
    # Python remembers each text that it has shown, which with ids in them would grow for ever.
    shown = None if names_id else frame.f_globals.setdefault("__warningregistry__", {})
    place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", "")
    warnings.warn_explicit(message, kind, *place, shown)


def report(
    noun: str,
    id: Id | None,
    index: int,
    status: str | None,
    is_wrong_type: bool,
    key: str,
    cause: str,
    hint: str,
) -> None:
    """Raises a record's fault or, without a status, warns of it. The extension calls this."""
    place = f"at index {index}" if id is None else json.dumps(id, ensure_ascii=False)
    message = f"{noun} {place}: {cause}{hint}"
    if status is None:
        warn(message, names_id=id is not None)
    elif status != "format":
        raise from_status(status, message)
    elif is_wrong_type:
        raise WrongTypeError(message)
    elif key in ("id", "index") and id is not None:
        raise ExistsError(message)  # an id that could be read is at fault only if it is taken
    else:
        raise ArgumentError(message)
