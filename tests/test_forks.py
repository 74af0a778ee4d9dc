"""Copies of the process share a list of jobs, and nothing is lost or left behind when one of them goes wrong."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PREAMBLE = """
import os, signal, time
from functools import partial
from causalcli import workers
workers.allow_forks()
parent = os.getpid()
"""


def started(body):
    """In a process of its own, as the command line is."""
    script = f"{PREAMBLE}\nwith workers.budget(2):\n" + "".join(f"    {line}\n" for line in body)
    return subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_copy_works_while_the_parent_does_its_own_and_results_keep_their_order():
    process = started(
        [
            "read, write = os.pipe()",
            "job = lambda i: (os.write(write, b'x'), i, os.getpid() != parent)[1:]",
            "found = workers.compute([partial(job, i) for i in range(300)], meanwhile=lambda: os.read(read, 1))",
            "print([i for i, _ in found] == list(range(300)), found[0][1], workers.jobs())",
        ]
    )
    assert process.communicate(timeout=60) == ("True True 2\n", "")


def test_the_job_of_a_copy_that_is_killed_is_done_again():
    process = started(
        [
            "read, write = os.pipe()",
            "job = lambda: 7 if os.getpid() == parent else (os.write(write, b'x'), os.kill(os.getpid(), 9))",
            "print(workers.compute([job, job], meanwhile=lambda: os.read(read, 1)))",
        ]
    )
    assert process.communicate(timeout=60) == ("[7, 7]\n", "")


def test_an_error_in_a_copy_is_raised_once_in_the_parent():
    process = started(
        ["read, write = os.pipe()", "workers.compute([lambda: os.write(write, b'x') / 0], lambda: os.read(read, 1))"]
    )
    assert process.communicate(timeout=60)[1].count("ZeroDivisionError") == 1


def test_a_copy_ends_with_a_parent_that_is_killed():
    process = started(["workers.compute([lambda: (print(os.getpid()), time.sleep(100))], lambda: time.sleep(100))"])
    assert int(process.stdout.readline()) != process.pid
    process.kill()
    assert process.communicate(timeout=30) == ("", "")  # The pipes stay open for as long as the copy lives.
