"""Peers for a 0/1 treatment with a 0/1 instrument. Each returns the effect among compliers."""

from peers.bases import TunedRegressor, tuned_classifier
from peers.r import in_r

DISCRETE = {"discrete_treatment": True, "discrete_instrument": True, "random_state": 0}


def dmliv(x, level, y, new, instrument):
    from econml.iv.dml import DMLIV

    model = DMLIV(
        model_y_xw=TunedRegressor(), model_t_xw=tuned_classifier(), model_t_xwz=tuned_classifier(), **DISCRETE
    )
    return model.fit(y, level, Z=instrument, X=x).effect(new)


def linear_driv(x, level, y, new, instrument):
    from econml.iv.dr import LinearDRIV

    model = LinearDRIV(
        model_y_xw=TunedRegressor(),
        model_t_xw=tuned_classifier(),
        model_z_xw=tuned_classifier(),
        model_tz_xw=TunedRegressor(),
        **DISCRETE,
    )
    return model.fit(y, level, Z=instrument, X=x).effect(new)


def instrumental_forest(x, level, y, new, instrument):
    return in_r("instrumental_forest", x, level, y, new, instrument=instrument)


PEERS = {"econml-dmliv": dmliv, "econml-lineardriv": linear_driv, "grf": instrumental_forest}
