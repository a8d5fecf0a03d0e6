"""The package's reference. Each page ``book/reference/MODULE.md`` gets that module's docstrings."""

import importlib
import inspect
import re
import textwrap
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

from bclit.chapters import REFERENCE


def public_names(page: str) -> dict[str, Any]:
    """What a page of the reference describes, by full name. The index has the top-level names."""
    name = f"bclit.{page.removeprefix(REFERENCE)}".removesuffix(".index")
    module = importlib.import_module(name)
    own = (k for k, v in vars(module).items() if str(getattr(v, "__module__", "")).startswith(name))
    names = getattr(module, "__all__", None) or [k for k in own if k[0] != "_"] or ["load_model"]
    return {f"{name}.{each}": getattr(module, each) for each in sorted(names, key=str.casefold)}


def is_ours(member: Any) -> bool:
    """Whether a method or property is written in this package, and not by scikit-learn."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return str(getattr(function, "__module__", "")).startswith("bclit.")


def add_docstrings(app: Sphinx, page: str, source: list[str]) -> None:
    """End a page of the reference with a table of its names, and an entry for each."""
    if not page.startswith(REFERENCE):
        return
    names = public_names(page)
    homes = {name: _home(app, name, thing) for name, thing in names.items() if callable(thing)}
    table = "".join(f"   ~{home}\n" for home in homes.values())
    entries = [f".. autosummary::\n   :nosignatures:\n\n{table}"]
    for name, thing in names.items():
        if homes.get(name) == name:
            entries.append(f".. auto{'class' if inspect.isclass(thing) else 'function'}:: {name}")
        elif name not in homes:
            value = repr(list(thing) if isinstance(thing, dict) else thing)
            entries.append(f".. py:data:: {name}\n   :value: {textwrap.shorten(value, 400)}")
    source[0] += "\n```{eval-rst}\n" + "\n\n".join(entries) + "\n```\n"


def _home(app: Sphinx, name: str, thing: Any) -> str:
    """The one name under which something that two modules offer is described."""
    page = REFERENCE + thing.__module__.split(".")[1]
    there = public_names(page) if page in app.env.found_docs else {}
    return next((other for other in there if there[other] is thing), name)


def skip_inherited(app: Sphinx, kind: str, name: str, member: Any, skip: bool, _: Any) -> bool:
    return skip or not is_ours(member)


def link_names(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """In the manual, link to the reference each name that cannot be a mere word or a parameter."""
    if not page.startswith("book/manual/"):
        return
    objects = app.env.domaindata["py"]["objects"]
    for literal in list(doctree.findall(nodes.literal)):
        name = re.sub(r"^ev\.", "evaluation.", literal.astext().partition("(")[0])
        found = [full for full in objects if f".{full}".endswith(f".{name}")]
        found = [full for full in found if not objects[full].aliased and full.count(".") < 3]
        is_clear = page == "book/manual/api" or re.search(r"^[A-Z]|\.", name)
        if len(found) == 1 and is_clear and not isinstance(literal.parent, nodes.reference):
            target = objects[found[0]]
            link = make_refnode(
                app.builder, page, target.docname, target.node_id, literal.deepcopy()
            )
            literal.replace_self(link)
