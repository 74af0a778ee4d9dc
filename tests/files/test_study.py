"""The flags that describe a study, and the data that is refused before any fitting."""

import numpy as np
import pytest
from tabular import ROWS, changed, clean, cycle, said, saved, study_of

from causalcli.errors import DataError, UsageError
from causalcli.options import ReadOptions, StudyOptions
from causalcli.study.loading import read_study


@pytest.fixture
def study(tmp_path):
    return lambda columns=None, read=None, **options: study_of(
        saved(tmp_path, clean() | (columns or {})), read, **options
    )


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (("ad", "control"), ("control", "ad")),
        (("None", "Email"), ("None", "Email")),
        (("10", "2", "0", "-1"), ("0", "-1", "2", "10")),
        (("2.0", "0.5", "1.0"), ("0.5", "1", "2")),
        (("10", "None", "20"), ("None", "10", "20")),
        (("TRUE", "FALSE"), ("FALSE", "TRUE")),
        ((" Yes", " No"), ("No", "Yes")),
        (("1", "1.0", "0"), ("0", "1")),
    ],
)
def test_the_control_comes_first(study, cells, labels):
    inputs = study({"treatment": cycle(*cells)})
    assert inputs.encoding.labels == labels
    assert [labels[code] for code in inputs.study.level] == [cell.strip().removesuffix(".0") for cell in cycle(*cells)]


@pytest.mark.parametrize("cells", [("a", "b"), ("-1", "1"), ("control", "placebo")])
def test_an_unclear_control_is_asked_for(study, cells):
    with pytest.raises(DataError, match=rf"--control.*'{cells[0]}' \(30 rows\)"):
        study({"treatment": cycle(*cells)})
    assert study({"treatment": cycle(*cells)}, control=cells[1].upper()).encoding.labels == cells[::-1]


def test_a_control_that_is_no_level(study):
    with pytest.raises(DataError, match=r"'7' is not a level.*'2' \(20 rows\)"):
        study(control="7")


def test_na_is_a_missing_treatment_unless_it_is_asked_for(study):
    words = {"treatment": cycle("control", "NA", "ad")}
    assert study(words).encoding.labels == ("control", "ad") and len(study(words).rows) == ROWS - 20
    assert "--exact-levels" in said(study(words), "level-like-missing")
    assert study(words, exact_levels=True).encoding.labels == ("control", "ad", "NA")
    assert study(words, control="NA").encoding.labels == ("NA", "ad", "control")
    assert study({"treatment": cycle("None", "call", "ad")}).encoding.labels == ("None", "ad", "call")
    assert len(study(words, ReadOptions(missing=("NA",))).rows) == ROWS - 20
    assert len(study({"treatment": cycle("0", "NA", "1")}).rows) == ROWS - 20


def test_a_rare_spelling_is_merged_and_reported(study):
    inputs = study(changed("treatment", {1: "email "}, {"treatment": cycle("none", "Email")}))
    assert inputs.study.level.tolist() == cycle(0, 1)
    assert "'email ' (1 row)" in said(inputs, "levels-merged")


@pytest.mark.parametrize("pair", [("AA", "Aa"), ("1.1", "1.10")])
def test_two_common_spellings_need_a_decision(study, pair):
    columns = {"treatment": cycle("0", *pair)}
    with pytest.raises(DataError, match=r"--exact-levels.*--merge-levels"):
        study(columns)
    assert study(columns, exact_levels=True).study.level.tolist() == cycle(0, 1, 2)
    assert study(columns, merge_levels=True).study.level.tolist() == cycle(0, 1, 1)


def test_rows_without_a_treatment_go_and_those_without_an_outcome_stay(study):
    inputs = study(changed("outcome", {1: "", 4: "NA", 5: ""}, changed("treatment", {0: ""})), also=["id", "member"])
    assert inputs.rows.tolist() == list(range(1, ROWS))
    assert inputs.rows[~inputs.study.observed].tolist() == [1, 4, 5]
    assert inputs.column("ID").numbers().tolist() == (inputs.rows + 1).tolist()
    codes, labels = inputs.column("member").groups()
    assert [labels[code] for code in codes] == [clean()["member"][row] for row in inputs.rows]


