"""Errors that a user can act on. The command line prints them without a stack trace."""

import difflib
from collections.abc import Iterable

__all__ = ["BclitError", "DataUnavailableError", "UnsuitableCohortError"]


class BclitError(ValueError):
    """Something is wrong with the input; the message gives the cause and the remedy."""


class DataUnavailableError(BclitError):
    """A pinned file is not on this machine and cannot be downloaded."""


class UnsuitableCohortError(BclitError):
    """These patients cannot answer the question. A build leaves that page out, and says why."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to ``name``, or lists the valid names."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
