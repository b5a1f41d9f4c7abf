"""Ctrl-C and other signals, during a call and at each point around it."""

import asyncio
import inspect
import itertools
import os
import signal
import sys
import threading
import warnings
from contextlib import contextmanager, suppress
from unittest import mock

import numpy as np
import pytest
import trivet
from trivet.steps import Dense


class Stop(Exception):
    pass


@contextmanager
def signals(handler):
    """Keeps signalling the main thread. The handler is done once it returns true, or raises."""
    is_done = False

    def handle(*_):
        nonlocal is_done
        if not is_done:
            is_done = True
            is_done = handler()

    earlier = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


class LongCall:
    """A prediction whose output shows how far it has come. Its inputs take no memory."""

    def __init__(self, rt, rows):
        same = Dense(np.eye(512, dtype=np.float32))
        self.model = rt.model([same] * 15 + [Dense(np.ones((1, 512), np.float32))])
        self.inputs = np.broadcast_to(np.float32(1), (rows, 512))
        self.out = np.zeros((rows, 1), np.float32)

    def __call__(self):
        return self.model.predict(self.inputs, out=self.out)

    @property
    def is_under_way(self):
        return bool(self.out[0, 0] and not self.out[-1, 0])

    def stop(self):
        if self.is_under_way:
            raise Stop


HOURS = 20_000_000  # rows


def test_a_handler_s_exception_ends_a_long_call(rt):
    call = LongCall(rt, HOURS)
    with pytest.raises(Stop) as raised, signals(call.stop):
        call()
    assert raised.value.__context__ is None
    assert call.is_under_way
    assert call.model.predict(np.ones(512)) == 512


def test_a_handler_may_call_trivet_and_let_the_call_go_on(rt):
    call, inner = LongCall(rt, 20_000), LongCall(rt, HOURS)
    seen = []

    def handler():
        if not call.is_under_way:
            return False
        seen.append(call.model.predict(np.ones(512))[0])
        with pytest.raises(trivet.BusyError):
            call.model.set_weights(inner.model)
        with suppress(Stop), signals(inner.stop):
            inner()
        call.model.close()
        return True

    with signals(handler):
        assert (call() == 512).all()
    assert (seen, inner.is_under_way) == ([512], True)


def test_a_signal_leaves_other_threads_calls_alone(rt):
    other, own = LongCall(rt, 5_000), LongCall(rt, HOURS)
    thread = threading.Thread(target=other)
    thread.start()
    with pytest.raises(Stop), signals(own.stop):
        own()
    thread.join()
    assert (other.out == 512).all()


def test_ctrl_c_after_an_import_and_a_fork_on_other_threads(run_script, tmp_path):
    script = f"""
        import os, signal, sys, threading
        os.mkfifo(pipe := {str(tmp_path / "pipe")!r})

        def interrupted():
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                trivet.Reader(pipe)
            except KeyboardInterrupt:
                print("interrupted", flush=True)

        def in_child():
            if not (child := os.fork()):
                interrupted()
                os._exit(0)
            os.waitpid(child, 0)

        for body in lambda: globals().update(trivet=__import__("trivet")), in_child:
            thread = threading.Thread(target=body)
            thread.start()
            thread.join()
        interrupted()
    """
    assert run_script(script, imports="") == "interrupted\n" * 2


def is_interrupting(function):
    """For a handler of `signals`: whether it has interrupted a function of this name."""
    return sys._getframe(3).f_code.co_name == function


def test_a_handler_cannot_use_the_reader_that_it_interrupted():
    source, sink = os.pipe()
    os.write(sink, np.array([[1, 0x3F800000]] * 100, np.int32).tobytes())
    reader = trivet.Reader(source)

    def handler():
        if is_interrupting("read"):
            reader.read(0)

    with pytest.raises(trivet.BusyError), signals(handler):
        reader.read()
    os.close(source)
    os.close(sink)


def test_an_interrupted_insert_changes_nothing_and_a_handler_can_only_read(rt):
    table = rt.table(np.ones((1, 256), np.float32))
    rows = np.broadcast_to(np.float32(1), (1_000_000, 256))

    def handler():
        if not is_interrupting("insert"):
            return
        try:
            table.remove([7])
        except trivet.BusyError:
            assert table.search(rows[0]).counts.tolist() == [1]
            raise Stop from None

    with pytest.raises(Stop), signals(handler):
        table.insert(rows)
    assert table.insert(rows[:1]).tolist() == [1]


