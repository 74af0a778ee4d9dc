"""The manual's examples run, its links lead somewhere, and its reference is the program's own."""

import glob
import pickle
import re
import shlex
import shutil
from pathlib import Path

import pytest
from reference import DERIVED
from running import succeed

from causalcli.learners import LEARNERS, Learner
from causalcli.nuisance.task import Task
from causalcli.regressors import BASES, base_named

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def fitting_once():
    """Most pages begin with the same fit."""
    learn, fits = Learner.learn, {}

    def learn_once(learner, task: Task):
        key = pickle.dumps((task.study, task.options))
        return fits[key] if key in fits else fits.setdefault(key, learn(learner, task))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Learner, "learn", learn_once)
        yield


@pytest.mark.xdist_group("examples")
@pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if re.search("```(sh|python)\n", text_of(p))], ids=lambda p: p.name)
def test_examples_run(page, fitting_once, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text_of(page), re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for command in re.findall(r"^(?:\.venv/bin/)?causalcli (.*?)(?: > \S+| &&)?$", code.replace("\\\n", ""), re.M):
            words = shlex.split(command, comments=True)
            succeed(*(each for word in words for each in (sorted(glob.glob(word)) if "*" in word else [word])))  # noqa: PTH207


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", DERIVED)
def test_the_reference_is_current(path):
    assert text_of(ROOT / path) == DERIVED[path]()


def test_every_learner_and_param_is_documented():
    text = text_of(ROOT / "docs/learners.md")
    names = [*LEARNERS, *BASES, *(key for base in BASES for key in base_named(base).settings)]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*pytest.*$", text_of(ROOT / "README.md"), re.MULTILINE)
    assert command in text_of(ROOT / ".ci/run")
