"""The model file: plain, checked, and readable by every later release."""

import dataclasses
import hashlib
import importlib
import pickle
import pickletools
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run, succeed
from studies import mixed_frame

import causalcli
from causalcli import serialize
from causalcli.errors import ModelError
from causalcli.model import file

FRAME = mixed_frame()
MODELS = Path(__file__).parent / "models"
RELEASED = sorted(MODELS.glob("format-*/*.pkl"))
COLUMN_OF_OPTION = {
    "intervals": "_lower$",
    "outcomes": "^outcome_",
    "support": "^supported$",
    "recommend": "^recommended",
    "slope": "^slope$",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pkl"
    causalcli.fit(FRAME, features="all", learner="dr", folds=2).save(path)
    return path


def resealed(saved, path, **changes):
    """A file with other entries and a checksum that matches them."""
    data = pickle.dumps(pickle.loads(saved.read_bytes()) | changes | {"checksum": file.BLANK})
    path.write_bytes(data.replace(file.BLANK.encode(), hashlib.sha256(data).hexdigest().encode()))
    return path


def test_it_is_a_pickle_that_names_no_code(saved):
    opcodes = {opcode.name for opcode, _, _ in pickletools.genops(saved.read_bytes())}
    assert not opcodes & {"GLOBAL", "STACK_GLOBAL", "REDUCE", "INST", "OBJ", "NEWOBJ", "BUILD"}
    assert pickle.loads(saved.read_bytes())["format"] == 2


def test_the_same_fit_gives_the_same_bytes(saved, tmp_path):
    causalcli.fit(FRAME, features="all", learner="dr", folds=2, jobs=1).save(tmp_path / "again.pkl")
    assert (tmp_path / "again.pkl").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("learner", ["auto", "x", "knn"])
def test_only_matching_keeps_training_values_and_it_says_so(learner, tmp_path):
    FRAME.to_csv(tmp_path / "table.csv", index=False)
    succeed("fit", tmp_path / "table.csv", "-x", "all", "--learner", learner, "-o", tmp_path / "m.pkl")
    data = (tmp_path / "m.pkl").read_bytes()
    age = ((FRAME["age"] - FRAME["age"].mean()) / FRAME["age"].std(ddof=0)).to_numpy(np.float32)
    kept = max(np.mean([value.tobytes() in data for value in column]) for column in (age, FRAME["outcome"].to_numpy()))
    warned = "keeps-rows" in [
        each["code"] for each in succeed("inspect", tmp_path / "m.pkl", "--json").json["warnings"]
    ]
    assert (kept > 0.9 and warned) if learner == "knn" else (kept < 0.1 and not warned)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_any_changed_byte_or_cut_is_refused(saved, place, flip, cut):
    data = bytearray(saved.read_bytes())
    at = int(place * len(data))
    data[at] ^= flip
    damaged = saved.with_name("damaged.pkl")
    damaged.write_bytes(data[:at] if cut else data)
    with pytest.raises(ModelError, match=r"damaged|not a causalcli model"):
        causalcli.load(damaged)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_foreign_newer_and_code_bearing_files_exit_3(saved, tmp_path):
    (tmp_path / "foreign.pkl").write_bytes(pickle.dumps({"model": 1}))
    cases = {
        "not a causalcli model": tmp_path / "foreign.pkl",
        "Upgrade": resealed(saved, tmp_path / "newer.pkl", format=file.FORMAT + 1),
        "names the code": resealed(saved, tmp_path / "code.pkl", content=Trap(tmp_path / "ran")),
        "No such file": tmp_path / "absent.pkl",
    }
    for message, path in cases.items():
        ran = run("inspect", path)
        assert (ran.code, message in " ".join(ran.stderr.split())) == (3, True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", [list, tuple])
def test_a_small_file_that_shares_references_is_refused(saved, tmp_path, kind):
    content = kind([0])
    for _ in range(16):
        content = kind([content, content])
    with pytest.raises(ModelError, match="refers back to its own parts"):
        causalcli.load(resealed(saved, tmp_path / "m.pkl", content=content))


def test_a_model_that_predicts_otherwise_than_when_saved_is_refused(saved, tmp_path):
    content = file.decoded(saved.read_bytes(), "model")[0]
    (tmp_path / "m.pkl").write_bytes(file.encoded(content | {"probe_effects": content["probe_effects"] * 1.01}))
    with pytest.raises(ModelError, match="does not predict here what it did"):
        causalcli.load(tmp_path / "m.pkl")


@pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")
@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_files_predict_what_they_did(path):
    expected = pd.read_csv(path.with_suffix(".csv"))
    asked = {option: bool(expected.columns.str.contains(name).any()) for option, name in COLUMN_OF_OPTION.items()}
    actual = causalcli.load(path).predict(path.with_name("rows.csv"), **asked)
    pd.testing.assert_frame_equal(actual, expected, atol=1e-5)
    assert "Average effect" in succeed("inspect", path).stdout


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_migrated_model_can_be_saved_again_and_inspect_gives_each_files_format(path, tmp_path):
    causalcli.load(path).save(tmp_path / "again.pkl")
    formats = [succeed("inspect", each, "--json").json["format"] for each in (path, tmp_path / "again.pkl")]
    assert formats == [int(path.parent.name.removeprefix("format-")), file.FORMAT]


def test_format_1_has_no_baseline_and_says_to_fit_again():
    ran = run("predict", RELEASED[0].with_name("rows.csv"), "-m", RELEASED[0], "--outcomes")
    assert (ran.code, ran.stdout) == (2, "") and "Fit it again" in ran.stderr


def stored_objects(value):
    """The tag and the fields of each, from a file's builtins."""
    if isinstance(value, dict) and value.keys() == {"shape", "fields"}:
        yield value["shape"], value["fields"]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from stored_objects(item)


def test_every_stored_field_has_a_frozen_sample_of_this_format():
    """A field that is always empty, or always at its default, has none. tests/models/README.md says how to add one."""
    for module in pkgutil.walk_packages(causalcli.__path__, "causalcli."):
        if module.name != "causalcli.__main__":
            importlib.import_module(module.name)
    defaults = {
        (tag, field.name): None if field.default is dataclasses.MISSING else field.default
        for tag, stored in serialize._classes.items()
        for field in dataclasses.fields(stored)
    }
    sampled = {
        (tag, name)
        for path in (MODELS / f"format-{file.FORMAT}").glob("*.pkl")
        for tag, fields in stored_objects(pickle.loads(path.read_bytes()))
        for name, value in fields.items()
        if value not in (defaults.get((tag, name)), [], (), {"items": []})
        and not (isinstance(value, dict) and value.get("bytes") == b"")
    }
    assert sampled == set(defaults)
