"""Peers for a treatment with levels, of which 0 is the control. Each returns a column for every other level."""

from functools import partial

import numpy as np

from peers.bases import TunedRegressor, classifier, regressor
from peers.r import in_r


def econml(name, x, level, y, new, base=regressor):
    if name == "dr":
        from econml.dr import DRLearner

        model = DRLearner(model_propensity=classifier(), model_regression=base(), model_final=base())
    elif name in ("forest", "lineardml"):
        from econml.dml import CausalForestDML, LinearDML

        kind = CausalForestDML if name == "forest" else LinearDML
        model = kind(model_y=base(), model_t=classifier(), discrete_treatment=True, random_state=0)
    else:
        from econml.metalearners import SLearner, TLearner, XLearner

        kind = {"s": SLearner, "t": TLearner, "x": XLearner}[name]
        model = kind(overall_model=base()) if name == "s" else kind(models=base())
    model.fit(y, level, X=x)
    return model.const_marginal_effect(new)


def causalml(name, x, level, y, new):
    from causalml.inference import meta

    model = getattr(meta, f"Base{name.upper()}Regressor")(learner=regressor(), control_name=0)
    model.fit(X=x, treatment=level, y=y)
    return model.predict(new)


def metalearners(name, x, level, y, new):
    import metalearners as library
    from lightgbm import LGBMClassifier, LGBMRegressor

    quiet = {"verbose": -1}
    settings = {"nuisance_model_factory": LGBMRegressor, "nuisance_model_params": quiet}
    if name not in ("s", "t"):
        settings |= {
            "treatment_model_factory": LGBMRegressor,
            "treatment_model_params": quiet,
            "propensity_model_factory": LGBMClassifier,
            "propensity_model_params": quiet,
        }
    kind = getattr(library, f"{name.upper()}Learner")
    # Its default of ten folds would make it five times slower than EconML, which uses two.
    model = kind(is_classification=False, n_variants=int(level.max()) + 1, n_folds=2, random_state=0, **settings)
    return model.fit(x, y, level).predict(new, is_oos=True)[:, :, 0]


def stochtree(x, level, y, new, numbered=True):
    """A Bayesian causal forest for two levels. For more, BART, with the level as indicators and as a number."""
    from stochtree import BARTModel, BCFModel

    n_levels, seeded = level.max() + 1, {"general_params": {"random_seed": 0}}
    if n_levels == 2:
        model = BCFModel()
        model.sample(X_train=x, Z_train=level.astype(float), y_train=y, **seeded)
        return model.predict(new, np.ones(len(new)), type="mean", terms="cate")

    def with_level(x, level):
        return np.column_stack([x, *([level] if numbered else []), np.eye(n_levels)[level]])

    model = BARTModel()
    model.sample(X_train=with_level(x, level), y_train=y, **seeded)
    at_level = (with_level(new, np.full(len(new), code)) for code in range(n_levels))
    means = np.column_stack([model.predict(each, type="mean", terms="y_hat") for each in at_level])
    return means[:, 1:] - means[:, :1]


PEERS = {
    **{f"econml-{name}": partial(econml, name) for name in ("s", "t", "x", "dr", "forest", "lineardml")},
    **{f"econml-{name}-tuned": partial(econml, name, base=TunedRegressor) for name in ("t", "x")},
    **{f"causalml-{name}": partial(causalml, name) for name in ("s", "t", "x", "dr", "r")},
    **{f"metalearners-{name}": partial(metalearners, name) for name in ("s", "t", "x", "dr", "r")},
    "stochtree": stochtree,
    "stochtree-onehot": partial(stochtree, numbered=False),
    "grf": partial(in_r, "causal_forest"),
    "dbarts": partial(in_r, "bart"),
}
