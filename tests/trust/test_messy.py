"""One draw of each of the benchmark's messy tables, and what is said about them."""

import numpy as np
import pandas as pd
import pytest
from messy import one_draw
from messy_worlds import WORLDS, coin, finished, people

import causalcli
from causalcli.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore::causalcli.api.CausalWarning")

QUICK = {"learner": "dr", "base": "linear"}
# Where the outcome is no straight line, or the fault lay in auto itself.
ON_AUTO = {
    "rare-events",
    "whales",
    "more-columns-than-rows",
    "survey",
    "skewed-confounder",
    "withheld-income",
    "stores",
}


def drawn(name):
    return WORLDS[name].draw(np.random.default_rng(0)).drop(columns="effect")


def fitted(table, **flags):
    return causalcli.fit(table, **{"features": "all", "jobs": 1, **QUICK, **flags})


def plain(rows=1500):
    rng = np.random.default_rng(0)
    table = people(rng, rows)
    return finished(rng, table, coin(rng, 0.5, rows), effect=1 + table.score).drop(columns="effect")


def codes(document):
    return {notice["code"] for notice in document["warnings"] + document["notes"]}


@pytest.mark.parametrize("name", WORLDS)
def test_the_answer_is_right(name):
    draw = one_draw(name, 0, **({} if name in ON_AUTO else QUICK))
    assert abs(draw["error"]) < 1.5 * draw["half_width"]
    assert draw["found"] == WORLDS[name].varies


@pytest.mark.parametrize("name", ["households", "switchback", "bad-join", "joined-orders"])
def test_the_unit_of_assignment_is_found_unless_that_is_turned_off(name):
    found, off = fitted(drawn(name)).summary, fitted(drawn(name), cluster="none").summary
    assert "clustered" in codes(found) - codes(off)
    assert found["levels"][0]["se"] > 1.5 * 2 / found["rows"] ** 0.5, "as if the rows were independent"


@pytest.mark.parametrize("name", ["sorted-by-arm", "rounding", "whales", "ceiling"])
def test_no_structure_is_invented(name):
    assert not codes(fitted(drawn(name)).summary)


def test_an_amount_with_heaps_is_no_fixed_effect():
    assert not fitted(drawn("heaped-earnings")).summary["fixed_effects"]


def test_people_who_share_a_row_of_their_own_do_not_make_every_number_a_site():
    table = drawn("heaped-earnings")
    summary = fitted(table.assign(people=1 + table.index % 5), count="people").summary
    assert not summary["fixed_effects"]


def test_a_site_is_adjusted_for_without_predict_needing_it():
    table = drawn("stores-as-clusters")
    model = fitted(table, cluster="store")
    assert model.summary["fixed_effects"] == ["store"]
    assert model.predict(table[["age", "score"]])["cate_1"].mean() == pytest.approx(1, abs=0.2)


def test_evaluate_needs_the_column_that_was_absorbed():
    table = drawn("stores")
    with pytest.raises(DataError, match="no column 'store'"):
        causalcli.evaluate(table.drop(columns="store"), model=fitted(table))


def test_uneven_copies_show_even_where_most_rows_have_a_twin_by_chance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, [10, 10, 6, 2, 2], (2000, 5)), columns=[*"abc", "treatment", "outcome"])
    once, copied = (fitted(rows).summary for rows in (table, table.loc[table.index.repeat(rng.integers(2, 7, 2000))]))
    assert not codes(once) and copied["levels"][0]["se"] > once["levels"][0]["se"]


def test_rates_and_means_are_as_uncertain_as_their_people():
    events, rates = (fitted(drawn(name), count="visitors").summary["levels"][0] for name in ("tallied", "rates"))
    assert rates["se"] == pytest.approx(events["se"], rel=0.05)
    stores = plain(300)
    means = fitted(stores.assign(customers=50), count="customers").summary["levels"][0]
    assert means["se"] == pytest.approx(fitted(stores).summary["levels"][0]["se"], rel=0.15)


