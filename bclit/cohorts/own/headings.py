"""What a heading, or an endpoint's name, says about the outcome."""

import re

from bclit.cohorts.own.values import bare, recogniser, snake

_UNIT_WORDS = {
    "days": "[a-z]*days|day|d",
    "months": "[a-z]*months?|mos?|mths?",
    "years": "[a-z]*years|year|yrs?|y",
}
_CONTACT = "last(?:known)?(?:alive|seen|visit|contact)|(?:last)?(?:follow(?:ed)?up|fup?|lfu)"
_CONTACT += "|surv(?:ival)?|(?:last|latest|current)(?:known)?stat(?:us)?"
_UNNAMED = (
    r"s?time|tte|duration|stat(?:us)?|event(?!free)|cens\w*|outcome|^(?:days|months|years|enddate)$"
)
_CAUSE = "(?:underlying|primary|main)?(?:cause(?:of)?death|deathcause)|^cod(?:tosite)?"
_CAUSE += "|^(?:underlying)?cause$|reason(?:for|of)death|deathreason"
_CANCER = "(?:disease|(?:breast)?cancer|bc)"
PADDING = "time|status|event|ind(?:icator)?|flag|free|to|of|or|in|at|from|until|since|date|dt|any"
PADDING += "|days?|months?|mos?|mths?|years?|yrs?|cens(?:or(?:ed|ing)?)?|patients?|puf|recode"
PADDING += "|length|duration|(?:all|any)causes?|on$|^seer|classification|icd(?:10)?|code$|first"
PADDING += f"|studycutoffused|^dx|(?:from|since|after)(?:diagnosis|surgery)|^[te]|[dmy]$|{_CONTACT}"
ENDPOINTS = {
    "death": "os|overall(?:death)?|dea(?:th|d)|died|deceased|vital|^dod|^dtime|^(?:is)?alive"
    "|mortality|^surv(?:ival)?(?:status|event)|^v(?:it)?stat(?:us)?|deadoralive|aliveordead",
    "cancer death": f"dss|b?css|(?:{_CANCER}|cause)specific(?:death|mortality)?"
    f"|{_CANCER}(?:related)?(?:death|mortality)|(?:death|died|dead)(?:from|of|dueto)?{_CANCER}",
    "relapse": "rf[si]|relapsed?|recur(?:r|red|rence)?|^rtime",
    "recurrence": "i?df[si]|diseasefree",
    "progression": "pf[si]|progress(?:ion)?",
    "metastasis": "d[mrd]f[si]|mfs|dm|(?:distant)?metastas[ie]s|distant(?:relapse|recurrence)",
}
ILLNESS = "recur|relaps|metast|progress|contralat"
DEATHS = ("death", "cancer death")
_MEANINGS = ({"cause": _CAUSE}, ENDPOINTS, {"last contact": _CONTACT}, {"event": _UNNAMED})
_recognisers = [recogniser(meanings, PADDING) for meanings in _MEANINGS]


def endpoint_of(column: str) -> str:
    """The endpoint that a heading names, "cause" of death, "last contact" or a bare "event"."""
    name = next(filter(None, (meaning(column) for meaning in _recognisers)), "")
    # Time free of something unnamed is not the time to death.
    return "event free" if name in ("last contact", "event") and "free" in bare(column) else name


def usual_name(endpoint: str) -> str:
    """An endpoint's name in lower case, with one name for each of the two kinds of death.

    Other endpoints have no synonyms, since studies define "disease-free" in different ways.
    """
    return name if (name := endpoint_of(endpoint)) in DEATHS else snake(endpoint).replace("_", " ")


def counts_every_death(endpoint: str) -> bool:
    """Whether an endpoint's name makes any death an event, so that none can compete with it."""
    return bool(re.search(r"^death$|^death or | or death$|\b(os|overall)\b", usual_name(endpoint)))


def unit_in_name(column: str) -> str:
    """The unit of time that a column's name states, if any."""
    words = snake(column).split("_")
    stated = (u for u, form in _UNIT_WORDS.items() for word in words if re.fullmatch(form, word))
    return next(stated, "")
