"""A column of statuses -> who had the event, who had a competing event, and who is censored."""

import re

import pandas as pd

from bclit.cohorts.own.headings import DEATHS, counts_every_death, endpoint_of, usual_name
from bclit.cohorts.own.leaks import FEWEST
from bclit.cohorts.own.settings import Endpoint
from bclit.cohorts.own.tables import Table
from bclit.cohorts.own.values import categories, code, examples, is_reversed, quoted, snake
from bclit.errors import BclitError

EVENT, COMPETING, CENSORED = "an event", "a competing event", "censored"
FATAL = {*DEATHS, "other death"}
_DIED = r"dead|died|deaths?|deceased|expired|passed away|exitus|dwd|(ver|ge)storben|to[dt]|d[öø]d"
_DIED += r"|d[eé]c[eéè](d\w+|s)|m(o|ue)rt[aeo]?|falle?cid[ao]|[oó]bito|overleden|zmar\w+|\w*死\w*"
_NOT = "no[tn]?|n[aã]o|nie|niet|nicht|keine?|geen|ej|ikke|inte|pas( de)?|sans|sin|sem|[未无無]"
_HAPPENED = "event|relapsed?|recurred(/progressed)?|recurrence|progress(ed|ion)|metastasis"
_BREAST = r"\b(breast|mamm|mama\b|brust|borst|sein\b|m?bc\b|br ?ca\b|c50|174)"
_CANCER = r"(the |this |metastatic |progressive )?(cancer|disease|tumou?r|progression|relapse"
_CANCER += r"|recurrence|carcinomatosis)"
_CANCER += r"(?=\W*($|related|specific|death|dx|progression|recurrence))"
_DENIAL = r".*\b(others?|unrelated|intercurrent|second|non\w*|not?|nicht|without|before|free)\b.*"
# The first form that fits a value gives its kind.
_KINDS = (
    ("well", rf"censor(ed)?|none|lost.*|ned|disease.?free|({_NOT})\W*({_DIED}|{_HAPPENED})"),
    ("well", r"(alive|living)(\W+(without|no|with no|and well|ned|(?!or ).*free)\b.*)?"),
    ("alive", r"(alive|living)\b.*|awd"),
    ("event", f"((local|(loco-?)?regional|distant) )?({_HAPPENED})"),
    ("cancer death", "dod"),
    ("other death", "doo?c|dned|dwod"),
    ("", rf"(?!.*\b({_DIED})\b).*"),
    ("cancer death", rf"(?!{_DENIAL}).*{_BREAST}.*"),
    ("death", r".*\b(unknown|not known|missing|uncertain|unspecified|undetermined|any|all)\b.*"),
    ("other death", _DENIAL),
    ("cancer death", rf"(.*(of|from|to|{_DIED})\W+)?{_CANCER}.*"),
    ("cancer death", r".*(of|from|to) (\w+ )?met(astas[ei])?s"),
    ("other death", r".*\b(of|from|due to|cardi\w+)\b.*"),
    ("death", ".*"),
)
_FLAGS = dict.fromkeys(["1", "yes", "y", "true", "t"], EVENT)
_FLAGS |= dict.fromkeys(["0", "no", "n", "false", "f"], CENSORED)
# Under such a heading, 1 means an event in some data sets and the opposite in others.
_TWO_FACED = r"cens|alive|living|vital|life|^v(it)?_?s(tat|$)|0_(dea|die|yes|ev)|d(ea|ie)d_0$"
_TWO_FACED += "|cnsr|zens|lebt|lebend|leven|(^|_)viv(ant|[ao])"
_TWO_FACED += "|cause(?<!all_cause)(?<!any_cause)(?!_spec)|^cod$"
_TWO_FACED += "|^(?!.*(status|event|dea[dt]|died)).*(surviv|free)"
MOST_STATUSES = 20


