"""The settings of a cohort file, checked before any table is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import pandas as pd

from bclit.errors import BclitError, suggest

T = TypeVar("T", "Settings", "Endpoint", "Block")
ByColumn = tuple[tuple[str, tuple[str, ...]], ...]
CHOICES = {
    "time_unit": ("days", "months", "years"),
    "short_follow_up": ("true", "false"),
    "uneven_exclusions": ("true", "false"),
    "private": ("true", "false"),
    "blank_event": ("censored", "excluded"),
    "transform": ("none", "log2", "log2_cpm"),
    "patients_in": ("rows", "columns"),
}


@dataclass(frozen=True)
class Block:
    """Where a block of features is, and how to read it."""

    file: str = ""
    first: str = ""
    last: str = ""
    patients_in: str = ""
    transform: str = ""
    probes: str = ""


@dataclass(frozen=True)
class Endpoint:
    """The columns of one time-to-event outcome."""

    time: tuple[str, ...] = ()
    time_unit: str = ""
    short_follow_up: str = ""
    start: str = ""
    end: tuple[str, ...] = ()
    first_of: tuple[str, ...] = ()
    date_format: str = ""
    event: str = ""
    event_values: tuple[str, ...] = ()
    competing: str = ""
    competing_values: tuple[str, ...] = ()
    censored_values: tuple[str, ...] = ()
    blank_event: str = ""
    uneven_exclusions: str = ""

    @property
    def columns(self) -> list[str]:
        """The columns that are named."""
        times = (*self.first_of, *self.time, self.start, *self.end)
        return [name for name in (*times, self.event, self.competing) if name]


@dataclass(frozen=True)
class Settings(Endpoint):
    """Everything that a cohort file can say. The manual explains each key."""

    name: str = ""
    cohort: str = ""
    private: str = ""
    where: ByColumn = ()
    clinical: tuple[str, ...] = ()
    study: str = ""
    id: str = ""
    sample: str = ""
    endpoint: str = ""
    label: str = ""
    covariates: tuple[str, ...] | None = None
    categorical: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    treatment: tuple[str, ...] = ()
    missing_values: ByColumn = ()
    blocks: dict[str, Block] = field(default_factory=dict)
    endpoints: dict[str, Endpoint] = field(default_factory=dict)


def checked(kind: type[T], given: object, where: str) -> T:
    """Settings from a mapping, with unknown keys and values of the wrong kind refused."""
    if not isinstance(given, Mapping):
        raise BclitError(f"{where} should hold 'key: value' lines. `bclit draft` writes them.")
    defaults = {item.name: item.default for item in fields(kind)}
    values: dict[str, Any] = {}
    for typed, value in given.items():
        key = str(typed).lower()
        if key not in defaults:
            raise BclitError(f"{where} has an unknown key {typed!r}. {suggest(key, defaults)}")
        if value is None or (isinstance(value, str) and value in ("", "~", "null")):
            continue
        if key == "missing_values" and not isinstance(value, Mapping):
            value = {"*": value}
        if key in ("blocks", "endpoints", "where", "missing_values"):
            values[key] = _named(key, value, where)
        elif defaults[key] == "":
            values[key] = _text(value, key, where)
        else:
            values[key] = _texts(value, key, where)
    return kind(**values)


def _named(key: str, entries: object, where: str) -> Any:
    if not isinstance(entries, Mapping):
        raise BclitError(f"In {where}, {key} needs indented 'name: ...' lines below it.")
    if key in ("where", "missing_values"):
        return tuple((str(column), _texts(texts, key, where)) for column, texts in entries.items())
    if key == "endpoints":
        return {name: checked(Endpoint, keys, f"{where}, {name}") for name, keys in entries.items()}
    blocks = {n: {"file": keys} if isinstance(keys, str) else keys for n, keys in entries.items()}
    return {name.lower(): checked(Block, keys, f"{where}, {name}") for name, keys in blocks.items()}


def _texts(value: Any, key: str, where: str) -> tuple[str, ...]:
    several = pd.api.types.is_list_like(value) and not isinstance(value, Mapping)
    return tuple(_text(item, key, where) for item in (value if several else [value]))


def _text(value: object, key: str, where: str) -> str:
    if pd.api.types.is_list_like(value):
        raise BclitError(f"In {where}, {key} takes plain text here, not a list or a mapping.")
    text = "" if value is None else str(value).strip()
    if key not in CHOICES:
        return text
    for choice in CHOICES[key]:
        if text.lower() in (choice, choice.removesuffix("s")):
            return choice
    raise BclitError(f"In {where}, {key} cannot be {text!r}. {suggest(text, CHOICES[key])}")
