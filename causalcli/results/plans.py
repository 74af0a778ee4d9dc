"""What the commands that value recommendations share."""

from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats, Ints, sample_rows
from causalcli.decisions.objective import Objective, objective_for
from causalcli.decisions.trees.bins import Binning
from causalcli.decisions.trees.learning import TreeLearner
from causalcli.decisions.trees.rule import Branch, branch_of
from causalcli.decisions.trees.tree import Tree, assign, forks
from causalcli.designs.design import Design
from causalcli.designs.instrumented import Instrumented
from causalcli.errors import UsageError
from causalcli.options import ObjectiveOptions
from causalcli.study.loading import Inputs
from causalcli.study.units import costs_in
from causalcli.tables.column_cache import ColumnCache

SKETCH_ROWS = 20_000


def objective_of(options: ObjectiveOptions, inputs: Inputs, direction: int | None) -> Objective:
    """With the costs of all the table's rows."""
    refuse_limits_on_counts(options, inputs)
    objective = objective_for(options, inputs.encoding.levels, direction)
    own = [costs_in(inputs.columns[inputs.table.require(name)]) for name in objective.cost_columns.values()]
    return objective.for_rows(np.transpose(own))


def refuse_limits_on_counts(options: ObjectiveOptions, inputs: Inputs) -> None:
    if (options.budget is not None or options.capacity) and inputs.study.count is not None:
        flag = "--capacity" if options.capacity else "--budget"
        raise UsageError(f"{flag} is shared out among rows, and with --count a row is many people. Give one of them.")


def offers_and_effects(design: Design, effects: Floats) -> tuple[Design, Floats]:
    """Of what can be chosen. With an instrument that is the offer, which moves only the compliers."""
    if isinstance(design, Instrumented):
        return design.offer, effects * design.compliance[:, None]
    return design, effects


@dataclass(frozen=True)
class Binned:
    """The covariates that a tree may ask about: the modifiers, or all of them."""

    labels: tuple[str, ...]
    cells: ColumnCache
    bins: list[Binning]
    codes: Ints
    """(covariates, the table's rows)"""

    @classmethod
    def of(cls, inputs: Inputs) -> Binned:
        covariates = [each for each in inputs.encoding.covariates if each.name in inputs.encoding.needed]
        names = [inputs.table.require(each.name) for each in covariates]
        numbers = [name for name, each in zip(names, covariates, strict=True) if each.kind == "number"]
        cells, bins, codes = ColumnCache(inputs.table, names, numbers), [], []
        for name, covariate in zip(names, covariates, strict=True):
            values = covariate.read(cells.column(name))[0]
            bins.append(Binning.of(covariate, values))
            codes.append(bins[-1].codes(values))
        return cls(inputs.encoding.assigned, cells, bins, np.array(codes))

    def applied(self, tree: Tree) -> tuple[Branch, Ints]:
        """As a rule, and its level for each of the table's rows."""
        names = {each.column: self.cells.table.require(self.bins[each.column].covariate.name) for each in forks(tree)}
        columns = {column: self.cells.column(name) for column, name in names.items()}
        return branch_of(tree, self.bins, self.codes, self.labels, columns), assign(tree, self.codes)


def sketch_of(inputs: Inputs, choice: Ints) -> Branch:
    """The tree of two questions that most often agrees with these levels, for the study's rows."""
    binned, rows = Binned.of(inputs), sample_rows(len(choice), SKETCH_ROWS, 0)
    agrees = np.eye(inputs.study.n_levels)[choice[rows]] * inputs.study.weight[rows, None]
    return binned.applied(TreeLearner(binned.bins, binned.codes[:, inputs.rows[rows]], agrees, []).learn(depth=2))[0]
