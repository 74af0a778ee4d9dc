"""Small studies whose nuisances and effects are known exactly."""

from dataclasses import replace

import numpy as np

from causalcli.designs.unconfounded import Unconfounded
from causalcli.study.data import Study


def study_of(x, level, y, categories=None, **more):
    x = np.asarray(x, np.float32)
    y = np.asarray(y, float)
    study = Study(x, categories or (0,) * x.shape[1], level, int(level.max()) + 1, None, y, False, np.ones(len(y)))
    return replace(study, **more)


def world(seed, rows=2000, heterogeneity=1.0, confounding=1.0):
    """Three unequal, confounded levels with average effects 1 and 2: the design, and the true effects."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    odds = np.exp(confounding * np.tanh(x[:, :1]) * [0, 1, -1]) * [3, 2, 1.5]
    propensity = odds / odds.sum(axis=1, keepdims=True)
    level = (rng.random((rows, 1)) > propensity.cumsum(axis=1)).sum(axis=1)
    means = 2 * x[:, :1] + [0, 1, 2] + heterogeneity * x[:, 1:2] * [0, 1, -1]
    study = study_of(x, level, means[np.arange(rows), level] + rng.normal(size=rows))
    return Unconfounded.of(study, means, propensity), means[:, 1:] - means[:, :1]
