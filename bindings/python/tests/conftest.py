import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import trivet

# For tiny_encoders and mock_hub, which the library's and the program's tests use too.
sys.path += [str(Path(__file__).parents[3] / "tests" / name) for name in ("encoder", "cli/texts")]
import tiny_encoders


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny encoder, which has prompts."""
    prompts = {"query": "query: ", "document": "passage: "}
    return tiny_encoders.write(tmp_path_factory.mktemp("tiny"), prompts=prompts)


@pytest.fixture(scope="session", autouse=True)
def _offline_cache(tmp_path_factory):
    """No test reaches the real hub. The default encoder is a tiny one, in a cache of their own."""
    home = tmp_path_factory.mktemp("huggingface")
    entry = home / "hub" / f"models--{trivet.DEFAULT_ENCODER.replace('/', '--')}"
    commit = "1" * 40
    tiny_encoders.write(entry / "snapshots" / commit, width=128, seed=5)
    (entry / "refs").mkdir()
    (entry / "refs/main").write_text(commit)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("HF_", "HUGGINGFACE_", "HUGGING_FACE_")):
                patch.delenv(name)
        patch.setenv("HF_HOME", str(home))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture
def rt():
    with trivet.Runtime("cpu", threads=2) as runtime:
        yield runtime


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def program(tmp_path):
    """Runs a command, with each keyword as a file of that name. Returns its lines of JSON.

    Their numbers are read as float32, as the scores of picks are, unless `as_float32` is false.
    """

    def run(*arguments, as_float32=True, **files):
        for name, records in files.items():
            (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        command = [os.environ["TRIVET"], *arguments, "--backend=cpu"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert all(line.startswith("trivet: ") for line in done.stderr.splitlines())
        parse = (lambda text: float(np.float32(text))) if as_float32 else float
        return [json.loads(line, parse_float=parse) for line in done.stdout.splitlines()]

    return run


@pytest.fixture
def run_script(tmp_path):
    """Runs Python code in a process of its own, which must end cleanly. Returns what it printed."""

    def run(code, imports="import numpy as np, trivet\n"):
        script = tmp_path / "script.py"
        script.write_text(imports + textwrap.dedent(code))
        command = [sys.executable, "-X", "dev", "-W", "ignore::DeprecationWarning", script]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
