"""Work in a process of its own, which never outlives the build and takes its own workers along."""

import contextlib
import ctypes
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from bclit.errors import BclitError

Tell = Callable[[str], None]

# A forked process starts with the libraries that the build has imported, which saves seconds.
# macOS's own libraries may crash in one.
FORKS = sys.platform == "linux"
_CONTEXT: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Process:
    """Calls ``work(*arguments)``. What that logs to ``bclit`` is passed to ``tell``.

    ``progress`` is a text that the work can set, by logging with ``extra={"progress": True}``.
    """

    def __init__(self, name: str, tell: Tell, work: Callable, *arguments: Any) -> None:
        self.name, self.tell, self.progress = name, tell, "starting"
        self.result: Any = None
        self._messages, theirs = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(target=_main, args=(theirs, work, arguments))
        with theirs:
            self._process.start()

    def has_finished(self) -> bool:
        """Pass on what it has said, and raise the error with which it ended, if any."""
        is_alive = self._process.is_alive()
        with contextlib.suppress(EOFError):
            while self._messages.poll():
                kind, value = self._messages.recv()
                if kind == "error":
                    raise value
                if kind == "result":
                    self.result = value
                    return True
                if kind == "progress":
                    self.progress = value
                else:
                    self.tell(value)
        if not is_alive:
            raise BclitError(f"{self.name} failed: its process died, perhaps for lack of memory.")
        return False

    def stop(self) -> None:
        # joblib's workers end at this signal, and their tracker then removes what they shared.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)
        self._process.kill()
        self._process.join()
        self._messages.close()


def finished(processes: Sequence[Process]) -> list[Process]:
    """Those that have finished, after waiting up to a second for news of any."""
    wait([process._messages for process in processes], timeout=1)
    return [process for process in processes if process.has_finished()]


def call(name: str, tell: Tell, work: Callable, *arguments: Any) -> Any:
    """The result of ``work(*arguments)``, which can change nothing in this process."""
    process = Process(name, tell, work, *arguments)
    try:
        while not finished([process]):
            pass
    finally:
        process.stop()
    return process.result


@contextlib.contextmanager
def logging_to(emit: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    """Meanwhile, all that the package logs for a user goes to ``emit``."""
    logger, handler = logging.getLogger("bclit"), logging.Handler()
    handler.emit = emit  # type: ignore[assignment,method-assign]
    before = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers, logger.propagate, level = before
        logger.setLevel(level)


def _main(messages: Connection, work: Callable, arguments: tuple) -> None:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    # However the build ends, this pipe closes, and the shell then ends our whole process group.
    parent: Any = multiprocessing.parent_process()
    watcher = subprocess.Popen(["/bin/sh", "-c", "read _; kill 0"], stdin=parent.sentinel)
    if FORKS:  # Otherwise glibc hands each large array back, and the system must clear the next.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**28)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**29)

    def send(record: logging.LogRecord) -> None:
        messages.send(("progress" if hasattr(record, "progress") else "said", record.getMessage()))

    try:
        with logging_to(send):
            messages.send(("result", work(*arguments)))
    except (BclitError, OSError) as error:
        messages.send(("error", error))
    except BaseException:
        messages.send(("error", RuntimeError(traceback.format_exc())))
    watcher.wait()
