"""Awaitable calls: their answers, batches, order, limits and cancellation."""

import asyncio
import contextvars
import functools
import os
import threading
from contextlib import asynccontextmanager

import numpy as np
import pytest
import trivet
from trivet.steps import Dense


def in_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60), debug=True)

    return run


async def started(*coroutines):
    """Tasks that have submitted their requests."""
    tasks = [asyncio.create_task(each) for each in coroutines]
    await asyncio.sleep(0)
    return tasks


@asynccontextmanager
async def held(queue):
    """Requests wait behind a function, which runs until the block ends."""
    entered, opened = threading.Event(), threading.Event()
    (gate,) = await started(queue.call(lambda: (entered.set(), opened.wait(60))))
    assert entered.wait(60)
    try:
        yield opened.set
    finally:
        opened.set()
        await gate


def block_until_completed(rt, count):
    """Blocks the event loop while it waits, so that no caller sees its completion yet."""
    for _ in range(60_000):
        if rt.stats()["queue"]["completed"] == count:
            return
        threading.Event().wait(0.001)
    pytest.fail("the requests did not complete")


def task(id, **more):
    return {"id": id, "embedding": [1, 0], **more}


@pytest.fixture
def roster(rt):
    return rt.roster([{"id": "a", "embedding": [1, 0]}, {"id": "b", "embedding": [1, 1]}])


@in_loop
async def test_waiting_searches_are_one_batch_with_the_direct_answers(rt, random):
    vectors, queries = random.normal(size=(500, 16)), random.normal(size=(60, 16))
    table = rt.table(vectors, tags=[[str(at % 5)] for at in range(500)])
    filters = [trivet.Filter(forbid=str(at % 5), exclude=at) for at in range(60)]
    asked = [(queries[at], 1 + at % 7, filters[at]) for at in range(60)]
    async with rt.queue() as queue:
        async with held(queue):
            tasks = await started(*(queue.search(table, q, k, filter=f) for q, k, f in asked))
            assert queue.outstanding == 61
        results = await asyncio.gather(*tasks)
    assert rt.stats()["queue"]["batch_requests"]["count"] == 2
    for result, (query, k, filter) in zip(results, asked, strict=True):
        direct = table.search(query, k, filter=filter)
        assert [part.tobytes() for part in result] == [part.tobytes() for part in direct]
        assert (result.device, result.reason, result.counts) == ("cpu", direct.reason, [k])


@in_loop
async def test_each_operation_gives_the_direct_result(rt, roster, random):
    model, rows = rt.model([Dense(random.normal(size=(3, 4)))]), random.normal(size=(5, 4))
    out, report = np.empty((5, 3), np.float32), trivet.Report()
    async with rt.queue() as queue:
        assert await queue.predict(model, rows, out=out, report=report) is out
        assert (out.tolist(), report.device) == (model.predict(rows).tolist(), "cpu")
        assert (await queue.predict(model, rows[0], pooled=True)).tolist() == out[0].tolist()
        for all_pairs in (False, True):
            found = await queue.cosine(rows, rows[::-1], all_pairs=all_pairs)
            assert found.tolist() == rt.cosine(rows, rows[::-1], all_pairs=all_pairs).tolist()
        for tasks in ([task("t"), task("u")], [task("t", exclude_agents=["a"])]):
            options = {"explain": True, "penalty": 0.5}
            picks = await queue.score(roster, tasks, 2, **options)
            assert list(picks) == list(roster.score(tasks, 2, **options))
            wanted = roster.assign(tasks, keep_holds=False, **options)
            assert list(await queue.assign(roster, tasks, **options)) == list(wanted)
            assert (await queue.assign(roster, tasks, **options)).replayed.all()
            assert await queue.release(roster, ["t", "u"]) == len(tasks)


@in_loop
async def test_a_failure_is_its_request_s_alone(rt, roster):
    table = rt.table(np.eye(2))
    async with rt.queue() as queue:
        async with held(queue):
            tasks = await started(
                queue.assign(roster, task(1)),
                queue.assign(roster, task(2, ranges={"laod": [0, 1]})),
                queue.assign(roster, task(3)),
                queue.assign(roster, task(4, ranges={"laod": [0, 1]}, exclude_agents=["a"])),
                queue.search(table, [1, 2, 3]),
                queue.search(roster, [1, 2]),
                queue.call(lambda: 1 / 0),
            )
        results = await asyncio.gather(*tasks, return_exceptions=True)
    assert [type(each).__name__ for each in results] == [
        *["Picks", "NotFoundError"] * 2,
        *["ArgumentError", "TypeError", "ZeroDivisionError"],
    ]
    assert roster.agent("a").held == 2


