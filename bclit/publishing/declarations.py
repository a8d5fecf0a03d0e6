"""Check a ``chapter.yml`` before a build, so that a slip costs seconds and not a whole run."""

import contextlib
import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from bclit import cohorts
from bclit.chapters import Chapter
from bclit.errors import BclitError, suggest
from bclit.publishing.parameters import PROFILES, settable

_NEEDS = list(inspect.signature(cohorts.Cohort.require).parameters)[1:]
# Each role in the league, with the arguments that it is called with; None for a plain list.
_ROLES = {"entrant": ("trees", "seed"), "our_genes": ("patients", "seed"), "published_genes": None}


def check_chapter(chapter: Chapter) -> None:
    """Refuse whatever in a chapter's declaration could not be used, naming its place."""
    parameters, notebooks = settable(chapter), [source.stem for source in chapter.notebooks]
    choices: dict[str, Iterable[str]] = {"profiles": PROFILES, "league": _ROLES}
    choices |= dict.fromkeys(("cohort", "stand_in", "also"), cohorts.NAMES)
    choices |= dict.fromkeys(("slow", "examples", "page_needs"), notebooks)
    for key in choices:
        with _under(chapter, key):
            _check_names(getattr(chapter, key), choices[key])
    for place, needs in {"needs": chapter.needs, **chapter.page_needs}.items():
        with _under(chapter, place):
            if not isinstance(_mapping(needs, _NEEDS).get("blocks", []), list):
                raise BclitError("Give blocks as a list, such as [expression].")
    for profile, values in chapter.profiles.items():
        with _under(chapter, profile):
            for name, value in _mapping(values, parameters).items():
                parameters[name].check(value)


def check_claims_and_league(chapter: Chapter) -> None:
    """Refuse claims that cannot be judged, and hooks that cannot be found or called.

    This imports the statistics, so a build does it only for the chapters that it has to run.
    """
    for name, claim in chapter.claims.items():
        from bclit.claims import check_claim

        with _under(chapter, name):
            check_claim(claim)
    for role in chapter.league:
        hook, arguments = chapter.hook(role), _ROLES[role]
        with _under(chapter, "league"):
            if "entrant" not in chapter.league:
                raise BclitError("It needs an entrant.")
            if arguments is None:
                if isinstance(hook, str) or not isinstance(hook, Iterable):
                    raise BclitError(f"{chapter.league[role]} must be a list of gene symbols.")
                continue
            try:
                inspect.signature(hook).bind(*arguments)
            except TypeError:
                wanted = f"a function of ({', '.join(arguments)})"
                raise BclitError(f"{chapter.league[role]} must be {wanted}.") from None


def _check_names(names: Iterable[Any], choices: Iterable[str]) -> None:
    for name in [names] if isinstance(names, str) else map(str, names):
        if name not in choices:
            raise BclitError(f"{name!r} is unknown. {suggest(name, choices)}")


def _mapping(entry: Any, choices: Iterable[str]) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise BclitError("Give names with values, as in {name: value}.")
    _check_names(entry, choices)
    return entry


@contextlib.contextmanager
def _under(chapter: Chapter, place: str) -> Iterator[None]:
    try:
        yield
    except BclitError as error:
        raise BclitError(f"In {chapter.name}/chapter.yml, under {place}: {error}") from None
