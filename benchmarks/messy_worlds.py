"""Tables with known effects that come about as real ones do. Each is fitted with `features="all"` and its `flags`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm


@dataclass(frozen=True)
class World:
    draw: Callable
    """From a random generator, the table with `effect`, each row's true effect of level 1."""
    varies: bool = False
    average: float | None = None
    """Given where it is not the mean of the rows' effects."""
    flags: dict = field(default_factory=dict)


WORLDS = {}


def world(**facts):
    def register(draw):
        WORLDS[draw.__name__.replace("_", "-")] = World(draw, **facts)
        return draw

    return register


def people(rng, rows):
    return pd.DataFrame({"age": rng.uniform(18, 80, rows).round(), "score": rng.normal(size=rows)})


def coin(rng, chance, rows=None):
    return (rng.random(rows or len(chance)) < chance).astype(int)


def finished(rng, table, given, baseline=0.0, effect=1.0, noise=1.0):
    outcome = baseline + table.score + effect * given + noise * rng.normal(size=len(table))
    return table.assign(treatment=given, outcome=outcome, effect=effect)


def named(prefix, codes):
    return [f"{prefix}{code}" for code in codes]


def _stores(rng, stores, rows):
    store, quality = rng.integers(stores, size=rows), rng.normal(size=stores)
    return store, finished(rng, people(rng, rows), coin(rng, expit(quality[store])), 2 * quality[store])


@world()
def stores(rng):
    """Good stores offer the treatment more often, and each has only a few rows."""
    store, table = _stores(rng, 500, 4000)
    return table.assign(store=named("S", store))


@world()
def store_numbers(rng):
    store, table = _stores(rng, 120, 3000)
    return table.assign(branch=1000 + 7 * store)


@world()
def diagnosis_codes(rng):
    """Codes such as 250.1, which look like amounts."""
    code, table = _stores(rng, 200, 3000)
    return table.assign(diagnosis=100 + code * 1.3)


@world(flags={"cluster": "store"})
def stores_as_clusters(rng):
    store, table = _stores(rng, 40, 2000)
    return table.assign(store=named("S", store))


@world()
def bad_join(rng):
    """Each person appears one to four times."""
    table = finished(rng, people(rng, 800), coin(rng, 0.5, 800))
    return table.loc[table.index.repeat(rng.integers(1, 5, 800))].sample(frac=1, random_state=rng)


@world()
def joined_orders(rng):
    """The same, with a column that differs between a person's rows, and nothing that names the person."""
    table = bad_join(rng)
    return table.assign(score=table.score.round(), basket=rng.gamma(2, 20, len(table)).round(2))


def _assigned_by_group(rng, group, shock):
    groups = group.max() + 1
    given = (rng.permutation(groups) % 2)[group]
    return finished(rng, people(rng, len(group)), given, shock * rng.normal(size=groups)[group])


@world()
def households(rng):
    home = rng.integers(500, size=2500)
    return _assigned_by_group(rng, home, 1.5).assign(household_id=home)


@world()
def few_cities(rng):
    """Twelve cities of very different sizes are assigned whole."""
    city = rng.choice(12, 3000, p=np.arange(1, 13) / 78)
    return _assigned_by_group(rng, city, 0.4).assign(city=named("C", city))


@world()
def switchback(rng):
    """Whole days are assigned, and each has its weather."""
    day = np.sort(rng.integers(60, size=3000))
    return _assigned_by_group(rng, day, 0.7).assign(day=np.datetime64("2024-03-01") + day.astype("timedelta64[D]"))


@world(varies=True)
def lost_to_follow_up(rng):
    """The young respond most, and are seldom reached."""
    table = people(rng, 4000)
    table = finished(rng, table, coin(rng, 0.5, 4000), effect=np.where(table.age < 40, 3.0, 0.0))
    return table.assign(outcome=table.outcome.where(coin(rng, np.where(table.age < 40, 0.3, 0.9)) > 0))


@world()
def rare_events(rng):
    given = coin(rng, 0.2, 3000)
    return people(rng, 3000).assign(treatment=given, outcome=coin(rng, 0.004 - 0.002 * given), effect=-0.002)


@world()
def whales(rng):
    """Nine in ten spend nothing, and a few spend fortunes."""
    spend = coin(rng, 0.1, 5000) * rng.lognormal(3, 1.6, 5000)
    return people(rng, 5000).assign(treatment=coin(rng, 0.5, 5000), outcome=spend.round(2), effect=0.0)


@world()
def more_columns_than_rows(rng):
    genes = pd.DataFrame(rng.normal(size=(100, 150)), columns=named("gene", range(150)))
    return finished(rng, people(rng, 100).join(genes), coin(rng, 0.5, 100))