def test_megabytes_of_dicts_are_read_whole_between_handlers(rt):
    vectors = np.random.default_rng(0).standard_normal((3000, 256), np.float32)
    with signals(lambda: False):
        roster = rt.roster([{"id": at, "embedding": row} for at, row in enumerate(vectors)])
    assert np.array_equal(roster.snapshot()["vectors"], vectors)


@contextmanager
def interrupted_at(number):
    """Raises KeyboardInterrupt at the Nth point in the package where Python would run a handler."""
    points = itertools.count()
    package = os.path.dirname(trivet.__file__)

    def profile(frame, event, _):
        code = frame.f_code  # a generator that is being collected would swallow the exception
        is_ours = code.co_filename.startswith(package) and not code.co_flags & inspect.CO_GENERATOR
        if is_ours and event in ("call", "c_return") and next(points) == number:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)


def tasks(*ids, **more):
    return [{"id": id, "embedding": [1, 0], **more} for id in ids]


@pytest.fixture
def roster(rt):
    roster = rt.roster([{"id": "a", "embedding": [1, 0]}, {"id": "b", "embedding": [0, 1]}])
    roster.assign(tasks("earlier"))
    return roster


def sweep(roster, assign):
    """Interrupts an assign at each point in turn. Returns how many came after it had its holds."""
    before = roster.list_holds()
    release = trivet._native.roster_release_tokens
    with mock.patch.object(trivet._native, "roster_release_tokens", wraps=release) as releases:
        for number in itertools.count():
            with suppress(KeyboardInterrupt):
                picks = assign(number)
                break
            assert roster.list_holds() == before, number
    assert picks.replayed.tolist() == [False, True]
    assert roster.holds() == {"earlier": "a", "new": "a"}
    return releases.call_count


def test_an_assign_that_is_interrupted_anywhere_keeps_no_new_hold(roster):
    def assign(number):
        with interrupted_at(number):
            return roster.assign(tasks("new", "earlier"))

    assert sweep(roster, assign) > 2


@pytest.mark.parametrize("more", [{}, {"exclude_agents": ["b"]}])
def test_so_does_a_queued_one(rt, roster, more):
    queue = rt.queue()

    async def request(number):
        with interrupted_at(number):
            return await queue.assign(roster, tasks("new", "earlier", **more))

    def assign(number):
        try:
            return asyncio.run(request(number))
        finally:
            assert not queue.outstanding

    assert sweep(roster, assign) > 2


def test_a_hold_that_another_caller_has_replayed_is_kept(rt):
    roster = rt.roster([{"id": "a", "text": "refunds"}], encoder=rt.encoder())

    def retry_and_interrupt(*_):
        assert roster.assign({"id": "retried", "text": "refund"}).replayed[0]
        raise KeyboardInterrupt

    # The warning of a text that was cut comes after the holds are taken.
    given = [{"id": "retried", "text": "refund"}, {"id": "own", "text": "refund " * 1000}]
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = retry_and_interrupt
        with pytest.raises(KeyboardInterrupt):
            roster.assign(given)
    assert roster.holds() == {"retried": "a"}


def test_ctrl_c_under_asyncio_ends_a_running_request(rt):
    call = LongCall(rt, HOURS)

    async def main():
        async with rt.queue(borrow_inputs=True) as queue:
            await queue.predict(call.model, call.inputs, out=call.out)

    def press():
        return call.is_under_way and not signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), signals(press):
        asyncio.run(main())
    signal.signal(signal.SIGINT, earlier)
    assert call.is_under_way


def test_closing_a_busy_queue_can_be_interrupted_and_tried_again(rt):
    entered, opened = threading.Event(), threading.Event()

    def stop():
        if is_interrupting("_collect"):
            raise Stop

    async def main():
        queue = rt.queue()
        task = asyncio.create_task(queue.call(lambda: entered.set() or opened.wait(60)))
        await asyncio.sleep(0)
        assert entered.wait(60)
        with pytest.raises(Stop), signals(stop):
            queue.close()
        opened.set()
        queue.close()
        return await task

    assert asyncio.run(main()) is True
