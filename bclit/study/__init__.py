"""A reader's own study: her model and her gene signature, and the cohorts that test them."""

from bclit.evaluation import RiskModel
from bclit.study.design import MODEL, Study, plan
from bclit.study.model_file import PublishedCox, read_model
from bclit.study.models import MODELS, WithSignature, risk_model
from bclit.study.performance import cross_validate, fit, judged_risks
from bclit.study.random_lists import standing
from bclit.study.signatures import Signature, SignatureScore, read_signature
from bclit.study.stability import bootstrap

__all__ = [
    "MODEL",
    "MODELS",
    "PublishedCox",
    "RiskModel",
    "Signature",
    "SignatureScore",
    "Study",
    "WithSignature",
    "bootstrap",
    "cross_validate",
    "fit",
    "judged_risks",
    "plan",
    "read_model",
    "read_signature",
    "risk_model",
    "standing",
]