@world(varies=True, average=1.0, flags={"weight": "weight"})
def survey(rng):
    """One half of the population was sampled 30 times less often."""
    rural = coin(rng, 1 / 31, 5000)
    table = people(rng, 5000).assign(rural=rural, weight=1 + 29 * rural)
    return finished(rng, table, coin(rng, 0.5, 5000), effect=np.where(table.score > 0, 2.0, 0.0))


@world(flags={"count": "visitors"})
def tallied(rng):
    """A dashboard's export, with a row per kind of visitor."""
    cells = pd.DataFrame({name: rng.integers(4, size=50_000) for name in ("device", "plan")})
    cells["treatment"] = coin(rng, 0.2 + 0.15 * cells.plan)
    cells["outcome"] = coin(rng, 0.1 + 0.05 * cells.plan + 0.02 * cells.treatment)
    return cells.value_counts().rename("visitors").reset_index().assign(effect=0.02)


@world(flags={"count": "visitors"})
def rates(rng):
    """The same, with each kind's share of buyers."""
    cells = tallied(rng).assign(outcome=lambda cells: cells.outcome * cells.visitors)
    cells = cells.groupby(["device", "plan", "treatment", "effect"], as_index=False).sum()
    return cells.assign(outcome=(cells.outcome / cells.visitors).round(4))


@world(flags={"count": "visitors"})
def store_rates(rng):
    """Whole stores are assigned, and each has a row with its share of buyers, in whole percent."""
    table = pd.DataFrame({"format": rng.integers(3, size=150), "visitors": rng.integers(200, 2000, 150)})
    given = coin(rng, 0.5, 150)
    buyers = rng.binomial(table.visitors, rng.uniform(0.12, 0.28, 150) + 0.02 * given)
    return table.assign(treatment=given, outcome=(buyers / table.visitors).round(2), effect=0.02)


@world(flags={"count": "visitors"})
def branch_means(rng):
    """A row for each numbered branch and level, with its visitors' mean outcome. Good branches treat more of them."""
    branch, given = np.divmod(np.arange(240), 2)
    quality = rng.normal(size=120)
    treated = rng.binomial(198, expit(quality))[branch] + 1
    visitors = np.where(given, treated, 200 - treated)
    outcome = quality[branch] + given + 5 * rng.normal(size=240) / np.sqrt(visitors)
    table = pd.DataFrame({"branch": 1000 + 7 * branch, "format": branch % 3, "visitors": visitors})
    return table.assign(treatment=given, outcome=outcome, effect=1.0)


@world()
def growing_rollout(rng):
    """The treated share and the outcome both grow, and only the order number tells the time."""
    time = np.linspace(0, 1, 3000)
    table = finished(rng, people(rng, 3000), coin(rng, 0.15 + 0.7 * time), 3 * time)
    return table.assign(order_id=np.arange(3000) + 70_000)


@world()
def returning_customers(rng):
    """The same, where the customer number is both the unit of assignment and the only clock."""
    table = growing_rollout(rng).rename(columns={"order_id": "customer_id"})
    table = table.loc[table.index.repeat(rng.integers(1, 3, 3000))]
    return table.assign(outcome=table.outcome + rng.normal(size=len(table)))


