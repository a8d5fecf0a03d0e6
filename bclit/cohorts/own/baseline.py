"""The variables that are known when follow-up starts, by their usual headings and codings."""

import re
from collections.abc import Iterable

import pandas as pd

from bclit.cohorts.own.values import UNKNOWN_CODES, is_reversed, recogniser, snake

_NODES = "(?:regional|axillary|lymph)*nod(?:es?|al)|ln"
_RECEPTOR = "(?:rec(?:eptor)?|pos(?:itive)?)*"
_GIVEN = "(?:adj|received|had|any|tx|rx)?(?:{})(?:th(?:er(?:apy|apie)?)?|treat(?:ment|ed)?|tr?t"
_GIVEN += "|[rt]x|given|received|use|flag|yn|yesno|type|regimen)*"
# Where PREDICT takes a variable, the name here is PREDICT's.
TREATMENTS = {
    "chemotherapy": _GIVEN.format("chemo|ctx|adj(?:uvant)?ct"),
    "hormone_therapy": _GIVEN.format(
        "(?:anti)?hormon(?:es?|al)?|endocrine|horth|tamoxifen|aromataseinhibitors?|letrozole"
        "|anastrozole|exemestane|adj(?:uvant)?[eh]t"
    ),
    # TCGA's "radiation therapy" comes from forms that were filled in during follow-up.
    "radiotherapy": _GIVEN.format("radio|x?rt|radiationrecode"),
    "trastuzumab": _GIVEN.format("trastuzumab|herceptin|antiher2"),
    "surgery": "surgery(?:type)?|typeof(?:breast)?surgery|mastectomy|amputation",
    "treatment": "(?:systemic)?(?:treatment|therapy)(?:arm)?|arm|trt",
}
VARIABLES = {
    "age": r"age(?:atindex|atsurgery|recodewithsingleagesand\d+)?(?:in)?(?:y|yrs?|years?)?",
    "size": "(?:t|invasive)?(?:size|diam(?:eter)?)(?:summary)?",
    "t": "[cp]?t(?!status)(?:stage)?",  # "Pt status" is the patient's.
    "nodes": f"(?:n|no|num|number|p|pos|positive|involved|of)*(?:{_NODES})"
    "(?:examined)?(?:pos(?:itive)?|involved|(?<=examined)he|byhe)(?:count|byhe)?"
    f"|(?:n|no|num|number|p|pos|positive|involved|of)*(?:{_NODES})(?:count)?",
    "n": f"[cp]?n(?:stage)?|(?:{_NODES})(?:stage|pathologicpn)",
    "stage": "[cp]?(?:tnm)?stag(?:e|ing)",
    "grade": "(?:t|nottingham|elston|sbr)?grad(?:e|ing)|nhg",
    "er": f"(?:er|o?estrogen|estrec){_RECEPTOR}",
    "pr": f"(?:pg?r|progesterone|progrec){_RECEPTOR}",
    "her2": f"(?:labproc)?her2(?:neu|final|immunohistochemistry)*{_RECEPTOR}",
    "ki67": "ki67(?:index|percent(?:age)?|pct|pos(?:itive)?)?",
    "menopause": "(?:inferred|post)?meno(?:pause|pausal|stat)?(?:state)?",
    "histology": "hist(?:ology|o|ologic|ological)?(?:sub)?type|histology|histologic(?:al)?"
    "diagnosis|primarydiagnosis|cancertypedetailed",
    "subtype": "(?:molecular)?subtype",
    "invasion": "lvi|(?:lympho)?vascularinvasion|angioinv(?:asion)?",
    "cellularity": "cellularity",
    "sex": "sex|gender",
    "screen_detected": "screen(?:ing)?detected|detectedbyscreening",
    "smoker": "(?:current)?smoker",
    "heart_gray": "heartgray",
} | TREATMENTS
ALSO_GENES = {"PGR", "pgr", "T"}
# Words that may stand before or after any of those without changing what is meant.
variable_of = recogniser(
    VARIABLES,
    "tumou?r|neoplasm|primary|patient|breast|carcinoma|cancer|disease|status|code|category|group"
    "|class|at|by|in|of|diagnosis|dx|baseline|initial|adjuvant|path(?:ologic(?:al)?)?|clinical"
    "|histologic(?:al)?|ajcc|americanjointcommitteeon|measured|ihc|[cm]m|years?"
    r"|recode|derived|^cs(?=tumor|site)|\dth(?:ed)?",
)

