"""One exception for each of the library's statuses, and the warnings."""

import os
import sys
import warnings


class Error(Exception):
    """A failure that Trivet reports. `status` is the C library's word for it."""

    status = "unknown"


class ArgumentError(Error, ValueError):
    """An argument, or data in it, is wrong."""

    status = "argument"


class WrongTypeError(ArgumentError, TypeError):
    """An id, a token, a text, or a value in a dict has the wrong type."""


class LimitError(Error, ValueError):
    """Past a stated limit."""

    status = "limit"


class OutOfMemoryError(Error, MemoryError):
    """The host has no memory for the call."""

    status = "memory"


class NotFoundError(Error, LookupError):
    """No such id or name."""

    status = "not_found"


class ExistsError(Error, ValueError):
    """The id is taken."""

    status = "exists"


class FileError(Error, OSError):
    """A file could not be read, written or fetched."""

    status = "io"


class FormatError(Error, ValueError):
    """A file's content is wrong."""

    status = "format"


class UnsupportedError(Error):
    """Valid, but this release does not do it."""

    status = "unsupported"


class UnavailableError(Error):
    """None of the devices that were asked for can be used."""

    status = "unavailable"


class DeviceError(Error):
    """A device failed, and no other was allowed."""

    status = "device"


class DeviceTimeoutError(DeviceError, TimeoutError):
    """A device did not answer, and no other was allowed."""

    status = "timeout"


class BusyError(Error):
    """The queue is full for now."""

    status = "busy"


class RequestCancelledError(Error):
    """The request's queue was closed before it ran, or the Reader was interrupted earlier."""

    status = "cancelled"


class ClosedError(ArgumentError):
    """The object has been closed."""

    status = "closed"


class TextWarning(UserWarning):
    """A text was cut, or is bad input."""


class FileNote(UserWarning):
    """Says which keys or columns were taken from records that are not in Trivet's own shape."""


_KINDS: list[type[Error]] = [*Error.__subclasses__(), ClosedError, DeviceTimeoutError]
_BY_STATUS = {kind.status: kind for kind in _KINDS}


def from_status(status: str, message: str) -> Error:
    """The exception for a status. The extension calls this."""
    return _BY_STATUS.get(status, Error)(message)


def warn(message: str, *, names_id: bool = False, kind: type[Warning] = UserWarning) -> None:
    """Warns, and attributes the warning to the first caller outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame = sys._getframe()
    while frame.f_code.co_filename.startswith(package) and frame.f_back:
        frame = frame.f_back
    # Python remembers each text that it has shown, which with ids in them would grow for ever.
    shown = None if names_id else frame.f_globals.setdefault("__warningregistry__", {})
    place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", "")
    warnings.warn_explicit(message, kind, *place, shown)
