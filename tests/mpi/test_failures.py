"""A bad file or a lost rank ends the job with one error, and leaves the output file as it was."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from xxhash import xxh3_64_intdigest

ROWS = 30
SEARCH = "search --queries q.npy --table"


@pytest.fixture(autouse=True)
def rows(cluster, random):
    values = random.normal(size=(ROWS, 4)).astype(np.float32)
    np.save("t.npy", values)
    np.save("q.npy", values[:2])
    Path("y.npy").write_text("old")
    cluster.write_lines("tasks.jsonl", [{"embedding": [1, 0, 0, 0]}])
    return values


def expect_failure(cluster, start, status=1):
    before = sorted(cluster.folder.iterdir())
    job = start().finish()
    assert job.status == status, job.errors
    assert not job.output
    assert sorted(cluster.folder.iterdir()) == before
    assert Path("y.npy").read_text() == "old"
    (error,) = (line for line in job.said if "ran on" not in line)
    return error


def expect_trivets_error(cluster, line, rank, status=1):
    due = expect_failure(cluster, lambda: cluster.alone(line), status)
    found = expect_failure(cluster, lambda: cluster.start(3, line), status)
    assert found == (due.replace("trivet:", f"trivet: rank {rank}:") if rank else due)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (f"{SEARCH} missing.npy", 1),
        (f"{SEARCH} cut.npy", 1),
        ("search --table t.npy --queries cut.npy", 1),
        (f"{SEARCH} t.npy --colour", 2),
        (f"{SEARCH} t.npy --max-distance 1", 2),
        (f"{SEARCH} t.npy --backend abacus", 2),
    ],
)
def test_what_every_rank_sees_is_said_once(cluster, line, status):
    Path("cut.npy").write_bytes(Path("t.npy").read_bytes()[:-3])
    expect_trivets_error(cluster, line, 0, status)


def test_the_lowest_bad_shard_is_named(cluster, rows):
    rows[15, 1], rows[25, 0] = np.nan, np.inf
    np.save("t.npy", rows)
    expect_trivets_error(cluster, f"{SEARCH} t.npy", 1)


@pytest.mark.parametrize(
    "line", [f"{SEARCH} t.jsonl", "route --tasks tasks.jsonl --agents t.jsonl"]
)
@pytest.mark.parametrize(
    ("change", "rank"), [({"embedding": [1, np.nan, 3, 4]}, 2), ({"id": 4}, 0)]
)
def test_a_bad_record_or_an_id_of_another_shard(cluster, rows, line, change, rank):
    records = [{"id": i, "embedding": row} for i, row in enumerate(rows.tolist())]
    records[20] |= change
    cluster.write_lines("t.jsonl", records)
    expect_trivets_error(cluster, line, rank)


def test_a_bad_row_after_some_output_was_written(cluster):
    inputs = np.ones((70_000, 3), np.float32)
    inputs.view(np.int32)[:, 0] = 2
    inputs.view(np.int32)[-1, 0] = 5
    inputs.tofile("x.fvecs")
    model = cluster.write_model("m", 2, 1)
    expect_trivets_error(cluster, f"predict {model} --input x.fvecs --output y.npy", 2)


def test_a_saved_file_with_one_changed_vector(cluster):
    cluster.alone("save --table t.npy --output saved").ok()
    content = bytearray(Path("saved").read_bytes())
    content[-40] ^= 1
    Path("saved").write_bytes(content)
    expect_trivets_error(cluster, f"{SEARCH} saved", 0)


def test_a_saved_file_that_repeats_an_id_across_shards(cluster):
    cluster.alone("save --table t.npy --output saved").ok()
    with safe_open("saved", "np") as file:
        metadata, names = file.metadata(), file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
    seed = xxh3_64_intdigest(f"ids U64 {ROWS}".encode())
    checksum = int(metadata["trivet.checksum"], 16)
    checksum -= xxh3_64_intdigest(tensors["ids"].tobytes(), seed)
    tensors["ids"][-1] = 0
    checksum += xxh3_64_intdigest(tensors["ids"].tobytes(), seed)
    save_file(tensors, "saved", metadata | {"trivet.checksum": f"{checksum % 2**64:016x}"})
    assert "repeats the id 0" in expect_failure(
        cluster, lambda: cluster.start(2, f"{SEARCH} saved")
    )


def test_a_table_in_a_pipe(cluster):
    assert "not a pipe" in expect_failure(cluster, lambda: cluster.start(2, f"{SEARCH} -"))


@pytest.mark.parametrize(("has_copy", "words"), [(False, "cannot open"), (True, "the same file")])
def test_a_rank_that_sees_other_files(cluster, rows, has_copy, words):
    Path("other").mkdir()
    if has_copy:
        np.save("other/t.npy", rows[:-1])
    rank = ["-n", 1, *cluster.words("trivet-mpi", f"{SEARCH} t.npy")]
    other = ["--wdir", cluster.folder / "other", *rank]
    error = expect_failure(cluster, lambda: cluster.launch(*rank, ":", *other))
    assert error.startswith("trivet: rank 1: t.npy: ")
    assert words in error


@pytest.mark.parametrize(
    ("rank", "loss", "words"),
    [
        (0, signal.SIGKILL, "process rank 0"),
        (2, signal.SIGKILL, "process rank 2"),
        (1, signal.SIGSTOP, "trivet: rank 1 is lost"),
    ],
)
def test_a_lost_rank(cluster, rank, loss, words):
    model = cluster.write_model("m", 2, 1)
    before = sorted(cluster.folder.iterdir())
    job = cluster.start(3, f"predict {model} --input - --output y.npy --rank-timeout 4")
    job.process.stdin.write(b"[1, 2]\n" * 10)
    job.process.stdin.flush()
    # The output file is open by now, and more input could still come.
    assert b"ran on cpu" in job.process.stderr.readline()
    os.kill(job.pids()[rank], loss)
    job.process.wait(120)
    assert job.finish().status != 0
    assert job.errors.count(words) == 1
    assert sorted(cluster.folder.iterdir()) == before
    assert Path("y.npy").read_text() == "old"


@pytest.mark.parametrize("victim", ["rank", "mpirun"])
def test_input_that_an_ending_job_closes_is_not_complete(cluster, monkeypatch, victim):
    """By default, mpirun closes standard input a second before it ends the ranks."""
    monkeypatch.delenv("OMPI_MCA_odls_base_sigkill_timeout")
    job = cluster.start(2, f"predict {cluster.write_model('m', 2, 1)} --input - --output y.npy")
    job.process.stdin.write(b"[1, 2]\n")
    job.process.stdin.flush()
    assert b"ran on cpu" in job.process.stderr.readline()
    if victim == "rank":
        os.kill(job.pids()[1], signal.SIGKILL)
    else:
        job.process.terminate()
    job.process.wait(120)
    assert job.finish().status != 0
    assert Path("y.npy").read_bytes() == b"old"


def test_an_output_that_fails_at_the_last(cluster):
    line = f"predict {cluster.write_model('m', 4, 1)} --input t.npy --output /dev/full"
    job = cluster.start(2, line).finish()
    assert job.status == 1
    assert "No space left" in job.said[-1]
