"""Awaitable calls, for asyncio."""

import contextvars
import weakref
from asyncio import CancelledError
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from enum import IntEnum
from functools import partial
from types import EllipsisType
from typing import Any, ParamSpec, Self, TypeVar, Unpack, overload

from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arguments import _ids, _texts
from .._arguments._grids import Cells, GridSteps, as_text
from .._devices import Report
from .._encoder import Encoder
from .._encoder._collection import Collection
from .._files._file import AnyFile, File
from .._filter import Filters
from .._model import Model
from .._policy import Policy, PolicyOptions, chosen
from .._resource import Resource
from .._results import Picks, SearchResult
from .._roster import Roster
from .._roster._claims import Claim
from .._roster._holds import ExpiredHolds, HoldCount, counted
from .._table import Rows, Table, read_queries
from .._tasks import Batch, TaskLines, TaskSource, batch_of
from .._types import Answer, Floats, HoldTokens, Id, Integers, Role, Routed, Texts, Ticket
from ._channel import Channel, Request

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Kind(IntEnum):
    """As trivet_function_kind."""

    EXCLUSIVE = 0
    WRITES = 1
    READS = 2
    SAVES = 3


def _kind_of(function: object, owner: object) -> _Kind:
    if not isinstance(owner, Collection) or function == owner.close:
        return _Kind.EXCLUSIVE
    return _Kind.SAVES if function == owner.save else _Kind.WRITES


def _give_back(outcome: Future[Any]) -> None:
    """Expired holds are listed only once, so those of a cancelled caller wait for the next."""
    if not outcome.exception() and isinstance(expired := outcome.result(), ExpiredHolds):
        expired._give_back(expired)


def _expect(given: object, kind: type) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"expected a trivet.{kind.__name__} first, got {type(given).__name__}")


