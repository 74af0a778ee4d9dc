"""The learners. To add one, write a module with `learn(task) -> Fit` and give it a line in LEARNERS."""

from dataclasses import dataclass, replace
from importlib import import_module

from causalcli.errors import UsageError
from causalcli.learners.fit import Fit
from causalcli.learners.second_stage import with_second_stage
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.regressors import BASES, DEFAULT_BASE, check_params
from causalcli.study.data import Study

ON_A_BASE = ("base", "param", "tune", "folds")
TWO_STAGE = (*ON_A_BASE, "outcome_model")
MAX_FOLDS = 100
DOSE, INSTRUMENT = DESIGNS = ("a dose", "an instrument")


@dataclass(frozen=True)
class Learner:
    module: str
    uses: tuple[str, ...] = ()
    """The options that it honours."""
    own_base: str | None = None
    keeps: str | None = None
    """What it stores that derives from single training rows."""
    designs: tuple[str, ...] = ()
    """Those of DESIGNS that it can use."""

    def learn(self, task: Task) -> Fit:
        study, learn = task.study, import_module(f"{__name__}.{self.module}").learn
        self.check_design(study, task.options)
        if study.modifiers or (study.uptake is not None and self.module == "auto"):
            fit = with_second_stage(learn, task.prepared, "base" in self.uses)
        else:
            fit = learn(task.prepared)
        means, half_width = task.rescaled(fit.response.means), fit.response.half_width
        response = replace(fit.response, means=means, half_width=half_width and task.rescaled(half_width))
        return replace(fit, response=response)

    def suits(self, study: Study) -> bool:
        return _design_name(study) in (None, *self.designs)

    def check_design(self, study: Study, options: LearnOptions) -> None:
        if not self.suits(study):
            able = ", ".join(name for name, each in LEARNERS.items() if each.suits(study))
            raise UsageError(f"--learner {options.learner} cannot use {_design_name(study)}. Choose from: {able}.")
        if study.scale and options.outcome_model not in (None, "s"):
            raise UsageError(
                f"--outcome-model {options.outcome_model} fits one model per level, and a dose has no levels. "
                "Use --outcome-model s, or leave it out."
            )


LEARNERS = {
    "auto": Learner("auto", ("folds",), designs=DESIGNS),
    "s": Learner("s", ON_A_BASE, designs=(DOSE,)),
    "t": Learner("t", ON_A_BASE),
    "regt": Learner("regt", ON_A_BASE),
    "m": Learner("m", ON_A_BASE),
    "dr": Learner("dr", TWO_STAGE, designs=DESIGNS),
    "x": Learner("x", TWO_STAGE),
    "r": Learner("r", TWO_STAGE, designs=DESIGNS),
    "rlin": Learner("rlin", TWO_STAGE, designs=DESIGNS),
    "ra": Learner("ra", TWO_STAGE),
    "x-kunzel": Learner("x_kunzel", TWO_STAGE),
    "linear": Learner("linear"),
    "iptw": Learner("iptw"),
    "psm": Learner("psm", keeps="the training rows' propensities and outcomes"),
    "knn": Learner("knn", keeps="the training rows' standardised covariates and outcomes"),
    "forest-embedding": Learner(
        "forest_embedding", ("param", "tune"), "extra-trees", keeps="the leaves and outcomes of half the training rows"
    ),
}


def learner_named(name: str) -> Learner:
    if name not in LEARNERS:
        base = f" For that base, give --learner dr with --base {name!r}." * (name in BASES)
        raise UsageError(f"There is no learner named {name!r}. Choose --learner from: {', '.join(LEARNERS)}.{base}")
    return LEARNERS[name]


def check_options(options: LearnOptions) -> None:
    """Refuse any option that is out of range, or that the learner would ignore."""
    learner = learner_named(options.learner)
    for name in TWO_STAGE:
        if getattr(options, name) not in (None, False, {}) and name not in learner.uses:
            able = ", ".join(other for other in LEARNERS if name in LEARNERS[other].uses)
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"--learner {options.learner} cannot use {flag}. Leave it out, or choose from: {able}.")
    if options.trials is not None and not options.tune:
        raise UsageError("--trials is the number of draws for --tune. Add --tune, or leave it out.")
    if options.trials is not None and options.trials < 1:
        raise UsageError("--trials must be 1 or more.")
    if options.outcome_model not in (None, "s", "t", "regt"):
        raise UsageError(
            f"There is no outcome model named {options.outcome_model!r}. "
            "Choose --outcome-model from: s (one model), t (one per level), regt (t with importance weights)."
        )
    fewest = 1 if "base" in learner.uses else 2
    if options.folds is not None and not fewest <= options.folds <= MAX_FOLDS:
        raise UsageError(f"--folds must be from {fewest} to {MAX_FOLDS} for --learner {options.learner}.")
    if not 0 <= options.seed < 2**30:
        raise UsageError(f"--seed must be from 0 to {2**30 - 1}.")
    if options.base or options.param:
        check_params(learner.own_base or options.base or DEFAULT_BASE, options.param)


def _design_name(study: Study) -> str | None:
    return DOSE if study.scale else None if study.uptake is None else INSTRUMENT
