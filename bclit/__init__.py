"""The methods, data and evaluation behind a book that re-runs breast-cancer papers.

Subpackages load on first use, so that the command line starts without importing NumPy.
"""

import importlib
import importlib.util
import pkgutil
from typing import Any

__version__ = "0.1.0"


def __dir__() -> list[str]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return ["__version__", "load_model", *(name for name in modules if name[0] != "_")]


def __getattr__(name: str) -> Any:
    if name == "load_model":
        return importlib.import_module("bclit.stored").load_model
    if importlib.util.find_spec(f"bclit.{name}") is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"bclit.{name}")
