"""Read the notebooks' ``parameters`` cells, and check values against them before anything runs.

A parameter is one line, ``name: type = default  # Meaning``. The comment may end with a range,
``(1 to 100)``, or with choices, ``(one of: a, b)``; for a list they apply to each item.
It may instead end with ``(a cohort)`` or ``(or a file)``, where the value can name files.
"""

import ast
import io
import json
import math
import os
import re
import reprlib
import tokenize
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bclit.chapters import Chapter
from bclit.core.yaml_files import parse_yaml, typed
from bclit.errors import BclitError, suggest

PROFILES = ("smoke", "default", "paper")

_CELL = re.compile(r'^# %%[^\n]*tags=\[[^\n]*"parameters"[^\n]*\n(.*?)(?=^# %%|\Z)', re.M | re.S)
_LIMITS = re.compile(r"\s*\((?:(-?[\d.e-]+) to (-?[\d.e-]+)|one of: (.+))\)$")
_NAMES = {"(a cohort)": "cohort", "(or a file)": "file"}
_WORDS = {"int": "a whole number", "float": "a number", "bool": "true or false", "str": "text"}
_TYPE = re.compile(r"({0})|list\[({0})\]|dict(\[str, \w+\])?".format("|".join(_WORDS)))
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# A colon alone may belong to a name, as in chr1:100.
_PAIR = re.compile(r"[{}]|:\s|[:=]\s*([-+]|\d*\.)\d")
_FILE = re.compile(r"(?i)(.+\.py)(:.*)?|(.+\.(csv|tsv|txt|gmt|grp|xlsx?|ya?ml|json|gz)|[.~]*/.+)")


@dataclass(frozen=True)
class Parameter:
    """``names`` is ``"cohort"`` or ``"file"`` if the value can be the path of one."""

    name: str
    type: str
    default: Any
    meaning: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    names: str = ""

    @property
    def allowed(self) -> str:
        if self.limits:
            return "{:.10g} to {:.10g}".format(*self.limits)
        return ", ".join(self.choices)

    def check(self, value: Any) -> Any:
        """The value in this parameter's type, from the command line's text or a file's YAML."""
        kinds = {kind.partition("[")[0]: kind for kind in self.type.split(" | ")}
        if self.type == "conditions":
            return self._conditions(value)
        if self.names and self.type == "list[str]":
            return [self._named(item) for item in self.items(value)]
        if self.names == "cohort":
            return self._named(value)
        if "str" in kinds and self.file_in(value):
            return value.strip()
        is_mapping = isinstance(value, dict) or (isinstance(value, str) and _PAIR.search(value))
        if "dict" in kinds and (is_mapping or len(kinds) == 1):
            return self._mapping(kinds["dict"].removeprefix("dict[str, ").rstrip("]"), value)
        if "list" in kinds:
            return self._list(kinds["list"].removeprefix("list[").rstrip("]"), value)
        return self._scalar(self.type.partition(" | ")[0], value)

    def file_in(self, value: Any) -> str | None:
        """The path in a value of the form ``FILE`` or ``FILE.py:NAME``, if it may hold one."""
        if self.names != "file" or not isinstance(value, str) or value.lstrip().startswith("{"):
            return None
        if found := _FILE.fullmatch(value.strip()):
            return found[1] or found[3]
        return value.strip() if os.path.isfile(value.strip()) else None  # noqa: PTH113

    def items(self, value: Any) -> list[Any]:
        """The cohorts or files in a list. A comma in braces or in a file's name divides nothing."""
        if isinstance(value, str) and value.lstrip().startswith("["):
            value = parse_yaml(value, f"The parameter {self.name}", as_text=True)
        if not isinstance(value, str) or os.path.exists(value):  # noqa: PTH110
            return value if isinstance(value, list) else [value]
        items = [""]
        for piece in value.split(","):
            is_open = items[-1].count("{") > items[-1].count("}")
            items += [f"{items.pop()},{piece}" if is_open else piece]
        if self.default and not value.strip(" ,"):
            raise self._error("a list of at least one value", value)
        return list(dict.fromkeys(filter(None, map(str.strip, items))))

    def _named(self, value: Any) -> str:
        is_inline = self.names == "cohort" and isinstance(value, dict)
        return json.dumps(value, ensure_ascii=False) if is_inline else self._scalar("str", value)

    def _list(self, kind: str, value: Any) -> list[Any]:
        given = value
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in re.split(r"[,;\n]", value.strip(" []"))]
        items = [item for item in value if item != ""] if isinstance(value, list) else [value]
        if self.default and not items:
            raise self._error("a list of at least one value", given)
        if any(isinstance(item, dict) or _PAIR.search(str(item)) for item in items):
            raise self._error("a plain list, such as A,B,C, with no weights or values", given)
        return [self._scalar(kind, item) for item in items]

    def _mapping(self, kind: str, value: Any) -> dict[str, Any]:
        example = "{AURKA: 0.5, BCL2: -0.3}" if kind == "float" else "{age: 45, grade: 3}"
        mapping = self._parsed(value, f"names with values, such as '{example}'", _is_plain)
        if kind in _WORDS:
            return {str(key): self._scalar(kind, item) for key, item in mapping.items()}
        return {str(key): typed(str(item)) for key, item in mapping.items()}

    def _conditions(self, value: Any) -> dict[str, Any]:
        def is_condition(item: Any) -> bool:
            return all(map(_is_plain, item if isinstance(item, list) else [item]))

        example = """'{age: ">= 50", er: 1, grade: [2, 3]}'"""
        return self._parsed(value, f"columns with conditions, such as {example}", is_condition)

    def _parsed(self, value: Any, wanted: str, suits: Callable[[Any], bool]) -> dict[str, Any]:
        mapping = value
        if isinstance(value, str):
            braced = value if value.lstrip().startswith("{") else f"{{{value}}}"
            try:
                mapping = parse_yaml(braced, "That", as_text=True)
            except BclitError as error:
                raise BclitError(f"{self._error(wanted, value)} {error}") from None
        if not isinstance(mapping, dict) or not all(map(suits, mapping.values())):
            raise self._error(wanted, value)
        return mapping

    def _scalar(self, kind: str, value: Any) -> Any:
        if not _is_plain(value):
            raise self._error(_WORDS[kind], value)
        text = str(value).strip()
        try:
            if kind == "bool":
                return _BOOLEANS[text.casefold()]
            converted = {"int": int, "float": float, "str": str}[kind](text)
        except (KeyError, ValueError):
            raise self._error(_WORDS[kind], value) from None
        if not _is_plain(converted) and not self.limits:
            raise self._error(_WORDS[kind], value)
        if self.limits and not self.limits[0] <= converted <= self.limits[1]:
            raise self._error(f"from {self.allowed}", value)
        if self.choices:
            by_folded = {choice.casefold(): choice for choice in self.choices}
            if text.casefold() not in by_folded:
                raise self._error(f"one of {self.allowed}", value)
            return by_folded[text.casefold()] if kind == "str" else converted
        return converted

    def _error(self, wanted: str, value: Any) -> BclitError:
        short = reprlib.Repr()
        short.maxstring, short.maxlevel = 80, 2
        return BclitError(f"The parameter {self.name} must be {wanted}, not {short.repr(value)}.")


