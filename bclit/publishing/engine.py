"""papermill's engine for a build: it runs a notebook's cells in an IPython shell in this process.

Each notebook has a process of its own, so a Jupyter kernel would only add the time to start one.
"""

import contextlib
import io
import json
import logging
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from jupyter_client.jsonutil import json_default
from nbformat import from_dict
from papermill.engines import Engine
from traitlets.config import Config

_outputs: list[dict[str, Any]] = []  # of the running cell


class ShellEngine(Engine):
    """Calls ``on_error(cell, error)`` for a cell that fails, and goes on unless that raises."""

    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        shell = _Shell.instance(
            config=Config({"HistoryManager": {"enabled": False}}),
            displayhook_class=_LastValue,
            display_pub_class=_Displayed,
        )
        cells = [cell for cell in nb_man.nb.cells if cell.cell_type == "code"]
        for count, cell in enumerate(cells, start=1):
            step = f"cell {count} of {len(cells)}"
            logging.getLogger("bclit").info(step, extra={"progress": True})
            _outputs.clear()
            with (
                contextlib.redirect_stdout(_Stream("stdout")),
                contextlib.redirect_stderr(_Stream("stderr")),
            ):
                result = shell.run_cell(cell.source, store_history=True)
            cell.execution_count = count
            cell.outputs = from_dict(json.loads(json.dumps(_outputs, default=json_default)))
            if not result.success:
                options["on_error"](cell, result.error_before_exec or result.error_in_exec)


class _Shell(InteractiveShell):
    def _ignore(self, *_: Any, **__: Any) -> None:
        """The build reports errors itself, and has no windows."""

    showtraceback = showsyntaxerror = enable_gui = _ignore


class _Displayed(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **__: Any) -> None:
        _outputs.append({"output_type": "display_data", "data": data, "metadata": metadata or {}})

    def clear_output(self, wait: bool = False) -> None:
        # A user's model may call this, and must not erase what the page has shown.
        _outputs[:] = [output for output in _outputs if "bclit" in output.get("metadata", {})]


class _LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        _Displayed().publish(format_dict, md_dict)


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str) -> None:
        self.name = name

    def write(self, text: str) -> int:
        if _outputs and _outputs[-1].get("name") == self.name:
            _outputs[-1]["text"] += text
        elif text:
            _outputs.append({"output_type": "stream", "name": self.name, "text": text})
        return len(text)
