"""An output is written whole or not at all."""

import csv
import gzip
import io
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tabular import as_text, batches_of, changed, clean, saved, study_of

from causalcli.errors import CausalError, DataError, UsageError
from causalcli.tables import atomic
from causalcli.tables.atomic import check_outputs, discard_unfinished, replacing
from causalcli.tables.sources import open_table
from causalcli.tables.writers import table_of, table_writer, with_columns

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full or O_TMPFILE")


@pytest.fixture(params=["nameless", "named"])
def target(request, tmp_path, monkeypatch):
    """An earlier output, alone in its folder, on a file system with or without nameless files."""
    if request.param == "named":
        monkeypatch.setattr(atomic, "_open_nameless", lambda folder: None)
    (tmp_path / "out").mkdir()
    return saved(tmp_path / "out", "earlier", "effects.csv")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def python(code, *arguments, **options):
    code = f"import os, sys\nfrom causalcli.tables.atomic import *\n{code}"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=False, **options)


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.tsv.zst", "t.parquet"])
@pytest.mark.parametrize("rows", [0, 5])
def test_written_tables_read_back(tmp_path, name, rows):
    table = pa.table({"id": ["007", "1.50", "3", "4", "5"], 'a "b", c': ["x,y", 'say "no"', "1\r\n2", None, "\té"]})
    with table_writer(tmp_path / name) as write:
        write(table[: min(rows, 2)])
        write(table[:rows][2:])
    assert open_table(tmp_path / name).read().equals(table[:rows])


def test_csv_is_quoted_only_where_needed(capfd):
    added = {"CATE_1": np.array([0.25, np.nan], np.float32), "ok": np.array([True, False])}
    with table_writer(None) as write:
        write(with_columns(table_of({"id": ["007", "a,b"], "cate_1": np.arange(2)}), added))
    assert capfd.readouterr().out == 'id,CATE_1,ok\n007,0.25,true\n"a,b",,false\n'


def test_other_readers_accept_the_output(tmp_path):
    with table_writer(tmp_path / "t.csv.gz") as write:
        write(pa.table({"a": [[1, 2], None]}))
    text = gzip.decompress((tmp_path / "t.csv.gz").read_bytes()).decode()
    assert list(csv.reader(io.StringIO(text))) == [["a"], ["[1, 2]"], [""]]


def test_a_format_that_is_not_written_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"\.parquet"), table_writer(tmp_path / "t.xlsx"):
        pass


def test_a_late_bad_row_leaves_the_earlier_output(tmp_path, target):
    encoding = study_of(saved(tmp_path, clean())).encoding
    source = saved(tmp_path, as_text(changed("income", {58: "oops"})))
    with pytest.raises(DataError, match="line 60"), table_writer(target) as write:
        for kept, _ in batches_of(source, encoding, keep=None, rows=10):
            write(kept)
    assert contents(target.parent) == {"effects.csv": "earlier"}


def test_two_jobs_on_one_path_leave_one_whole_file(target):
    with replacing(target) as first:
        first.write(b"first, ")
        with replacing(target) as second:
            second.write(b"the second job's longer text")
        assert target.read_text() == "the second job's longer text"
        first.write(b"whole")
    assert contents(target.parent) == {"effects.csv": "first, whole"}


def test_a_signal_handler_can_clean_up(target):
    with pytest.raises(SystemExit), replacing(target) as file:
        file.write(b"half")
        discard_unfinished()
        assert contents(target.parent) == {"effects.csv": "earlier"}
        sys.exit()


def test_permissions_and_links_are_kept(target):
    target.chmod(0o600)
    link, fresh = target.with_name("link.csv"), target.with_name("fresh.csv")
    link.symlink_to(target)
    before = os.umask(0o027)
    try:
        for path in (link, fresh):
            with replacing(path) as file:
                file.write(b"new")
    finally:
        os.umask(before)
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (target, fresh)] == [0o600, 0o640]


def test_no_room_leaves_the_earlier_output(tmp_path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
with replacing(sys.argv[1]) as file:
    file.write(bytes(5000))
"""
    result = python(code, saved(tmp_path, "earlier"), capture_output=True, text=True)
    assert "CausalError: Cannot write" in result.stderr
    assert contents(tmp_path) == {"table.csv": "earlier"}


@linux_only
@pytest.mark.parametrize("name", ["full.csv", "full.parquet"])
def test_a_full_disk_is_named(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(CausalError, match="No space left"), table_writer(tmp_path / name) as write:
        write(table_of({"a": np.random.default_rng(0).random(50_000)}))


@linux_only
def test_a_kill_leaves_nothing(tmp_path):
    code = """
from causalcli.tables.streams import Stream
with Stream.writing('a copy'), replacing(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
"""
    assert python(code, saved(tmp_path, "earlier"), env=os.environ | {"TMPDIR": str(tmp_path)}).returncode == -9
    assert contents(tmp_path) == {"table.csv": "earlier"}


def test_dev_stdout_appends_as_the_shell_asked(tmp_path):
    log = saved(tmp_path, "earlier ")
    with log.open("a") as appended:
        python("with replacing('/dev/stdout') as file: file.write(b'later')", stdout=appended)
    assert log.read_text() == "earlier later"


def test_a_fifo_is_written_into(tmp_path):
    fifo, received = tmp_path / "fifo", []
    os.mkfifo(fifo)
    check_outputs([fifo, "/dev/null", "/dev/null", None], ["-", None, pa.table({})])
    reader = threading.Thread(target=lambda: received.append(fifo.read_bytes()), daemon=True)
    reader.start()
    with replacing(fifo) as file:
        file.write(b"rows")
    reader.join()
    assert (received, fifo.is_fifo()) == ([b"rows"], True)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["parts"], "a folder"),
        (["nowhere/a.csv"], "does not exist"),
        (["a.csv", "./a.csv"], "two outputs"),
        (["parts/../table.csv"], "also an input"),
        (["twin.csv"], "also an input"),
        (["parts/new.parquet"], "inside the input"),
        (["n" * 300], "Cannot write"),
    ],
)
def test_outputs_are_checked_before_work(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    Path("twin.csv").hardlink_to(saved(tmp_path, clean()))
    with pytest.raises(UsageError, match=message):
        check_outputs(outputs, ["table.csv", Path("parts")])
