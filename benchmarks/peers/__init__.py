"""Other libraries' estimators of conditional effects. Each imports its library only when it runs."""

import textwrap

import numpy as np
import pandas as pd

from peers import doses, instruments, levels, survival

PEERS = {"levels": levels.PEERS, "doses": doses.PEERS, "instruments": instruments.PEERS, "survival": survival.PEERS}
LISTING = "\n".join(
    textwrap.fill(f"Peers for {kind}: {', '.join(own)}.", 116, subsequent_indent="    ", break_on_hyphens=False)
    for kind, own in PEERS.items()
)
HELP = f"""\
PEER_PYTHON belongs to an environment of the peers' own, which does not need causalcli. Make it with Python 3.13,
for which they all have builds:

    python -m venv ~/peers && ~/peers/bin/pip install econml causalml stochtree lightgbm pyarrow

metalearners fails on current scikit-learn, so it needs a second one:

    python -m venv ~/peers2 && ~/peers2/bin/pip install metalearners polars 'scikit-learn<1.6' lightgbm pyarrow

grf, dbarts and cox need Rscript on the PATH:

    micromamba create -n peers -c conda-forge r-grf r-dbarts r-survival

Each peer gets one-hot categories, and the median for a missing value. OMP_THREAD_LIMIT limits its threads.

{LISTING}
"""


def effects(peer, train, new, control, dose=False, at=(), instrument=None, event=None, horizon=None):
    """A peer's estimates for the new rows. The keywords and the columns are those of causalcli's fit and predict."""
    x, new = encoded(train.drop(columns=["treatment", "outcome", *filter(None, [instrument, event])]), new)
    y = train["outcome"].to_numpy(float)
    if dose:
        labels = [f"{each:g}" for each in at]
        found = named(peer, "doses")(x, train["treatment"].to_numpy(float), y, new, float(control), at)
    else:
        _, *labels = ordered = sorted(train["treatment"].unique(), key=lambda label: (str(label) != control, label))
        level = pd.Categorical(train["treatment"], ordered).codes.astype(int)
        if instrument:
            found = named(peer, "instruments")(x, level, y, new, train[instrument].to_numpy(int))
        elif event:
            found = named(peer, "survival")(x, level, y, new, train[event].to_numpy(int), horizon)
        else:
            found = named(peer, "levels")(x, level, y, new)
    return pd.DataFrame(np.reshape(found, (len(new), -1)), columns=[f"cate_{label}" for label in labels])


def named(peer, kind):
    if peer not in PEERS[kind]:
        raise SystemExit(f"{peer} is not a peer for {kind}. Choose from {', '.join(PEERS[kind])}.")
    return PEERS[kind][peer]


def encoded(covariates, new):
    columns = [name for name in covariates if not name.startswith("true_")]
    x = pd.get_dummies(covariates[columns], dtype=float)
    new = pd.get_dummies(new[columns], dtype=float).reindex(columns=x.columns, fill_value=0)
    medians = x.median()
    return x.fillna(medians).to_numpy(float), new.fillna(medians).to_numpy(float)
