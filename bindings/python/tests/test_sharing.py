import pytest
import trivet


def test_several_devices_give_one_devices_answer(run_script, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    printed = run_script(
        """
        rows = np.random.default_rng(1).standard_normal((9000, 42), np.float32)
        due = trivet.Runtime("cpu").table(rows).search(rows[:1], k=5)
        try:
            rt = trivet.Runtime(device=["opencl:0", "opencl:1"], device_memory_bytes=1 << 20)
        except trivet.UnavailableError:
            raise SystemExit from None
        found = rt.table(rows).search(rows[:1], k=5)
        assert (found.ids == due.ids).all() and (found.scores == due.scores).all()
        print(found.device, found.reason)
        """
    )
    if not printed:
        pytest.skip("there are not two OpenCL devices")
    assert printed == "opencl:0,opencl:1,cpu no_memory\n"


@pytest.mark.parametrize(
    ("option", "cause"), [("always_shard", "sharding"), ("even_shares", "sharing evenly")]
)
def test_ways_of_sharing_need_several_devices(option, cause):
    with pytest.raises(trivet.ArgumentError, match=cause):
        trivet.Runtime("cpu", **{option: True})
    with trivet.Runtime("cpu", device="all", **{option: True}) as rt:
        assert rt.table([[1.0, 0.0]]).search([[1.0, 0.0]], k=1).device == "cpu"
