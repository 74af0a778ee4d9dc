"""How well drawn rows pass for real ones that the generator never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from causalcli import workers
from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.inference.estimate import average
from causalcli.notices import stage
from causalcli.nuisance.crossfit import CrossFitted
from causalcli.nuisance.folds import assign_folds, splits_of
from causalcli.regressors import base_named
from causalcli.regressors.contract import Memo, TrainingSet
from causalcli.simulation.lookalike.bins import point_masses
from causalcli.simulation.lookalike.generator import MOST_ROWS_TO_LEARN, Knobs, Learn, imitate
from causalcli.study.data import Study

FOLDS = 4
DRAWS = 20
CLASSIFIED_ROWS = 50_000
"""Draws are classified one after another until they add up to this many rows, to steady the AUC of a small table."""
CLASSIFIER = {"n_estimators": 60, "num_leaves": 16, "learning_rate": 0.15}

MOST_AUC, MOST_STANDARD_ERRORS, MOST_SHARE_DIFFERENCE, MOST_KS = 0.55, 2, 0.02, 0.1

Redraw = tuple[Ints, Floats]
"""A level and an outcome for each row."""


@dataclass(frozen=True)
class LevelRealism:
    level: str
    rows: int
    real_mean: float
    se: float
    drawn_mean: float
    real_point_share: float
    """The share of outcomes that lie at a point mass."""
    drawn_point_share: float
    ks: float | None
    """The KS distance among the other outcomes: None where there are no real ones, 1 where none were drawn."""


@dataclass(frozen=True)
class Realism:
    auc: float
    point_masses: list[float]
    levels: list[LevelRealism]

    def shortfalls(self) -> list[str]:
        found = [] if self.auc <= MOST_AUC else [f"a classifier tells them apart with an AUC of {self.auc:.2f}"]
        for each in self.levels:
            if abs(each.drawn_mean - each.real_mean) > MOST_STANDARD_ERRORS * each.se > 0:
                found.append(f"the mean at level {each.level} is {each.drawn_mean:.4g} against {each.real_mean:.4g}")
            if (difference := abs(each.drawn_point_share - each.real_point_share)) > MOST_SHARE_DIFFERENCE:
                found.append(f"the share at a point mass at level {each.level} is {100 * difference:.1f} points off")
            if each.ks is not None and each.ks >= MOST_KS:
                found.append(f"the KS distance at level {each.level} is {each.ks:.2f}")
        return found


def held_out_realism(learn: Learn, study: Study, labels: Sequence[str], seed: int) -> Realism:
    study = study.take(sample_rows(len(study), MOST_ROWS_TO_LEARN, seed))
    levels, outcomes = np.empty((DRAWS, len(study)), int), np.empty((DRAWS, len(study)))
    splits = splits_of(assign_folds(study, FOLDS, seed))

    def draw_fold(fold: int) -> None:
        train, held = splits[fold].train, splits[fold].held
        lookalike = imitate(learn, study.take(train), study.take(held), seed)
        rng = np.random.default_rng([seed, fold])
        for number in range(DRAWS):
            drawn = lookalike.draw(rng, Knobs())
            levels[number, held], outcomes[number, held] = drawn.level, drawn.y
        advance()

    with stage("Drawing held-out rows", len(splits)) as advance:
        workers.share(draw_fold, range(len(splits)))
    return realism(study, labels, list(zip(levels, outcomes, strict=True)), seed)


def realism(study: Study, labels: Sequence[str], draws: Sequence[Redraw], seed: int) -> Realism:
    with stage("Telling real rows from drawn ones"):
        aucs = workers.share(lambda draw: _auc(study, draw, seed), draws[: -(-CLASSIFIED_ROWS // len(study))])
    points = point_masses(study.y)
    levels = [
        _compare(label, study, code, np.concatenate([y[level == code] for level, y in draws]), points)
        for code, label in enumerate(labels)
    ]
    return Realism(float(np.mean(aucs)), points.tolist(), levels)


def _auc(study: Study, draw: Redraw, seed: int) -> float:
    """A row and its redrawn twin share their covariates, so they must share a fold."""
    real, drawn = (np.column_stack([study.x, *each]) for each in ((study.level, study.y), draw))
    x, is_real = np.vstack([real, drawn]), np.repeat([1.0, 0.0], len(study))
    x[:, -1] = np.unique(x[:, -1], return_inverse=True)[1]  # Ranks survive float32, whatever the outcome's scale.
    folds = np.tile(assign_folds(study, 3, seed), 2)
    categories = (*study.categories, study.n_levels, 0)
    sample = TrainingSet(x.astype(np.float32), categories, is_real, np.ones(len(x)), Memo(), "binary")
    models = base_named("lightgbm").fit(sample, splits_of(folds), CLASSIFIER, seed)
    return float(roc_auc_score(is_real, CrossFitted(models, 1, sample.x, folds).values[:, 0]))


def _compare(label: str, study: Study, code: int, drawn: Floats, points: Floats) -> LevelRealism:
    at_level = study.level == code
    real = study.y[at_level]
    mean = average(study.y, at_level.astype(float), study.cluster)
    real_rest, drawn_rest = (y[~np.isin(y, points)] for y in (real, drawn))
    ks = None
    if len(real_rest):
        ks = float(ks_2samp(real_rest, drawn_rest, method="asymp").statistic) if len(drawn_rest) else 1.0
    shares = (float(np.isin(y, points).mean()) for y in (real, drawn))
    return LevelRealism(label, len(real), mean.value, mean.se, float(drawn.mean()), next(shares), next(shares), ks)