def test_rates_of_stores_that_were_assigned_whole_are_as_uncertain_as_the_stores():
    stores = drawn("store-rates")
    uncounted = fitted(stores, weight="visitors").summary["levels"][0]
    for table in (stores, stores.assign(floor_area=np.random.default_rng(1).normal(size=len(stores)))):
        summary = fitted(table, count="visitors").summary
        assert {"clustered", "rates"} <= codes(summary) and summary["estimand"] == "ate"
        assert summary["levels"][0]["se"] == pytest.approx(uncounted["se"], rel=0.15)


def test_counts_show_that_numbered_sites_confound():
    assert fitted(drawn("branch-means"), count="visitors").summary["fixed_effects"] == ["branch"]


def test_counts_give_what_their_rows_would():
    cells = drawn("tallied")
    counted = fitted(cells, count="visitors").summary
    spelt_out = fitted(cells.loc[cells.index.repeat(cells.visitors)].drop(columns="visitors")).summary
    assert counted["rows"] == spelt_out["rows"] == 50_000
    assert counted["levels"][0]["se"] == pytest.approx(spelt_out["levels"][0]["se"], rel=0.05)


def test_the_same_cells_with_other_counts_are_not_the_training_table():
    cells = drawn("tallied")
    model = fitted(cells, count="visitors")
    assert causalcli.evaluate(cells, model=model)["in_sample"]
    assert not causalcli.evaluate(cells.assign(visitors=cells.visitors + 5), model=model)["in_sample"]


def test_one_wild_outcome_is_named_and_moves_no_rows_effect():
    table = plain()
    model = fitted(table.assign(outcome=table.outcome.mask(table.index == 4, 999_999)))
    assert "999999" in model.summary["warnings"][0]["message"] and model.summary["heterogeneity_found"]
    assert np.abs(model.predict(table) - fitted(table).predict(table)).to_numpy().max() < 0.2


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda t: t.assign(after=t.age + t.outcome), "'age', 'after'"),
        (lambda t: t.assign(total=t.age * np.exp(t.outcome / 5), outcome=np.exp(t.outcome / 5)), "'age', 'total'"),
        (lambda t: t.assign(low=t.outcome < -1), "'low'"),
    ],
    ids=["difference", "ratio", "band"],
)
def test_covariates_that_spell_out_the_outcome_are_refused(spoil, named):
    with pytest.raises(DataError, match=named):
        fitted(spoil(plain()))


def test_stated_chances_that_the_table_contradicts_are_refused_in_fit_and_estimated_in_evaluate():
    table, even = plain(4000), {"0": 0.5, "1": 0.5}
    lopsided = table[(table.treatment == 1) | (table.index % 10 == 0)]
    with pytest.raises(DataError, match="contradicts `propensity`"):
        fitted(lopsided, propensity=even)
    stated, free = (
        causalcli.evaluate(lopsided[500:], model=fitted(table[:800], **f)) for f in ({"propensity": even}, {})
    )
    assert stated["levels"][0]["se"] == pytest.approx(free["levels"][0]["se"])


def test_an_unknown_value_gets_a_typical_effect_and_a_wide_interval():
    table = plain().assign(kind=np.resize(["a", "b", "c"], 1500))
    table["outcome"] += 6 * table.treatment * (table.kind == "c")
    new = table[:4].assign(age=[40, 40, 40, 4000], score=[0, 0, np.nan, 0], kind=["a", "new", "a", "a"])
    rows = fitted(table, learner="auto", base=None).predict(new, intervals=True)
    known, unseen, gap, far = rows.itertuples()
    assert [known.cate_1, unseen.cate_1, gap.cate_1] == pytest.approx([1, 3, 1], abs=0.3)
    assert unseen.cate_1_lower < 1 and unseen.cate_1_upper > 7 and gap.cate_1_lower < 0
    assert far.cate_1_upper - far.cate_1_lower > 10 * (known.cate_1_upper - known.cate_1_lower)
    assert fitted(table, base="xgboost").predict(new)["cate_1"][2] == pytest.approx(1, abs=0.6)


