"""One exception for each of the library's statuses, and the warning about texts."""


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
    """The request never ran, because its queue was closed."""

    status = "cancelled"


class ClosedError(ArgumentError):
    """The object has been closed."""

    status = "closed"


class TextWarning(UserWarning):
    """A text was cut, or is bad input."""


_KINDS: list[type[Error]] = [*Error.__subclasses__(), ClosedError, DeviceTimeoutError]
_BY_STATUS = {kind.status: kind for kind in _KINDS}


def from_status(status: str, message: str) -> Error:
    """The exception for a status. The extension calls this."""
    return _BY_STATUS.get(status, Error)(message)