@world()
def sorted_by_arm(rng):
    """Rows were numbered after sorting, so the number gives the level away and means nothing."""
    return finished(rng, people(rng, 2000), np.arange(2000) // 1000).assign(id=np.arange(2000))


@world()
def strata(rng):
    """An experiment whose shares differ by stratum, as do the baselines."""
    tier = rng.choice(4, 3000, p=[0.5, 0.3, 0.15, 0.05])
    given = coin(rng, np.array([0.08, 0.3, 0.6, 0.9])[tier])
    return finished(rng, people(rng, 3000), given, 4.0 * tier**2).assign(tier=named("tier ", tier))


@world()
def heaped_earnings(rng):
    """An amount, though most of its values recur. Hardly anybody at its top code is treated."""
    earnings = (rng.normal(15_000, 12_000, 3000) // 7 * 7).clip(0, 25_000)
    given = coin(rng, np.where(earnings == 25_000, 0.03, expit(1.5 - earnings / 10_000)))
    return finished(rng, people(rng, 3000), given, earnings / 5000).assign(earnings=earnings)


@world()
def matched_pairs(rng):
    pair = np.arange(1200) // 2
    given = (coin(rng, 0.5, 600)[pair] + np.arange(1200)) % 2
    return finished(rng, people(rng, 1200), given, 3 * rng.normal(size=600)[pair]).assign(pair_id=pair)


@world()
def panel(rng):
    """Keen users are treated in more of their weeks, and both their treatment and their mood last for a while."""
    users, weeks = 250, 12
    lasting = 0.7 ** np.abs(np.subtract.outer(np.arange(weeks), np.arange(weeks)))
    mood, urge = rng.multivariate_normal(np.zeros(weeks), lasting, (2, users)).reshape(2, -1)
    user, week = np.divmod(np.arange(users * weeks), weeks)
    keen = rng.normal(size=users)[user]
    table = people(rng, len(user)).assign(user_id=user, week=week)
    return finished(rng, table, 1 * (0.6 * keen + urge > 0), 2 * keen + mood, noise=0.3)


def sales(rng, stores, weeks, lift):
    """Counts that scale with a store's size, of which its floor area tells a part. Large stores promote more."""
    store = np.repeat(np.arange(stores), weeks)
    area, hidden = rng.integers(8, 40, stores)[store], rng.normal(size=stores)[store]
    table = people(rng, len(store)).assign(store_id=store, area=area)
    given, usual = coin(rng, expit(0.7 * hidden)), area * np.exp(0.5 * hidden + 0.3 * table.score)
    return table.assign(treatment=given, outcome=rng.poisson(usual * (1 + lift * given)), effect=lift * usual)


@world(varies=True)
def store_sales(rng):
    return sales(rng, 80, 40, lift=0.3)


@world()
def futile_promotions(rng):
    return sales(rng, 400, 8, lift=0.0)


@world()
def staggered_launch(rng):
    """Rich regions launch first, in a market that grows."""
    region, month = rng.integers(30, size=4000), rng.integers(18, size=4000)
    wealth = rng.normal(size=30)
    launch = (9 - 2 * wealth + 3 * rng.normal(size=30)).round()
    table = people(rng, 4000).assign(region=named("R", region), month=month)
    return finished(rng, table, 1 * (month >= launch[region]), wealth[region] + month / 6)


@world()
def weekends(rng):
    """The offer runs mostly at weekends, which are busier anyway. Only the date says so."""
    day = np.datetime64("2024-01-01") + rng.integers(364, size=4000).astype("timedelta64[D]")
    weekend = ~np.is_busday(day)
    return finished(rng, people(rng, 4000), coin(rng, 0.3 + 0.4 * weekend), 2.0 * weekend).assign(day=day)


@world()
def ratios(rng):
    """Click rates out of one impression or out of thousands."""
    impressions, given = np.ceil(rng.lognormal(2, 1.8, 3000)).astype(int), coin(rng, 0.5, 3000)
    rate = rng.binomial(impressions, 0.05 + 0.01 * given) / impressions
    return people(rng, 3000).assign(impressions=impressions, treatment=given, outcome=rate, effect=0.01)


@world()
def rounding(rng):
    """Minutes, reported to the nearest five."""
    table = people(rng, 2000)
    table = finished(rng, table, coin(rng, expit(table.score)), 20 + table.age / 10, noise=3.0)
    return table.assign(outcome=5 * (table.outcome / 5).round())


@world(varies=True)
def ceiling(rng):
    """A test whose best pupils have full marks already."""
    table = people(rng, 3000)
    ability = 2 * table.score - 1
    table = finished(rng, table, coin(rng, expit(table.score / 2)), ability - table.score, effect=2.0)
    capped = [mean * norm.cdf(-mean) - norm.pdf(mean) for mean in (ability, ability + 2)]
    return table.assign(outcome=10 + table.outcome.clip(upper=0), effect=capped[1] - capped[0])


@world()
def tiny_level(rng):
    """Level 1 has about 15 rows, beside two large ones."""
    level = rng.choice(3, 3000, p=[0.5, 0.005, 0.495])
    return finished(rng, people(rng, 3000), level > 0).assign(treatment=level)


@world()
def withheld_income(rng):
    """Those who withhold their income are treated more, and do better. It is typed as -999 or left empty."""
    income, private = rng.normal(50, 10, 3000), coin(rng, 0.25, 3000) > 0
    table = people(rng, 3000).assign(income=np.where(private, np.where(coin(rng, 0.5, 3000), -999, np.nan), income))
    return finished(rng, table, coin(rng, expit(1.5 * private + (income - 50) / 20 * ~private)), 2.0 * private)


@world()
def skewed_confounder(rng):
    size = rng.normal(size=3000)
    table = people(rng, 3000).assign(revenue=np.exp(10 + 3 * size).round())
    return finished(rng, table, coin(rng, expit(size)), 3 * size)


@world(varies=True)
def overdispersed_counts(rng):
    table = people(rng, 6000)
    given, mean = coin(rng, expit(table.score / 2)), np.exp(table.score.clip(-2, 2))
    visits = rng.poisson(rng.gamma(2, 0.5, 6000) * mean * (1 + 0.6 * given))
    return table.assign(treatment=given, outcome=visits, effect=0.6 * mean)