def kind_of(value: str, column: str = "") -> str:
    """What a status says: "well", "alive", "event", one of ``FATAL``, or "" if it is unclear."""
    text = re.sub(r"_|(?<=[a-z])(?=[A-Z][a-z])", " ", value).casefold()
    text = re.sub(r"^\d+\s*(:|=|- )\s*", "", text)
    kind = next(kind for kind, form in _KINDS if re.fullmatch(form, text[:200]))
    if kind in ("", "event") and endpoint_of(column) == "cause" and re.search("[a-z]", text):
        return "well" if text == "no" else kind_of(f"died of {text}")
    return kind


def kinds_in(table: Table, column: str) -> dict[str, str]:
    """The kind of each of a column's values."""
    values = categories(table.rows(column)).cat.categories
    kinds = {value: kind_of(value, column) for value in values}
    # Beside "breast cancer", a plain "cancer" is of an unknown organ.
    named = any(kinds[v] == "cancer death" and re.search(_BREAST, v.casefold()) for v in kinds)
    return kinds | {v: "death" for v in kinds if named and v.casefold() == "cancer"}


def read_statuses(table: Table, settings: Endpoint, endpoint: str, notes: list[str]) -> pd.Series:
    """``EVENT``, ``COMPETING`` or ``CENSORED`` for each patient, and missing where it is blank."""
    column = table.find(settings.event)
    text = categories(table.text(column))
    counts, kinds = text.value_counts(sort=False), kinds_in(table, column)
    if len(counts) > MOST_STATUSES and endpoint_of(column) != "cause":
        raise BclitError(f"{table.where(column)} has {len(counts)} values, too many for a status.")
    listed = _listed(table, settings, list(kinds))
    if settings.event_values:
        roles = _beside_listed(kinds, {kinds[v] for v in listed if listed[v] == EVENT}, endpoint)
    else:
        roles = _by_wording({v: kinds[v] for v in kinds if v not in listed}, column, endpoint)
    roles |= listed
    if unclear := [value for value in counts.index if not roles.get(value)]:
        question = _decision(counts, kinds, unclear, settings, usual_name(endpoint))
        raise BclitError(f"{table.where(column)} holds {question}")
    # Notes reach the pages, so they quote no value that few patients have, nor counts beside one.
    common = counts[counts >= FEWEST]
    form = "{!r} is {} ({})" if len(common) == len(counts) else "{!r} is {}"
    said = [form.format(value, roles[value], count) for value, count in common.items()]
    said += ["rarer values are not shown"] if len(common) < len(counts) else []
    if settings.blank_event == "censored":
        said.append("a blank is no event")
        said += ["so a death with no cause given competes"] if endpoint == "cancer death" else []
    notes.append(f"For {endpoint}, in {column!r} before exclusions, {', '.join(said) or 'none'}.")
    unlisted = [kinds[v] for v in kinds if v not in listed and roles[v] == CENSORED]
    if settings.event_values and len(unlisted) > 1 and {"", "event"} & set(unlisted):
        notes.append(
            f"Several values of {column!r} are censored only because the cohort file does not list "
            "them. If one is an event or a competing event, the risks are wrong until it is listed "
            "under event_values or competing_values."
        )
    statuses = text.map(roles).astype("string")
    return statuses.fillna(CENSORED) if settings.blank_event == "censored" else statuses


def _listed(table: Table, settings: Endpoint, held: list[str]) -> dict[str, str]:
    """The roles that the user gave. ``1:DECEASED`` answers to either of its halves too."""
    roles: dict[str, str] = {}
    lists = (settings.event_values, settings.competing_values, settings.censored_values)
    for role, values in zip((EVENT, COMPETING, CENSORED), lists, strict=True):
        for value in map(code, values):
            if not (found := [v for v in held if value in (code(v), *code(v).split(":"))]):
                where, seen = table.where(settings.event), examples(held, 8)
                raise BclitError(f"{where} never has the value {value!r}. It has {seen}.")
            if any(roles.setdefault(each, role) != role for each in found):
                raise BclitError(f"The cohort file lists {value!r} under two keys. Keep one.")
    return roles


