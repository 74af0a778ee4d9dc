"""What every study passes through before anything is estimated on it."""

from dataclasses import replace

from causalcli.designs import design_of
from causalcli.designs.censored import with_pseudo_outcomes
from causalcli.diagnostics.assignment import contradiction
from causalcli.diagnostics.leaks import refuse_leaks
from causalcli.diagnostics.offers import REVERSAL_REMEDY, reversal
from causalcli.diagnostics.outliers import OUTLIER_REMEDY, outlier_finding
from causalcli.diagnostics.overlap import mostly_where
from causalcli.errors import DataError
from causalcli.inference.estimands import Comparison
from causalcli.notices import Notice, stage
from causalcli.nuisance.task import Task
from causalcli.study.encoding import Encoding
from causalcli.study.loading import Inputs
from causalcli.tables.names import quoted

UNREACHED = 0.05


def vetted(inputs: Inputs, mend: bool = False) -> Inputs:
    """With its warnings added, and censoring allowed for.

    Stated propensities that the table contradicts are refused or, to `mend`, estimated.
    """
    notices = [*inputs.notices, *refuse_leaks(inputs.records.complete(), inputs.encoding, chosen_earlier=mend)]
    if finding := outlier_finding(inputs):
        notices.append(Notice("outlier", f"{finding} {OUTLIER_REMEDY}"))
    if finding := contradiction(inputs.study, inputs.encoding):
        finding = f"The table contradicts --propensity: {finding}."
        if not mend:
            raise DataError(
                f"{finding} If a covariate was recorded after treatment, --exclude it."
                " Otherwise correct --propensity, or leave it out to have it estimated."
            )
        notices.append(Notice("propensity-estimated", f"{finding} The chances are estimated from the table instead."))
        inputs = replace(inputs, study=replace(inputs.study, known_propensity=None))
    if inputs.study.horizon is not None:
        with stage("Allowing for censoring"):
            study, unreached = with_pseudo_outcomes(inputs.study, seed=0)
        inputs = replace(inputs, study=study)
        message = (
            f"About {unreached:.0%} of rows would reach the horizon without the event, but rows like them are censored"
            " before it. Their survival is extrapolated from rows of similar risk. An earlier --horizon avoids that."
        )
        notices += [Notice("short-follow-up", message)] * (unreached > UNREACHED)
    return replace(inputs, notices=notices)


def refuse_weak_offer(task: Task, encoding: Encoding) -> None:
    """Where the first stage may be zero, the interval for the compliers has no ends. Nor may it change sign."""
    if task.study.uptake is None:
        return
    first_stage = design_of(task.uptake)
    if finding := reversal(first_stage, encoding):
        raise DataError(f"{finding} {REVERSAL_REMEDY}")
    if not (moved := Comparison(first_stage, 1).effect).excludes_zero:
        options, decided = encoding.options, first_stage.unsupported[:, 0] | first_stage.unsupported[:, 1]
        if decided.mean() > UNREACHED:
            raise DataError(
                f"The covariates all but decide the offer {quoted(options.instrument or '')} for {decided.mean():.0%}"
                f" of rows{mostly_where(first_stage.study, encoding, decided)}, so its effect on uptake is unknown."
                " If a covariate was recorded after the offer, --exclude it. Otherwise collect more rows."
            )
        raise DataError(
            f"The offer {quoted(options.instrument or '')} does not measurably move {quoted(options.treatment)}:"
            f" its effect on uptake is {moved.lower:.3f} to {moved.upper:.3f}. It tells nothing of the treatment's"
            " effect, whose interval would be unbounded. Collect more rows, or give the offer to -t for its own effect."
        )
