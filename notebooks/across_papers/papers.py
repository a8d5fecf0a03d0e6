"""What each paper brings to this part, as the ``league`` of its ``chapter.yml`` declares it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from bclit import cohorts
from bclit.chapters import Chapter, chapter_names, load_chapter
from bclit.cohorts import Cohort
from bclit.core.cache import cached
from bclit.page import Page

from .task import Entrant

PUBLISHED, RERUN = "in the paper", "our run"
QUICK_GENES = 45


class GeneList(NamedTuple):
    """Current gene symbols, with their paper and the cohort that they were chosen in."""

    genes: list[str]
    paper: str = ""
    kind: str = ""
    chosen_in: str = ""


def chapters() -> list[Chapter]:
    return [chapter for chapter in map(load_chapter, chapter_names()) if chapter.league]


def entrants(trees: int, seed: int) -> dict[str, Entrant]:
    """Each paper's gene step and model, by the title of its chapter."""
    return {chapter.title: chapter.hook("entrant")(trees, seed) for chapter in chapters()}


def adaptations() -> pd.DataFrame:
    """What each paper's entrant keeps and changes, from the docstring of its function."""
    rows = [(c.title, " ".join((c.hook("entrant").__doc__ or "").split())) for c in chapters()]
    return pd.DataFrame(rows, columns=["paper", "entrant"])


def gene_lists(page: Page, seed: int, quick: bool) -> dict[str, GeneList]:
    """Each list that a paper published, and each that its method chooses when we run it."""
    lists = []
    for chapter in chapters():
        symbols = cohorts.current_symbols(chapter.hook("published_genes") or [])
        published = list(dict.fromkeys(symbols.values()))
        lists.append(GeneList(published, chapter.title, PUBLISHED, chapter.cohort))
        if (select := chapter.hook("our_genes")) and (patients := _named(page, chapter, quick)):
            lists.append(
                GeneList(_rerun(select, patients, seed), chapter.title, RERUN, patients.name)
            )
    return {f"{each.paper}, {each.kind}": each for each in lists if each.genes}


def _named(page: Page, chapter: Chapter, quick: bool) -> Cohort | None:
    """The first of a chapter's cohorts whose genes have names; if ``quick``, a cut stand-in."""
    for name in [chapter.stand_in] if quick else [chapter.cohort, *chapter.also]:
        patients = page.load("auto", paper=name, stand_in=chapter.stand_in)
        if patients.symbols and quick:
            symbols = dict(list(patients.symbols.items())[:QUICK_GENES])
            blocks = {"expression": patients.blocks["expression"][list(symbols)]}
            return replace(patients, blocks=blocks, symbols=symbols, without_outcome=None)
        if patients.symbols:
            return patients
    return None


@cached
def _rerun(select: Callable[[Cohort, int], list[str]], patients: Cohort, seed: int) -> list[str]:
    return select(patients, seed)
