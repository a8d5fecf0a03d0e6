"""Replace the site and the results together, keeping all that is not ours, and its permissions."""

import contextlib
import os
import shutil
import signal
import stat
from pathlib import Path

from bclit.chapters import PACKAGE, ROOT
from bclit.errors import BclitError

WORK = ".bclit"
MANIFEST = ".bclit-files"
FOLDERS = {"html": "index.html", "results": "claims.csv"}


def files_in(folder: Path) -> set[str]:
    entries = (path for path in folder.rglob("*") if not _is_folder(path))
    return {path.relative_to(folder).as_posix() for path in entries} - {MANIFEST}


def foreign_files(folder: Path) -> set[str]:
    """The files in a folder that no build of ours wrote."""
    return files_in(folder) - listed(folder)


def write_manifest(folder: Path, ours: set[str]) -> None:
    (folder / MANIFEST).write_text("\n".join(sorted(ours)), encoding="utf-8")


def check_place(out: Path) -> None:
    """Refuse a place where the output would be taken for the book's own files."""
    for folder in (PACKAGE, ROOT / "notebooks", ROOT / "book"):
        if out.resolve().is_relative_to(folder.resolve()) and not out.name.startswith("_build"):
            raise BclitError(f"{out} is inside the source folder {folder}. Choose another --out.")


def prepare(out: Path, work: Path) -> None:
    """Undo an exchange that a killed build left half done, and refuse a folder that is not ours."""
    for name, landmark in FOLDERS.items():
        previous, target = work / f"previous-{name}", out / name
        if previous.exists() and not target.exists():
            previous.rename(target)
        remove(previous)
        if target.is_symlink() or target.is_file():
            raise BclitError(f"{target} is a file or a link, not a folder. Choose another --out.")
        if target.exists() and not os.access(target, os.R_OK | os.W_OK | os.X_OK):
            raise BclitError(
                f"{target} is write-protected. Allow writing, or choose another --out."
            )
        _refuse_clash(target, foreign_files(target) & {landmark})


def publish(staged: Path, out: Path, work: Path) -> None:
    """Move the folders in ``staged`` into ``out``."""
    for name in FOLDERS:
        write_manifest(staged / name, files_in(staged / name))
        if (out / name).exists():
            ours = {out / name / file for file in (*listed(out / name), MANIFEST)}
            _carry_over(out / name, staged / name, ours)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        for name in FOLDERS:
            if (out / name).exists():
                (out / name).rename(work / f"previous-{name}")
            (staged / name).rename(out / name)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    for name in FOLDERS:
        remove(work / f"previous-{name}")


def remove(path: Path) -> None:
    """Remove a file or a folder if it is there, write-protected folders within it included."""
    if not _is_folder(path):
        path.unlink(missing_ok=True)
        return
    with contextlib.suppress(PermissionError):
        path.chmod(0o700)
    for child in list(path.iterdir()):
        remove(child)
    path.rmdir()


def _carry_over(old: Path, new: Path, ours: set[Path]) -> None:
    """Put in ``new`` all of ``old`` that is the user's, and give it the permissions of ``old``."""
    if old in ours and not _is_folder(old):
        if new.is_file() and not old.is_symlink():
            _copy_permissions(old, new)
    elif not _is_folder(old):
        _refuse_clash(old.parent, {old.name} if new.exists() else set())
        try:
            os.link(old, new, follow_symlinks=False)  # The same file, so nothing about it changes.
        except OSError:
            shutil.copy2(old, new, follow_symlinks=False)
    else:
        _refuse_clash(old.parent, {old.name} if new.is_file() else set())
        new.mkdir(exist_ok=True)
        children = list(old.iterdir())
        for child in children:
            _carry_over(child, new / child.name, ours)
        if children and not any(new.iterdir()):
            new.rmdir()  # It held only files of an earlier build.
        else:
            _copy_permissions(old, new)


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    with contextlib.suppress(PermissionError):
        os.chown(new, -1, status.st_gid)
    with contextlib.suppress(PermissionError):  # A drive may have no permissions to set.
        new.chmod(stat.S_IMODE(status.st_mode))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def listed(folder: Path) -> set[str]:
    """The files that a build of ours wrote in a folder."""
    manifest = folder / MANIFEST
    return set(manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else [])


def _refuse_clash(folder: Path, files: set[str]) -> None:
    if files:
        raise BclitError(
            f"{folder / min(files)} was not written by bclit, and a build would replace it. "
            "Move it, or choose another --out."
        )
