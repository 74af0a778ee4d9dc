"""The shell around every command, driven through a toy command."""

import json
import re
import sys
import types
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from running import run, succeed

from causalcli import __version__
from causalcli.cli import main
from causalcli.cli.command import command
from causalcli.cli.flags import TableArgument
from causalcli.cli.output import Output, finish
from causalcli.errors import DataError
from causalcli.learners import LEARNERS
from causalcli.notices import Notice, stage
from causalcli.options import BASE_NAMES, LEARNER_NAMES, LearnOptions, ReadOptions, StudyOptions, run_flag
from causalcli.regressors import BASES
from causalcli.report.page import Grid, Paragraph

FAILURES = {
    "refused": DataError("Bad \x1b[2J table."),
    "bug": ZeroDivisionError("oops"),
    "pipe": BrokenPipeError(32, "Broken pipe"),
    "disk": OSError(28, "No space left on device"),
}


@dataclass(frozen=True)
class Level:
    level: str
    ate: float
    pehe: float | None


@dataclass(frozen=True)
class Result:
    options: tuple
    rows: int = np.int64(40)
    mpehe: float = float("nan")
    levels: tuple = (Level("[a]", np.float32(0.5), 0.1), Level("b", 2.0, None))
    hidden: str = field(default="hidden", metadata={"json": False})
    notices: tuple = (Notice("odd", "Look out."), Notice("did", "By the way.", "note"))


@command("causalcli toy a.csv", "causalcli toy b.csv", main="save")
def toy(
    table: TableArgument,
    study: StudyOptions,
    learn: LearnOptions,
    read: ReadOptions,
    show: Output,
    folds: Annotated[str, run_flag("Its own.", "WORD")] = "own",
    save: Annotated[Path | None, run_flag("A file.", "FILE")] = None,
):
    """A toy."""
    with stage("Playing", 2) as advance:
        advance()
    if table in FAILURES:
        raise FAILURES[table]
    page = [Paragraph("The summary."), Grid(("Level", "Effect"), [("[a]", "0.5")])]
    finish(Result((study, learn, read, table, folds)), page, show, "Toy", save=save and save.touch)


@pytest.fixture
def with_toy(monkeypatch):
    monkeypatch.setitem(sys.modules, "causalcli.cli.toy", types.SimpleNamespace(toy=toy))
    monkeypatch.setattr(main, "COMMANDS", [*main.COMMANDS, "toy"])


