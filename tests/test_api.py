"""The Python API: its signatures, its messages, the model's methods and the scikit-learn estimator."""

import inspect
import json
import pickle
import re
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import succeed
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import causalcli
from causalcli import CateEstimator, DataError, UsageError
from causalcli.api.messages import in_keywords
from causalcli.tables.names import quoted

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.CausalWarning")
TABLE = causalcli.simulate("campaign", 1200, 1)
COVARIATES = TABLE.columns[1:9].tolist()
QUICK = {"learner": "dr", "base": "linear"}
RNG = np.random.default_rng(0)
X, GIVEN = RNG.normal(size=(600, 3)), RNG.integers(2, size=600)
Y = X[:, 1] + GIVEN * (1 + X[:, 0]) + 0.3 * RNG.normal(size=600)


@pytest.fixture(scope="module")
def model():
    return causalcli.fit(TABLE, features="all", maximize=True, **QUICK)


@pytest.mark.parametrize("name", ["fit", "predict", "evaluate", "policy", "check", "compare"])
def test_every_flag_is_a_documented_keyword(name):
    function = getattr(causalcli.CateModel if name == "predict" else causalcli, name)
    flags = {each.name for each in getattr(import_module(f"causalcli.cli.{name}"), name).help.options}
    parameters = inspect.signature(function).parameters
    shell_only = {"json", "require", "quiet", "verbose", "debug", "config", "output", "predictions", "model"}
    assert flags - set(parameters) <= shell_only
    for each in parameters.values():
        assert each.kind is not each.VAR_KEYWORD
        assert each.kind is not each.KEYWORD_ONLY or f"\n{each.name} : " in function.__doc__


def test_the_package_lists_its_names():
    assert {"fit", "CateEstimator", "policy"} <= set(dir(causalcli))
    assert all(hasattr(causalcli, name) for name in dir(causalcli))


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"treatment": "offer"}, "Name the treatment with `treatment`."),
        ({"features": None}, "add: features='"),
        ({"learner": "t", "tune": False, "trials": 3}, "`trials` is the number of draws for tune=True"),
        ({"learner": "auto", "base": "linear"}, "learner='auto' cannot use `base`"),
        ({"feature": "all"}, "Did you mean 'features'?"),
        ({"folds": 2.5}, "`folds` takes a whole number"),
        ({"dose": "no"}, "`dose` takes True or False"),
        ({"param": "depth=3"}, "`param` takes a dict"),
        ({"seed": -1}, "`seed` must be from 0"),
        ({"outcome": TABLE.outcome}, "`outcome` takes the name of a column"),
        ({"report": "fit.pdf"}, "`report` takes its format"),
    ],
)
def test_errors_name_keywords(keywords, said):
    with pytest.raises(causalcli.CausalError, match=re.escape(said)) as raised:
        causalcli.fit(TABLE, **{"features": "all"} | keywords)
    assert not re.search(r"\s--?[a-z]", str(raised.value))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give --horizon 12 or less, or --bins N.", "Give horizon=12 or less, or bins=N."),
        ("A row's --cluster none turns that off. Check -y.", "A row's cluster='none' turns that off. Check `outcome`."),
        ("--decimal . or --decimal ,", "decimal='.' or decimal=','"),
        ("--control 'a --b' is no level of x-t.", "control='a --b' is no level of x-t."),
        ("Leave out -m, --no-such and -t.csv.", "Leave out `model`, --no-such and -t.csv."),
    ],
)
def test_flags_become_keywords(message, expected):
    assert in_keywords(message) == expected


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(["-t", "--bins", " ", "'", '"', "\\", "4", "\n", "a"]), max_size=8).map("".join))
def test_a_users_text_is_never_reworded(text):
    assert (
        in_keywords(f"The row's {quoted(text)} is odd. Check -t.")
        == f"The row's {quoted(text)} is odd. Check `treatment`."
    )


def test_warnings_name_keywords_and_the_callers_line():
    undirected = causalcli.fit(TABLE, features="all", no_summary=True, **QUICK)
    with pytest.warns(causalcli.CausalWarning, match="give minimize=True") as warned:
        undirected.predict(TABLE, recommend=True)
        causalcli.policy(TABLE, undirected)
    assert [each.filename for each in warned] == [__file__] * 2


def test_the_summary_as_a_frame(model):
    frame, (call, *_) = model.summary_frame(), model.summary["levels"]
    assert frame.index.tolist() == ["call", "coupon", "email"]
    expected = [call["ate"], call["p_value"], call["ratio"]["value"], call["att"]["lower"]]
    assert frame.loc["call", ["ate", "p_value", "ratio", "att_lower"]].tolist() == expected


