"""`policy`: a small tree that assigns a level, and what it is worth on rows that did not choose it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from causalcli.arrays import Floats, Ints, weighted_sd
from causalcli.decisions.limits import Limit
from causalcli.decisions.objective import Objective, cost_columns, direction_notices
from causalcli.decisions.trees.learning import TreeLearner
from causalcli.decisions.trees.rule import Branch, type_notices
from causalcli.decisions.value import PolicyValue, Valuer
from causalcli.designs.design import Design, effect_of
from causalcli.diagnostics.overlap import POOR_OVERLAP, overlap, unsupported_finding
from causalcli.errors import DataError, UsageError
from causalcli.inference.calibration import FALSE_POSITIVE_RATE
from causalcli.inference.estimate import Estimate
from causalcli.learners import check_options, learner_named
from causalcli.learners.held_out import cross_fitted, held_out_design, held_out_effects
from causalcli.model.model import Model
from causalcli.notices import Notice, stage
from causalcli.nuisance.folds import assign_folds
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions, ObjectiveOptions, PolicyOptions, ReadOptions, StudyOptions
from causalcli.results.plans import Binned, objective_of, offers_and_effects
from causalcli.results.selection import with_selected_confounders
from causalcli.results.vetting import refuse_weak_offer, vetted
from causalcli.study.batches import open_for
from causalcli.study.encoding import Encoding
from causalcli.study.inherited import same_study
from causalcli.study.loading import open_study, read_study
from causalcli.study.units import MIN_LEVEL_ROWS
from causalcli.tables import arrow
from causalcli.tables.sources import Source
from causalcli.tables.table import Table
from causalcli.tables.writers import table_writer, with_columns

FIFTHS_HELD = 2


@dataclass(frozen=True)
class PolicyResult:
    treatment: str
    outcome: str
    control: str
    randomized: bool
    rows: int
    held_out_rows: int
    tree_preferred: bool
    """If not, the rule is one level for everybody, or for as many as the limits allow."""
    rule: Branch
    sql: str
    policy: PolicyValue
    """Of the rule."""
    over_model: Estimate
    """The rule's gain over the learner's own recommendations."""
    tree: Branch
    tree_over_single: Estimate
    """The best tree that was found, and its gain over the best single level."""
    notices: list[Notice]
    table: Table = field(repr=False, metadata={"json": False})
    recommended: list[str] = field(repr=False, metadata={"json": False})
    choice: Ints = field(repr=False, metadata={"json": False})
    """For each of the table's rows, its place in `recommended`."""

    def write_predictions(self, path: Path) -> None:
        labels, start = arrow.from_texts(self.recommended), 0
        with table_writer(path) as write:
            for batch in self.table.batches():
                rows = self.choice[start : (start := start + batch.num_rows)]
                write(with_columns(batch, {"recommended": labels.take(arrow.from_numpy(rows))}))


