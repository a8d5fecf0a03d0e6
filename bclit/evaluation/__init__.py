"""Splits, the two protocols, the three controls, metrics and intervals."""

from bclit.evaluation.added_value import against_random, likelihood_ratio
from bclit.evaluation.controls import CLINICAL_ONLY, TRIVIAL, clinical_model, controls
from bclit.evaluation.curves import survival_curves
from bclit.evaluation.descriptions import (
    calibration_table,
    kaplan_meier_table,
    median_follow_up,
    patient_table,
    support,
)
from bclit.evaluation.encoding import ClinicalEncoder, clinical_encoder, spline_encoder
from bclit.evaluation.explanation import explain
from bclit.evaluation.fitting import fit
from bclit.evaluation.guard import follow_up_table
from bclit.evaluation.imputation import Imputer
from bclit.evaluation.interactions import interaction_p_values
from bclit.evaluation.intervals import (
    Estimate,
    bootstrap,
    least,
    proportion,
    refitted_interval,
    resampled_interval,
)
from bclit.evaluation.optimism import bootstrap_errors, error_632_plus
from bclit.evaluation.parallel import run_parallel
from bclit.evaluation.pooling import Pooled, pool
from bclit.evaluation.protocols import (
    APPARENT,
    APPARENT_SHUFFLED,
    AS_PUBLISHED,
    AS_PUBLISHED_SHUFFLED,
    CORRECTED,
    CORRECTED_SHUFFLED,
    PROTOCOLS,
    evaluate,
)
from bclit.evaluation.rare_classes import PooledAccuracy
from bclit.evaluation.results import Results
from bclit.evaluation.risk_model import RiskModel
from bclit.evaluation.sample_size import patients_needed
from bclit.evaluation.shrinkage import ShrunkenCox, ShrunkenLogistic
from bclit.evaluation.splits import (
    Split,
    held_out_ratio,
    holdout,
    kfold,
    leave_one_cohort_out,
    reseeded,
    restrict,
)
from bclit.evaluation.survival_tasks import FirstCause, Survival, time_grid
from bclit.evaluation.tasks import Classification, Regression, Task
from bclit.evaluation.validation import (
    Recalibration,
    calibration_curve,
    compare_risks,
    net_benefit,
    recalibrate,
    sensitivity_specificity,
    validate,
)
from bclit.survival.censoring import status_at
from bclit.survival.concordance import concordance, uno_concordance
from bclit.survival.kaplan_meier import survival_at

__all__ = [
    "APPARENT",
    "APPARENT_SHUFFLED",
    "AS_PUBLISHED",
    "AS_PUBLISHED_SHUFFLED",
    "CLINICAL_ONLY",
    "CORRECTED",
    "CORRECTED_SHUFFLED",
    "PROTOCOLS",
    "TRIVIAL",
    "Classification",
    "ClinicalEncoder",
    "Estimate",
    "FirstCause",
    "Imputer",
    "Pooled",
    "PooledAccuracy",
    "Recalibration",
    "Regression",
    "Results",
    "RiskModel",
    "ShrunkenCox",
    "ShrunkenLogistic",
    "Split",
    "Survival",
    "Task",
    "against_random",
    "bootstrap",
    "bootstrap_errors",
    "calibration_curve",
    "calibration_table",
    "clinical_encoder",
    "clinical_model",
    "compare_risks",
    "concordance",
    "controls",
    "error_632_plus",
    "evaluate",
    "explain",
    "fit",
    "follow_up_table",
    "held_out_ratio",
    "holdout",
    "interaction_p_values",
    "kaplan_meier_table",
    "kfold",
    "least",
    "leave_one_cohort_out",
    "likelihood_ratio",
    "median_follow_up",
    "net_benefit",
    "patient_table",
    "patients_needed",
    "pool",
    "proportion",
    "recalibrate",
    "refitted_interval",
    "resampled_interval",
    "reseeded",
    "restrict",
    "run_parallel",
    "sensitivity_specificity",
    "spline_encoder",
    "status_at",
    "support",
    "survival_at",
    "survival_curves",
    "time_grid",
    "uno_concordance",
    "validate",
]
