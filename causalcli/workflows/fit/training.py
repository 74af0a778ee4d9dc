"""What a model remembers of how it was trained."""

from dataclasses import replace
from importlib import metadata
from platform import python_version

import numpy as np

from causalcli import __version__
from causalcli.arrays import sample_rows
from causalcli.designs import design_of
from causalcli.designs.design import Design, unsupported_share
from causalcli.designs.instrumented import UNMOVED, Instrumented
from causalcli.diagnostics.drift import profile_of
from causalcli.diagnostics.fingerprint import fingerprint
from causalcli.model.model import Support, Training
from causalcli.model.unknowns import Unknowns
from causalcli.nuisance.task import Task
from causalcli.options import LearnOptions
from causalcli.predictors.combine import on_columns
from causalcli.predictors.predictor import predict_in_threads
from causalcli.predictors.response import Response
from causalcli.study.loading import Inputs

LIBRARIES = ("numpy", "scipy", "pyarrow", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu")
AVERAGED_ROWS = 10_000


def training_of(inputs: Inputs, task: Task, design: Design | None, response: Response) -> Training:
    """Without a design there is no support, except for a dose, whose recommendations need it."""
    study = task.study
    if study.scale and not design:
        design = design_of(task, np.zeros((len(study), study.n_levels)))
    support = _support(task, design) if design else None
    if support and isinstance(design, Instrumented):
        support = replace(support, least_compliance=UNMOVED * abs(float(design.compliance.mean())))
    some = study.take(sample_rows(len(study), AVERAGED_ROWS, seed=0))
    averages = np.average(predict_in_threads(response.effects, some.x), axis=0, weights=some.weight)
    profile, unknowns = profile_of(study.x, study.categories), Unknowns.of(study, response)
    return Training(profile, fingerprint(inputs.records.complete()), support, unknowns, averages)


def _support(task: Task, design: Design) -> Support:
    """It takes only the columns that `predict` has."""
    if not (modifiers := task.study.modifiers):
        return Support(task.propensity.model, design.cutoffs, unsupported_share(design))
    narrow = Task(replace(task.study.only(modifiers), known_propensity=None), LearnOptions(seed=task.seed))
    design = design_of(narrow, means=np.zeros((len(task.study), task.study.n_levels)))
    return Support(on_columns(narrow.propensity.model, modifiers), design.cutoffs, unsupported_share(design))


def versions() -> dict[str, str]:
    versions = {"causalcli": __version__, "python": python_version()}
    for name in LIBRARIES:
        for found in metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    return versions
