"""From lists of learners and bases to the runs of a comparison. Each option goes to the learners that can use it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from causalcli.declaration import flag_named
from causalcli.errors import UsageError
from causalcli.learners import LEARNERS, TWO_STAGE, check_options, learner_named
from causalcli.options import LearnOptions
from causalcli.regressors import BASES, DEFAULT_BASE, base_named
from causalcli.study.data import Study

DEFAULT_LEARNERS = ("auto", "s", "t", "dr", "x", "r", "linear")


def grid(learners: Sequence[str], bases: Sequence[str], options: LearnOptions) -> list[LearnOptions]:
    """With `options.tune`, each run that can be tuned appears both ways."""
    learners = list(LEARNERS if "all" in learners else dict.fromkeys(learners or DEFAULT_LEARNERS))
    bases = list(BASES if "all" in bases else dict.fromkeys(bases))
    runs = [run for name in learners for run in _runs_of(name, bases, options)]
    for run in runs:
        check_options(run)
    given = replace(options, base=bases[0] if bases else None)
    unused = [f"--param {key}" for key in options.param if not any(key in run.param for run in runs)] + [
        flag_named(name)
        for name in (*TWO_STAGE, "trials")
        if getattr(given, name) and not any(getattr(run, name) for run in runs)
    ]
    if unused:
        raise UsageError(f"None of these learners and bases can use {unused[0]}. Leave it out, or add one that can.")
    return runs


def suited_to(study: Study, runs: list[LearnOptions], named: bool) -> list[LearnOptions]:
    """A learner that cannot use the study's design is refused if it was named, and otherwise passed over."""
    runs = [run for run in runs if named or learner_named(run.learner).suits(study)]
    for run in runs:
        learner_named(run.learner).check_design(study, run)
    return runs


def _runs_of(name: str, bases: Sequence[str], options: LearnOptions) -> Iterator[LearnOptions]:
    learner = learner_named(name)
    on_a_base = "base" in learner.uses
    for base in (bases or [DEFAULT_BASE]) if on_a_base else [learner.own_base]:
        settings = base_named(base).settings if base else {}
        untuned = LearnOptions(
            learner=name,
            base=base if on_a_base else None,
            param={key: value for key, value in options.param.items() if key in settings},
            outcome_model=options.outcome_model if "outcome_model" in learner.uses else None,
            folds=options.folds if on_a_base or ("folds" in learner.uses and options.folds != 1) else None,
            seed=options.seed,
        )
        yield untuned
        if options.tune and "tune" in learner.uses:
            yield replace(untuned, tune=True, trials=options.trials)
