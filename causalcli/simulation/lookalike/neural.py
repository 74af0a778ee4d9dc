"""RealCause's generator: a shared representation, a head for the level, and a head for each level's outcome."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import expit, log_expit, log_softmax, softmax

from causalcli.arrays import Floats, Ints, blocks
from causalcli.predictors.matrix import design_matrix
from causalcli.simulation.lookalike.generator import Predict
from causalcli.simulation.lookalike.network import Adam, Perceptron
from causalcli.study.data import Study

WIDTH = 48
VALIDATION_SHARE = 0.15
MOST_EPOCHS = 200
PATIENCE = 8


class Network:
    def __init__(self, inputs: int, level: Ints, n_levels: int, answers: Ints, rng: Generator) -> None:
        self.trunk = Perceptron([inputs, WIDTH, WIDTH], rng)
        self.level_head = Perceptron([WIDTH, WIDTH, n_levels], rng)
        self.level_head.start_at(np.log(np.bincount(level, minlength=n_levels) + 0.5))
        self.outcome_heads = [Perceptron([WIDTH, WIDTH, answers.shape[1]], rng) for _ in range(n_levels)]
        for head in self.outcome_heads:
            head.start_at(np.log(((answers > 0).sum(axis=0) + 0.5) / ((answers < 0).sum(axis=0) + 0.5)))
        self.layers = [layer for part in (self.trunk, self.level_head, *self.outcome_heads) for layer in part.layers]

    def predict(self, inputs: Floats) -> tuple[Floats, Floats]:
        shared = self.trunk.forward(inputs)[-1]
        log_odds = np.stack([head.forward(shared)[-1] for head in self.outcome_heads], axis=1)
        return softmax(self.level_head.forward(shared)[-1].astype(float), axis=1), log_odds

    def loss(self, inputs: Floats, level: Ints, answers: Ints) -> tuple[float, list[Floats]]:
        """The mean negative log-likelihood of the levels and the answers, and its gradient in each layer."""
        count = len(inputs)
        trunk = self.trunk.forward(inputs)
        signals = self.level_head.forward(trunk[-1])
        log_chances = log_softmax(signals[-1], axis=1)
        given = level[:, None] == np.arange(len(self.outcome_heads))
        total = -log_chances[given].sum()
        slope, gradients = self.level_head.backward(signals, (np.exp(log_chances) - given) / count)
        for head, rows in zip(self.outcome_heads, given.T, strict=True):
            signals, signs = head.forward(trunk[-1][rows]), answers[rows]
            agreement = signs * signals[-1]
            total -= log_expit(agreement[signs != 0]).sum()
            head_slope, head_gradients = head.backward(signals, -signs * expit(-agreement) / count)
            slope[rows] += head_slope
            gradients += head_gradients
        return float(total / count), self.trunk.backward(trunk, slope)[1] + gradients


def learn(study: Study, answers: Ints, seed: int) -> Predict:
    rng = np.random.default_rng(seed)
    design = design_matrix(study.x, study.categories)

    def inputs_of(x: Floats) -> Floats:
        return np.arcsinh(design.predict(x)).astype(np.float32)  # Outliers would swamp a layer.

    inputs = inputs_of(study.x)
    network = Network(design.width, study.level, study.n_levels, answers, rng)
    _train(network.layers, lambda rows: network.loss(inputs[rows], study.level[rows], answers[rows]), len(study), rng)
    return lambda x: network.predict(inputs_of(x))


def _train(
    layers: list[Floats], loss: Callable[[Ints], tuple[float, list[Floats]]], count: int, rng: Generator
) -> None:
    """Leaves the layers as they were when the validation loss was least."""
    validation, train = np.split(rng.permutation(count), [max(int(VALIDATION_SHARE * count), 1)])
    optimiser, batch = Adam(layers), int(np.clip(count // 40, 32, 512))
    least, best_epoch, best = np.inf, 0, layers
    for epoch in range(MOST_EPOCHS):
        if (current := loss(validation)[0]) < least:
            least, best_epoch, best = current, epoch, [layer.copy() for layer in layers]
        if epoch - best_epoch >= PATIENCE:
            break
        rng.shuffle(train)
        for rows in blocks(len(train), batch):
            optimiser.step(loss(train[rows])[1])
    for layer, kept in zip(layers, best, strict=True):
        layer[:] = kept