# Every chapter takes these. A build folds them into the cohorts that its notebooks are given.
SUBGROUP = {
    "endpoint": Parameter("endpoint", "str", "", "Which of the cohort's outcomes to study"),
    "where": Parameter("where", "conditions", {}, 'A subgroup, such as {age: "< 50", er: 1}'),
}


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def notebook_parameters(notebook: Path) -> dict[str, Parameter]:
    """The parameters of a percent-format notebook. papermill's own reader drops some lines."""
    if not notebook.is_file():
        raise BclitError(f"_toc.yml lists {notebook.stem}, but there is no {notebook}.")
    cell = _CELL.search(notebook.read_text(encoding="utf-8"))
    if cell is None:
        raise BclitError(f"{notebook.name} has no cell tagged 'parameters'.")
    tokens = tokenize.generate_tokens(io.StringIO(cell[1]).readline)
    comments = {t.start[0]: t.string.lstrip("# ") for t in tokens if t.type == tokenize.COMMENT}
    found = {}
    for line in ast.parse(cell[1]).body:
        if not (isinstance(line, ast.AnnAssign) and line.value and line.lineno in comments):
            raise BclitError(
                f"In {notebook.name}, write `{ast.unparse(line)}` "
                "as `name: type = value  # Meaning`."
            )
        name, comment = ast.unparse(line.target), comments[line.lineno]
        ending, kind = _LIMITS.search(comment), ast.unparse(line.annotation)
        if not all(map(_TYPE.fullmatch, kind.split(" | "))):
            raise BclitError(f"In {notebook.name}, a parameter cannot have the type {kind}.")
        mark = next(filter(comment.endswith, _NAMES), "")
        found[name] = Parameter(
            name,
            "conditions" if name == "where" else kind,
            ast.literal_eval(line.value),
            _LIMITS.sub("", comment).removesuffix(mark).rstrip(),
            (float(ending[1]), float(ending[2])) if ending and ending[1] else None,
            tuple(ending[3].split(", ")) if ending and ending[3] else (),
            "cohort" if name == "cohort" else _NAMES.get(mark, ""),
        )
    return found


def chapter_parameters(chapter: Chapter) -> dict[str, Parameter]:
    """The parameters of all of a chapter's notebooks."""
    found: dict[str, Parameter] = {}
    for notebook in chapter.notebooks:
        found |= notebook_parameters(notebook)
    return found


def settable(chapter: Chapter) -> dict[str, Parameter]:
    """All that a user can set for a chapter."""
    own = chapter_parameters(chapter)
    return own | {name: parameter for name, parameter in SUBGROUP.items() if name not in own}


def parameter_rows(chapter: Chapter) -> list[tuple[str, str, str, str]]:
    """Name, type, default and meaning of each parameter, for the terminal and the manual."""
    rows = []
    for name, parameter in settable(chapter).items():
        remarks = [f"allowed: {parameter.allowed}"] if parameter.allowed else []
        remarks += [f"{key}: {p[name]}" for key, p in chapter.profiles.items() if name in p]
        meaning = parameter.meaning + (f" ({'; '.join(remarks)})" if remarks else "")
        rows.append((name, parameter.type, repr(parameter.default), meaning))
    return rows


def resolve(
    chapters: Iterable[Chapter], given: Mapping[str, Any], profile: str
) -> dict[str, dict[str, Any]]:
    """For each chapter, the checked values that differ from its notebooks' defaults."""
    declared = {chapter.name: (chapter, settable(chapter)) for chapter in chapters}
    known = [name for _, parameters in declared.values() for name in parameters]
    for name in given:
        if name not in known:
            where = " or ".join(declared)
            raise BclitError(
                f"There is no parameter {name!r} in {where}. {suggest(str(name), known)}"
            )
    values = {}
    for chapter, parameters in declared.values():
        wanted = chapter.profiles.get(profile, {}) | dict(given)
        checked = {k: parameters[k].check(v) for k, v in wanted.items() if k in parameters}
        values[chapter.name] = {k: v for k, v in checked.items() if v != parameters[k].default}
    return values