@in_loop
async def test_requests_see_the_earlier_writes_and_no_later_one(rt, roster):
    table = rt.table(dimension=2)
    async with rt.queue() as queue:
        async with held(queue):
            steps = []
            for _ in range(20):
                steps += [queue.search(table, [1, 0], 30), queue.call(table.insert, [[1, 0]])]
            searches = await started(*steps)
            routes = await started(
                queue.call(roster.remove, "a"),
                queue.call(roster.insert, {"id": "c", "embedding": [1, 0]}),
                queue.score(roster, task(1)),
                queue.assign(roster, task(1, exclude_agents=["c"])),
                queue.call(roster.remove, ["b", "c"]),
            )
        found = await asyncio.gather(*searches)
        removed, _, scored, assigned, _ = await asyncio.gather(*routes)
    assert [each.counts[0] for each in found[::2]] == list(range(20))
    assert (removed, scored.best, assigned.best) == (1, ["c"], ["b"])


@in_loop
async def test_inputs_are_copied_unless_borrowed(rt, roster):
    table = rt.table(np.eye(2))
    for borrow_inputs in (False, True):
        query = np.array([[1, 0]], np.float32)
        excluding = trivet.Tasks(query, filter=trivet.Filter(exclude="nobody"))
        async with rt.queue(borrow_inputs=borrow_inputs) as queue:
            async with held(queue):
                tasks = await started(queue.search(table, query, 1), queue.score(roster, excluding))
                query[0] = [0, 1]
            found, picks = await asyncio.gather(*tasks)
        assert (found.ids[0, 0], picks.positions[0, 0]) == (borrow_inputs, borrow_inputs)


@in_loop
async def test_a_function_has_its_caller_s_context(rt):
    request = contextvars.ContextVar("request")
    request.set(7)
    async with rt.queue() as queue:
        assert await queue.call(request.get) == 7


@in_loop
async def test_a_full_queue_is_busy_until_a_request_is_cancelled(rt):
    table = rt.table(np.eye(2))
    async with rt.queue(capacity=2, capacity_bytes=1000) as queue, held(queue):
        with pytest.raises(trivet.LimitError, match="1000 bytes"):
            await queue.search(table, np.ones((200, 2)))
        (waiting,) = await started(queue.search(table, [1, 0]))
        with pytest.raises(trivet.BusyError, match="capacity of 2"):
            await queue.search(table, [1, 0])
        waiting.cancel()
        await asyncio.wait([waiting])
        (later,) = await started(queue.search(table, [0, 1], 1))
    assert (waiting.cancelled(), (await later).ids.tolist()) == (True, [[1]])


@pytest.mark.parametrize("more", [{}, {"exclude_agents": ["b"]}])
@pytest.mark.parametrize("has_run", [False, True])
@in_loop
async def test_a_cancelled_assign_leaves_only_the_holds_of_others(rt, roster, has_run, more):
    roster.assign(task("earlier"))
    tasks = [task(id, **more) for id in ("earlier", "own", "retried")]
    async with rt.queue() as queue:
        async with held(queue) as let_go:
            first, retry = await started(
                queue.assign(roster, tasks), queue.assign(roster, task("retried"))
            )
            if has_run:
                let_go()
                block_until_completed(rt, 3)
                assert roster.agent("a").held == 3
            first.cancel()
            await asyncio.wait([first])
        assert (first.cancelled(), (await retry).replayed[0]) == (True, has_run)
    assert [roster.release(id) for id in ("earlier", "own", "retried")] == [1, 0, 1]


@in_loop
async def test_assigns_that_are_cancelled_at_any_moment_leave_no_hold(rt, roster, random):
    async with rt.queue() as queue:
        tasks = []
        for number in range(300):
            tasks += await started(queue.assign(roster, task(number)))
            tasks[-random.integers(1, min(len(tasks), 4) + 1)].cancel()
        await asyncio.wait(tasks)
    assert [roster.release(at) for at in range(300)] == [not each.cancelled() for each in tasks]


