"""Tables go from files and to them without a second copy of their vectors."""

import numpy as np
import pytest
import trivet

COUNT, DIMENSION = 3000, 1024  # three batches


@pytest.fixture
def vectors(random):
    return random.standard_normal((COUNT, DIMENSION), np.float32)


def test_each_batch_of_a_file_gets_its_own_labels(rt, tmp_path, vectors):
    vectors[[5, 2500]] = 0
    np.save(tmp_path / "rows.npy", vectors)
    numbers = np.arange(COUNT)
    with pytest.warns(UserWarning, match=f"2 of {COUNT}"):
        table = rt.table(
            tmp_path / "rows.npy",
            ids=numbers + 10,
            names=map(str, numbers),
            tags=([f"t{n}"] for n in numbers),
            attributes={"n": numbers},
        )
    for row in (0, 1030, COUNT - 1):
        own = trivet.Filter(require=f"t{row}", ranges={"n": (row, row)})
        result = table.search(vectors[row], k=1, filter=own)
        assert (result.ids[0, 0], result.names[0, 0]) == (row + 10, str(row))
        assert result.scores[0, 0] == pytest.approx(1)


def test_a_bad_row_has_its_number_in_the_file(rt, tmp_path, vectors):
    vectors[2500, 3] = np.nan
    np.save(tmp_path / "rows.npy", vectors)
    with pytest.raises(trivet.Error, match="row 2500"):
        rt.table(tmp_path / "rows.npy", names=map(str, range(COUNT)))


def test_the_peak_memory_is_near_the_tables(run_script, tmp_path, vectors):
    np.save(tmp_path / "rows.npy", np.tile(vectors, (10, 1)))
    saved = str(tmp_path / "saved")
    for making in (f"table({str(tmp_path / 'rows.npy')!r})", f"load_table({saved!r})"):
        growth = run_script(f"""
            def peak():
                with open("/proc/self/status") as status:
                    return 1024 * int(status.read().split("VmHWM:")[1].split()[0])

            rt = trivet.Runtime("cpu", threads=1)
            before = peak()
            rt.{making}.save({saved!r})
            print(peak() - before)
        """)
        # The table itself has a byte for the screen beside each number's four.
        assert int(growth) < 1.7 * 10 * vectors.nbytes
