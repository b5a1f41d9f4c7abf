"""Delivers log lines and events on a Python thread. native/mailbox.c explains why."""

import atexit
import itertools
import logging
import os
import threading
import weakref
from collections.abc import Callable

from .. import _native
from .._devices import Device

OnLog = Callable[[int, str], object]
OnEvent = Callable[[Device], object]

_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)
_EVENT = -1

_addresses = itertools.count(1)
# Weak, because a callback often refers to its runtime, which must still be collected.
_listeners: weakref.WeakValueDictionary[int, "Listener"] = weakref.WeakValueDictionary()
_delivering = threading.RLock()
_thread: threading.Thread | None = None


class Listener:
    """Receives the messages that are posted to its `address`, until it is collected."""

    def __init__(self, on_log: OnLog | None, on_event: OnEvent | None) -> None:
        if not all(callable(each) or each is None for each in (on_log, on_event)):
            raise TypeError("on_log and on_event must be callable")
        self.on_log = on_log
        self.on_event = on_event
        self.address = next(_addresses)
        _listeners[self.address] = self
        with _delivering:
            if _thread is None:
                _start_thread()


def deliver() -> None:
    """Returns once every message so far has been delivered, in order."""
    with _delivering:
        for address, level, content in _native.mailbox_take():
            listener = _listeners.get(address)
            try:
                if listener and listener.on_event and level == _EVENT:
                    listener.on_event(Device(*content))
                elif listener and listener.on_log and level != _EVENT:
                    listener.on_log(_LEVELS[level], content)
            except Exception:
                logging.getLogger("trivet").exception("a callback failed")


def _deliver_forever() -> None:
    while True:
        _native.mailbox_wait()
        deliver()


def _start_thread() -> None:
    global _thread
    _thread = threading.Thread(target=_deliver_forever, name="trivet-callbacks", daemon=True)
    _thread.start()


def _after_fork() -> None:
    global _thread, _delivering
    _thread = None
    _delivering = threading.RLock()
    _native.mailbox_open()
    _native.mailbox_take()  # the parent delivers these
    if _listeners:
        _start_thread()


_native.mailbox_open()
os.register_at_fork(after_in_child=_after_fork)
atexit.register(deliver)
