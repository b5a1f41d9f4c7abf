"""Tokens and leases, on a clock that the test supplies; listing, saving and restoring holds."""

import dataclasses
import json
import math
import pickle
import time

import numpy as np
import pytest
import trivet
from trivet import ArgumentError, Hold, WrongTypeError

AGENTS = [
    {"id": "w0", "embedding": [1, 0], "capacity": 2, "attributes": {"load": 0.5}},
    {"id": "w1", "embedding": [1, 1], "capacity": 1, "attributes": {"load": 0.5}},
]


def tasks(*ids):
    return [{"id": id, "embedding": [1, 0]} for id in ids]


@pytest.fixture
def roster(rt):
    roster = rt.roster(AGENTS)
    roster.set_time(100)
    return roster


def test_a_hold_ends_with_its_lease(roster):
    assert roster.next_expiry is None
    picks = roster.assign(tasks("t", "u"), lease=30)
    roster.assign(tasks("lasting"))
    roster.set_time(129.5)
    assert (roster.time, roster.next_expiry, roster.take_expired()) == (129.5, 130, [])
    assert roster.assign(tasks("v")).status.tolist() == ["all_busy"]
    roster.set_time(200)
    assert roster.holds() == {"lasting": "w1"}
    expired = roster.take_expired()
    assert [(each.task, each.agent, each.age) for each in expired] == [
        ("t", "w0", 30),
        ("u", "w0", 30),
    ]
    assert [each.token for each in expired] == picks.tokens.tolist()
    assert (expired.missed, roster.take_expired(), roster.next_expiry) == (0, [], None)
    assert roster.renew("t", token=picks.tokens[0]) == 0


def test_a_renewal_keeps_the_token_and_the_last_lease(roster):
    (token,) = roster.assign(tasks("t"), lease=30).tokens
    for now, lease, expiry in ((120, None, 150), (140, 5, 145), (144, None, 149)):
        roster.set_time(now)
        assert (roster.renew("t", token=token, lease=lease), roster.next_expiry) == (1, expiry)
    assert (roster.renew("t", lease=math.inf), roster.next_expiry) == (1, None)
    (hold,) = roster.list_holds()
    assert (hold.token, hold.taken_at, hold.age, hold.lease) == (token, 100, 44, None)


def test_a_slow_worker_cannot_release_its_successor_s_hold(roster):
    (old,) = roster.assign(tasks("t")).tokens
    assert roster.evict("w0") == ["t"]
    (new,) = roster.assign(tasks("t")).tokens
    for call in (roster.release, roster.renew):
        count = call("t", token=old)
        assert (count, bool(count), count.stale) == (0, False, ["t"])
    assert roster.holds() == {"t": "w1"}
    assert [roster.release("t", token=new) for _ in range(2)] == [1, 0]


def test_a_batch_says_which_tokens_were_stale(roster):
    picks = roster.assign(tasks("t", 7, "v", "unplaced"))
    assert (picks.tokens[3], len(set(picks.tokens))) == (0, 4)
    assert roster.assign(tasks(7)).tokens.tolist() == [picks.tokens[1]]
    roster.release(7)
    roster.assign(tasks("unplaced"))
    count = pickle.loads(pickle.dumps(roster.release(picks.tasks, token=picks.tokens)))
    assert (count, f"{count}", count.stale) == (2, "2", [7, "unplaced"])
    assert roster.holds() == {"unplaced": "w0"}


def test_only_a_kept_hold_has_a_token(roster):
    assert roster.assign(tasks("t"), keep_holds=False).tokens.tolist() == [0]
    scored = roster.score(tasks("t"))
    assert (scored.tokens, scored.better_busy, roster.list_holds()) == (None, None, [])


@pytest.mark.parametrize("kind", [int, np.int64, np.uint64, np.array, lambda token: [token]])
def test_a_large_token_keeps_every_digit(roster, kind):
    token = 2**62 - 3
    roster.restore_holds(Hold("t", "w0", np.uint64(token)))
    assert roster.assign(tasks("t")).tokens.tolist() == [roster.list_holds()[0].token] == [token]
    assert roster.renew("t", token=kind(token - 1)) == 0
    assert roster.release("t", token=kind(token)) == 1


def test_a_saved_roster_has_its_holds_clock_and_expired_holds(rt, roster, tmp_path):
    roster.assign(tasks("gone"), lease=1)
    picks = roster.assign(tasks("t", -5), lease=30)
    roster.set_time(110)
    roster.save(tmp_path / "roster.safetensors")
    loaded = rt.load_roster(tmp_path / "roster.safetensors")
    assert loaded.list_holds() == roster.list_holds()
    assert (loaded.time, loaded.next_expiry) == (110, 130)
    assert [hold.task for hold in loaded.take_expired()] == ["gone"]
    assert loaded.release(["t", -5], token=picks.tokens) == 2


