"""What every study passes through before anything is estimated on it."""

from dataclasses import replace

from causalcli.diagnostics.assignment import contradiction
from causalcli.diagnostics.leaks import refuse_leaks
from causalcli.diagnostics.outliers import OUTLIER_REMEDY, outlier_finding
from causalcli.errors import DataError
from causalcli.notices import Notice
from causalcli.study.loading import Inputs


def vetted(inputs: Inputs, mend: bool = False) -> Inputs:
    """With its warnings added. Stated propensities that the table contradicts are refused or, to `mend`, estimated."""
    notices = [*inputs.notices, *refuse_leaks(inputs.records.complete(), inputs.encoding)]
    if finding := outlier_finding(inputs):
        notices.append(Notice("outlier", f"{finding} {OUTLIER_REMEDY}"))
    if finding := contradiction(inputs.study, inputs.encoding):
        finding = f"The table contradicts --propensity: {finding}."
        if not mend:
            raise DataError(f"{finding} Correct it, or leave it out and the chances are estimated.")
        notices.append(Notice("propensity-estimated", f"{finding} The chances are estimated from the table instead."))
        inputs = replace(inputs, study=replace(inputs.study, known_propensity=None))
    return replace(inputs, notices=notices)
