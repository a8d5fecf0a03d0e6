"""Check the reference's docstrings: python tests/book/docstrings.py [MODULE ...]"""

import inspect
import sys

from numpydoc.validate import validate

from bclit.chapters import REFERENCE, pages, read_toc
from bclit.publishing.reference import is_ours, public_names

# numpydoc's codes. Names and classes need all of them: known sections in order, a summary, and
# every parameter and result described.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "SS03", "PR01", "PR02", "PR03", "PR07", "PR10"}
CHECKS |= {"RT01", "RT03", "YD01"}
# A method must have a docstring, and any parameter that it lists must exist.
METHOD_CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR02", "PR10"}


def problems(name, thing):
    yield from (f"{name}: {text}" for code, text in validate(name)["errors"] if code in CHECKS)
    for method, member in inspect.getmembers(thing) if inspect.isclass(thing) else ():
        if method[0] != "_" and inspect.isfunction(member) and is_ours(member):
            if not member.__doc__ and inspect.getdoc(member):  # Sphinx shows the inherited one.
                continue
            errors = validate(f"{name}.{method}")["errors"]
            where = f"{member.__module__}.{member.__qualname__}"
            yield from (f"{where}: {text}" for code, text in errors if code in METHOD_CHECKS)


if __name__ == "__main__":
    every = [page for page in pages(read_toc()) if page.startswith(REFERENCE)]
    found = {
        problem
        for page in [REFERENCE + name for name in sys.argv[1:]] or every
        for name, thing in public_names(page).items()
        if callable(thing)
        for problem in problems(name, thing)
    }
    sys.exit("\n".join(sorted(found)) or 0)
