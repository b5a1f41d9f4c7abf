import pytest
import trivet

from bench import grids


def test_every_row_is_right_and_a_wrong_one_is_noticed():
    with trivet.Runtime("cpu") as runtime:
        rows = list(grids.rows(3))
        assert all(grids.compare(runtime, row, 0).endswith("| cpu |") for row in rows)
        with pytest.raises(SystemExit, match="differs from NumPy"):
            grids.compare(runtime, grids.Row("", rows[0].draw, "rot90,gt:5"), 0)
