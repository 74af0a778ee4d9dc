"""The answers to the questions that `fit` and `evaluate` share."""

from dataclasses import dataclass, field, replace
from typing import Any

from causalcli.designs import design_of
from causalcli.designs.design import Design
from causalcli.designs.dose import DoseResponse
from causalcli.designs.instrumented import Instrumented
from causalcli.diagnostics.falsification import any_effect, negative_control_study
from causalcli.diagnostics.offers import WEAK, offer_strength
from causalcli.diagnostics.sensitivity import Bounds, bounds, strength
from causalcli.errors import UsageError
from causalcli.inference.calibration import Verdict
from causalcli.inference.differences import Pair, pairs, projection
from causalcli.inference.estimands import ESTIMANDS, Comparison, average_effects, comparisons
from causalcli.inference.estimate import Estimate, estimate
from causalcli.notices import Notice, stage
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions, Questions
from causalcli.results.groups import Group, Grouping
from causalcli.results.levels import LevelResult, Term, level_results
from causalcli.results.population import Population, population_of
from causalcli.results.terms import Terms, terms_of
from causalcli.study.data import Study
from causalcli.study.loading import Inputs
from causalcli.study.roles import treatment_columns
from causalcli.tables.names import Header, quoted


@dataclass(frozen=True, kw_only=True)
class Answers:
    """Those that belong to no single level."""

    estimand: str | None = None
    randomized: bool | None = None
    binary_outcome: bool | None = None
    instrument: str | None = None
    offered: str | None = None
    """The instrument's value that counts as the offer."""
    event: str | None = None
    horizon: float | None = None
    average_slope: Estimate | None = None
    control_mean: Estimate | None = None
    pairs: list[Pair] | None = None
    benchmarked: list[str] | None = None
    negative_control_outcome: str | None = None
    negative_control_passed: bool | None = None
    groupings: list[Grouping] | None = None
    by: str | None = None
    groups: list[Group] | None = None
    """`by` and `groups` repeat the first of the groupings."""


def grouped(groupings: list[Grouping]) -> dict[str, Any]:
    return {"groupings": groupings, "by": groupings[0].by, "groups": groupings[0].groups} if groupings else {}


def columns_asked(header: Header, questions: Questions) -> list[str]:
    """Those to read beside the study."""
    if questions.estimand not in (None, *ESTIMANDS):
        raise UsageError(f"--estimand is one of {', '.join(ESTIMANDS)}, and not {questions.estimand!r}.")
    singles = [header.require(name) for name in (questions.negative_control, questions.against) if name]
    return [*header.select(questions.by, "--by"), *header.select(questions.projection, "--projection"), *singles]


