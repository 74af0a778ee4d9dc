"""A study with its folds and nuisances, each fitted when first asked for and then shared."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from causalcli import workers
from causalcli.arrays import Bools, Floats, Ints, at_level
from causalcli.notices import stage
from causalcli.nuisance.attrition import Attrition, fit_attrition
from causalcli.nuisance.crossfit import CrossFitted, Estimated, OutOfFold, Recipe
from causalcli.nuisance.dose_propensity import fit_dose_propensity
from causalcli.nuisance.fixed_effects import Absorbed, absorbed
from causalcli.nuisance.folds import assign_folds, default_fold_count
from causalcli.nuisance.propensity import Known, fit_propensity, inverse_propensity, level_shares
from causalcli.options import LearnOptions
from causalcli.predictors.combine import Scaled, on_columns, side_by_side
from causalcli.predictors.predictor import Predictor
from causalcli.regressors import DEFAULT_BASE
from causalcli.regressors.contract import LevelInput, Memo, Params, TrainingSet
from causalcli.study.data import Study
from causalcli.study.outliers import without_outliers
from causalcli.study.structure import SMALL_GROUP
from causalcli.study.structure.associations import typical_size

DEFAULT_TRIALS = 60


@dataclass(frozen=True)
class Target:
    """One regression on the covariates. `y` and `weight` cover all the study's rows, and `rows` picks some."""

    y: Floats
    rows: Ints | None = None
    weight: Floats | float = 1.0
    """Multiplies the sampling weights."""
    kind: Literal["outcome", "binary", "effect"] = "effect"
    levels: LevelInput | None = None


@dataclass(frozen=True)
class Subset:
    """An estimate for some of the rows that it was fitted on."""

    whole: Estimated
    rows: Bools

    @property
    def values(self) -> Floats:
        return self.whole.values if self.rows.all() else self.whole.values[self.rows]

    @property
    def model(self) -> Predictor:
        return self.whole.model


@dataclass(frozen=True)
class Given:
    """An estimate that was made elsewhere."""

    values: Floats
    model: Predictor