def test_one_record_is_scored_like_a_row(model):
    rows = TABLE[TABLE.age.isna() | (TABLE.index < 5)].head(12)
    expected = model.predict(rows, recommend=True, support=True).to_dict("records")
    records = rows[COVARIATES].astype(object).where(rows.notna(), None).to_dict("records")
    for record, own in zip(records, expected, strict=True):
        assert model.predict_one(record, recommend=True, support=True) == pytest.approx(own, abs=1e-6)
    with pytest.raises(DataError, match="region"):
        model.predict_one({name: value for name, value in records[0].items() if name != "region"})
    with pytest.raises(UsageError, match="one value"):
        model.predict_one(rows.to_dict("list"))


def test_evaluate_takes_a_default_name_that_is_typed():
    table = TABLE.assign(visits=1 - TABLE.outcome)
    model = causalcli.fit(table, outcome="visits", features=COVARIATES, **QUICK)
    expected = causalcli.evaluate(TABLE.assign(visits=TABLE.outcome), model)["levels"][0]["ate"]
    assert causalcli.evaluate(table, model, outcome="outcome")["levels"][0]["ate"] == expected
    assert causalcli.evaluate(table, model)["levels"][0]["ate"] * expected < 0


def test_a_fraction_is_no_capacity(model):
    with pytest.raises(UsageError, match=r"For a share, write 2\.5%"):
        model.predict(TABLE, recommend=True, capacity={"call": 0.025})


def test_load_recognises_a_pickled_model(model, tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(model))
    with pytest.raises(causalcli.ModelError, match=r"pickle\.load"):
        causalcli.load(tmp_path / "m.pkl")


def test_a_notebook_shows_labels_as_text():
    table = TABLE.assign(treatment=TABLE.treatment.replace("call", "<b>$call"))
    shown = causalcli.fit(table, features="all", **QUICK)._repr_html_()
    assert "&lt;b&gt;$call" in shown and "<b>" not in shown and "95% interval" in shown and "<style" not in shown


def test_reports_are_the_command_lines(model, tmp_path):
    TABLE.to_parquet(table := tmp_path / "table.parquet")
    flags = ["-x", "all", "--maximize", "--learner", "dr", "--base", "linear"]
    succeed("fit", table, *flags, "-o", tmp_path / "m.pkl", "--report", tmp_path / "typed.html")
    causalcli.fit(table, features="all", maximize=True, report=tmp_path / "called.html", **QUICK)
    assert (tmp_path / "called.html").read_text() == (tmp_path / "typed.html").read_text()
    causalcli.load(tmp_path / "m.pkl").report(tmp_path / "stored.html")
    assert all(part in (tmp_path / "stored.html").read_text() for part in ("What it does", "<img", "95% interval"))
    checked = causalcli.check(table, model, report=[tmp_path / "check.json"])
    assert json.loads((tmp_path / "check.json").read_text()) == checked


