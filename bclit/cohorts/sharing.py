"""Whether two cohorts share patients, and so cannot validate one another."""

from bclit.cohorts.catalogue import NAMES
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.linkage import resemblance
from bclit.cohorts.loading import available, load

# Extracts of one study that identify a patient alike, so that they can be compared row by row.
SAME_IDENTIFIERS = (
    {"metabric", "metabric491"},
    {"nki", "nki295", "nki319"},
    {"rotterdam", "rott2"},
    {"scanb", "scanb_expression"},
    {"tcga", "tcga_expression", "tcga_gpmkl"},
    {"transbig", "uppsala"},
)
# Extracts that number, and may follow, the same patients in different ways.
RECORDED_DIFFERENTLY = (
    {"nki", "nki295", "nki319", "dbcd", "nki70", "vantveer", "vdv"},
    {"transbig", "transbig307", "gse7390", "uppsala"},
)
# All of van 't Veer's patients are node-negative, and all of nki70's are node-positive.
DISJOINT = ({"nki70", "vdv"}, {"nki70", "vantveer"})
NOT_KNOWN_TO_DIFFER = {
    ("gse1992", "gse4335"): "they name their samples in different ways",
    ("rotterdam", "vdx"): "both come from Rotterdam",
    ("rott2", "vdx"): "both come from Rotterdam",
}


def overlap(a: Cohort | str, b: Cohort | str) -> str | None:
    """Say whether two cohorts share patients, and so cannot validate one another.

    Built-in cohorts are judged by what is known of their sources. Any other is judged by its
    content, whatever it is called: by identifiers, follow-up, clinical values and expression.
    That finds an export that was renamed, rounded or cut, but cannot prove independence.

    Parameters
    ----------
    a, b : Cohort or str
        Two cohorts, or their names as for :func:`load`.

    Returns
    -------
    str or None
        A sentence saying that they share or may share patients, or None if nothing suggests it.

    Examples
    --------
    >>> overlap("nki", "dbcd")
    'nki and dbcd share patients.'
    >>> overlap("nki", "metabric") is None
    True
    """
    ours, theirs = _built_in(a), _built_in(b)
    if ours and theirs:
        return _known_overlap(a, b, ours, theirs)
    first, second = load(a), load(b)
    both = f"{first.name} and {second.name}"
    if found := resemblance(first, second):
        return f"{both} may share patients: {found}."
    if known := ours or theirs:
        unknown = second if ours else first
        for relative in filter(available, _relatives(known)):
            if resemblance(unknown, load(relative)):
                return f"{both} may share patients: both have some of {relative}'s."
    return None


def _built_in(cohort: Cohort | str) -> str | None:
    """The built-in cohort that the patients come from. A user's file may only bear its name."""
    if isinstance(cohort, Cohort):
        return cohort.source
    return cohort if cohort in NAMES else load(cohort).source


def _known_overlap(a: Cohort | str, b: Cohort | str, ours: str, theirs: str) -> str | None:
    both, pair = f"{ours} and {theirs}", {ours, theirs}
    if len(pair) == 1 or any(pair <= group for group in SAME_IDENTIFIERS):
        # Two whole cohorts need not be read, so their files need not be here.
        whole = a in NAMES and b in NAMES
        shared = whole or load(a).clinical.index.isin(load(b).clinical.index).any()
        return f"{both} share patients." if shared else None
    if theirs in _relatives(ours):
        return f"{both} share patients."
    why = NOT_KNOWN_TO_DIFFER.get((min(pair), max(pair)))
    return why and f"{both} may share patients: {why}."


def _relatives(name: str) -> list[str]:
    """The other cohorts that hold some of this one's patients, recorded in their own way."""
    family = next((group for group in RECORDED_DIFFERENTLY if name in group), set())
    return sorted(other for other in family - {name} if {name, other} not in DISJOINT)
