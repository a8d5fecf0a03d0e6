"""Whether two cohorts share patients, and so cannot validate one another."""

from bclit.cohorts.catalogue import NAMES
from bclit.cohorts.cohort import PER_YEAR, Cohort
from bclit.cohorts.loading import load

SAME_PATIENTS = (
    {"nki", "nki295", "dbcd", "nki70", "vantveer", "vdv"},
    {"tcga", "tcga_expression", "tcga_gpmkl"},
    {"rotterdam", "rott2"},
)
# All of van 't Veer's patients are node-negative, and all of nki70's are node-positive.
DISJOINT = ({"nki70", "vdv"}, {"nki70", "vantveer"})
NOT_KNOWN_TO_DIFFER = {"gse1992", "gse4335"}


def overlap(a: Cohort | str, b: Cohort | str) -> str | None:
    """A sentence saying that two cohorts share or may share patients; None if nothing says so.

    Built-in cohorts are judged by what is known of their sources. A user's cohort is compared
    by identifiers and by exact follow-up, which cannot prove that two cohorts are independent.

    Examples
    --------
    >>> overlap("nki", "dbcd")
    'nki and dbcd share patients.'
    >>> overlap("nki", "metabric") is None
    True
    """
    names = [item if isinstance(item, str) else item.name for item in (a, b)]
    both, pair = " and ".join(names), set(names)
    if pair <= set(NAMES) and all(isinstance(item, str) or item.public for item in (a, b)):
        if len(pair) == 1 or (pair not in DISJOINT and any(pair <= s for s in SAME_PATIENTS)):
            return f"{both} share patients."
        if pair == NOT_KNOWN_TO_DIFFER:
            return f"{both} may share patients: they name their samples in different ways."
        return None
    first, second = (load(item) if isinstance(item, str) else item for item in (a, b))
    both = f"{first.name} and {second.name}"
    # Row numbers, and codes as short as "P12", recur in unrelated studies.
    common = first.clinical.index.intersection(second.clinical.index)
    if count := sum(len(key) > 6 and not key.isdigit() for key in common):
        return f"{both} may share patients: {count} identifiers occur in both."
    if first.has_follow_up and second.has_follow_up:
        ours, theirs = _histories(first), _histories(second)
        alike = len(ours & theirs)
        if alike >= 10 and alike > min(len(ours), len(theirs)) / 2:
            return f"{both} may share patients: {alike} have the same follow-up and outcome."
    return None


def _histories(cohort: Cohort) -> set[tuple[int, bool]]:
    """The days of follow-up and outcomes that single out one patient."""
    days = (cohort.outcomes["time"] * PER_YEAR["days"]).round().astype(int)
    histories = cohort.outcomes[["event"]].assign(days=days).drop_duplicates(keep=False)
    return set(zip(histories["days"], histories["event"], strict=True))