def test_bins(study):
    dose = np.random.default_rng(0).exponential(size=ROWS)
    assert "--bins" in said(study({"treatment": dose}), "dose")
    inputs = study({"treatment": dose}, bins=3)
    assert inputs.study.level.tolist() == (dose.argsort().argsort() // 20).tolist()
    np.testing.assert_allclose(inputs.study.doses, np.sort(dose).reshape(3, 20).mean(axis=1))
    top = study({"treatment": dose}, bins=3, control=inputs.encoding.labels[2])
    assert top.study.level.tolist() == ((inputs.study.level + 1) % 3).tolist()


def test_bins_keep_equal_doses_together(study):
    dose = [0] * 40 + list(range(1, 21))
    assert np.bincount(study({"treatment": dose}, bins=4).study.level).tolist() == [40, 7, 7, 6]
    inputs = study({"treatment": list(range(1, 11)) + [11] * 40 + list(range(12, 22))}, bins=4)
    assert np.bincount(inputs.study.level).tolist() == [50, 10]
    assert "fewer than 4 because many rows share a value" in said(inputs, "binned")


def test_all_takes_only_covariates(tmp_path):
    more = {"true_cate_1": cycle(1, 2), "cate_1": cycle(1, 2), "same": cycle(4), "void": cycle(""), "w": cycle(1, 2)}
    more |= {"email": [f"user{n}@example.com" for n in range(ROWS)], "": range(ROWS), "fold": cycle("a", "b")}
    options = StudyOptions(exclude=("vis*",), weight="W")
    inputs = read_study(saved(tmp_path, clean() | more), ReadOptions(), options, also=["region"], reserved=["fold"])
    assert inputs.encoding.names == ("income", "region", "member", "joined")
    assert set(inputs.left_out) == {"id", "visits", "Unnamed: 14", *more} - {""}


def test_names_globs_and_ranges(study):
    assert study(features=("Joined", "inc*,visits:member")).encoding.names == (
        "joined", "income", "visits", "region", "member",
    )  # fmt: skip
    assert study(features=("member:outcome",)).encoding.names == ("member", "joined")


def test_without_x_a_flag_is_offered(study):
    with pytest.raises(UsageError, match=r"measured after treatment(.|\n)*-x id,income,visits,region,member,joined$"):
        study(features=())


def test_categorical_codes_and_common_spellings(study):
    inputs = study({"visits": cycle(7, 3, 3, 9), "region": cycle("AA", "Aa", "aa")}, categorical=("visits",))
    assert inputs.study.x[:4, 1].tolist() == [1, 0, 0, 2]
    assert inputs.study.categories[1:3] == (3, 3)


def test_letters_are_flags_only_as_a_pair(study):
    covariates = study({"region": cycle("F", "N"), "member": cycle("Y", "N")}).encoding.covariates
    assert [covariate.kind for covariate in covariates[2:4]] == ["category", "flag"]


def test_a_tick_box_is_a_covariate(study):
    assert np.isnan(study({"member": cycle("X", "")}).study.x[:, 3]).tolist() == cycle(False, True)


def test_weights_and_clusters(study):
    inputs = study({"w": cycle(10, 30, 0, 20), "home": cycle("a", "b ", "c", "b")}, weight="w", cluster="home")
    assert inputs.study.weight[:3].tolist() == [0.5, 1.5, 1]
    assert inputs.study.cluster[:3].tolist() == [0, 1, 1]


@pytest.mark.parametrize("stated", ["0=0.5,2=30%,1=1/5", "p_2,p_0,p_1", "p_*", "a,b,c", "2=c,0=a,1=b"])
def test_known_propensities(study, stated):
    shares = {
        "p_0": cycle(0.5),
        "p_1": cycle(0.2),
        "p_2": cycle(0.3),
        "a": cycle(0.5),
        "b": cycle(0.2),
        "c": cycle(0.3),
    }
    np.testing.assert_allclose(study(shares, propensity=stated).study.known_propensity, [[0.5, 0.2, 0.3]] * ROWS)


def test_randomized_and_one_column_for_two_levels(study):
    columns = {"treatment": cycle(0, 0, 0, 1), "score": cycle(0.1, 0.4)}
    assert study(columns, propensity="randomized").study.known_propensity[0].tolist() == [0.75, 0.25]
    inputs = study(columns, propensity="score")
    assert inputs.study.known_propensity[:2].tolist() == [[0.9, 0.1], [0.6, 0.4]]
    assert "score" not in inputs.encoding.names


def test_a_yes_no_outcome_is_binary(study):
    inputs = study({"outcome": cycle("Yes", "no", "NO", "yes")})
    assert inputs.study.binary
    assert inputs.study.y.tolist() == cycle(1, 0, 0, 1)


def test_one_huge_value_does_not_flatten_the_rest(study):
    assert len(np.unique(study(changed("income", {0: "1e18"})).study.x[:, 0])) == ROWS


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"outcome": "outcom"}, "Did you mean 'outcome'.*-y"),
        ({}, {"features": ("z*",)}, "no column 'z\\*'"),
        ({}, {"features": ("outcome",)}, "cannot be a covariate"),
        ({}, {"features": ("member:income",)}, "backwards"),
        ({}, {"weight": "outcome"}, "two roles"),
        ({"income": cycle(1)}, {"features": ("income",)}, "No column is left.*constant"),
        ({"treatment": cycle("a")}, {}, "only the level 'a'"),
        (changed("treatment", {4: "9", 5: "9", 6: "9"}), {}, "'9' has 3 rows.*line 6"),
        ({"treatment": [f"arm {n}" for n in range(ROWS)]}, {}, "60 different values"),
        ({"home": cycle(1, 2, 3)}, {"cluster": "home"}, "'0' lies in one cluster"),
        ({"home": [*range(59), "NA"]}, {"cluster": "home"}, "line 61.*missing value. --cluster"),
        (changed("outcome", {5: "lost"}), {}, "line 7.*'lost' is not a number"),
        (changed("outcome", {5: "-inf"}), {}, "line 7.*infinite"),
        ({"outcome": cycle(3)}, {}, "3 in every row"),
        ({"w": cycle(1, -1)}, {"weight": "w"}, "line 3.*not a weight"),
        ({"w": cycle(1, "")}, {"weight": "w"}, "line 3.*not a weight"),
        ({}, {"propensity": "0=0.5,1=0.5"}, "each level once"),
        ({}, {"propensity": "0=0.5,1=0.4,2=0.4"}, "add up to 1.3"),
        ({"treatment": cycle(0, 1), "p": cycle(0.5, 1)}, {"propensity": "p"}, "line 3.*not a probability"),
    ],
)
def test_refused_before_fitting(study, columns, options, message):
    with pytest.raises((DataError, UsageError), match=message):
        study(columns, **options)


@pytest.mark.parametrize("role", ["outcome", "treatment"])
def test_a_dash_may_be_zero_unless_a_zero_or_the_flag_says_otherwise(study, role):
    with pytest.raises(DataError, match=f"'{role}'.*Write 0 for it, or give --missing -"):
        study({role: cycle("-", "1", "2", "1")})
    assert len(study({role: cycle("-", "1", "2", "1")}, ReadOptions(missing=("-",))).study.complete()) == 45
    assert len(study({role: cycle("-", "1", "0", "1")}).study.complete()) == 45
