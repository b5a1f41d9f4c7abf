"""A process for each library.

A worker is suspended between requests, so that its spinning threads cannot slow the next side. Each
library needs its own process because it reads its thread count and instruction set as it loads. A
crash then also loses only one measurement.
"""

import contextlib
import importlib
import os
import re
import signal
import subprocess
import sys
import traceback
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from .work import AbsentError

AVX2_ONLY = {
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL "
    "AVX512_ICL AVX512_SPR",
}


class WorkerError(RuntimeError):
    """A request ended its process, or took too long."""


def processor_fact(name: str) -> str:
    """A line of /proc/cpuinfo, or "" if there is none."""
    found = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def _best_core_type() -> dict[str, str]:
    """FAISS ships an old OpenBLAS, which picks far slower kernels on a new processor."""
    flags = set(processor_fact("flags").split())
    if flags >= {"avx512f", "avx512bw", "avx512dq", "avx512vl"}:
        return {"OPENBLAS_CORETYPE": "SkylakeX"}
    return {"OPENBLAS_CORETYPE": "Haswell"} if flags >= {"avx2", "fma"} else {}


def _environment(library: str, threads: int, avx2: bool) -> dict[str, str]:
    # A machine may set these to keep OpenBLAS to older kernels, which would be unfair to peers.
    unset = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        # The checker spreads its own work over threads.
        environment[name] = "1" if library == "checker" else str(threads)
    if library == "faiss":
        environment |= _best_core_type()
    paths = [str(Path(__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return environment | (AVX2_ONLY if avx2 else {})


class Worker:
    """Runs functions of this package, named as "module.function"."""

    def __init__(self, library: str, threads: int, avx2: bool, timeout: float) -> None:
        self.timeout = timeout
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=_environment(library, threads, avx2),
                pass_fds=[theirs.fileno()],
                stdout=sys.stderr,
                # The kernel sends SIGHUP to a suspended group that loses its parent.
                process_group=0,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, function: str, *arguments: object) -> None:
        self._process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # `receive` says how it ended
            self._connection.send((function, arguments))

    def receive(self) -> Any:
        try:
            if not self._connection.poll(self.timeout):
                self.close()
                raise WorkerError(f"no answer in {self.timeout:g} s")
            result = self._connection.recv()
        except (EOFError, ConnectionError):
            raise WorkerError(f"its process ended with status {self._process.wait()}") from None
        self._process.send_signal(signal.SIGSTOP)
        if isinstance(result, Exception):
            raise result
        return result

    def call(self, function: str, *arguments: object) -> Any:
        self.send(function, *arguments)
        return self.receive()

    def close(self) -> None:
        """Lets the process exit by itself, so that drivers shut down cleanly. Kills it if stuck."""
        self._connection.close()
        self._process.send_signal(signal.SIGCONT)
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _answer(function: str, arguments: tuple[object, ...]) -> object:
    module, name = function.rsplit(".", 1)
    try:
        return getattr(importlib.import_module(f"{__package__}.{module}"), name)(*arguments)
    except ModuleNotFoundError as error:
        return AbsentError(f"{error.name} is not installed")
    except AbsentError as error:
        return error
    except Exception as error:
        traceback.print_exc()
        return RuntimeError(f"{type(error).__name__}: {error}".splitlines()[0])


def _serve(connection: Connection) -> None:
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            connection.send(_answer(*connection.recv()))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
