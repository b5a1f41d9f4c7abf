"""Runtimes, threads, closing, collection, callbacks, forking and exit."""

import asyncio
import copy
import gc
import logging
import os
import pickle
import sys
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import trivet


def test_devices_and_kernels():
    assert "portable" in trivet.cpu_kernels()
    with trivet.Runtime(["cpu"], cpu_kernel="portable", threads=3) as rt:
        rt.warm_up()
        (cpu,) = [device for device in rt.devices() if device.backend == "cpu"]
    assert (cpu.name, cpu.state, cpu.compute_units) == ("cpu", "ready", 3)
    assert "portable" in cpu.driver


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"backend": "tpu"}, trivet.ArgumentError, "tpu"),
        ({"backend": "cpu", "cpu_kernel": "mmx"}, trivet.ArgumentError, "mmx"),
        ({"backend": "cuda", "device": 99}, trivet.UnavailableError, "cuda"),
        ({"threads": -1}, trivet.ArgumentError, "from 0"),
        ({"threads": 1.5}, TypeError, "integer"),
        ({"cache_directory": "a\0b"}, ValueError, "null"),
        ({"on_log": "stderr"}, TypeError, "callable"),
    ],
)
def test_bad_options(options, kind, message):
    with pytest.raises(kind, match=message):
        trivet.Runtime(**options)


def test_errors_cross_processes_and_objects_do_not(rt):
    error = pickle.loads(pickle.dumps(trivet.FileError("gone")))
    assert (type(error), str(error), error.status) == (trivet.FileError, "gone", "io")
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(rt)


def test_a_table_outlives_every_name_for_its_runtime():
    table = trivet.Runtime("cpu").table(np.eye(3))
    gc.collect()
    assert table.search([0, 1, 0], 1).ids.tolist() == [[1]]


def test_closing_a_runtime_closes_all_but_its_arrays():
    with trivet.Runtime("cpu") as rt:
        table, roster, array = rt.table(np.eye(3)), rt.roster(), rt.array(np.arange(100_000))[5:]
        model = rt.model([trivet.steps.Dense([[1]])])
    rt.close()
    for call in (rt.devices, table.__len__, roster.__len__, partial(model.predict, [1])):
        with pytest.raises(trivet.ArgumentError, match="is closed"):
            call()
    del rt, table, roster, model
    gc.collect()
    assert array.tolist() == list(range(5, 100_000))


def test_an_unreachable_table_is_freed_at_once(rt):
    before = rt.pool_stats().resident_host_bytes
    table = rt.table(np.ones((1000, 64)))
    assert rt.pool_stats().resident_host_bytes > before
    del table
    assert rt.pool_stats().resident_host_bytes == before


def test_closing_during_a_call_waits_for_it(rt):
    table = rt.table(np.eye(3))

    class ClosesWhenRead:
        def __array__(self, dtype=None, copy=None):
            rt.close()
            return np.eye(3)[1]

    assert table.search([[1, 0, 0], ClosesWhenRead()], 1).ids.tolist() == [[0], [1]]
    with pytest.raises(trivet.ArgumentError, match="the table is closed"):
        table.search(np.eye(3))


def test_threads_get_right_answers_until_the_close(rt, random):
    vectors = random.normal(size=(2000, 32))
    table, working = rt.table(vectors), threading.Barrier(9)

    def search_until_closed(row):
        for _ in range(20):
            assert table.search(vectors[row], 1).ids[0, 0] == row
        working.wait(60)
        while True:
            assert table.search(vectors[row], 1).ids[0, 0] == row

    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(search_until_closed, row) for row in range(8)]
        try:
            working.wait(60)
        finally:
            rt.close()
    assert [str(future.exception()) for future in futures] == ["the table is closed"] * 8


def test_inserts_from_many_threads_keep_their_ids(rt):
    roster, vectors = rt.roster(dimension=200), np.eye(200)

    def insert_and_find(at):
        roster.insert({"id": f"agent {at}", "embedding": vectors[at]})
        return roster.score(vectors[at]).best[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(insert_and_find, range(200))) == [f"agent {at}" for at in range(200)]


def test_a_blocked_call_lets_other_threads_run(run_script):
    # The reader blocks inside the library until the timer's thread has run Python code.
    printed = run_script("""
        import io, os, threading
        source, sink = os.pipe()
        content = io.BytesIO()
        np.save(content, np.ones((1, 2)))
        threading.Timer(0.1, lambda: (os.write(sink, content.getvalue()), os.close(sink))).start()
        print(trivet.Reader(source).read(1))
    """)
    assert printed == "[[1. 1.]]\n"


def assert_no_leak(rt, calls, argument):
    def traced_after(count):
        for _ in range(count):
            calls()
        gc.collect()
        return (
            tracemalloc.get_traced_memory()[0],
            sys.getrefcount(argument),
            rt.pool_stats().used_bytes,
        )

    tracemalloc.start()
    before, after = traced_after(200), traced_after(1000)
    tracemalloc.stop()
    assert after[0] - before[0] < 16 * 1000
    assert after[1:] == before[1:]


