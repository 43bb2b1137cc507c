import pickle

import numpy as np
import pytest
from sklearn.base import clone
from trials import treated

from prognos import AutoEffect

TABLE, NEW = treated(), treated(200, seed=1)
COLUMNS = ["severity", "marker", "sex"]


def fitted(**given):
    estimator = AutoEffect(categories=["placebo", "drug"], effort="quick")
    return clone(estimator).fit(TABLE.y, TABLE.arm, **given)


def test_effects_and_intervals_are_those_of_the_model():
    estimator = fitted(X=TABLE[COLUMNS])
    predicted, x = estimator.model_.predict(NEW), NEW[COLUMNS]
    assert estimator.effect(x) == pytest.approx(predicted.effect)
    assert estimator.effect(x, T0="drug", T1="placebo") == pytest.approx(-predicted.effect)
    assert estimator.effect(x, T1=NEW.arm) == pytest.approx(predicted.effect * (NEW.arm == "drug"))
    assert estimator.effect_interval(x, alpha=0.1)[0] == pytest.approx(predicted.low)
    assert estimator.const_marginal_effect(x).shape == (200, 1)
    assert estimator.ate(x) == pytest.approx(NEW.effect.mean(), abs=0.3)
    ate = estimator.run_.summary["estimate"]["ate"]
    assert estimator.ate_interval() == pytest.approx((ate["low"], ate["high"]))
    assert pickle.loads(pickle.dumps(estimator)).effect(x) == pytest.approx(predicted.effect)
    with pytest.raises(ValueError, match="not among"):
        estimator.effect(x, T1="surgery")


def test_controls_are_adjusted_for_and_not_asked_for_again():
    estimator = fitted(X=TABLE[["marker"]].to_numpy(), W=TABLE[["severity", "sex"]])
    assert np.abs(estimator.effect(NEW[["marker"]].to_numpy()) - NEW.effect).mean() < 0.5


def test_without_x_the_effect_is_the_average():
    estimator = fitted(W=TABLE[COLUMNS])
    ate = estimator.run_.summary["estimate"]["ate"]
    assert estimator.ate() == pytest.approx(ate["value"])
    assert np.ravel(estimator.effect_interval()) == pytest.approx([ate["low"], ate["high"]])