@dataclass(frozen=True)
class Task:
    study: Study
    options: LearnOptions = field(default_factory=LearnOptions)
    tuned: dict[str, list[Params]] = field(default_factory=dict)
    """What --tune chose, for each model of each stage."""
    given_propensity: Estimated | None = None
    """Fitted on a study that holds this one."""
    given_folds: Ints | None = None
    _shared: Memo = field(default_factory=Memo)
    _whole: Task | None = None
    """The task that this one is the prepared form of."""

    def using(self, options: LearnOptions) -> Task:
        """The same study under other options, sharing every fit that they leave unchanged."""
        return replace(self, options=options, tuned={}, _whole=self._whole and self._whole.using(options))

    @property
    def with_default_models(self) -> Task:
        """On the same folds, cross-fitted with the default base and settings."""
        return self.using(LearnOptions(folds=self._fold_count, seed=self.seed))

    @property
    def seed(self) -> int:
        return self.options.seed

    @property
    def in_sample(self) -> bool:
        return self.options.folds == 1

    @property
    def folds(self) -> Ints:
        """Each row's fold. With --folds 1 they serve only early stopping and tuning."""
        if self.given_folds is not None:
            return self.given_folds
        if whole := self._whole:
            return self._once("folds", lambda: np.unique(whole.folds[whole.study.observed], return_inverse=True)[1])
        return self._once("folds", lambda: assign_folds(self.study, self._fold_count, self.seed))

    @property
    def recipe(self) -> Recipe:
        options = self.options
        trials = (options.trials or DEFAULT_TRIALS) if options.tune else 0
        return Recipe(options.base or DEFAULT_BASE, dict(options.param), self.seed, trials, self.in_sample)

    @property
    def propensity(self) -> Estimated:
        def estimate() -> Estimated:
            with stage("Fitting the propensity"):
                if self.study.scale:
                    return fit_dose_propensity(self.study, self.folds, self.seed)
                return fit_propensity(self.study, self.folds, self.seed, self.in_sample)

        if self._whole:
            return Subset(self._whole.propensity, self._whole.study.observed)
        if self.given_propensity:
            return self.given_propensity
        known = self.study.known_propensity
        return self._once(("propensity", self.in_sample), estimate if known is None else lambda: Known(known, estimate))

    @property
    def attrition(self) -> Attrition | None:
        if self.study.observed.all():
            return None
        return self._once("attrition", lambda: fit_attrition(self.study, self.folds, self.seed))

    @property
    def uptake(self) -> Task:
        """With an instrument: the task whose outcome is uptake. It shares the folds and the propensity."""

        def build() -> Task:
            assert self.study.uptake is not None
            study = self.study.with_outcome(self.study.uptake)
            shared = self.propensity if study.known_propensity is None else None
            return Task(study, self.with_default_models.options, given_propensity=shared, given_folds=self.folds)

        return self._once(("uptake", self.in_sample), build)

    @property
    def prepared(self) -> Task:
        """What outcome models are fitted on: the rows with an outcome, weighted to stand for everybody, without
        outliers and without their groups' fixed effects. It shares this task's folds and propensity.
        """
        if self._whole:
            return self
        study, memo = self._absorbed.study, self._once("prepared fits", Memo)
        return self if study is self.study else Task(study, self.options, self.tuned, _shared=memo, _whole=self)

    @property
    def group_effects(self) -> Predictor | None:
        """What the covariates can tell of the offsets that `prepared` lacks, as one output."""
        if not self.study.groupings or (offsets := self._absorbed.offsets) is None:
            return None
        return self._regress_groups(offsets).model

    @property
    def offsets(self) -> Floats | float:
        """For `prepared`: the fixed effects that were subtracted from its outcomes."""
        offsets = self._whole._absorbed.offsets if self._whole else None
        return 0.0 if offsets is None else offsets

    def rescaled(self, model: Predictor) -> Predictor:
        """A model that was fitted on `prepared`, times the factors that its outcomes were divided by."""
        return Scaled(model, on_columns(self._factors.model, self._columns)) if self._factors else model

    def for_everybody(self, fitted: OutOfFold) -> Floats:
        """From something fitted on `prepared`, the out-of-fold values of all this task's rows, on their own scale."""
        if not self._factors:
            return self._for_all_rows(fitted, self.study.x)
        factors = self._for_all_rows(self._factors, self.study.x[:, self._columns])
        return self._for_all_rows(fitted, self.study.x) * factors.clip(0)

    def outcomes(self, form: str | None = None) -> CrossFitted:
        """Each level's mean outcome: from one model (s), one per level (t), or those with importance weights (regt)."""
        form = form or self.options.outcome_model or "s"
        fitted, chosen = self._once(("outcomes", form, repr(self.recipe)), partial(self._fit_outcomes, form))
        self._record("outcome", chosen)
        return fitted

    def means_and_propensity(self) -> tuple[Floats, Floats]:
        fits: list[Callable[[], Floats]] = [
            lambda: self.for_everybody(self.prepared.outcomes()),
            lambda: self.propensity.values,
        ]
        means, propensity = workers.share(lambda fit: fit(), fits)
        return means, propensity

    def regress(self, name: str, targets: Sequence[Target]) -> CrossFitted:
        """Fit the base learner to each target, giving an output for each."""
        fitted, chosen = self._fit(name, targets)
        self._record(name, chosen)
        return fitted

    def sample(self, target: Target) -> TrainingSet:
        study = self.study
        weight = study.weight * target.weight
        if target.rows is None:
            binned = self._shared.get("binned", Memo)
            return TrainingSet(study.x, study.categories, target.y, weight, binned, target.kind, target.levels)
        rows = target.rows
        return TrainingSet(study.x[rows], study.categories, target.y[rows], weight[rows], Memo(), target.kind)

    def outcome_target(self, with_level: bool = False) -> Target:
        study = self.study
        levels = LevelInput.of(study) if with_level else None
        return Target(study.y, kind="binary" if study.binary else "outcome", levels=levels)

    @property
    def _fold_count(self) -> int:
        if self._whole:
            return self._whole._fold_count
        return default_fold_count(len(self.study)) if self.options.folds in (None, 1) else self.options.folds or 0

    def _once[Value](self, key: Hashable, build: Callable[[], Value]) -> Value:
        return self._shared.get((key, self._fold_count, self.seed), build)

    def _record(self, name: str, chosen: list[Params]) -> None:
        if self.options.tune:
            self.tuned[name] = chosen

    @property
    def _absorbed(self) -> Absorbed:
        return Absorbed(self.study) if self._whole else self._once("prepared", self._prepare)

    def _prepare(self) -> Absorbed:
        study, whole = self.study.complete().at_knots(), self.with_default_models
        if attrition := self.attrition:
            weight = study.weight / at_level(attrition.values, self.study.level)[self.study.observed]
            study = replace(study, weight=weight / weight.mean())
        if (y := without_outliers(study.y)) is not study.y:
            study = replace(study, y=y)
        if not study.groupings:
            return Absorbed(study)
        return absorbed(study, lambda first: Task(first, whole.options, _whole=whole).outcomes().values)

    @property
    def _columns(self) -> list[int]:
        """Those that `predict` has."""
        return list(self.study.modifiers or range(self.study.x.shape[1]))

    @property
    def _factors(self) -> CrossFitted | None:
        if not self.study.groupings or (factors := self._absorbed.factors) is None:
            return None
        return self._once("factors", partial(self._regress_groups, factors))

    def _regress_groups(self, effects: Floats) -> CrossFitted:
        """Large groups are covariates, and each one's own effect can be learnt only if the folds cut through it."""
        study, default = self.study.complete().only(self._columns), self.with_default_models
        large = all(typical_size(codes, study.count) >= SMALL_GROUP for codes in study.groupings)
        folds = None if large else default.prepared.folds
        task = Task(replace(study, cluster=None), default.options, given_folds=folds)
        return task.regress("group", [Target(effects, kind="outcome")])

    def _for_all_rows(self, fitted: OutOfFold, x: Floats) -> Floats:
        observed = self.study.observed
        if observed.all():
            return fitted.values
        values = np.empty((len(observed), fitted.values.shape[1]))
        values[observed], values[~observed] = fitted.values, fitted.at(x[~observed], self.folds[~observed])
        return values

    def _fit_outcomes(self, form: str) -> tuple[CrossFitted, list[Params]]:
        study = self.study
        target = self.outcome_target(with_level=form == "s")
        if form == "s":
            return self._fit("outcome", [target])
        if form == "regt":
            weight = level_shares(study)[study.level] * inverse_propensity(study, self.propensity.values)
            target = replace(target, weight=weight)
        rows = (np.flatnonzero(study.level == code) for code in range(study.n_levels))
        return self._fit("outcome", [replace(target, rows=own) for own in rows])

    def _fit(self, name: str, targets: Sequence[Target]) -> tuple[CrossFitted, list[Params]]:
        with stage(f"Fitting {name} models", len(targets)) as advance:
            fits = workers.spread(self._fit_one, targets, advance)
        each_fold = zip(*(models for models, _ in fits), strict=True)
        models = [side_by_side(parts) if len(parts) > 1 else parts[0] for parts in each_fold]
        outputs = self.study.n_levels if targets[0].levels else len(targets)
        return CrossFitted(models, outputs, self.study.x, self.folds), [params for _, params in fits]

    def _fit_one(self, target: Target) -> tuple[list[Predictor], Params]:
        folds = self.folds if target.rows is None else self.folds[target.rows]
        return self.recipe.fit(self.sample(target), folds, int(self.folds.max()) + 1)
