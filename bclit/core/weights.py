from bclit.survival.censoring import censoring_survival as chance_followed
from bclit.survival.censoring import early_status, status_at

__all__ = ["chance_followed", "early_status", "status_at"]
