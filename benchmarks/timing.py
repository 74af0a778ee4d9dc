"""Time whole processes, and make the tables that they run on."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

CAUSALCLI = [Path(sys.executable).with_name("causalcli")]
PEER_RUNNER = Path(__file__).with_name("run_peer.py")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __add__(self, other):
        return Cost(
            self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, max(self.megabytes, other.megabytes)
        )


class RunError(Exception):
    pass


def timed(*command, limit=3600):
    """The wall time, CPU time and peak memory of one process."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors)
        timer = threading.Timer(limit, os.kill, [process.pid, signal.SIGKILL])
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RunError(f"over {limit} s" if seconds >= limit else errors.read().decode().strip()[-300:])
    return Cost(
        seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def simulated(folder, rows, covariates=20, levels=5, seed=1, suffix="parquet"):
    """A table of the `confounded` scenario, kept in `folder` between runs."""
    path = Path(folder, f"{rows}x{covariates}x{levels}-{seed}.{suffix}")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        knobs = ["--rows", rows, "--covariates", covariates, "--levels", levels, "--seed", seed]
        timed(*CAUSALCLI, "simulate", "confounded", *knobs, "-o", path)
    return path
