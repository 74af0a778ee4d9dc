"""A fitted candidate, in the form that the blend takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from causalcli.arrays import Floats
from causalcli.learners.auto.sample import CandidateFit, Sample
from causalcli.predictors.combine import Chained, Summand, mix
from causalcli.predictors.predictor import Predictor


@dataclass(frozen=True)
class Part:
    model: Predictor
    fold_models: Sequence[Predictor]


@dataclass(frozen=True)
class Candidate:
    """Its predictors take a study's covariates, and give the standardised outcome's mean at every level."""

    name: str
    parts: Sequence[tuple[Part, Floats]]
    """Each with its matrix, as `mix` takes them. Candidates may share a part."""
    out_of_fold: Floats
    draws: Predictor
    """The same for each of some posterior draws, side by side."""
    rivals: Predictor | None = None
    """This and the next two are as in CandidateFit."""
    handicap: float = 0.0
    tree_like: bool = False
    alternative: Candidate | None = None
    """Another that fits the rows as well, and is as likely to be right where the two differ."""


def blended(candidates: Sequence[Candidate], weights: Iterable[float], without_fold: int | None = None) -> Predictor:
    """A shared part is run only once."""
    merged: dict[int, Summand] = {}
    for candidate, weight in zip(candidates, weights, strict=True):
        for part, share in candidate.parts:
            model = part.model if without_fold is None else part.fold_models[without_fold]
            merged[id(part)] = model, merged.get(id(part), (model, 0))[1] + weight * share
    return mix(merged.values())


def best_fitting(sample: Sample, candidates: Sequence[Candidate]) -> Candidate:
    """The one with the lowest out-of-fold loss on the outcome."""
    return min(candidates, key=lambda candidate: sample.loss(candidate.out_of_fold))


def candidate_of(sample: Sample, fitted: CandidateFit[Predictor]) -> Candidate:
    inputs = sample.inputs
    assert inputs is not None
    part = Part(Chained(inputs, fitted.model), [Chained(inputs, each) for each in fitted.fold_models])
    out_of_fold, draws = sample.out_of_fold(fitted.fold_models), Chained(inputs, fitted.draws)
    rivals = fitted.rivals and Chained(inputs, fitted.rivals)
    parts = [(part, np.eye(sample.n_levels))]
    return Candidate(fitted.name, parts, out_of_fold, draws, rivals, fitted.handicap, fitted.tree_like)
