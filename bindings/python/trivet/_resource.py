"""The base class of objects that own a library handle."""

from typing import NoReturn, Self

from . import _native


class Resource:
    """Frees its memory when it is closed, at the end of a `with` block, or when it is collected."""

    _handle: _native.Handle

    def close(self) -> None:
        """Refuses further calls. Calls under way on other threads finish first."""
        _native.handle_close(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or sent to another process")