class TestEstimator:
    def test_arrays_give_the_effects_of_fit(self):
        estimator = CateEstimator(**QUICK).fit(X, Y, GIVEN)
        table = pd.DataFrame(X).add_prefix("x").assign(outcome=Y, treatment=GIVEN)
        expected = causalcli.fit(table, features="all", **QUICK).predict(table).cate_1
        assert np.array_equal(estimator.predict(X), expected) and np.abs(expected - 1 - X[:, 0]).mean() < 0.1
        assert (estimator.control_, estimator.levels_, estimator.n_features_in_) == ("0", ["1"], 3)

    def test_frames_are_matched_by_name_and_rows_by_place(self, model):
        table = TABLE.set_axis(-TABLE.index)
        estimator = CateEstimator(**QUICK).fit(table[COVARIATES], table.outcome, TABLE.treatment.tolist())
        assert np.array_equal(estimator.predict(TABLE[COVARIATES[::-1]]), model.predict(TABLE))
        assert np.array_equal(estimator.predict(TABLE[COVARIATES].to_numpy()), model.predict(TABLE))

    def test_the_outcome_in_x_is_no_covariate(self):
        frame = pd.DataFrame(X, columns=["a", "outcome", "c"]).assign(sales=Y, arm=GIVEN)
        for y, treatment in [(frame.sales, frame.arm), ("sales", "arm"), (Y, GIVEN)]:
            fitted = CateEstimator(**QUICK).fit(frame, y, treatment)
            assert fitted.model_.summary["features"] == ["a", "outcome", "c"]
        assert frame.shape[1] == 5

    def test_clone_and_pickle(self):
        estimator = CateEstimator(param={"alpha": 2.0}, categorical=[], **QUICK).set_params(param=None, seed=3)
        copy = clone(estimator).fit(X, Y, GIVEN)
        assert copy.get_params() == estimator.get_params() and "seed=3" in repr(copy)
        assert np.array_equal(pickle.loads(pickle.dumps(copy)).predict(X), copy.predict(X))
        assert b"causalcli.predictors" not in pickle.dumps(copy)
        with pytest.raises(NotFittedError):
            estimator.predict(X)

    def test_cross_validation_scores_it(self):
        with config_context(enable_metadata_routing=True):
            scores = cross_val_score(CateEstimator(**QUICK), X, Y, params={"treatment": GIVEN}, cv=2)
        assert (scores > 0).all()
        with pytest.raises(causalcli.UsageError, match="enable_metadata_routing"):
            CateEstimator(**QUICK).fit(X, Y, GIVEN).score(X, Y)

    def test_indexes_must_agree(self):
        frame, y = pd.DataFrame(X), pd.Series(Y)
        for arguments in [(frame, y[::-1], GIVEN), (frame[:-1], y[1:], GIVEN[:-1]), (X, y[::-1], pd.Series(GIVEN))]:
            with pytest.raises(DataError, match="different indexes"):
                CateEstimator(**QUICK).fit(*arguments)
        backwards = CateEstimator(**QUICK).fit(X[::-1], y[::-1], GIVEN[::-1])
        assert np.abs(backwards.predict(X) - 1 - X[:, 0]).mean() < 0.1

    def test_numbered_columns_are_matched_by_label(self):
        estimator = CateEstimator(**QUICK).fit(frame := pd.DataFrame(X), Y, GIVEN)
        assert np.array_equal(estimator.predict(frame[[2, 0, 1]]), estimator.predict(X))

    def test_a_weight_can_be_a_covariate_too(self):
        frame = pd.DataFrame(X).add_prefix("c").assign(people=np.arange(len(X)) % 4 + 1)
        estimator = CateEstimator(**QUICK).fit(frame, Y, GIVEN, sample_weight=frame.people)
        assert estimator.model_.summary["features"] == frame.columns.tolist()
        with pytest.raises(UsageError, match="fitted with `sample_weight`"):
            estimator.score(frame, Y, GIVEN)

    def test_a_masked_outcome_is_missing(self):
        hidden = np.arange(len(Y)) % 10 == 0
        outcomes = np.ma.array(np.where(hidden, -999, Y), mask=hidden), np.where(hidden, np.nan, Y)
        assert np.array_equal(*(CateEstimator(**QUICK).fit(X, y, GIVEN).predict(X) for y in outcomes))

    def test_score_takes_arrays_after_named_series(self):
        y, arm = pd.Series(Y, name="sales"), pd.Series(GIVEN, name="arm")
        estimator = CateEstimator(**QUICK).fit(X, y, arm)
        assert estimator.score(X, Y, GIVEN) == estimator.score(X, y, arm)

    def test_intervals(self):
        estimator = CateEstimator(no_summary=True).fit(X, Y, GIVEN)
        lower, upper = estimator.predict_interval(X)
        assert (lower < estimator.predict(X)).all() and np.mean((lower < 1 + X[:, 0]) & (1 + X[:, 0] < upper)) > 0.8

    def test_pipelines_and_searches(self):
        pipeline = make_pipeline(StandardScaler(), CateEstimator(**QUICK)).fit(X, Y, cateestimator__treatment=GIVEN)
        assert np.abs(pipeline.predict(X) - 1 - X[:, 0]).mean() < 0.1
        with config_context(enable_metadata_routing=True):
            estimator = CateEstimator(**QUICK).set_fit_request(treatment=True).set_score_request(treatment=True)
            search = GridSearchCV(estimator, {"features": ["x1,x2", "all"]}, cv=2).fit(X, Y, treatment=GIVEN)
        assert search.best_params_ == {"features": "all"}

    def test_other_designs(self):
        table = causalcli.simulate("churn", 800)
        estimator = CateEstimator(horizon=12, **QUICK).fit(
            table.loc[:, "tenure":"plan"], table.outcome, table.treatment, event=table.event
        )
        expected = causalcli.fit(table, features="tenure:plan", event="event", horizon=12, **QUICK)
        assert estimator.model_.summary["levels"] == expected.summary["levels"]

    @pytest.mark.parametrize(
        ("arguments", "said"),
        [((X, Y[1:], GIVEN), "y has the shape"), ((X[:, 0], Y, GIVEN), "Reshape"), ((X, Y, None), "treatment has")],
    )
    def test_wrong_shapes_are_refused(self, arguments, said):
        with pytest.raises(DataError, match=said):
            CateEstimator().fit(*arguments)
