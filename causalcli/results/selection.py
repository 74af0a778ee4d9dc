"""--select-confounders: a study without the covariates that cost overlap and remove no bias."""

from dataclasses import replace

from causalcli.diagnostics.confounders import covariate_roles
from causalcli.errors import UsageError
from causalcli.notices import Notice, stage
from causalcli.study.loading import Inputs
from causalcli.tables.names import listed, quoted

NEEDLESS = "predicts only the treatment"


def with_selected_confounders(inputs: Inputs) -> Inputs:
    """They leave the outcome model too, where they would add an error that the intervals do not see."""
    encoding, options = inputs.encoding, inputs.encoding.options
    if not options.select_confounders:
        return inputs
    if inputs.study.known_propensity is not None:
        raise UsageError(
            "--select-confounders shapes a fitted propensity, and --propensity states it. Give one of them."
        )
    with stage("Selecting confounders"):
        roles = dict(zip(encoding.names, covariate_roles(inputs.study, seed=0, every_row=True), strict=True))
    wanted = {*options.modifiers, *inputs.structure.groupings}
    needless = [name for name, role in roles.items() if role.needless and name not in wanted]
    if len(needless) == len(roles):  # A model needs one covariate.
        needless.remove(min(needless, key=lambda name: roles[name].overlap_cost))
    kept = [column for column, name in enumerate(encoding.names) if name not in needless]
    message = "--select-confounders left out nothing: it found no covariate that can be spared."
    if needless:
        message = f"--select-confounders left out {listed(map(quoted, needless))}: no link to the outcome was found."
    return replace(
        inputs,
        study=inputs.study.only(kept),
        records=inputs.records.only(kept),
        encoding=replace(encoding, covariates=tuple(encoding.covariates[column] for column in kept)),
        left_out=inputs.left_out | dict.fromkeys(needless, NEEDLESS),
        notices=[*inputs.notices, Notice("confounders-selected", message, "note")],
    )
