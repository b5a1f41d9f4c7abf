import pytest
import trivet
from trivet import ProbeTask


@pytest.mark.parametrize(
    "task", [ProbeTask(), ProbeTask("on_device", 37, copies=3), ProbeTask(order=48)]
)
def test_a_task_is_checked_and_timed(task):
    with trivet.Runtime("cpu", fallback=False) as rt:
        probe = rt.probe(bytes=1000, order=64)
        assert probe.check(task) is True
        assert probe.time(task, 3).shape == (3,)
    with pytest.raises(trivet.ClosedError):
        probe.check(task)


@pytest.mark.parametrize(
    ("task", "refusal"),
    [
        (ProbeTask("to_device", 8), trivet.UnsupportedError),
        (ProbeTask(order=16, use_blas=True), trivet.UnsupportedError),
        (ProbeTask("on_device", 501, copies=2), trivet.LimitError),
        (ProbeTask(order=80), trivet.LimitError),
        (ProbeTask("on_device", 8, host="gathered"), trivet.ArgumentError),
        (ProbeTask("sideways", 8), trivet.ArgumentError),
    ],
)
def test_refusals(task, refusal):
    with trivet.Runtime("cpu", fallback=False) as rt, pytest.raises(refusal):
        rt.probe(bytes=1000, order=64).check(task)


def test_a_meter_needs_a_device(rt):
    with pytest.raises(trivet.NotFoundError):
        rt.meter("abacus:0")


def test_a_meter_counts_upwards(rt):
    try:
        meter = rt.meter("cpu")
    except trivet.UnavailableError as reason:
        pytest.skip(str(reason))
    assert meter.source in ("rapl", "hwmon")
    assert 0 <= meter.read() <= meter.read()
