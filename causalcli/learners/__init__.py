"""The learners. To add one, write a module with `learn(task) -> Fit` and give it a line in LEARNERS."""

from dataclasses import dataclass
from importlib import import_module

from causalcli.errors import UsageError
from causalcli.learners.fit import Fit
from causalcli.learners.modifiers import with_modifiers
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.regressors import DEFAULT_BASE, check_params

ON_A_BASE = ("base", "param", "tune", "folds")
TWO_STAGE = (*ON_A_BASE, "outcome_model")
MAX_FOLDS = 100


@dataclass(frozen=True)
class Learner:
    module: str
    uses: tuple[str, ...] = ()
    """The options that it honours."""
    own_base: str | None = None
    keeps: str | None = None
    """What it stores that derives from single training rows."""
    takes_doses: bool = False

    def learn(self, task: Task) -> Fit:
        if task.study.scale:
            self.check_doses(task.options)
        learn = import_module(f"{__name__}.{self.module}").learn
        return (
            with_modifiers(learn, task.prepared, "base" in self.uses) if task.study.modifiers else learn(task.prepared)
        )

    def check_doses(self, options: LearnOptions) -> None:
        if not self.takes_doses:
            able = ", ".join(name for name, each in LEARNERS.items() if each.takes_doses)
            raise UsageError(f"--learner {options.learner} cannot use a dose. Choose from: {able}; or give --bins N.")
        if options.outcome_model not in (None, "s"):
            raise UsageError(
                f"--outcome-model {options.outcome_model} fits each level apart, and a dose has none. Use s."
            )


LEARNERS = {
    "auto": Learner("auto", ("folds",), takes_doses=True),
    "s": Learner("s", ON_A_BASE, takes_doses=True),
    "t": Learner("t", ON_A_BASE),
    "regt": Learner("regt", ON_A_BASE),
    "m": Learner("m", ON_A_BASE),
    "dr": Learner("dr", TWO_STAGE, takes_doses=True),
    "x": Learner("x", TWO_STAGE),
    "r": Learner("r", TWO_STAGE, takes_doses=True),
    "rlin": Learner("rlin", TWO_STAGE, takes_doses=True),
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
        raise UsageError(f"There is no learner named {name!r}. Choose --learner from: {', '.join(LEARNERS)}.")
    return LEARNERS[name]


def check_options(options: LearnOptions) -> None:
    """Refuse any option that is out of range, or that the learner would ignore."""
    learner = learner_named(options.learner)
    for name in TWO_STAGE:
        if getattr(options, name) not in (None, False, {}) and name not in learner.uses:
            able = ", ".join(other for other in LEARNERS if name in LEARNERS[other].uses)
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"--learner {options.learner} cannot use {flag}. Leave it out, or choose from: {able}.")
    if options.trials is not None and (options.trials < 1 or not options.tune):
        raise UsageError("--trials is the number of draws for --tune: give both, and at least 1.")
    if options.outcome_model not in (None, "s", "t", "regt"):
        raise UsageError("--outcome-model is s (one model), t (one per level) or regt (t with importance weights).")
    fewest = 1 if "base" in learner.uses else 2
    if options.folds is not None and not fewest <= options.folds <= MAX_FOLDS:
        raise UsageError(f"--folds must be from {fewest} to {MAX_FOLDS} for --learner {options.learner}.")
    if not 0 <= options.seed < 2**30:
        raise UsageError(f"--seed must be from 0 to {2**30 - 1}.")
    if options.base or options.param:
        check_params(learner.own_base or options.base or DEFAULT_BASE, options.param)