@pytest.mark.parametrize("more", [{}, {"exclude_agents": ["b"]}])
@in_loop
async def test_undoing_a_cancelled_assign_spares_a_newer_hold(rt, roster, more):
    async with rt.queue() as queue:
        (assign,) = await started(queue.assign(roster, task("t", **more)))
        block_until_completed(rt, 1)
        assert roster.release("t") == 1
        roster.restore_holds(trivet.Hold("t", "b"))
        assign.cancel()
        await asyncio.wait([assign])
    assert (assign.cancelled(), roster.holds()) == (True, {"t": "b"})


@in_loop
async def test_a_hold_that_a_cancelled_retry_made_anew_is_undone(rt, roster):
    async with rt.queue() as queue:
        async with held(queue) as let_go:
            first, _, retry = await started(
                queue.assign(roster, task("t")),
                queue.release(roster, "t"),
                queue.assign(roster, task("t")),
            )
            let_go()
            block_until_completed(rt, 4)
            retry.cancel()
        await asyncio.wait([first, retry])
    assert (first.result().best, retry.cancelled(), roster.holds()) == (["a"], True, {})


@in_loop
async def test_leases_and_tokens(rt, roster):
    roster.set_time(100)
    async with rt.queue() as queue:
        async with held(queue):
            leases = {"t": 10, "u": 10, "v": 30}
            tasks = await started(
                *(queue.assign(roster, task(id), lease=lease) for id, lease in leases.items())
            )
        t, u, v = (picks.tokens[0] for picks in await asyncio.gather(*tasks))
        assert [hold.token for hold in await queue.call(roster.list_holds)] == [t, u, v]
        _, renewed, _, late, released, expired = await asyncio.gather(
            queue.call(roster.set_time, 105),
            queue.renew(roster, ["t", "u", "v"], token=[t, t, v], lease=20),
            queue.call(roster.set_time, 110),
            queue.renew(roster, "u"),
            queue.release(roster, ["u", "v"], token=[u, v]),
            queue.call(roster.take_expired),
        )
        with pytest.raises(trivet.ArgumentError, match="must be over 0"):
            await queue.renew(roster, "t", lease=-1)
        assert await queue.release(roster, [], token=[]) == await queue.renew(roster, []) == 0
    assert [(each, each.stale) for each in (renewed, late, released)] == [
        (2, ["u"]),
        (0, ["u"]),
        (1, ["u"]),
    ]
    assert ([hold.task for hold in expired], roster.next_expiry) == (["u"], 125)


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("options", [{}, {"margin": 0.1}, {"optimal": True}])
@in_loop
async def test_each_way_to_assign_gives_the_direct_picks(rt, options, explain):
    agents = trivet.Agents([[1, 0], [0, 1], [-1, 0]], capacity=1)
    queued, direct = rt.roster(agents), rt.roster(agents)
    batches = [[task(1, embedding=[4, 3]), task(2)], [task(3)], [task(4), task(1)]]
    async with rt.queue() as queue:
        async with held(queue):
            tasks = await started(
                *(queue.assign(queued, each, explain=explain, **options) for each in batches)
            )
        for picks, batch in zip(await asyncio.gather(*tasks), batches, strict=True):
            assert list(picks) == list(direct.assign(batch, explain=explain, **options))


@in_loop
async def test_releases_and_renewals_wait_for_a_roster_s_encoder(rt):
    roster = rt.roster({"id": "a", "text": "refund my payment"})
    async with rt.queue() as queue:
        picks, stale, renewed, released = await asyncio.gather(
            queue.assign(roster, {"id": "t", "text": "refund me"}, lease=1000),
            queue.release(roster, "t", token=1),
            queue.renew(roster, "t"),
            queue.release(roster, "t"),
        )
    assert (picks.best, stale.stale, renewed, released) == (["a"], ["t"], 1, 1)


@pytest.mark.parametrize("by_token", [False, True])
@in_loop
async def test_a_cancelled_release_still_frees_its_hold(rt, roster, by_token):
    tokens = roster.assign(task(1)).tokens
    async with rt.queue() as queue, held(queue):
        keywords = {"token": tokens} if by_token else {}
        (release,) = await started(queue.release(roster, 1, **keywords))
        release.cancel()
        await asyncio.wait([release])
    assert (release.cancelled(), roster.agent("a").held) == (True, 0)


