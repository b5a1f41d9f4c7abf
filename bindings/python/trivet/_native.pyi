from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arguments._grids import Cells
from ._files._file import AnyFile
from ._files._source import Source
from ._types import (
    Answer,
    ArrowChunk,
    Completion,
    EncoderInfo,
    Flags,
    Floats,
    Id,
    Ids,
    Lines,
    Metric,
    Names,
    Precision,
    Role,
    Routed,
    RowLabels,
    Ticket,
    Tokens,
    Verdicts,
)

# Filters, policies, ids, agents, tasks and the library's lists are capsules. An output is an array,
# a runtime (for its pool) or None. A `text`, or a `source` that is a str, is records as JSON Lines.
_Capsule: TypeAlias = object
_Output: TypeAlias = Floats | Handle | None
_Snapshot: TypeAlias = tuple[Handle, str, int]  # with its kind and version
_Saved: TypeAlias = bytes | Handle  # a path or a snapshot
_Origin: TypeAlias = EncoderInfo | None
_Texts: TypeAlias = Iterable[str | None] | None  # in place of vectors, or of some of them
# With the dimension, a table's metric, the storage and the attributes.
_Table: TypeAlias = tuple[Handle, int, Metric, str, tuple[str, ...], _Origin]
_Roster: TypeAlias = tuple[Handle, int, tuple[str, ...], str, _Origin]
_Labels: TypeAlias = tuple[
    Iterable[Id] | None,
    Iterable[str | None] | None,
    Iterable[Names] | None,
    Iterable[tuple[str, NDArray[np.float64]]] | None,
]

version: str
default_encoder: str
prometheus_content_type: str

@final
class Handle: ...

