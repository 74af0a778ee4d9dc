"""The flags that `fit`, `predict` and `evaluate` share for recommendations, trimming and plots."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from causalcli.cli.flags import output_flag, split_pairs, study_flag
from causalcli.cli.output import Output
from causalcli.errors import UsageError

if TYPE_CHECKING:
    from causalcli.policy.objective import ObjectiveOptions

objective_flag = partial(Option, rich_help_panel="Recommendations")

Minimize = Annotated[bool, objective_flag("--minimize", help="Less of the outcome is better.")]
Cost = Annotated[
    list[str] | None, objective_flag(metavar="LEVEL=AMOUNT", help="What a level costs a row. It is taken off the gain.")
]
Budget = Annotated[
    float | None,
    objective_flag(metavar="AMOUNT", help="The most to spend in all; without --cost, the most rows to treat."),
]
OutcomeValue = Annotated[
    float, objective_flag(metavar="AMOUNT", help="What one unit of the outcome is worth, in the units of --cost.")
]
Trim = Annotated[bool, study_flag("--trim", help="Estimate only on rows that had a real chance of every level.")]
AgainstFlag = Annotated[
    str | None, output_flag(metavar="COLUMN", help="Plot effects against this in an HTML report, not the top driver.")
]


def objective_options(
    minimize: bool, cost: list[str] | None, budget: float | None, outcome_value: float
) -> "ObjectiveOptions":
    from causalcli.policy.objective import ObjectiveOptions

    return ObjectiveOptions(minimize, split_pairs("--cost", cost), budget, outcome_value)


def wants_plots(show: Output, against: str | None) -> bool:
    html = show.report is not None and show.report.suffix.lower() == ".html"
    if against and not html:
        raise UsageError("--against chooses a plot's axis, and only an HTML report has plots. Add --report FILE.html.")
    return html