@pytest.mark.usefixtures("with_toy")
class TestToy:
    def test_flags_arrive_as_dataclasses(self):
        flags = ["-x", 'a, "b,c"', "-x", "d:e", "--missing", "-999,n/a", "--folds", "mine"]
        flags += ["--param", "depth=3,rate=1e-1", "--param", "bootstrap=False,kind=sqrt,cap=None"]
        study, learn, read, table, folds = succeed("toy", "-", *flags, "--json").json["options"]
        assert study["features"] == ["a", "b,c", "d:e"]
        assert learn["param"] == {"depth": 3, "rate": 0.1, "bootstrap": False, "kind": "sqrt"}
        assert (read["missing"], table, folds) == (["-999", "n/a"], "-", "mine")
        assert "folds" not in learn

    def test_document_is_strict(self):
        document = succeed("toy", "a", "--json", "-q").json
        del document["options"]
        assert document == {
            "schema_version": 1,
            "rows": 40,
            "levels": [{"level": "[a]", "ate": 0.5, "pehe": 0.1}, {"level": "b", "ate": 2.0}],
            "warnings": [{"code": "odd", "message": "Look out."}],
            "notes": [{"code": "did", "message": "By the way."}],
        }

    def test_results_and_notices_take_their_own_streams(self):
        ran = succeed("toy", "a")
        assert ran.stdout.startswith("The summary.\n") and "[a]" in ran.stdout
        assert ran.stderr == "warning: Look out.\nnote: By the way.\n"

    def test_quiet_keeps_warnings_and_explains_failures(self):
        assert run("toy", "a", "-q") == (0, "", "warning: Look out.\n")
        assert "The summary." in run("toy", "a", "-q", "--require", "rows<1").stdout

    def test_verbose_prints_plain_lines(self):
        assert re.match(r"[\d:]{8} Playing \(2 steps\)\n[\d:]{8} Playing: done in", succeed("toy", "a", "-v").stderr)

    @pytest.mark.parametrize(
        ("requirement", "code", "said"),
        [
            ("rows >= 40", 0, ""),
            ("rows>40", 4, "rows is 40"),
            ("ate>-1e-3", 0, ""),
            ("ate<1", 4, "2 at level 'b'"),
            ("levels.ate!=0.5", 4, "0.5 at level '[a]'"),
            ("pehe<1", 2, "missing at level 'b'"),
            ("mpehe<1", 2, "no figure mpehe"),
            ("level<1", 2, "no figure level"),
            ("ate<nan", 2, "NAME OP NUMBER"),
        ],
    )
    def test_require(self, tmp_path, requirement, code, said):
        ran = run("toy", "a", "--require", "rows==40", "--require", requirement, "--save", tmp_path / "model")
        assert ran.code == code and said in ran.stderr
        assert (tmp_path / "model").exists() == (code == 0)

    def test_failed_requirement_still_gives_document_and_report(self, tmp_path):
        ran = run("toy", "a", "--json", "--require", "ate<1", "--report", tmp_path / "r.json")
        assert ran.code == 4 and not ran.json["requirements"][0]["passed"]
        assert json.loads((tmp_path / "r.json").read_text()) == ran.json

    @pytest.mark.parametrize("flags", [("--report", "r.pdf"), ("--require", "mpehe"), ("--param", "x"), ("--jobs", 0)])
    def test_wrong_flags_stop_the_run_before_its_work(self, flags):
        ran = run("toy", "bug", *flags)
        assert ran.code == 2 and flags[0] in ran.stderr

    @pytest.mark.parametrize(
        ("table", "code", "said"),
        [("refused", 3, r"Bad \x1b[2J table."), ("bug", 1, "--debug"), ("disk", 1, "No space left")],
    )
    def test_failures_have_a_traceback_only_with_debug(self, table, code, said):
        ran = run("toy", table)
        assert ran.code == code and said in ran.stderr and "Traceback" not in ran.stderr
        assert "Traceback" in run("toy", table, "--debug").stderr

    def test_closed_pipe_is_silent(self):
        assert run("toy", "pipe") == (141, "", "")

    def test_config_supplies_flags_and_typed_ones_win(self, tmp_path):
        (job := tmp_path / "job.toml").write_text(
            'table = "a.csv"\nfeatures = ["a", "b"]\ncontrol = 0\nseed = 1\noutcome = "y"\njson = true\n'
            "[toy]\nexact-levels = true\nseed = 2\nparam = {depth = 3}\n[simulate]\nrows = 5\n"
        )
        study, learn, _, table, _ = succeed("toy", "-y", "typed", "--config", job).json["options"]
        assert (study["features"], study["control"], study["exact_levels"]) == (["a", "b"], "0", True)
        assert (study["outcome"], learn["seed"], learn["param"], table) == ("typed", 2, {"depth": 3}, "a.csv")

    @pytest.mark.parametrize(
        ("text", "said"),
        [("featurs = 'a'", "featurs"), ("seed = 1.5", "--seed"), ("seed =", "TOML"), ("[fitt]", "fitt")],
    )
    def test_wrong_config_is_refused(self, tmp_path, text, said):
        (job := tmp_path / "job.toml").write_text(text)
        ran = run("toy", "a", "--config", job)
        assert ran.code == 2 and said in ran.stderr


@pytest.mark.parametrize("name", main.COMMANDS)
def test_help_has_two_examples(name):
    assert len(re.findall(rf"^ +(?:.*\| )?causalcli {name} ", succeed(name, "-h").stdout, re.MULTILINE)) >= 2


@pytest.mark.parametrize("name", main.COMMANDS)
def test_help_is_one_screen_and_names_every_flag(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    brief, full = succeed(name, "--help").stdout, succeed(name, "--help-all").stdout
    assert len(brief.splitlines()) <= 50 and max(map(len, (brief + full).splitlines())) <= 80
    assert not re.search("<(bool|str|int)>", brief + full + run("--help").stdout)
    for option in getattr(import_module(f"causalcli.cli.{name}"), name).help.options:
        assert option.flag.positional or all(re.search(rf" {option.long}\s", text) for text in (brief, full))


def test_the_declared_choices_are_the_real_ones():
    assert (tuple(LEARNERS), tuple(BASES)) == (LEARNER_NAMES, BASE_NAMES)


def test_version():
    assert run("--version") == (0, f"causalcli {__version__}\n", "")


def test_unknown_command_is_wrong_usage():
    ran = run("simulat")
    assert ran.code == 2 and "simulate" in ran.stderr


def test_shell_completion(monkeypatch):
    monkeypatch.setenv("_CAUSALCLI_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "causalcli simulate --effe")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert succeed().stdout.split() == ["--effect-scale"]