class Queue(Resource):
    """Made by Runtime.queue.

    Each coroutine takes a table, roster, model or encoder, then the arguments of that object's
    method of the same name, and returns the same result. Requests take effect in the order that
    their coroutines start. Requests that wait at the same time run as one batch. A queue serves one
    loop at a time.
    """

    def __init__(
        self, runtime: Resource, handle: _native.Handle, descriptor: int, borrow_inputs: bool
    ) -> None:
        self._runtime = runtime
        self._handle = handle
        self._channel = Channel(handle, descriptor, borrow_inputs)
        weakref.finalize(self, self._channel.abandon).atexit = False

    @property
    def outstanding(self) -> int:
        """How many requests are waiting or running."""
        return len(self._channel.requests)

    async def search(
        self,
        table: Table,
        queries: Rows,
        k: int = 10,
        *,
        filter: Filters = None,
        out: tuple[Floats, Integers] | None = None,
        pooled: bool = False,
    ) -> SearchResult:
        """As Table.search."""
        _expect(table, Table)
        vectors, texts, filters = read_queries(table, queries, filter)
        target = table._runtime._handle if pooled and out is None else out
        start = partial(_native.table_search, table._handle, vectors, texts, k, filters, target)
        if texts and table._lacks_encoder:

            def load_and_search() -> Answer:
                table._load_encoder()
                return start(None)

            called = self._submit_call(table, load_and_search, _Kind.WRITES)
            await self._channel.wait(called, until_done=self._borrows(out))
            answer = called.outputs.result()
        else:
            request = self._channel.submit(start)
            completion = await self._channel.wait(request, until_done=self._borrows(out))
            scores, plain_ids = request.outputs[:2]
            ids = _native.row_ids(request.outputs[6], plain_ids, out is not None)
            answer = scores, ids, *request.outputs[2:8], *completion[2:4]
        table._warn(answer[7], "query")
        return SearchResult(answer)

    async def encode(
        self,
        encoder: Encoder,
        texts: Texts | AnyFile,
        role: Role = "plain",
        *,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """As Encoder.encode."""
        _expect(encoder, Encoder)
        target = self._runtime._handle if pooled and out is None else out
        given = *_texts.listed(texts), role
        start = partial(_native.encoder_encode, encoder._handle, *given, target, None)
        vectors, verdicts, token_counts = await self._outputs(start, out, report)
        encoder._tell(verdicts, token_counts, report)
        return vectors

    async def predict(
        self,
        model: Model,
        inputs: ArrayLike | AnyFile,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """As Model.predict."""
        _expect(model, Model)
        target = self._runtime._handle if pooled and out is None else out
        start = partial(_native.model_predict, model._handle, inputs, target, None)
        return await self._outputs(start, out, report)

    async def cosine(
        self,
        a: ArrayLike | AnyFile,
        b: ArrayLike | AnyFile,
        *,
        all_pairs: bool = False,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """As Runtime.cosine."""
        runtime = self._runtime._handle
        target = runtime if pooled and out is None else out
        start = partial(_native.cosine, runtime, a, b, all_pairs, target, None)
        return await self._outputs(start, out, report)

    @overload
    async def grids(
        self, grids: NDArray[Any], steps: GridSteps, *, report: Report | None = None
    ) -> Cells: ...

    @overload
    async def grids(
        self, grids: Iterable[ArrayLike], steps: GridSteps, *, report: Report | None = None
    ) -> list[Cells]: ...

    async def grids(
        self, grids: Iterable[ArrayLike], steps: GridSteps, *, report: Report | None = None
    ) -> Cells | list[Cells]:
        """As Runtime.grids."""
        start = partial(_native.grid_run, self._runtime._handle, grids, as_text(steps), None)
        return await self._outputs(start, None, report)

    async def score(
        self,
        roster: Roster,
        tasks: TaskSource,
        k: int = 1,
        policy: Policy | None = None,
        *,
        explain: bool = False,
        include_busy: bool = False,
        **options: Unpack[PolicyOptions],
    ) -> Picks:
        """As Roster.score."""
        _expect(roster, Roster)
        batch, policy = batch_of(tasks), chosen(policy, options)
        call, how = _native.roster_score, (include_busy,)
        return await self._route(roster, call, batch, policy, k, explain, how, None)

    async def assign(
        self,
        roster: Roster,
        tasks: TaskSource,
        policy: Policy | None = None,
        *,
        explain: bool = False,
        keep_holds: bool = True,
        lease: float | None = None,
        margin: float | None = None,
        optimal: bool = False,
        **options: Unpack[PolicyOptions],
    ) -> Picks:
        """As Roster.assign. If it is cancelled, it leaves no hold that it made."""
        _expect(roster, Roster)
        batch, policy = batch_of(tasks), chosen(policy, options)
        claim = Claim(roster._claims) if keep_holds else None
        call, how = _native.roster_assign, (claim and claim.rulings, optimal, margin, lease)
        try:
            picks = await self._route(roster, call, batch, policy, 1, explain, how, claim)
            if claim:
                claim.deliver()
        except BaseException:
            if claim:
                claim.abandon()
            raise
        return picks

    @overload
    async def release(self, roster: Roster, tasks: Id | Iterable[Id]) -> int: ...

    @overload
    async def release(
        self, roster: Roster, tasks: Id | Iterable[Id], *, token: HoldTokens
    ) -> HoldCount: ...

    async def release(
        self, roster: Roster, tasks: Id | Iterable[Id], *, token: HoldTokens | EllipsisType = ...
    ) -> int:
        """As Roster.release. It takes effect even if it is cancelled."""
        _expect(roster, Roster)
        ids = _ids.listed(tasks)
        if token is not ...:
            arguments = ids, _ids.listed(token)
            call = _native.roster_release_tokens
            return counted(ids, await self._on_holds(roster, call, arguments, withdraw=False))
        if roster._draft:
            return await self._on_holds(roster, _native.roster_release, (ids,), withdraw=False)
        request = self._channel.submit(partial(_native.roster_release, roster._handle, ids))
        return (await self._channel.wait(request, until_done=False, withdraw=False))[4]

    async def renew(
        self,
        roster: Roster,
        tasks: Id | Iterable[Id],
        *,
        token: HoldTokens | EllipsisType = ...,
        lease: float | None = None,
    ) -> HoldCount:
        """As Roster.renew."""
        _expect(roster, Roster)
        ids, tokens = _ids.listed(tasks), None if token is ... else _ids.listed(token)
        call, arguments = _native.roster_renew, (ids, tokens, lease)
        return counted(ids, await self._on_holds(roster, call, arguments, withdraw=True))

    async def call(
        self,
        function: Callable[_Arguments, _Result],
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        """Runs a write, a save or any other function on one of the queue's threads.

        A method of one of Trivet's objects runs after the earlier requests on that object and
        before the later ones. Any other function is ordered against all requests. The arguments are
        not copied: they are read when it runs.

        A table's or roster's `save` writes the state that the earlier requests left, and later ones
        do not wait for the disk.
        """
        owner = getattr(function, "__self__", None)
        subject = owner if isinstance(owner, Resource) else None
        kind = _kind_of(function, owner)
        request = self._submit_call(subject, partial(function, *args, **kwargs), kind)
        try:
            await self._channel.wait(request, until_done=False)
        except CancelledError:
            request.outputs.add_done_callback(_give_back)
            raise
        return request.outputs.result()

    async def aclose(self, *, cancel_waiting: bool = False) -> None:
        """Refuses further requests, waits for the pending ones or cancels them, and closes."""
        try:
            await self._channel.drain(cancel_waiting)
        finally:
            self.close()

    def close(self) -> None:
        """Cancels the requests that are waiting, and blocks until the others have finished."""
        self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        await self.aclose(cancel_waiting=failure is not None)

    def _borrows(self, out: object) -> bool:
        """Whether a request uses the caller's arrays in place until it completes."""
        return out is not None or self._channel.borrow_inputs

    async def _outputs(
        self, start: Callable[[Ticket], _Result], out: Floats | None, report: Report | None
    ) -> _Result:
        request = self._channel.submit(start)
        _, _, device, reason, _ = await self._channel.wait(request, until_done=self._borrows(out))
        if report is not None:
            report.device, report.reason = device, _native.reason_name(reason)
        return request.outputs

    def _submit_call(
        self,
        subject: Resource | None,
        function: Callable[[], _Result],
        kind: _Kind,
        request: Request[Future[_Result]] | None = None,
    ) -> Request[Future[_Result]]:
        if isinstance(subject, Roster) and subject._draft:
            subject = None  # its handle may be replaced, so that cannot keep its requests in order
        context = contextvars.copy_context()
        outcome: Future[_Result] = Future()

        def run() -> None:
            try:
                outcome.set_result(context.run(function))
            except BaseException as error:
                outcome.set_exception(error)

        def start(ticket: Ticket) -> Future[_Result]:
            _native.queue_call(None if subject is None else subject._handle, run, kind, ticket)
            return outcome

        return self._channel.submit(start, request)

    async def _on_holds(
        self,
        roster: Roster,
        call: Callable[..., _Result],
        arguments: tuple[object, ...],
        *,
        withdraw: bool,
    ) -> _Result:
        """Runs a release or a renewal. `withdraw` is as in Channel.wait."""
        if roster._draft:
            # An earlier request may yet replace its handle.
            called = self._submit_call(
                roster, lambda: call(roster._handle, *arguments, None), _Kind.WRITES
            )
            await self._channel.wait(called, until_done=False, withdraw=withdraw)
            return called.outputs.result()
        request = self._channel.submit(partial(call, roster._handle, *arguments))
        await self._channel.wait(request, until_done=False, withdraw=withdraw)
        return request.outputs

    async def _route(
        self,
        roster: Roster,
        call: Callable[..., Routed],
        batch: Batch,
        policy: Policy,
        k: int,
        explain: bool,
        options: tuple[object, ...],
        claim: Claim | None,
    ) -> Picks:
        """As Roster._route. With a claim, the request has ended by the time that this raises."""
        route = partial(roster._route, call, batch, policy, k, explain, options, claim)
        until_done = claim is not None or self._borrows(None)
        if roster._draft and not (policy._uses_similarity or self.outstanding):
            roster._prepare(batch, policy)
        excludes = isinstance(batch, TaskLines) and batch.excludes_agents
        may_block = isinstance(batch, File) or (batch.has_texts and roster._lacks_encoder)
        request: Request[Any] = Request()
        try:
            if excludes or roster._draft or may_block:
                # Looking agents up, reading a file or loading an encoder must follow the earlier
                # writes and must not block the loop. With a model, the call must also stay in order
                # with changes to that.
                kind = _Kind.WRITES if claim or roster._lacks_encoder else _Kind.READS
                self._submit_call(None if policy._model else roster, route, kind, request)
                await self._channel.wait(request, until_done=until_done)
                return roster._warned(request.outputs.result())
            self._channel.submit(route, request)
            request.outputs._complete(await self._channel.wait(request, until_done=until_done))
            return roster._warned(request.outputs)
        except GeneratorExit:  # from the garbage collector, which must not block
            raise
        except BaseException:
            if claim:  # a signal's handler may have raised between the submission and the wait
                self._channel.end(request)
            raise
        finally:
            if claim and not request.success:
                claim.rulings.clear()  # which were never filled in