@dataclass(frozen=True)
class Inquiry:
    """The questions, checked against the study before any work is done."""

    inputs: Inputs
    questions: Questions
    seed: int
    terms: Terms | None
    benchmarked: list[str]
    negative_control: Study | None = field(repr=False)

    @classmethod
    def of(cls, inputs: Inputs, questions: Questions, seed: int) -> Inquiry:
        table, options = inputs.table, inputs.encoding.options
        by, projected = table.select(questions.by, "--by"), table.select(questions.projection, "--projection")
        other = [table.require(name) for name in [questions.negative_control] if name]
        later = {
            *treatment_columns(table, options),
            table.find(options.outcome),
            table.find(options.event or options.outcome),
        }
        for flag, names in (("--by", by), ("--projection", projected), ("--negative-control", other)):
            if later & set(names):
                raise UsageError(
                    f"{flag} needs a column that the treatment cannot have changed, not the treatment or the outcome."
                )
        if inputs.study.scale and (questions.benchmark or questions.estimand not in (None, "ate")):
            flag = "--benchmark" if questions.benchmark else f"--estimand {questions.estimand}"
            raise UsageError(f"{flag} compares levels, and the treatment is a dose. Leave it out, or give --bins N.")
        if options.instrument and (questions.benchmark or questions.estimand):
            flag = "--benchmark" if questions.benchmark else "--estimand"
            raise UsageError(f"{flag} cannot apply: an instrument tells only of its compliers. Leave it out.")
        if options.instrument and table.find(options.instrument) in (*by, *projected, *other):
            raise UsageError("--by, --projection and --negative-control need another column than the instrument.")
        return cls(
            inputs,
            questions,
            seed,
            terms_of(inputs, projected) if projected else None,
            _benchmarked(inputs, questions),
            negative_control_study(inputs, other[0]) if other else None,
        )

    def answer(self, population: Population, verdict: Verdict) -> tuple[Answers, list[LevelResult], list[Notice]]:
        design, labels, notices = population.design, self.inputs.encoding.labels, []
        leading, levels = comparisons(design, population.estimand), level_results(population, labels, verdict)
        options = self.inputs.encoding.options
        if isinstance(design, Instrumented) and (statistic := offer_strength(design)[1]) < WEAK:
            message = f"The offer is weak (F = {statistic:.1f}). The interval allows for that, and is wide."
            notices.append(Notice("weak-offer", message))
        answers = Answers(
            estimand=population.estimand,
            randomized=self.inputs.study.known_propensity is not None or None,
            binary_outcome=design.study.binary,
            instrument=options.instrument,
            offered=self.inputs.encoding.assigned[1] if options.instrument else None,
            event=options.event,
            horizon=options.horizon,
            control_mean=None
            if options.instrument
            else estimate(design.score({0: 1.0}), design.study).within(design.study.ceiling),
            pairs=pairs(design, labels, population.estimand) if self.questions.pairs else None,
            average_slope=estimate(design.slope(), design.study) if isinstance(design, DoseResponse) else None,
            benchmarked=self.benchmarked or None,
        )
        if self.terms:
            found = (projection(each, self.terms.values[population.rows]) for each in leading)
            levels = _with(levels, "projection", [list(map(Term, self.terms.names, own, strict=True)) for own in found])
        if self.benchmarked:
            levels = _with(levels, "benchmark", self._bounds(population, leading))
        if self.negative_control:
            with stage("Estimating the negative control"):
                other = population_of(self._design(self.negative_control), self.inputs.encoding, self.questions)
            effects, name = average_effects(other.design, population.estimand), self.questions.negative_control or ""
            levels = _with(levels, "negative_control", effects)
            answers = replace(answers, negative_control_outcome=name, negative_control_passed=not any_effect(effects))
            adjusted = self.inputs.table.find(name) in map(self.inputs.table.find, self.inputs.encoding.names)
            message = (
                f"The treatment shows an effect on {quoted(name)}, which it cannot have had. Unless this is the one"
                " run in twenty that chance gives, the covariates miss a confounder."
                + " It may be this very column, which the effects are adjusted for."
                * adjusted
            )
            notices += [Notice("negative-control-effect", message)] * any_effect(effects)
        return answers, levels, notices

    def _bounds(self, population: Population, leading: list[Comparison]) -> list[Bounds]:
        """The covariates' strength is measured by the same models, fitted with them and without."""
        inputs, study = self.inputs, self.inputs.study
        named = [i for i, name in enumerate(inputs.encoding.names) if inputs.table.find(name) in self.benchmarked]
        others = tuple(
            codes
            for name, codes in zip(inputs.structure.groupings, study.groupings, strict=True)
            if name not in self.benchmarked
        )
        with stage("Fitting without the benchmark"):
            designs = [self._design(each) for each in (study, replace(study.blind_to(named), groupings=others))]
        if not isinstance(population.rows, slice):
            designs = [each.take(population.rows) for each in designs]
        long, short = designs
        return [bounds(each, *strength(replace(each, design=long), replace(each, design=short))) for each in leading]

    def _design(self, study: Study) -> Design:
        return design_of(Task(study, LearnOptions(seed=self.seed)))


def _benchmarked(inputs: Inputs, questions: Questions) -> list[str]:
    names = inputs.table.select(questions.benchmark, "--benchmark")
    if names and inputs.study.known_propensity is not None:
        raise UsageError("--benchmark bounds hidden confounding, which --propensity rules out. Give one of them.")
    adjusted = {*map(inputs.table.find, inputs.encoding.names), *inputs.structure.groupings}
    for name in names:
        if name not in adjusted:
            reason = inputs.left_out.get(name, "-x does not name it")
            raise UsageError(
                f"--benchmark takes covariates that are adjusted for, and {quoted(name)} is not one ({reason})."
            )
    return names


def _with(levels: list[LevelResult], name: str, values: list[Any]) -> list[LevelResult]:
    return [replace(level, **{name: value}) for level, value in zip(levels, values, strict=True)]
