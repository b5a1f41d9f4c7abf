"""Connects a C queue to an asyncio event loop."""

import asyncio
import atexit
import itertools
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from .. import _native
from .._errors import ArgumentError, ClosedError, from_status
from .._types import Completion, Ticket

_Outputs = TypeVar("_Outputs")

# The open channels. They are closed at exit, since no queue may run Python code after that.
_channels: "set[Channel]" = set()
_ids = itertools.count()


class Request(Generic[_Outputs]):
    """A request. Its outputs are valid once it has completed without a failure."""

    __slots__ = ("completion", "id", "outputs", "waiter")

    outputs: _Outputs

    def __init__(self) -> None:
        self.id = next(_ids)
        self.completion: Completion | None = None
        self.waiter: asyncio.Future[None] | None = None

    @property
    def success(self) -> Completion | None:
        """Its completion, if it has one and did not fail."""
        return None if self.completion is None or self.completion[1] else self.completion


def _wake(waiter: asyncio.Future[None] | None) -> None:
    if waiter and not waiter.done() and not waiter.get_loop().is_closed():
        waiter.set_result(None)


class Channel:
    """A queue's link to its loop. While the loop runs, only its thread submits and fetches."""

    def __init__(self, handle: _native.Handle, descriptor: int, borrow_inputs: bool) -> None:
        self.borrow_inputs = borrow_inputs
        self.requests: dict[int, Request[object]] = {}
        self._handle = handle
        self._descriptor = descriptor
        self._fetched: list[Completion] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = 0
        self._drains: list[asyncio.Future[None]] = []
        self._abandoned = False
        _channels.add(self)

    def _attach(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.get_running_loop()
        if loop is not self._loop:
            if self._loop and self._loop.is_running():
                raise ArgumentError("another event loop is using the queue: make one for each")
            self._detach()
            self._collect()  # raises if closed, since the descriptor may have been reused
            loop.add_reader(self._descriptor, self._on_readable)
            self._loop = loop
        self._thread = threading.get_ident()
        return loop

    def _detach(self) -> None:
        loop, self._loop = self._loop, None
        if loop and not loop.is_closed():
            loop.remove_reader(self._descriptor)

    def _collect(self, wait: bool = False) -> int:
        try:
            count = _native.queue_fetch(self._handle, wait, self._fetched)
            self._hand_out()
        except BaseException:  # such as KeyboardInterrupt, which must not strand a request
            self._hand_out()
            raise
        return count

    def _hand_out(self) -> None:
        """It can be interrupted at any point, and run again."""
        for completion in self._fetched:
            if request := self.requests.get(completion[0]):
                request.completion = completion
                _wake(request.waiter)
                self.requests.pop(request.id, None)
        self._fetched = []
        while self._drains and not self.requests:
            _wake(self._drains[-1])
            self._drains.pop()

    def _on_readable(self) -> None:
        self._collect()
        if self._abandoned:
            self.abandon()

    def submit(
        self, start: Callable[[Ticket], _Outputs], request: Request[_Outputs] | None = None
    ) -> Request[_Outputs]:
        """The extension adds the request to `requests` as the queue accepts it."""
        self._attach()
        request = request or Request()
        ticket = self._handle, request.id, self.borrow_inputs, self.requests, request
        request.outputs = start(ticket)
        return request

    def end(self, request: Request[_Outputs]) -> None:
        """Cancels a request, and blocks until it has completed, if the queue ever accepted it."""
        while request.id in self.requests:
            _native.queue_cancel(self._handle, request.id)
            self._collect(wait=True)

    async def wait(
        self, request: Request[_Outputs], *, until_done: bool, withdraw: bool = True
    ) -> Completion:
        """Waits for the request's completion, and raises its failure if it has one.

        If the caller is cancelled, `withdraw` cancels the request, and `until_done` delays the
        CancelledError until one that had begun has ended.
        """
        loop = asyncio.get_running_loop()
        try:
            if request.completion is None:
                request.waiter = loop.create_future()
                await request.waiter
        except asyncio.CancelledError:
            if (
                withdraw
                and request.completion is None
                and _native.queue_cancel(self._handle, request.id)
            ):
                self._collect()  # frees its slot in the queue at once
                raise
            while request.completion is None and until_done:
                request.waiter = loop.create_future()
                with suppress(asyncio.CancelledError):
                    await request.waiter
            raise
        assert request.completion is not None
        if request.completion[1]:
            raise from_status(*request.completion[1])
        return request.completion

    async def drain(self, cancel_waiting: bool) -> None:
        """Refuses new requests, and returns when there are none left."""
        with suppress(ClosedError):
            loop = self._attach()
            _native.queue_close(self._handle, cancel_waiting)
            if self.requests:
                self._drains.append(loop.create_future())
                await self._drains[-1]

    def close(self) -> None:
        """Cancels waiting requests and waits for the rest, on the loop's thread if it runs."""
        try:
            _native.queue_close(self._handle, True)
        except ClosedError:
            return
        loop = self._loop
        if loop and loop.is_running() and self._thread != threading.get_ident():
            # If the loop stops first, the queue is freed at exit.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self.close)
            return
        while self._collect(wait=True):
            pass
        self._detach()
        _native.handle_close(self._handle)
        _channels.discard(self)

    def abandon(self) -> None:
        """Closes after the last request. The garbage collector calls this, on any thread."""
        self._abandoned = True
        if not self.requests:
            self.close()

    def _leave_parent(self) -> None:
        """A forked child shares its parent's selector, and so must not touch that loop."""
        self._loop = None
        self.requests.clear()
        self._drains.clear()


def _close_all() -> None:
    for channel in list(_channels):
        channel.close()


def _after_fork() -> None:
    for channel in list(_channels):
        channel._leave_parent()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_after_fork)
