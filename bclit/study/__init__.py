"""A reader's own study: her model and her gene signature, and the cohorts that test them."""

from bclit.evaluation.risk_model import RiskModel
from bclit.study.design import MODEL, Study, plan
from bclit.study.models import MODELS, WithSignature, risk_model
from bclit.study.random_lists import standing
from bclit.study.signatures import Signature, SignatureScore, read_signature
from bclit.study.stability import bootstrap
from bclit.study.terms import Terms
from bclit.study.testing import cross_validate, judged_risks

__all__ = [
    "MODEL",
    "MODELS",
    "RiskModel",
    "Signature",
    "SignatureScore",
    "Study",
    "Terms",
    "WithSignature",
    "bootstrap",
    "cross_validate",
    "judged_risks",
    "plan",
    "read_signature",
    "risk_model",
    "standing",
]
