"""The program as a real process: pipes, signals, a terminal and a full disk."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from running import succeed

pty = pytest.importorskip("pty")

PROGRAM = [sys.executable, "-m", "causalcli"]
SAMPLE = Path(__file__).parent.parent / "sample_data" / "campaign.csv"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
PRINTERS = ["simulate linear", "simulate --list", "simulate --help"]


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **PIPES | options) as process:
        try:
            yield process
        finally:
            process.kill()


def on_terminal(*args, **environment):
    """All that the program writes to an 80-column terminal."""
    screen, terminal = pty.openpty()
    shown = b""
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "COLUMNS": "80"} | environment
    with started(*PROGRAM, *args, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while piece := os.read(screen, 4096):
                shown += piece
        os.close(screen)
        assert process.wait() == 0, shown
    return shown.decode()


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_loads_no_numpy(flag):
    ran = subprocess.run([sys.executable, "-X", "importtime", *PROGRAM[1:], flag], **PIPES, check=True)
    assert b"typer" in ran.stderr and b"numpy" not in ran.stderr


@pytest.mark.parametrize("args", PRINTERS)
def test_closed_pipe_is_silent(args):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([*PROGRAM, *args.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (141, b"")


def test_a_fit_whose_summary_nobody_reads_keeps_its_model(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    flags = ["-x", "all", "--learner", "linear", "--no-summary", "-o", tmp_path / "model.pkl"]
    ran = subprocess.run([*PROGRAM, "fit", SAMPLE, *flags], stdout=writer)
    os.close(writer)
    assert ran.returncode == 141 and succeed("inspect", tmp_path / "model.pkl")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("args", PRINTERS)
def test_full_standard_output_is_one_message(args):
    with Path("/dev/full").open("wb") as full:
        ran = subprocess.run([*PROGRAM, *args.split()], stdout=full, stderr=subprocess.PIPE)
    assert ran.returncode == 1 and b"No space left" in ran.stderr and len(ran.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("closed", "output", "code"), [(">&-", "t.csv", 0), ("<&- >&- 2>&-", "t.csv", 0), (">&-", "-", 2)]
)
def test_a_closed_stream_fails_only_a_job_whose_rows_would_go_there(tmp_path, closed, output, code):
    command = [*PROGRAM, "simulate", "linear", "--rows", "9", "-o", output]
    ran = subprocess.run(["sh", "-c", f'exec "$@" {closed}', "-", *command], cwd=tmp_path, **PIPES)
    assert (ran.returncode, len(ran.stderr.splitlines())) == (code, bool(code))
    assert [len(path.read_text().splitlines()) for path in tmp_path.iterdir()] == ([] if code else [10])


@pytest.mark.parametrize(("flags", "tracebacks"), [([], 0), (["--debug"], 3)])
def test_libraries_print_tracebacks_only_with_debug(flags, tracebacks):
    script = """
import logging, threading, weakref
from causalcli.cli.main import main
from causalcli.simulation import catalogue

def find(name, find=catalogue.find):
    logging.getLogger("library").error("Traceback")
    weakref.finalize(set(), lambda: 1 / 0)
    (thread := threading.Thread(target=lambda: 1 / 0)).start()
    thread.join()
    return find(name)

catalogue.find = find
main()
"""
    ran = subprocess.run([sys.executable, "-c", script, "simulate", "linear", "--rows", "9", *flags], **PIPES)
    assert (ran.returncode, ran.stderr.count(b"Traceback")) == (0, tracebacks)


def test_disk_that_fills_leaves_the_earlier_file(tmp_path):
    (output := tmp_path / "out.csv").write_text("earlier")
    ran = subprocess.run(
        ["sh", "-c", 'ulimit -f 64; exec "$@"', "-", *PROGRAM, "simulate", "egs", "-o", output], **PIPES
    )
    assert ran.returncode == 1 and b"Cannot write" in ran.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_a_long_native_call_and_removes_the_draft(tmp_path, number):
    (output := tmp_path / "out.csv").write_text("earlier")
    script = """
import hashlib, os, sys
from causalcli.cli.process import supervise
from causalcli.tables.atomic import replacing

def work():
    vars(os).pop("O_TMPFILE", None)  # As on a system where a draft needs a name.
    with replacing(sys.argv[1]):
        print("writing", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

supervise(work)
"""
    with started(sys.executable, "-c", script, output) as process:
        assert process.stdout.readline() == b"writing\n" and len([*tmp_path.iterdir()]) == 2
        process.send_signal(number)
        assert (process.wait(timeout=2), process.stderr.read()) == (128 + number, b"")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_terminated_fit_leaves_the_earlier_model(tmp_path):
    (model := tmp_path / "model.pkl").write_text("earlier")
    endless = "--learner", "s", "--param", "n_estimators=1000000"
    with started(*PROGRAM, "fit", SAMPLE, "-x", "all", *endless, "-o", model, "-v") as process:
        assert any(b"Fitting outcome" in line for line in process.stderr)
        process.terminate()
        assert process.wait(timeout=2) == 143
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_commands_chain_in_a_pipe_whose_reader_leaves_early(tmp_path):
    model = tmp_path / "model.pkl"
    succeed("fit", SAMPLE, "-x", "all", "--learner", "linear", "--no-summary", "-o", model)
    with (
        started(*PROGRAM, "simulate", "campaign", "-q") as source,
        started(*PROGRAM, "predict", "-", "-m", model, stdin=source.stdout) as process,
    ):
        assert process.stdout.readline().endswith(b",cate_call,cate_coupon,cate_email\n")
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


def test_terminal_gets_bars_and_a_pipe_gets_none(tmp_path):
    args = "simulate", "egs", "--rows", "100", "-o", tmp_path / "out.csv"
    shown = on_terminal(*args)
    assert "Writing rows" in shown and "\x1b[38;5;" in shown
    assert shown.rfind("\x1b[?25h") > shown.rfind("\x1b[?25l")  # The cursor is left showing.
    plain = on_terminal(*args, NO_COLOR="1")
    assert "Writing rows" in plain and "\x1b[38;" not in plain and "\x1b[1m" not in plain
    piped = subprocess.run([*PROGRAM, *args], **PIPES, env=os.environ | {"FORCE_COLOR": "1"}, check=True)
    assert piped.stderr == b"" and b"\x1b" not in piped.stdout


def test_a_terminal_obeys_nothing_in_a_cell(tmp_path):
    model, table = tmp_path / "model.pkl", tmp_path / "table.csv"
    succeed("fit", SAMPLE, "-x", "age", "--learner", "linear", "--no-summary", "-o", model)
    table.write_text("age,note\n40,\x1b[2J\n")
    assert r"40,\x1b[2J," in on_terminal("predict", table, "-m", model)


def test_rows_on_a_terminal_are_not_mixed_with_bars():
    assert "Writing rows" not in on_terminal("simulate", "linear", "--rows", "3")
