"""Peers for censored times. Each returns every level's gain in restricted mean time up to the horizon."""

from functools import partial

from peers.r import in_r


def censored_in_r(function, x, level, y, new, event, horizon):
    return in_r(function, x, level, y, new, event=event, horizon=horizon)


PEERS = {"grf": partial(censored_in_r, "causal_survival_forest"), "cox": partial(censored_in_r, "cox")}