def test_a_budget_is_spread_over_the_rows_without_an_outcome_too():
    table = plain(3000)
    model, new = fitted(table[:1000]), table[1000:]
    whole, half = (
        causalcli.evaluate(rows, model=model, budget=200)["policy"]["over_control"]["value"]
        for rows in (new, new.assign(outcome=new.outcome.mask(new.index % 2 == 0)))
    )
    assert half == pytest.approx(whole, rel=0.25)


def test_a_policy_is_valued_on_another_outcome():
    table = plain(3000).assign(profit=lambda t: 100 * t.outcome)
    model = fitted(table[:1000], exclude="profit")
    own = causalcli.evaluate(table[1000:], model=model)["policy"]["over_control"]["value"]
    treated = (model.predict(table[1000:])["cate_1"] > 0).mean()
    other = causalcli.evaluate(table[1000:], model=model, outcome="profit", cost={"1": 20})["policy"]
    assert other["over_control"]["value"] == pytest.approx(100 * own - 20 * treated, rel=0.02)


def test_counts_of_each_rating_are_not_taken_for_means():
    rng = np.random.default_rng(0)
    visitors = pd.DataFrame(rng.integers(0, [4, 2, 5], (20_000, 3)), columns=["plan", "treatment", "outcome"])
    model = fitted(cells := visitors.value_counts().rename("n").reset_index(), count="n")
    assert not codes(model.summary) | codes(fitted(cells.assign(n=400 + cells.index), count="n").summary)
    assert model.summary["levels"][0]["se"] == pytest.approx(fitted(visitors).summary["levels"][0]["se"], rel=0.05)
    quintiles = causalcli.evaluate(cells, model=model)["levels"][0]["quintiles"]
    assert sum(quintile["rows"] for quintile in quintiles) == 20_000


@pytest.mark.parametrize("flags", [{"learner": "auto", "base": None}, {}, {"modifiers": "store_id,area,score"}])
def test_effects_scale_with_the_size_of_a_store(flags):
    table = WORLDS["store-sales"].draw(np.random.default_rng(1))
    truth = table.pop("effect")
    predicted = fitted(table, **flags).predict(table, outcomes=True)
    assert np.sqrt(np.mean((predicted.cate_1 - truth) ** 2)) < 0.4 * truth.std()
    assert np.sqrt(np.mean((predicted.outcome_0 - truth / 0.3) ** 2)) < 0.3 * truth.std() / 0.3


def test_an_amount_that_describes_a_store_stays_a_covariate():
    table = drawn("futile-promotions")
    summary = fitted(table.assign(rent=table.store_id * 37 % 211)).summary
    assert summary["fixed_effects"] == ["store_id"] and {"area", "rent"} <= set(summary["features"])


def test_a_column_that_gives_away_an_event_is_refused_unless_it_is_named():
    table = plain()
    table = table.assign(outcome=1 * (table.outcome > 2))
    table["died_in"] = (1980 + table.age % 10).where((table.outcome == 1) & (table.index % 100 > 0))
    with pytest.raises(DataError, match=r"gives away the outcome.*exclude='died_in'"):
        fitted(table)
    assert "leak" in codes(fitted(table, features="all,died_in").summary)


def test_later_measurements_that_each_lean_a_little_contradict_randomization():
    rng = np.random.default_rng(0)
    given = coin(rng, 0.5, 1500)
    later = pd.DataFrame(rng.normal(size=(1500, 12)) + 0.12 * given[:, None]).add_prefix("lab")
    table = later.assign(treatment=given, outcome=later.sum(axis=1) + 2 * rng.normal(size=1500))
    with pytest.raises(DataError, match="depends on 'lab"):
        fitted(table, propensity="randomized")
    assert fitted(table.assign(treatment=rng.permutation(given)), propensity="randomized").summary["randomized"]


def test_a_control_named_no_something_is_recognised():
    table = plain()
    table["treatment"] = np.where(table.treatment, "Letter", "No Letter")
    assert fitted(table).summary["control"] == "No Letter"
