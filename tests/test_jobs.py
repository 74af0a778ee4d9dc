"""An unattended job that fails changes no model or table, and leaves no report that looks like success."""

import json
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from running import run, succeed
from studies import mixed_frame

from causalcli.workflows import fit
from causalcli.workflows.compare import holdout

FIT = ["fit", "table.csv", "-x", "all", "--learner", "linear", "--no-summary"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed_frame(200).to_csv("table.csv", index=False)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if not path.is_symlink()}


def failures(report):
    return [each.get("message") for each in ElementTree.parse(report).iter("failure")]


def test_every_report_that_is_named_is_written():
    succeed(*FIT, "-o", "m.pkl", "--report", "a,b.md", "--report", "a.xml")
    assert "Fitted effects" in Path("a,b.md").read_text() and failures("a.xml") == []


@pytest.mark.parametrize("flags", [["-y", "a", "--outcome=b"], ["-o", "b.pkl"], ["--seed", 1, "--seed", 2]], ids=str)
def test_a_flag_that_takes_one_value_refuses_a_second(flags):
    ran = run(*FIT, "-o", "m.pkl", *flags)
    assert ran.code == 2 and "takes one value" in ran.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "command",
    [
        [*FIT, "-o", "one", "--predictions", "two"],
        ["simulate", "linear", "--rows", 50, "-o", "one", "--holdout", "two"],
        ["compare", "table.csv", "-x", "all", "--learner", "linear", "-o", "one"],
    ],
    ids=lambda command: command[0],
)
@pytest.mark.parametrize(("flags", "code"), [(["--report", "full.md"], 1), (["--require", "schema_version<0"], 4)])
def test_a_job_that_fails_at_its_end_changes_nothing(command, flags, code):
    Path("full.md").symlink_to("/dev/full")
    Path("one").write_text("earlier")
    before = files()
    assert (run(*command, *flags).code, files()) == (code, before)


def test_more_files_than_are_kept_open_all_arrive():
    succeed("simulate", "linear", "--rows", 5, "--replications", 70, "-o", "draw.csv")
    assert sorted(files()) == [*(f"draw-{number:02}.csv" for number in range(1, 71)), "table.csv"]


@pytest.mark.parametrize(
    "command",
    [
        [*FIT, "-o", "job.md"],
        [*FIT, "-o", "m.pkl", "--predictions", "job.md"],
        [*FIT, "-o", "m.pkl", "--report", "job.md"],
        [*FIT, "-o", "m.xml", "--report", "m.xml"],
        ["simulate", "linear", "-o", "./job.md"],
        ["simulate", "--from", "rows.json", "--report", "rows.json"],
    ],
    ids=lambda command: " ".join(command[-2:]),
)
def test_no_output_replaces_the_config_or_another_of_the_jobs_files(command):
    Path("job.md").write_text("jobs = 1")
    Path("rows.json").write_text("{}")
    before = files()
    assert (run(*command, "--config", "job.md").code, files()) == (2, before)


@pytest.mark.parametrize(("flags", "code"), [(["-y", "absent"], 3), (["--param", "absent"], 2)])
def test_every_report_of_a_refused_job_says_why(flags, code):
    reports = [each for suffix in ("xml", "json", "md", "html") for each in ("--report", f"r.{suffix}")]
    succeed(*FIT, "-o", "m.pkl", *reports)
    assert run(*FIT, "-o", "m.pkl", *reports, *flags).code == code
    assert "absent" in failures("r.xml")[0] and "absent" in json.loads(Path("r.json").read_text())["error"]
    assert "Failed" in Path("r.md").read_text() and "Failed" in Path("r.html").read_text()


def test_junit_shows_a_failure_for_as_long_as_the_job_could_be_killed(monkeypatch):
    seen, work = [], fit.fit
    monkeypatch.setattr(fit, "fit", lambda *args: seen.extend(failures("r.xml")) or work(*args))
    succeed(*FIT, "-o", "m.pkl", "--report", "r.xml")
    assert (seen, failures("r.xml")) == (["The job did not finish."], [])


@pytest.mark.parametrize("learners", ["t", "t,linear"])
def test_a_learner_that_compare_loses_is_a_failure_in_junit(monkeypatch, learners):
    named = holdout.learner_named
    monkeypatch.setattr(holdout, "learner_named", lambda name: named(name) if name == "linear" else 1 / 0)
    flags = ["-x", "all", "--learner", learners, "-o", "runs.csv", "--report", "r.xml", "--report", "r.html"]
    assert run("compare", "table.csv", *flags).code == 1
    [failure] = failures("r.xml")
    assert "division by zero" in failure and "division by zero" in Path("runs.csv").read_text()


@pytest.mark.parametrize("command", ["fit -o m.pkl", "evaluate", "check", "compare", "inspect", "simulate --from"])
def test_an_unknown_name_in_require_is_refused_before_any_file_is_read(command):
    ran = run(*command.split(), "absent", "--require", "realism.rowz>1")
    assert ran.code == 2 and "no figure realism.rowz" in ran.stderr


def test_a_typed_flag_turns_off_a_switch_of_the_config():
    Path("job.toml").write_text("no-summary = true\nquiet = true\njson = true")
    shown = succeed(*FIT[:-1], "-o", "m.pkl", "--config", "job.toml", "--summary", "--no-quiet", "--no-json").stdout
    assert shown.startswith("Average effect")


def test_an_empty_keep_in_the_config_keeps_no_column():
    succeed(*FIT, "-o", "m.pkl")
    Path("job.toml").write_text("keep = []")
    header = succeed("predict", "table.csv", "-m", "m.pkl", "--config", "job.toml").stdout.splitlines()[0]
    assert all(name.startswith("cate_") for name in header.split(","))


def test_installing_overwrites_no_xgboost():
    """xgboost-cpu is another distribution of the same files."""
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    assert [each.split(">")[0] for each in project["dependencies"] if "xgboost" in each] == ["xgboost"]
