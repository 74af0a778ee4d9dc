"""simulate --from: a table's own covariates, with levels and outcomes drawn anew so that the effects are known."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from causalcli.arrays import contrasts
from causalcli.errors import UsageError
from causalcli.notices import Notice, stage
from causalcli.options import ReadOptions, StudyOptions
from causalcli.simulation.catalogue import knobs_of
from causalcli.simulation.lookalike import boosted, neural
from causalcli.simulation.lookalike.bins import point_masses
from causalcli.simulation.lookalike.generator import Knobs, Learn, imitate
from causalcli.simulation.lookalike.realism import Realism, held_out_realism
from causalcli.simulation.scenario import Columns, Label
from causalcli.simulation.world import World, check_knobs
from causalcli.study.level_columns import level_columns
from causalcli.study.loading import Inputs, read_study
from causalcli.study.roles import stated_cluster
from causalcli.tables import arrow
from causalcli.tables.column import Column
from causalcli.tables.names import listed, normalize, quoted
from causalcli.tables.sources import Source

GENERATORS: dict[str, Learn] = {"boosted": boosted.learn, "neural": neural.learn}


def lookalike_world(
    source: Source,
    options: StudyOptions,
    seed: int = 0,
    read: ReadOptions | None = None,
    generator: str = "boosted",
    no_realism: bool = False,
    **knobs: float,
) -> World:
    check_knobs("--from", knobs, [*knobs_of(Knobs), "generator"])
    if generator not in GENERATORS:
        raise UsageError(f"There is no generator {generator!r}. Choose {' or '.join(GENERATORS)}.")
    if options.modifiers or options.select_confounders:
        raise UsageError("--modifiers and --select-confounders shape an analysis, not a table. Give them to fit.")
    inputs = read_study(source, read or ReadOptions(), options)
    if options.instrument or options.event:
        raise UsageError("--from draws plain outcomes, so it takes neither --instrument nor --event. Leave it out.")
    if inputs.study.scale:
        raise UsageError("--from draws levels, and the treatment is a dose. Cut it into levels with --bins N.")
    if inputs.study.count is not None:
        raise UsageError("--from draws one outcome for each row, so it cannot take --count. Give a row per person.")
    inputs = replace(inputs, study=inputs.study.complete(), rows=inputs.rows[inputs.study.observed])
    real, labels, settings = _real_columns(inputs), _typed(inputs.encoding.labels), Knobs(**knobs)
    # The sample is imitated as it is. Its weights travel with the rows, for the analysis to use.
    study = replace(inputs.study, weight=np.ones(len(inputs.study)))
    with stage(f"Fitting the {generator} generator"):
        lookalike = imitate(GENERATORS[generator], study, study, seed)
    realism = None if no_realism else held_out_realism(GENERATORS[generator], study, inputs.encoding.labels, seed)

    def draw(rng: Generator, holdout: bool) -> Iterator[Columns]:
        drawn = lookalike.draw(rng, settings)
        yield {
            **real,
            "treatment": np.asarray(labels)[drawn.level],
            "outcome": drawn.y,
            **level_columns("true_cate_{}", labels[1:], contrasts(drawn.means)),
            **level_columns("true_ite_{}" if len(labels) > 2 else "true_ite", labels[1:], contrasts(drawn.potential)),
        }

    notices = [*inputs.notices, *_notices(inputs, settings, realism)]
    return World(inputs.table.name, labels, seed, draw, realism, notices)


def _real_columns(inputs: Inputs) -> Columns:
    """Numbers are written anew, since they now stand beside others with a decimal point. The rest stay as typed."""
    options, covariates = inputs.encoding.options, inputs.encoding.covariates
    numbers = {options.weight, *(covariate.name for covariate in covariates if covariate.kind == "number")}
    names = list(dict.fromkeys(filter(None, [*inputs.encoding.names, options.weight, stated_cluster(options)])))
    for name in names:
        if normalize(name) in ("treatment", "outcome") or normalize(name).startswith("true_"):
            raise UsageError(f"simulate writes a column like {quoted(name)} itself. Rename it, or --exclude it.")
    cells = inputs.table.read(names).take(arrow.from_numpy(inputs.rows))
    columns = (Column(name, arrow.whole(cells[name]), inputs.table, inputs.rows) for name in names)
    return {column.name: column.numbers() if column.name in numbers else column.cells for column in columns}


def _typed(labels: tuple[str, ...]) -> list[Label]:
    whole = all(label.isdecimal() and len(label) < 16 and str(int(label)) == label for label in labels)
    return [int(label) if whole else label for label in labels]


def _notices(inputs: Inputs, knobs: Knobs, realism: Realism | None) -> Iterator[Notice]:
    yield Notice(
        "real-covariates",
        f"The output contains the real covariates of {inputs.table.name}, and outcomes drawn from among its real "
        "values. Guard it as you do that table.",
    )
    if realism and (shortfalls := realism.shortfalls()):
        advice = "Try the other --generator before you rank learners on them."
        yield Notice("unrealistic", f"The drawn rows differ from the real ones: {listed(shortfalls)}. {advice}")
    if inputs.study.cluster is not None:
        yield Notice("independent-rows", "The clusters are copied, but their rows are drawn independently.", "note")
    if knobs.moves_means and inputs.study.binary:
        yield Notice("bounded-effects", "Effects are cut short where a chance would leave [0, 1].", "note")
    elif knobs.moves_means and len(point_masses(inputs.study.y)):
        message = "These options shift each treated row's outcome, so only the control keeps its point masses."
        yield Notice("shifted-point-masses", message, "note")