def _beside_listed(kinds: dict[str, str], events: set[str], endpoint: str) -> dict[str, str]:
    """The roles of values that are not among the events. A death is never censored unasked."""
    # A death from the cancer does not compete with a relapse, since it may imply one.
    competing = {"other death"} if events & {"death", "other death"} else {"other death", "death"}
    competing = set() if counts_every_death(endpoint) else competing
    return {
        value: COMPETING if kind in competing else CENSORED
        for value, kind in kinds.items()
        if kind in competing or kind not in FATAL
    }


def _by_wording(kinds: dict[str, str], column: str, endpoint: str) -> dict[str, str]:
    """The roles of the values whose wording leaves no doubt."""
    name, held = usual_name(endpoint), set(kinds.values())
    roles = {"well": CENSORED, "alive": CENSORED if name in DEATHS else ""}
    if counts_every_death(endpoint):
        roles |= dict.fromkeys([*FATAL, *(["event"] if name != "death" else [])], EVENT)
    elif name == "cancer death" and held & set(DEATHS):
        roles |= dict.fromkeys(FATAL, COMPETING)
        roles["cancer death" if "cancer death" in held else "death"] = EVENT
    # "Relapse-free survival" counts deaths in some studies and not in others.
    elif name not in ("event", "cancer death") and not re.search("fs|free", snake(column)):
        plain = "event" in held and not any(" " in v for v in kinds if kinds[v] == "death")
        roles |= {"event": EVENT, "other death": COMPETING, "death": COMPETING if plain else ""}
    flags = {} if re.search(_TWO_FACED, snake(column)) or is_reversed(column) else _FLAGS
    happenings = {v if k == "event" else k for v, k in kinds.items() if k in (*FATAL, "event")}
    if len(happenings) == 1 and "other death" not in held:
        roles |= dict.fromkeys([*DEATHS, "event"], EVENT)
    elif name in DEATHS or sum(kind == "event" for kind in kinds.values()) > 1:
        roles["event"] = roles.get("event", "") if " or " in name else ""
    worded = {value: roles.get(kind, "") for value, kind in kinds.items()}
    # cBioPortal's "0:" and "1:" count only where some value's words agree with them.
    numbered = {v: {"0:": CENSORED, "1:": EVENT}.get(v[:2], "") for v in kinds}
    agreed = any(kinds[v] for v in kinds) and all(worded[v] in ("", numbered[v]) for v in kinds)
    return {
        v: worded[v] or (numbered[v] if agreed else "") or flags.get(code(v), "") for v in kinds
    }


def _decision(
    counts: pd.Series, kinds: dict[str, str], unclear: list[str], settings: Endpoint, name: str
) -> str:
    """The values with their counts, and the lines that would say what they mean."""
    largest = counts.nlargest(MOST_STATUSES)
    seen = ", ".join(f"{value[:60]!r} ({count})" for value, count in largest.items())
    if settings.event_values:
        return (
            f"{seen}. Of those that the cohort file does not list, some read as deaths: "
            f"{examples(unclear, 20)}. Add them to event_values, or else list them under "
            "competing_values or censored_values."
        )
    events = [value for value in largest.index if kinds[value] == "event"] * (name not in DEATHS)
    deaths = [value for value in largest.index if kinds[value] in FATAL] * (name != "cancer death")
    # An endpoint such as relapse may or may not count deaths.
    offers = [events, events + deaths] if events else [deaths] * (name in ("death", "event"))
    if not any(offers):
        offers = [[value] for value in counts.index] if len(counts) <= 2 else [["VALUE", "VALUE"]]
    lines = (f"event_values: [{', '.join(quoted(v[:60]) for v in offer)}]" for offer in offers)
    hint = " Take care: some registries write 0 for dead." * ("vital" in snake(settings.event))
    if len(counts) > 2 or settings.blank_event:
        hint += " List a competing event, such as death from another cause, under competing_values."
    return (
        f"{seen}, and it is not clear which mean an event.{hint} "
        f"Add a line that lists every value that is an event: {' or '.join(dict.fromkeys(lines))}"
    )