def test_restored_holds_are_as_they_were(rt, roster):
    given = [*tasks("t", 2**70), {"id": 1.5, "name": "Ünï", "embedding": [1, 0], "forbid": "x"}]
    options = {"weights": {"load": 0.25}, "explain": True}
    first = roster.assign(given[:1], **options)
    roster.assign(given[1:], lease=30, **options)
    holds = roster.list_holds()
    assert (holds[2].task_name, holds[2].better_busy) == ("Ünï", True)
    assert holds[0].score == first.scores[0, 0]
    stored = json.dumps([dataclasses.asdict(hold) for hold in holds], allow_nan=False)
    other = rt.roster(AGENTS)
    other.set_time(105)
    other.restore_holds(Hold(**each) for each in json.loads(stored))
    assert other.list_holds() == holds
    assert [hold.age for hold in other.list_holds()] == [5, 5, 5]
    assert list(other.assign(given, **options)) == list(roster.assign(given, **options))


def test_a_hold_needs_only_a_task_and_an_agent(roster):
    roster.restore_holds([Hold("t", "w1"), Hold(np.int64(4), "w1", lease=10), Hold(None, "w1")])
    assert [(each.task, each.taken_at, each.expires_at) for each in roster.list_holds()] == [
        ("t", 100, None),
        (4, 100, 110),
        (None, 100, None),
    ]
    assert (roster.agent("w1").held, roster.holds()) == (3, {"t": "w1", 4: "w1"})


def test_expired_holds_that_nobody_takes_are_counted(rt):
    roster = rt.roster({"embedding": [1, 0]})
    batch = trivet.Tasks(np.ones((1000, 2)), ids=range(1000))
    for now in range(21):
        roster.set_time(now)
        roster.assign(batch, lease=1)
    expired = roster.take_expired()
    assert len(expired) >= 4096
    assert 0 < expired.missed == 20_000 - len(expired)


def test_the_default_clock_is_the_system_s(roster):
    roster.set_time(None)
    assert time.time() - 1 <= roster.time <= time.time() + 1


def test_a_roster_of_texts_keeps_its_clock_and_holds_when_it_is_encoded(rt):
    roster = rt.roster({"id": "a", "text": "refund my payment"})
    roster.set_time(5)
    roster.restore_holds(Hold("t", "a", lease=1))
    roster.assign({"id": "u", "text": "refund me"}, lease=2)
    assert [hold.expires_at for hold in roster.list_holds()] == [6, 7]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda r: r.assign(tasks("u"), lease=0), ArgumentError, "must be over 0"),
        (lambda r: r.assign(tasks("u"), lease="30"), WrongTypeError, "lease: expected a number"),
        (lambda r: r.assign(tasks("u"), lease=True), WrongTypeError, "lease: expected a number"),
        (lambda r: r.assign(tasks("u"), lease=10**400), ArgumentError, "lease: .* too large"),
        (lambda r: r.assign(tasks("u"), margin=-1), ArgumentError, "must be 0 or more"),
        (lambda r: r.assign(tasks("u"), margin=math.nan), ArgumentError, "margin: .* NaN"),
        (lambda r: r.renew("t", lease=0), ArgumentError, "must be over 0"),
        (lambda r: r.renew("t", lease=-1), ArgumentError, "must be over 0"),
        (lambda r: r.renew("t", token=[1, 2]), ArgumentError, "each of 1 tasks, got 2"),
        (lambda r: r.release(["t", "u"], token=1), ArgumentError, "each of 2 tasks, got 1"),
        (lambda r: r.release("t", token=None), WrongTypeError, "a token is an integer"),
        (lambda r: r.renew("t", token=None), WrongTypeError, "a token is an integer"),
        (lambda r: r.release("t", token=1.0), WrongTypeError, "a token is an integer"),
        (lambda r: r.release("t", token="1"), WrongTypeError, "a token is an integer"),
        (lambda r: r.release("t", token=[None]), WrongTypeError, "a token is an integer"),
        (lambda r: r.release("t", token=np.True_), WrongTypeError, "a token is an integer"),
        (lambda r: r.release("t", token=-1), ArgumentError, "a token must be from 0"),
        (lambda r: r.set_time(math.nan), ArgumentError, "NaN"),
        (lambda r: r.set_time(math.inf), ArgumentError, "past the limit"),
        (lambda r: r.restore_holds(r.holds()), WrongTypeError, "hold 0: expected a trivet.Hold"),
        (lambda r: r.restore_holds(Hold("u", "w0", 2**63)), ArgumentError, "token"),
        (lambda r: r.restore_holds(Hold("u", "w0", lease="1")), WrongTypeError, "lease"),
        (lambda r: r.restore_holds(Hold("u", "w9")), trivet.NotFoundError, "w9"),
        (
            lambda r: r.restore_holds([Hold("u", "w0"), Hold("t", "w0")]),
            trivet.ExistsError,
            "hold 1: .* has a hold already",
        ),
    ],
)
def test_bad_input_changes_nothing(roster, call, kind, message):
    roster.assign(tasks("t"), lease=30)
    before = roster.list_holds()
    with pytest.raises(kind, match=message):
        call(roster)
    assert (roster.list_holds(), roster.time) == (before, 100)
