import asyncio
import gc
import sys

import numpy as np
import pytest
import trivet

STEPS = "rot90,flipud,gt:5"


def by_numpy(grid):
    return (np.flipud(np.rot90(grid)) > 5).astype(np.uint8)


def assert_same(found, expected):
    assert [(each.dtype, each.shape, each.tolist()) for each in found] == [
        (np.uint8, each.shape, each.tolist()) for each in expected
    ]


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i4", "i8", "u8", "f2", "f8", "?"])
def test_any_type_and_strides(rt, random, dtype):
    block = random.integers(0, 128, (4, 21, 19)).astype(dtype)
    for view in block, block[::-1, ::2, ::-1], block.transpose(2, 1, 0), block[:0], block[:, :0]:
        turned = np.rot90(view, axes=(1, 2))
        assert_same([rt.grids(view, "rot90")], [turned.astype(int)])
        assert_same(rt.grids(list(view), "rot90"), turned.astype(int))
    assert_same([rt.grids(block[1], "transpose")], [block[1].T.astype(int)])


def test_mixed_shapes_in_any_container(rt, random):
    grids = [random.integers(0, 10, shape) for shape in random.integers(1, 31, (30, 2))]
    grids[3] = grids[3].astype(np.uint8)
    expected = [by_numpy(grid) for grid in grids]
    for given in grids, iter(grids), [g.tolist() for g in grids], np.array(grids, dtype=object):
        assert_same(rt.grids(given, STEPS), expected)
    assert rt.grids([], STEPS) == []


def test_what_converts_to_an_array_stays_one(rt):
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return np.arange(6).reshape(1, 2, 3)

    assert rt.grids(Tensor(), "fliplr").tolist() == [[[2, 1, 0], [5, 4, 3]]]


def test_steps_as_a_list_with_tables(rt):
    grid = np.array([[0, 1, 2, 5]])
    assert rt.grids(grid, ["fliplr", {1: 5, 5: 1}]).tolist() == [[1, 2, 5, 0]]
    assert rt.grids(grid, {2: 255}).tolist() == [[0, 1, 255, 5]]
    assert rt.grids(grid, [np.array([9, 8, 7]), [0], {}, []]).tolist() == [[9, 8, 7, 5]]
    assert rt.grids(grid, []).tolist() == grid.tolist()


def test_results_own_their_memory_and_inputs_are_let_go(rt):
    grid = np.full((2, 3), 7, np.uint8)
    references = sys.getrefcount(grid)
    report = trivet.Report()
    last = rt.grids([grid, grid], "", report=report)[1]
    gc.collect()
    rt.grids([grid * 0, grid * 0], "")
    last[0, 0] = 1
    assert last.tolist() == [[1, 7, 7], [7, 7, 7]]
    assert (grid.min(), sys.getrefcount(grid), report.device) == (7, references, "cpu")


@pytest.mark.parametrize("value", [-1, 256, 2**63, 0.5, np.nan])
@pytest.mark.parametrize("column", [0, 8])
def test_a_value_that_is_no_byte_is_named(rt, value, column):
    block = np.zeros((3, 4, 9), np.array(value).dtype)
    block[2, 3, column] = value
    for given in block, list(block):
        with pytest.raises(trivet.ArgumentError, match=f"grid 2, row 3, column {column}"):
            rt.grids(given, STEPS)


@pytest.mark.parametrize(
    ("grids", "steps", "failure", "phrase"),
    [
        ([[1, 2], [3, 4]], STEPS, trivet.ArgumentError, "a single grid goes in a list"),
        (np.zeros((1, 1, 1, 1)), STEPS, trivet.ArgumentError, "2 or 3 axes"),
        ([[["a"]]], STEPS, TypeError, "real numbers"),
        (7, STEPS, TypeError, "iterable"),
        ([np.broadcast_to(0, (10**6, 10**6))], STEPS, trivet.LimitError, "1024"),
        ([], "rot45", trivet.ArgumentError, "no such step"),
        ([], [{1: 256}], trivet.ArgumentError, "0 to 255"),
        ([], [[0.5]], TypeError, "integer"),
        ([], [1, 2], TypeError, "a step is"),
    ],
)
def test_refusals(rt, grids, steps, failure, phrase):
    with pytest.raises(failure, match=phrase):
        rt.grids(grids, steps)


@pytest.mark.parametrize("borrow_inputs", [False, True])
def test_through_a_queue(rt, random, borrow_inputs):
    blocks = [random.integers(0, 10, (3, 4, side), np.uint8) for side in range(1, 40)]
    report = trivet.Report()

    async def run():
        async with rt.queue(borrow_inputs=borrow_inputs) as queue:
            return await asyncio.gather(
                *(queue.grids(block.tolist(), STEPS) for block in blocks[1:]),
                queue.grids(blocks[0], STEPS, report=report),
            )

    for found, block in zip(asyncio.run(run()), [*blocks[1:], blocks[0]], strict=True):
        assert_same(found, map(by_numpy, block))
    assert report.device == "cpu"