_UNKNOWN = r"(grade |stage |g|[cp]?[tn])?x|indeterminate.*|equivocal|borderline|not (done|tested)"
_SIGNS = {
    r"(\w+ ?-?)?(\+|\+ve|pos|positi?ve)|p|yes|y|true|present": "1",
    r"(\w+ ?-?)?(-|-ve|neg|negative)|n|no|false|absent": "0",
    "i": "",  # Indeterminate.
}
_PART = r"([a-d]\d?|mic?|is)?( ?\(.*\))?"
_TNM = {f"[cp]?[tn]{n}{_PART}": str(n) for n in range(5)} | {"[cp]?tis.*": "0"}
_RANKS = {
    f"(grade|stage|g)?[ _]?({n}|{roman}){_PART}": str(n)
    for n, roman in enumerate(["0", "i", "ii", "iii", "iv"])
}
_WORDS = {"(low|well).*": "1", "(intermediate|moderate).*": "2", "(high|poor).*": "3"}
_CODINGS = dict.fromkeys(["er", "pr", "invasion"], _SIGNS) | {
    "her2": {r"1\+": "0", r"2\+": "", r"3\+": "1"} | _SIGNS,
    "grade": _RANKS | _WORDS,
    "menopause": {f"{phase}.*": phase for phase in ("pre", "peri", "post")},
}
_CODINGS |= dict.fromkeys(["nodes", "n"], _TNM | _SIGNS)
_CODINGS |= dict.fromkeys(["stage", "t"], _TNM | _RANKS) | {"size": _TNM}
# What registries write for "unknown": believed if far from the other values, and if beyond them.
CODES: dict[str, tuple[Iterable[int], ...]] = dict.fromkeys(_CODINGS, ((9, 88, 99),))
CODES |= {"nodes": ((-9, -1), range(95, 100)), "size": ((-9, -1), range(990, 1000))}
CODES |= {"age": ((-9, -1),)}
# A column that mostly lies outside these holds a registry's codes, and not the variable itself.
_RANGES = {"age": (15, 110), "size": (0, 400), "nodes": (0, 90), "ki67": (0, 100)}
_RANGES |= dict.fromkeys(["grade", "stage", "t", "n"], (0, 4))


def is_plausible(values: pd.Series, variable: str) -> bool:
    """Whether numbers could be that variable, but for codes for unknown and a few slips."""
    low, high = _RANGES.get(variable, (-float("inf"), float("inf")))
    unknown = [*UNKNOWN_CODES, *(code for codes in CODES.get(variable, ()) for code in codes)]
    known = values[values.notna() & ~values.isin(unknown)]
    return bool((~known.between(low, high)).sum() <= max(1, len(known) / 20))


def is_grouped(column: str) -> bool:
    """Whether a heading says that the column holds classes, and not the measurement."""
    return bool(re.search("categ|group|class|(?<!re)code", snake(column)))


def is_vague(column: str) -> bool:
    """Whether a heading of nodes leaves open that it counts all the nodes that were examined."""
    return variable_of(column) == "nodes" and not re.search("pos|involved|he$", snake(column))


def named_like_risk(column: str) -> str:
    """Whether a heading is that of a predicted "risk", of a "score", or of neither."""
    words = {"score": "score|index|npi|lp", "risk": "risk|prob(ability)?|pred(ict[a-z]*)?"}
    return next((k for k in words if re.search(f"(^|_)({words[k]})(?![a-z])", snake(column))), "")


def as_numbers(values: pd.Series) -> pd.Series:
    """A known variable's column in its usual coding, and missing where that is no number."""
    text = in_usual_coding(values.astype("string"), str(values.name))
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    turned = is_reversed(str(values.name)) and numbers.dropna().isin([0, 1]).all()
    return 1 - numbers if turned else numbers


def in_usual_coding(text: pd.Series, column: str) -> pd.Series:
    """G2 and II as 2, P and N as 1 and 0. The text stands if over a tenth of it fits no code."""
    coding = {_UNKNOWN: ""} | _CODINGS.get(variable_of(column), {})
    words = [word for word in text.dropna().unique() if not re.fullmatch(r"[-+]?[\d.,]+", word)]
    codes = {
        word: next((c for form, c in coding.items() if re.fullmatch(form, word.casefold())), None)
        for word in words
    }
    strays = text.isin([word for word in words if codes[word] is None]).sum()
    if len(coding) == 1 or strays > text.count() / 10 or (strays and not any(codes.values())):
        return text
    return text.mask(text.isin(words), text.map(codes).astype("string")).replace("", pd.NA)


def standardised(known: pd.DataFrame) -> pd.DataFrame:
    """The standard variables, from the first column whose heading and values fit each."""
    found = dict.fromkeys(["age", "size_mm", "grade", "nodes", "node_positive", "er"], float("nan"))
    for column in sorted(known, key=is_vague)[::-1]:
        values, name, variable = as_numbers(known[column]), snake(column), variable_of(column)
        values *= 10 if variable == "size" and name.endswith("cm") else 1
        written = in_usual_coding(known[column].astype("string"), column).count()
        usable = values.count() > 0.8 * written and values.min() >= 0
        if not (usable and is_plausible(values, variable)):
            continue
        binary = values.dropna().isin([0, 1]).all()
        if variable in ("nodes", "n") and (binary or values.min() == 0):
            found["node_positive"] = values.clip(upper=1)
        # Without a word to say so, small numbers could be categories, or sizes in centimetres.
        fits = {
            "age": 15 < values.median() < 100,
            "size": values.median() >= 8 or name.endswith(("mm", "cm")),
            "grade": values.isin([1, 2, 3]).sum() > 0.8 * values.count(),
            "nodes": not binary and (values.max() > 3 or re.search("pos|num|count", name)),
            "er": binary,
        }
        if variable in ("size", "nodes") and is_grouped(column):
            continue
        if fits.get(variable):
            values = values.where(values.between(1, 3)) if variable == "grade" else values
            found["size_mm" if variable == "size" else variable] = values
    return pd.DataFrame(found, known.index)
