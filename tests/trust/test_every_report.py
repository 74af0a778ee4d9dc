"""Every command's report, in every format, for every kind of result. A new kind gets a line in STUDIES."""

import dataclasses
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from running import run

from causalcli.cli import output
from causalcli.report import requirements
from causalcli.report.requirements import Requirement
from causalcli.simulation.lookalike.realism import Realism


@dataclasses.dataclass(frozen=True)
class Kind:
    levels: int
    varied: bool
    truth: bool
    poor_overlap: bool


STUDIES = [
    Kind(2, varied=False, truth=False, poor_overlap=False),
    Kind(2, varied=True, truth=True, poor_overlap=True),
    Kind(13, varied=False, truth=True, poor_overlap=True),
    Kind(13, varied=True, truth=False, poor_overlap=False),
]
FORMATS = ["r.html", "r.md", "r.json", "r.xml"]


def table_of(kind, seed, rows=780):
    rng = np.random.default_rng(seed)
    x, level = rng.normal(size=rows), np.arange(rows) % kind.levels
    if kind.poor_overlap:
        level[(x > 0.3) & (level == 1)] = 0
    effect = 1 + 3 * x * kind.varied
    table = pd.DataFrame({"x": x, "region": rng.choice(["east", "west"], rows), "treatment": level})
    table["outcome"] = x + effect * (level > 0) + rng.normal(size=rows)
    return table.assign(**{f"true_cate_{each}": effect for each in range(1, kind.levels) if kind.truth})


@pytest.fixture
def reported(tmp_path, monkeypatch):
    """Runs a command with every report, checks them, and gives the document."""
    monkeypatch.chdir(tmp_path)
    # Plots are built but not laid out, which takes far longer. test_reports.py draws them.
    monkeypatch.setattr(Figure, "savefig", lambda *args, **options: None)
    results, document_of = [], output.document_of
    monkeypatch.setattr(output, "document_of", lambda result: results.append(result) or document_of(result))

    def report(command):
        ran = run(*command.split(), *(each for name in FORMATS for each in ("--report", name)))
        html, markdown, text, _ = (Path(name).read_text() for name in FORMATS)
        document = json.loads(text)
        assert ran.code == (4 if document.get("failed") else 0), ran.stderr
        assert bool(list(ElementTree.parse("r.xml").iter("failure"))) == bool(ran.code)
        assert html.count("<table>") == len(re.findall(r"^\| ---", markdown, re.MULTILINE)) > 0
        assert html.count("<h2>") == markdown.count("\n## ")
        assert ("segment" in markdown) == ("segment" in html) >= bool(document.get("segments"))
        for name in set(requirements._names(document)):
            Requirement(name, ">", "0").check_name(type(results[-1]), Realism=Realism)
        return document

    return report


@pytest.mark.parametrize("kind", STUDIES, ids=lambda kind: "-".join(map(str, dataclasses.astuple(kind))))
def test_the_reports_of_a_study(reported, kind):
    table_of(kind, 1).to_csv("past.csv", index=False)
    table_of(kind, 2).to_csv("new.csv", index=False)
    fit = reported("fit past.csv -x all --learner t --base linear --folds 2 -o m.pkl")
    evaluation = reported(
        "evaluate new.csv -m m.pkl --by region,x --pairs --projection x --benchmark x --cost 1=0.5 --budget 90"
    )
    assert fit["heterogeneity_found"] == evaluation["heterogeneity_found"] == kind.varied
    assert ("mpehe" in evaluation, "policy" in evaluation) == (kind.truth, True)
    assert any(each["code"] == "poor-overlap" for each in fit["warnings"]) == kind.poor_overlap
    if kind.truth:
        assert "policy" not in reported("evaluate new.csv -m m.pkl --truth-only")
    for command in ("inspect m.pkl", "check new.csv -m m.pkl", "check past.csv -x all"):
        reported(command)
    reported("compare past.csv -x all --learner t --base linear --folds 2")


@pytest.mark.parametrize(
    "command",
    [
        "simulate --list",
        "simulate egs --rows 200 -o out.csv",
        "simulate --from past.csv -x all -o out.csv",
        "fit past.csv -x all --learner linear --no-summary -o m.pkl",
    ],
)
def test_the_other_reports(reported, command):
    table_of(STUDIES[0], 1, rows=200).to_csv("past.csv", index=False)
    assert reported(command)["schema_version"] == 1