def handle_close(handle: Handle, /) -> None: ...
def mailbox_open() -> None: ...
def mailbox_wait() -> None: ...
def mailbox_take() -> list[tuple[int, int, Any]]: ...
def cpu_kernel_name(index: int, /) -> str | None: ...
def outcome_name(outcome: int, /) -> str: ...
def reason_name(reason: int, /) -> str: ...
def arrow_read(column: object, /) -> tuple[int, dict[bytes, bytes], list[ArrowChunk]] | None: ...
def ids_create(ids: Iterable[Id], /) -> _Capsule: ...
def row_ids(identities: _Capsule, plain_ids: Ids, is_callers: bool, /) -> Ids: ...
def identities_column(
    identities: _Capsule, column: int, scores: Floats, /
) -> NDArray[Any] | None: ...
def explanations_list(explanations: _Capsule, slots: int, /) -> list[tuple[Any, ...]]: ...
def runtime_create(
    backend: str,
    device: str | None,
    fallback: bool,
    threads: int | None,
    cpu_kernel: str | None,
    use_amx: bool,
    timeout_ms: int | None,
    retry_ms: int | None,
    pool_bytes: int | None,
    cache_directory: bytes | None,
    cache_bytes: int | None,
    address: int,
    always_shard: bool,
    even_shares: bool,
    device_memory_bytes: int | None,
    /,
) -> Handle: ...
def runtime_warm_up(runtime: Handle, /) -> None: ...
def runtime_devices(runtime: Handle, /) -> list[tuple[Any, ...]]: ...
def stats_text(runtime: Handle, as_json: bool, labels: list[tuple[str, str]], /) -> str: ...
def pool_array(
    runtime: Handle, shape: int | tuple[int, ...], type_number: int, /
) -> NDArray[Any]: ...
def pool_stats(runtime: Handle, /) -> tuple[int, ...]: ...
def pool_trim(runtime: Handle, keep_bytes: int, /) -> None: ...
def probe_create(runtime: Handle, bytes: int | None, order: int | None, /) -> Handle: ...
def probe_check(probe: Handle, task: tuple[int, ...], /) -> bool: ...
def probe_time(probe: Handle, task: tuple[int, ...], count: int, /) -> NDArray[Any]: ...
def meter_create(runtime: Handle, device: str, /) -> tuple[Handle, str]: ...
def meter_read(meter: Handle, /) -> float: ...
def grid_run(
    runtime: Handle, grids: object, steps: str, report: object, ticket: Ticket | None, /
) -> Cells | list[Cells]: ...
def cosine(
    runtime: Handle,
    a: ArrayLike | AnyFile,
    b: ArrayLike | AnyFile,
    all_pairs: bool,
    out: _Output,
    report: object,
    ticket: Ticket | None,
    /,
) -> Floats: ...
def model_create(
    runtime: Handle, input_width: int, steps: list[dict[str, Any]], allow_blas: bool, /
) -> tuple[Handle, int, int]: ...
def model_load(
    runtime: Handle,
    path: bytes,
    output_name: str | None,
    activations: Names,
    layers: Names,
    epsilon: float,
    allow_blas: bool,
    /,
) -> tuple[Handle, int, int]: ...
def model_snapshot(model: Handle, /) -> _Snapshot: ...
def model_save(model: Handle, path: bytes, /) -> None: ...
def model_restore(
    runtime: Handle, snapshot: Handle, allow_blas: bool, /
) -> tuple[Handle, int, int]: ...
def model_set_weights(model: Handle, other: Handle, /) -> None: ...
def model_predict(
    model: Handle,
    inputs: ArrayLike | AnyFile,
    out: _Output,
    report: object,
    ticket: Ticket | None,
    /,
) -> Floats: ...
def encoder_file_names() -> list[str]: ...
def encoder_load(
    runtime: Handle,
    folder: bytes,
    name: bytes,
    precision: Precision,
    query_prefix: str | None,
    document_prefix: str | None,
    /,
) -> Handle: ...
def encoder_describe(encoder: Handle, /) -> EncoderInfo: ...
def encoder_encode(
    encoder: Handle,
    texts: Iterable[str],
    is_one: bool,
    role: Role,
    out: _Output,
    report: object,
    ticket: Ticket | None,
    /,
) -> tuple[Floats, Verdicts, NDArray[Any]]: ...
def encoder_tokenise(
    encoder: Handle, texts: Iterable[str], role: Role, /
) -> tuple[list[Tokens], Verdicts]: ...
def encoder_encode_tokens(
    encoder: Handle, tokens: Tokens, lengths: NDArray[Any], out: _Output, report: object, /
) -> Floats: ...
def verdict_name(verdict: int, /) -> str: ...
def verdict_describe(encoder: Handle, verdict: int, /) -> str: ...
def verdict_error(verdict: int, /) -> str | None: ...
def filter_create(
    require: Names,
    any: Names,
    forbid: Names,
    excluded: Iterable[Id | None],
    only: Iterable[Id | None] | None,
    ranges: Iterable[tuple[str, tuple[float, float]]],
    min_score: float,
    max_distance: float,
    /,
) -> _Capsule: ...
def table_create(
    runtime: Handle,
    dimension: int | None,
    expected_rows: int,
    metric: Metric,
    storage: DTypeLike,
    attributes: Names,
    encoder: Handle | None,
    texts_only: bool,
    /,
) -> _Table: ...
def table_set_encoder(table: Handle, encoder: Handle, /) -> None: ...
def table_insert(
    table: Handle,
    vectors: ArrayLike | None,
    texts: _Texts,
    labels: _Labels,
    replaces: bool,
    may_tie_by_id: bool = True,
    verdicts: Verdicts | None = None,
    /,
) -> tuple[int, int, bool, Verdicts]: ...
def table_fill(table: Handle, reader: Handle, labels: _Labels, may_tie_by_id: bool, /) -> None: ...
def table_update(
    table: Handle, count: int, vectors: ArrayLike | None, texts: _Texts, labels: _Labels, /
) -> Verdicts: ...
def table_remove(table: Handle, ids: Iterable[Id | None], /) -> int: ...
def table_snapshot(table: Handle, /) -> _Snapshot: ...
def table_save(table: Handle, path: bytes, /) -> None: ...
def table_load(
    runtime: Handle, saved: _Saved, expected_rows: int, attributes: Names, texts_only: bool, /
) -> _Table: ...
def table_search(
    table: Handle,
    queries: ArrayLike | None,
    texts: _Texts,
    k: int,
    filters: _Capsule,
    out: object,
    ticket: Ticket | None,
    /,
) -> Answer: ...
def table_row_count(table: Handle, /) -> int: ...
def table_has_id(table: Handle, id: list[Id], /) -> bool: ...
def table_ids(table: Handle, /) -> Ids: ...
def table_has_tag(table: Handle, tag: str, /) -> bool: ...
def policy_create(
    similarity_weight: float,
    weights: Iterable[tuple[str, float]],
    defaults: Iterable[tuple[str, float]],
    penalty: float,
    min_score: float,
    model_attributes: Names | None,
    model_weight: float,
    model_output: int,
    model_candidates: int | None,
    seed: int | None,
    /,
) -> _Capsule: ...
def term_names(roster: Handle, policy: _Capsule, model: Handle | None, /) -> list[str | None]: ...
def tasks_read(
    roster: Handle,
    policy: _Capsule,
    model: Handle | None,
    source: Source | bytes,
    label_key: str | None,
    /,
) -> tuple[_Capsule, Sequence[Id], bool]: ...
def agents_read(
    source: Source,
    roster: Handle | None,
    storage: DTypeLike = ...,
    encoder: Handle | None = None,
    has_default_encoder: bool = False,
    /,
) -> tuple[_Capsule, int, Verdicts, Lines]: ...
def rows_read(
    source: Source | bytes,
    is_file: bool,
    table: Handle | None,
    encoder: Handle | None,
    has_default_encoder: bool,
    reads_ids: bool,
    attributes: Names,
    may_leave_vectors: bool,
    /,
) -> tuple[
    NDArray[Any], tuple[str | None, ...], RowLabels | None, Lines, bool, bytes, Handle | None
]: ...
def labels_read(
    source: Source, most: int, table: Handle | None, attributes: Names, /
) -> RowLabels | None: ...
def saved_kind(path: bytes, /) -> str | None: ...
def texts_read(source: Source, /) -> tuple[str, ...]: ...
def roster_create(
    runtime: Handle,
    agents: bytes | _Capsule,
    dimension: int | None,
    attributes: Names | None,
    storage: DTypeLike,
    blend: float | None,
    encoder: Handle | None,
    texts_only: bool,
    /,
) -> tuple[_Roster, Verdicts]: ...
def roster_set_encoder(roster: Handle, encoder: Handle, /) -> None: ...
def roster_insert(roster: Handle, agents: bytes | _Capsule, replaces: bool, /) -> Verdicts: ...
def roster_update(roster: Handle, text: bytes, /) -> Verdicts: ...
def roster_remove(roster: Handle, ids: Iterable[Id], /) -> tuple[int, list[Id | None]]: ...
def roster_snapshot(roster: Handle, /) -> _Snapshot: ...
def roster_save(roster: Handle, path: bytes, /) -> None: ...
def roster_load(
    runtime: Handle, saved: _Saved, attributes: Names, blend: float | None, texts_only: bool, /
) -> _Roster: ...
def roster_agent(roster: Handle, id: Id, /) -> tuple[Id, str, int, int | None, int]: ...
def roster_agent_json(roster: Handle, id: Id, /) -> str: ...
def roster_agent_count(roster: Handle, /) -> int: ...
def roster_ids(roster: Handle, /) -> list[Id]: ...
def roster_blend(roster: Handle, /) -> float | None: ...
def roster_has_head(roster: Handle, /) -> bool: ...
def roster_has_tag(roster: Handle, tag: str, /) -> bool: ...
def roster_score(
    roster: Handle,
    tasks: object,
    policy: _Capsule,
    model: Handle | None,
    k: int,
    explain: bool,
    options: tuple[bool],  # include_busy
    ticket: Ticket | None,
    /,
) -> Routed: ...
def roster_assign(
    roster: Handle,
    tasks: object,
    policy: _Capsule,
    model: Handle | None,
    k: int,
    explain: bool,
    # Claim.rulings, or None to keep no holds; optimal; margin; lease
    options: tuple[list[Any] | None, bool, float | None, float | None],
    ticket: Ticket | None,
    /,
) -> Routed: ...
def roster_release(roster: Handle, task_ids: Iterable[Id], ticket: Ticket | None, /) -> int: ...
def roster_release_tokens(
    roster: Handle, task_ids: Iterable[Id], tokens: tuple[int, ...], ticket: Ticket | None, /
) -> Flags: ...
def roster_renew(
    roster: Handle,
    task_ids: Iterable[Id],
    tokens: tuple[int, ...] | None,
    lease: float | None,
    ticket: Ticket | None,
    /,
) -> Flags: ...
def roster_holds(roster: Handle, expired: bool, /) -> tuple[list[tuple[Any, ...]], int]: ...
def roster_restore_holds(roster: Handle, holds: Iterable[tuple[Any, ...]], /) -> None: ...
def roster_set_time(roster: Handle, now: float | None, /) -> None: ...
def roster_time(roster: Handle, /) -> float: ...
def roster_next_expiry(roster: Handle, /) -> float | None: ...
def roster_evaluate(
    roster: Handle, tasks: object, labels: object, policy: _Capsule, model: Handle | None, k: int, /
) -> tuple[str, Verdicts | None]: ...
def roster_fit(
    roster: Handle, tasks: object, labels: object, null_share: float | None, /
) -> tuple[_Roster, str, Verdicts | None]: ...
def queue_create(
    runtime: Handle,
    capacity: int | None,
    capacity_bytes: int | None,
    batch_rows: int | None,
    threads: int | None,
    /,
) -> tuple[Handle, int]: ...
def queue_call(
    object: Handle | None, function: Callable[[], None], kind: int, ticket: Ticket, /
) -> None: ...
def queue_fetch(queue: Handle, wait: bool, fetched: list[Completion], /) -> int: ...
def queue_cancel(queue: Handle, id: int, /) -> bool: ...
def queue_close(queue: Handle, cancel_waiting: bool, /) -> None: ...
def reader_create(source: Source, tensor: str | None, /) -> tuple[Handle, int | None, int]: ...
def reader_skip(reader: Handle, count: int, /) -> None: ...
def reader_read(reader: Handle, count: int | None, /) -> NDArray[Any]: ...
def writer_create(
    path: bytes, descriptor: int, columns: int, rows: int | None, flat: bool, /
) -> Handle: ...
def writer_write(writer: Handle, rows: ArrayLike, /) -> None: ...
def writer_commit(writer: Handle, /) -> None: ...
def snapshot_create(kind: str, version: int, /) -> _Snapshot: ...
def snapshot_load(path: bytes, /) -> _Snapshot: ...
def snapshot_save(snapshot: Handle, path: bytes, /) -> None: ...
def snapshot_add(snapshot: Handle, name: str, values: NDArray[Any], /) -> None: ...
def snapshot_names(snapshot: Handle, /) -> list[str]: ...
def snapshot_find(snapshot: Handle, name: str, /) -> NDArray[Any] | None: ...