@pytest.mark.parametrize("cancel_waiting", [False, True])
@in_loop
async def test_closing_completes_or_cancels_what_waits(rt, roster, cancel_waiting):
    queue = rt.queue()
    async with held(queue):
        waiting, closing = await started(
            queue.assign(roster, task(1)), queue.aclose(cancel_waiting=cancel_waiting)
        )
        with pytest.raises(trivet.ClosedError):
            await queue.assign(roster, task(2))
        assert not closing.done()
    (result, _) = await asyncio.gather(waiting, closing, return_exceptions=True)
    assert isinstance(result, trivet.RequestCancelledError if cancel_waiting else trivet.Picks)
    assert (queue.outstanding, roster.agent("a").held) == (0, not cancel_waiting)
    await queue.aclose()
    with pytest.raises(trivet.ClosedError):
        await queue.release(roster, 1)


@in_loop
async def test_a_request_keeps_its_table_alive(rt):
    table = rt.table(np.eye(2))
    async with rt.queue() as queue:
        async with held(queue):
            (search,) = await started(queue.search(table, [0, 1], 1))
            table.close()
        assert (await search).ids.tolist() == [[1]]
        assert rt.pool_stats().resident_host_bytes == 0


@in_loop
async def test_each_request_of_a_batch_gets_its_own_ids_and_names(rt, roster):
    table = rt.table(np.eye(2), ids=["x", 0], names=["X", None])
    out = np.empty((1, 1), np.float32), np.empty((1, 1), np.int64)
    others = trivet.Tasks([1, 0], ids="u", filter=trivet.Filter(exclude="a"))
    async with rt.queue(borrow_inputs=True) as queue:
        async with held(queue):
            tasks = await started(
                queue.search(table, [1, 0], 1),
                queue.search(table, [0, 1], 3),
                queue.assign(roster, task("t")),
                queue.assign(roster, others),
            )
        one, three, first, second = await asyncio.gather(*tasks)
        assert rt.stats()["queue"]["batch_requests"]["count"] == 3
        with pytest.raises(trivet.ArgumentError, match="out: "):
            await queue.search(table, [1, 0], 1, out=out)
    assert (one.ids.tolist(), three.ids.tolist()) == ([["x"]], [[0, "x", None]])
    assert (one.names.tolist(), three.names.tolist()) == ([["X"]], [[None, "X", None]])
    assert (first.best, second.best, roster.holds()) == (["a"], ["b"], {"t": "a", "u": "b"})


@pytest.mark.parametrize("has_finished", [False, True])
@in_loop
async def test_a_cancelled_caller_leaves_its_expired_holds_for_the_next(rt, roster, has_finished):
    roster.set_time(1)
    roster.restore_holds([trivet.Hold(n, "a", taken_at=0, lease=n) for n in (1, 2)])
    taken, may_return = threading.Event(), threading.Event()

    def take():
        expired = roster.take_expired()
        taken.set()
        assert may_return.wait(60)
        return expired

    async with rt.queue() as queue:
        (call,) = await started(queue.call(take))
        assert taken.wait(60)
        if has_finished:
            may_return.set()
            block_until_completed(rt, 1)
        call.cancel()
        await asyncio.wait([call])
        may_return.set()
    roster.set_time(2)
    assert call.cancelled()
    assert [hold.task for hold in roster.take_expired()] == [1, 2]
    assert roster.take_expired() == []


@pytest.mark.parametrize("kind", ["table", "roster"])
@in_loop
async def test_a_save_keeps_its_place_and_nothing_waits_for_its_disk(rt, roster, tmp_path, kind):
    table = rt.table([[1, 0], [1, 1]], ids=["a", "b"])
    subject, load = (table, rt.load_table) if kind == "table" else (roster, rt.load_roster)
    read = (table, [1, 0]) if kind == "table" else (roster, task("t"))
    pipes = [tmp_path / name for name in "xyz"]  # more than the queue has threads
    for pipe in pipes:
        os.mkfifo(pipe)
    async with rt.queue() as queue:
        _, *saves, removal, answer = await started(
            queue.call(subject.remove, ["a"]),
            *(queue.call(subject.save, pipe) for pipe in pipes),
            queue.call(subject.remove, ["b"]),
            (queue.search if kind == "table" else queue.score)(*read),
        )
        try:
            await asyncio.wait([removal, answer], timeout=30)
            assert (removal.result(), answer.result().counts.tolist()) == (1, [0])
            assert not any(save.done() for save in saves)
        finally:
            saved = [list(load(pipe).ids) for pipe in pipes]
        await asyncio.gather(*saves)
    assert saved == [["b"]] * 3
