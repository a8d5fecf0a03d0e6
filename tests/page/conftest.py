import csv
import io
from dataclasses import replace

import pytest

import bclit.page
from bclit import cohorts


@pytest.fixture
def page(monkeypatch):
    page = bclit.page.Page("gene_test")
    page.shown = []
    page.saved = lambda: list(csv.reader(io.StringIO(page.shown[-1][1]["bclit"]["csv"])))
    monkeypatch.setattr(
        bclit.page.outputs,
        "display",
        lambda data, metadata, raw: page.shown.append((data, metadata)),
    )
    return page


@pytest.fixture
def private(page):
    page.cohorts = [replace(cohorts.load("gbsg2"), public=False)]
    return page
