"""Survival models to compare against, as scikit-learn estimators whose ``predict`` gives risk."""

from bclit.baselines.blend import Blend
from bclit.baselines.boosted_trees import BoostedTrees
from bclit.baselines.boosting import BoostCI, CoxBoost, GradientBoost
from bclit.baselines.buckley_james import BuckleyJames
from bclit.baselines.multiple_kernels import GPMKL
from bclit.baselines.predict_breast import PredictBreast
from bclit.baselines.regression import ElasticNetCox, SuperPC, Weibull
from bclit.selection.at_horizon import AtHorizon
from bclit.survival.cox import Cox
from bclit.survival.efron import PlainCox

__all__ = [
    "GPMKL",
    "AtHorizon",
    "Blend",
    "BoostCI",
    "BoostedTrees",
    "BuckleyJames",
    "Cox",
    "CoxBoost",
    "ElasticNetCox",
    "GradientBoost",
    "PlainCox",
    "PredictBreast",
    "SuperPC",
    "Weibull",
]