def policy(
    source: Source,
    model: Model | None,
    read: ReadOptions,
    study: StudyOptions,
    learn: LearnOptions,
    aim: ObjectiveOptions,
    options: PolicyOptions,
) -> PolicyResult:
    if model:
        learn = _as_fitted(model, study, learn)
    check_options(learn)
    if model:
        table = open_for(model.encoding, source, read)
        study = same_study(table, model.encoding, model.summary)
    else:
        table = open_study(source, read, study)
    inputs = with_selected_confounders(vetted(read_study(table, read, study, cost_columns(aim))))
    if inputs.study.scale:
        raise UsageError("A rule assigns levels, and the treatment is a dose. Cut it into levels with --bins N.")
    encoding, labels, task = inputs.encoding, inputs.encoding.assigned, Task(inputs.study, learn)
    objective = objective_of(aim, inputs, model.direction if model else None).take(inputs.rows)
    held = assign_folds(task.study, 5, learn.seed + 1) < FIFTHS_HELD
    if min(task.study.tally(rows & task.study.observed).min() for rows in (held, ~held)) < MIN_LEVEL_ROWS:
        raise DataError("Too few rows of a level are left once some are held out. Collect more, or merge that level.")
    refuse_weak_offer(cross_fitted(task), encoding)
    learnt = learner_named(learn.learner).learn(task)
    whole = held_out_design(task, learnt)
    design, effects = offers_and_effects(whole, held_out_effects(task, learnt))

    binned, weight = Binned.of(inputs), task.study.weight[:, None]
    rewards = _rewards(design, objective) * weight
    limits = [Limit(each.usage * weight, each.amount) for each in objective.limits(len(rewards))]
    learner = TreeLearner(binned.bins, binned.codes[:, inputs.rows], rewards * ~held[:, None], limits)
    with stage("Searching for the tree"):
        found, choice = binned.applied(learner.learn(options.depth))

    rows = np.flatnonzero(held)
    valuer = Valuer(design.take(rows), objective.take(rows), labels, task.study.people)
    shares = valuer.single_levels()
    single = int((shares @ rewards.sum(axis=0)).argmax())
    over_single = valuer.gain(np.eye(len(labels))[choice[inputs.rows[rows]]], shares[single])
    preferred = found.question is not None and over_single.p_above_zero < FALSE_POSITIVE_RATE
    rule, final = found, choice
    if not preferred:  # If limits or support keep that level from some rows, one question picks the others.
        barred = design.unsupported[:, single] & (design.unsupported[:, single].mean() >= POOR_OVERLAP)
        alike = replace(learner, rewards=np.eye(len(labels))[single] * weight * (1 - 2 * barred[:, None]))
        rule, final = binned.applied(
            single if shares[single, single] == 1 and not barred.any() else alike.learn(depth=1)
        )
    chosen = final[inputs.rows[rows]]
    purpose = objective.purpose(encoding.options.outcome)
    notices = [
        *inputs.notices,
        *_overlap_notices(whole, encoding),
        *type_notices(rule, table),
        *direction_notices(purpose, task.study.binary and not objective.directed),
    ]
    return PolicyResult(
        treatment=encoding.options.instrument or encoding.options.treatment,
        outcome=encoding.options.outcome,
        control=labels[0],
        randomized=task.study.known_propensity is not None,
        rows=task.study.people,
        held_out_rows=task.study.people_in(rows),
        tree_preferred=preferred,
        rule=rule,
        sql=rule.sql(),
        policy=valuer.value(chosen, encoding.options.outcome, single),
        over_model=valuer.over(chosen, objective.recommend(effects)[0][rows]),
        tree=found,
        tree_over_single=over_single,
        notices=notices,
        table=table,
        recommended=list(labels),
        choice=final,
    )


def _rewards(design: Design, objective: Objective) -> Floats:
    """(rows, levels). A level that such rows never got has no evidence for it, and is made their worst."""
    study = design.study.complete()
    scores = np.column_stack([design.score(effect_of(level)).numerator for level in range(1, study.n_levels)])
    gains = np.pad(objective.gains(scores), ((0, 0), (1, 0)))
    worst = gains.min(axis=1, keepdims=True) - abs(objective.worth) * weighted_sd(study.y, study.weight)
    return np.where(design.unsupported, worst, gains)


def _overlap_notices(design: Design, encoding: Encoding) -> list[Notice]:
    finding = unsupported_finding(design.study, encoding, design.unsupported, overlap(design))
    return [Notice("poor-overlap", f"{finding} The search counts that against giving it to them.")] * bool(finding)


def _as_fitted(model: Model, study: StudyOptions, learn: LearnOptions) -> LearnOptions:
    if study != StudyOptions() or replace(learn, seed=0) != LearnOptions():
        raise UsageError("-m gives the columns, the design and the learner. Leave out either those options or -m.")
    return replace(LearnOptions(**model.options), seed=learn.seed or model.options["seed"])
