import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

# On this machine alone, with more ranks than cores, and perhaps as root.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
PATIENCE = 120


class Job:
    def __init__(self, words, stdin=None):
        # Launchers that start together race to make the folder that they would share.
        self.scratch = tempfile.TemporaryDirectory()
        self.process = subprocess.Popen(
            [str(word) for word in words],
            stdin=subprocess.PIPE if stdin is None else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"TMPDIR": self.scratch.name},
        )

    def pids(self):
        """By rank."""
        listed = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(self.process.pid)])
        return {
            int(re.search(rb"_COMM_WORLD_RANK=(\d+)", environment)[1]): pid
            for pid in map(int, listed.split())
            if (environment := Path(f"/proc/{pid}/environ").read_bytes())
        }

    def finish(self):
        try:
            self.output, errors = self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.terminate()
        self.scratch.cleanup()
        self.status, self.errors = self.process.returncode, errors.decode()
        self.said = [line for line in self.errors.splitlines() if line.startswith("trivet: ")]
        return self

    def ok(self):
        assert self.finish().status == 0, self.errors
        return self


class Cluster:
    """Runs both programs, on the CPU unless told otherwise, in a folder of its own."""

    def __init__(self, build, folder):
        self.build = build
        self.folder = folder

    def program(self, name):
        """Libtool's wrapper script takes longer than most commands do."""
        path = self.build / name
        wrapped = path.parent / ".libs" / path.name
        return wrapped if wrapped.exists() else path

    def launch(self, *words, stdin=None):
        return Job(["mpirun", *words], stdin)

    def words(self, name, line):
        command, *options = line.split()
        return [self.program(name), command, "--backend=cpu", *options]

    def alone(self, line, stdin=None):
        return Job(self.words("trivet", line), stdin)

    def start(self, ranks, line, *launcher, stdin=None):
        return self.launch("-n", ranks, *launcher, *self.words("trivet-mpi", line), stdin=stdin)

    def same(self, line, ranks=(1, 2, 3), piped=os.devnull):
        """Each number of ranks prints what trivet does, and says the same. Returns the output."""
        jobs = []
        for count in (0, *ranks):
            with open(piped, "rb") as stdin:
                jobs.append(
                    self.start(count, line, stdin=stdin) if count else self.alone(line, stdin)
                )
        due, *found = (job.ok() for job in jobs)
        assert due.output
        for job in found:
            assert job.output == due.output
            assert job.said == due.said
        return due.output

    def write_lines(self, name, records):
        (self.folder / name).write_text("".join(json.dumps(each) + "\n" for each in records))

    def write_model(self, name, inputs, outputs):
        weights = np.random.default_rng(3).normal(size=(outputs, inputs)).astype(np.float32)
        save_file({"0.weight": weights}, name)
        return f"--model {name} --activations tanh"


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    build = Path(os.environ["TRIVET_BUILD"])
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build / ".libs"), prepend=os.pathsep)
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return Cluster(build, tmp_path)


@pytest.fixture
def random():
    return np.random.default_rng(7)
