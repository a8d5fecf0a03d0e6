"""What a notebook shows: computed sentences, tables, figures, verdicts and self-checks."""

from bclit.page.notebook import Page

__all__ = ["Page"]