def test_calls_leak_nothing(rt):
    vectors = np.eye(4)
    table, model = rt.table(vectors), rt.model([trivet.steps.Dense(vectors)])
    agents = [{"embedding": row, "tags": ["a"], "attributes": {"load": 1}} for row in vectors]

    def calls():
        table.search(vectors, filter=[trivet.Filter(forbid=list("abc"), exclude=1)] * 4)
        model.predict(vectors, pooled=True, report=trivet.Report())
        list(rt.roster(agents).score(vectors, weights={"load": 1}, explain=True))
        with pytest.raises(trivet.ArgumentError):
            table.insert(vectors * np.nan, tags=[["a"]] * 4)

    assert_no_leak(rt, calls, vectors)


def test_holds_and_fits_leak_nothing(rt):
    vectors, loop = np.eye(4), asyncio.new_event_loop()
    agents = [{"id": "ab"[at], "embedding": vectors[at::2], "text": ["x", "y"]} for at in range(2)]
    roster, queue = rt.roster(agents), rt.queue()
    tasks = [{"id": f"t{at}", "name": "T", "embedding": vectors[at]} for at in range(4)]
    tasks[3]["min_score"] = 2
    ids, labels = [each["id"] for each in tasks], ["a", "b", "a", None]

    def calls():
        roster.set_time(0)
        picks = roster.assign(tasks, lease=1, explain=True, optimal=True)
        list(pickle.loads(pickle.dumps(picks)))
        roster.renew(ids, token=picks.tokens)
        loop.run_until_complete(queue.renew(roster, ids, token=picks.tokens))
        holds = roster.list_holds()
        roster.release(ids, token=picks.tokens)
        roster.restore_holds(holds)
        roster.set_time(1)
        assert len(roster.take_expired()) == 3
        roster.evaluate([each | {"label": "a"} for each in tasks])
        roster.fit(vectors, labels)
        for refused in (
            partial(roster.release, ids, token=[1, 2, 3, None]),
            partial(roster.restore_holds, holds * 2),
            partial(roster.evaluate, vectors, list("abcd")),
        ):
            with pytest.raises(trivet.Error):
                refused()

    assert_no_leak(rt, calls, vectors)
    queue.close()
    loop.close()


def listening(**callbacks):
    """A runtime that has reported a device becoming ready."""
    try:
        return trivet.Runtime("opencl", **callbacks)
    except trivet.UnavailableError as error:
        if os.environ.get("TRIVET_TEST_NO_SKIP"):
            raise
        pytest.skip(str(error))


def test_callbacks_arrive_unasked_and_in_order():
    events, lines, ready = [], [], threading.Event()

    def on_event(device):
        events.append((device.backend, device.state))
        if device.state == "ready":
            ready.set()

    with listening(on_event=on_event, on_log=lambda *line: lines.append(line)) as rt:
        rt.warm_up()
        assert ready.wait(60)
    assert events.index(("opencl", "starting")) < events.index(("opencl", "ready"))
    assert any(level == logging.INFO and "opencl" in text for level, text in lines)


def test_a_callback_that_fails_is_logged_and_later_ones_come(caplog):
    listening(on_event=lambda device: 1 / 0).close()
    assert len(caplog.records) >= 2
    assert {record.exc_info[0] for record in caplog.records} == {ZeroDivisionError}


def test_a_callback_that_refers_to_its_runtime_does_not_keep_it():
    class Daemon:
        def on_event(self, device):
            pass

    daemon = Daemon()
    daemon.runtime = trivet.Runtime(on_event=daemon.on_event)
    daemon.runtime.close()
    reference = weakref.ref(daemon)
    del daemon
    gc.collect()
    assert reference() is None


def test_exit_with_calls_under_way(run_script):
    printed = run_script("""
        import atexit, threading
        atexit.register(lambda: print(table.search(vectors[2], 1).ids))
        vectors = np.eye(300)
        rt = trivet.Runtime(on_log=lambda *line: None)
        table, array = rt.table(vectors), rt.empty(10)
        started = threading.Barrier(5)

        def work():
            started.wait()
            while True:
                table.search(vectors)

        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
    """)
    assert printed == "[[2]]\n"


def test_a_forked_child_works_and_exits(run_script):
    printed = run_script("""
        import os, sys, threading
        vectors = np.eye(300)
        # A driver that was loading at the fork could hold glibc's lock on exit handlers.
        rt = trivet.Runtime("cpu", threads=2, on_log=lambda *line: None)
        table, roster, stop = rt.table(vectors), rt.roster(dimension=300), threading.Event()

        def work():
            while not stop.is_set():
                table.search(vectors)
                roster.insert(trivet.Agents(vectors[:20]))

        thread = threading.Thread(target=work)
        thread.start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                assert table.search(vectors, 1).ids[:, 0].tolist() == list(range(300))
                roster.insert({"id": "child", "embedding": vectors[299]})
                assert roster.score(vectors[299]).best == ["child"] == roster.ids[-1:]
                assert "trivet-callbacks" in [each.name for each in threading.enumerate()]
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end="", flush=True)
        stop.set()
        thread.join()
    """)
    assert printed == "7" * 10
