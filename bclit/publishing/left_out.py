"""What stands in the place of a notebook that a cohort cannot serve."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from bclit import markup
from bclit.publishing import plain
from bclit.publishing.inputs import Plan
from bclit.verdicts import verdict_table


def placeholders(plan: Plan, is_whole: bool) -> dict[str, Any]:
    """A page for each notebook left out. It gives the reason, and leaves its claims untested."""
    answered = {row.id for row in plan.verdicts}
    claims: dict[Path, list[str]] = {source: [] for source in plan.left_out}
    texts = {source: source.read_text(encoding="utf-8") for source in plan.left_out}
    for claim in (claim for claim in plan.chapter.claims if claim not in answered):
        deciding = re.compile(rf"""\b{re.escape(claim)}(=|["']:)""")
        owners = [source for source, text in texts.items() if deciding.search(text)]
        # A notebook may put a claim's id together, so that no search finds it.
        for source in (owners or (list(texts) if is_whole else []))[:1]:
            claims[source].append(claim)
    return {f"{plan.chapter.name}/{s.stem}": _page(plan, s, claims[s]) for s in plan.left_out}


def _page(plan: Plan, source: Path, claims: list[str]) -> Any:
    title = plain.title(f"notebooks/{plan.chapter.name}/{source.stem}")
    reason = plan.left_out[source]
    notice = markup.caution("This page is left out", reason)
    outputs = [_shown(notice, kind="left_out", title=title, reason=reason)]
    if claims:
        from bclit.claims import Untested, judge  # Most builds need not wait for this import.

        untested = Untested(f"Its page is left out. {reason}")
        rows = [judge(plan.chapter.claims[c], untested, untested, False, c) for c in claims]
        anchors = "".join(f'<span id="{row.anchor}"></span>' for row in rows)
        table = anchors + verdict_table(rows)
        outputs.append(_shown(table, kind="verdicts", verdicts=list(map(asdict, rows))))
    cell = new_code_cell("# Not run.", outputs=outputs, metadata={"tags": ["remove-input"]})
    return new_notebook(cells=[new_markdown_cell(f"# {title}"), cell], metadata=plain.METADATA)


def _shown(html: str, **record: Any) -> Any:
    return new_output("display_data", {"text/html": html}, metadata={"bclit": record})
