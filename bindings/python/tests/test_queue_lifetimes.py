"""A queue among event loops, threads, the collector, forks and the interpreter's exit."""

import asyncio
import gc
import sys
import threading

import numpy as np
import pytest
import trivet


def test_it_serves_one_loop_at_a_time(rt):
    table, queue = rt.table(np.eye(2)), rt.queue()

    async def both():
        assert (await queue.search(table, [0, 1], 1)).ids.tolist() == [[1]]
        with pytest.raises(trivet.ArgumentError, match="another event loop"):
            await asyncio.to_thread(asyncio.run, queue.search(table, [0, 1]))

    for _ in range(2):
        asyncio.run(both())


def test_closing_the_runtime_from_another_thread_ends_every_request(rt):
    table, queue = rt.table(np.eye(2)), rt.queue()
    entered, closed = threading.Event(), threading.Event()

    async def main():
        requests = asyncio.gather(
            queue.call(lambda: (entered.set(), closed.wait(60))[1]),
            queue.search(table, [1, 0]),
            return_exceptions=True,
        )
        await asyncio.sleep(0)
        await asyncio.to_thread(lambda: (entered.wait(60), rt.close(), closed.set()))
        return await requests

    running, waiting = asyncio.run(main(), debug=True)
    assert (running, type(waiting)) == (True, trivet.RequestCancelledError)


def test_an_unreachable_queue_is_freed_and_requests_leak_nothing(rt):
    vectors = np.eye(2)
    table, roster = rt.table(vectors), rt.roster([{"embedding": [1, 0]}])

    async def use(queue):
        await queue.search(table, vectors)
        await queue.assign(roster, trivet.Tasks(vectors, ids=[1, 2]))
        await queue.call(len, vectors)
        with pytest.raises(trivet.ArgumentError):
            await queue.search(table, vectors, 0)

    async def main():
        before = sys.getrefcount(vectors), rt.pool_stats().used_bytes
        for _ in range(20):
            await use(rt.queue())
        gc.collect()
        assert (sys.getrefcount(vectors), rt.pool_stats().used_bytes) == before
        assert rt.stats()["queue"]["capacity"] == 0

    asyncio.run(main())


def test_exit_waits_for_a_function_and_drops_what_is_waiting(run_script):
    printed = run_script("""
        import asyncio, atexit, threading
        rt = trivet.Runtime("cpu")
        entered, exiting = threading.Event(), threading.Event()

        def slow():
            entered.set()
            exiting.wait()
            threading.Event().wait(0.1)
            print("finished")

        async def main():
            queue = rt.queue()
            tasks = [asyncio.create_task(queue.call(each)) for each in (slow, print)]
            await asyncio.to_thread(entered.wait)
            return len(tasks)

        atexit.register(exiting.set)
        asyncio.run(main())
    """)
    assert printed == "finished\n"


def test_exit_while_another_thread_s_loop_is_busy(run_script):
    printed = run_script("""
        import asyncio, threading
        rt, vectors, busy = trivet.Runtime("cpu"), np.eye(200), threading.Event()
        table, queue = rt.table(vectors), rt.queue()

        async def work():
            try:
                while True:
                    await queue.search(table, vectors)
                    await queue.call(busy.set)
            except (trivet.ClosedError, trivet.RequestCancelledError):
                await asyncio.Event().wait()

        async def main():
            await asyncio.gather(*(work() for _ in range(8)))

        threading.Thread(target=asyncio.run, args=[main()], daemon=True).start()
        print(busy.wait(60))
    """)
    assert printed == "True\n"


def test_a_forked_child_uses_the_queue_and_leaves_the_parent_s_alone(run_script):
    printed = run_script("""
        import asyncio, os, threading
        rt, opened = trivet.Runtime("cpu"), threading.Event()
        table, queue = rt.table(np.eye(3)), rt.queue()

        def child():
            print(asyncio.run(queue.search(table, [0, 0, 1], 1)).ids, flush=True)
            queue.close()
            os._exit(0)

        async def main():
            requests = asyncio.gather(queue.call(opened.wait), queue.search(table, [0, 1, 0], 1))
            await asyncio.sleep(0)
            assert queue.outstanding == 2
            assert os.waitpid(os.fork() or child(), 0)[1] == 0
            opened.set()
            print((await requests)[1].ids)

        asyncio.run(main())
    """)
    assert printed == "[[2]]\n[[1]]\n"
