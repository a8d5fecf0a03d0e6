"""The ``bclit`` command. Each subcommand imports only what it needs, so that help is instant."""

import argparse
import gc
import json
import os
import signal
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bclit import __version__
from bclit.chapters import chapter_names, load_chapter
from bclit.errors import BclitError
from bclit.publishing.parameters import PROFILES, parameter_rows
from bclit.publishing.request import make_request


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    try:
        options.run(options)
    except BrokenPipeError:  # Its reader, such as `head`, has all that it wants.
        sys.stdout = None  # Nothing can be flushed at exit either.
        return 128 + signal.SIGPIPE
    except (BclitError, OSError) as error:
        print(f"bclit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bclit: interrupted. Earlier output is untouched.", file=sys.stderr)
        return 130
    return 0


def _build(options: argparse.Namespace) -> None:
    request = make_request(options.chapters, dict(options.parameter), options.file, options.profile)
    for name, count in Counter(name for name, _ in options.parameter).items():
        values = (changed.get(name) for changed in request.runs[0].changed.values())
        # The last number wins, as usual; but whoever repeats a list means to add to it.
        if count > 1 and any(isinstance(value, list | dict) for value in values):
            raise BclitError(f"-p {name} is given {count} times. Give all its items in one value.")

    # Notebooks already fill the cores, and idle linear-algebra threads would spin on them.
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    gc.set_threshold(50_000)  # The libraries' objects last until the end, so collect seldom.
    from bclit.publishing.build import build

    print(f"The book is at {build(request, options.out, options.fresh, options.spark)}")
    gc.freeze()  # Otherwise Python looks through every library's objects as it exits.


def _params(options: argparse.Namespace) -> None:
    for name, kind, default, meaning in parameter_rows(load_chapter(options.chapter)):
        print(f"{name}: {kind} = {default}")
        print(textwrap.fill(meaning, 100, initial_indent="    ", subsequent_indent="    "))


def _cohort(options: argparse.Namespace) -> None:
    from bclit import cohorts

    cohort = cohorts.load(options.cohort)
    print(
        json.dumps(cohorts.describe(cohort), indent=1)
        if options.json
        else cohorts.describe_text(cohort)
    )


def _download(options: argparse.Namespace) -> None:
    from bclit import cohorts

    cohorts.download_all()
    print(f"All {len(cohorts.PINS)} data files are present, and their checksums match.")


def _draft(options: argparse.Namespace) -> None:
    from bclit import cohorts

    print(cohorts.draft(options.files), end="")


def _slides(options: argparse.Namespace) -> None:
    from bclit.histology import slide_table
    from bclit.markup import to_csv

    if options.out and options.out.exists():
        raise BclitError(f"{options.out} exists already. Remove it, or choose another --out.")
    table, failed = slide_table(options.folder, microns_per_pixel=options.microns_per_pixel)
    for slide, reason in failed.items():
        print(f"Skipped {slide}: {reason}", file=sys.stderr)
    if table.empty:
        raise BclitError("No slide could be read.")
    text = to_csv(["patient", *table], table.astype(object).where(table.notna(), None).itertuples())
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_bytes(text.encode())
    else:
        print(text, end="")


def _teach(options: argparse.Namespace) -> None:
    from bclit.publishing.teaching import teach

    given = dict(options.parameter) | ({"cohort": options.cohort} if options.cohort else {})
    request = make_request(options.chapters, given, profile=options.profile)
    written, kept = teach(options.folder, request, options.solutions)
    for path in kept:
        print(f"Kept {path}, which was there already.")
    print(f"New files in {options.folder}: {len(written)}. Start with its README.md.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bclit", description="Re-run the breast-cancer machine-learning literature."
    )
    parser.add_argument("--version", action="version", version=f"bclit {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: object, name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser

    chapters = ", ".join(chapter_names())
    build = command(_build, "build", "run the notebooks, and make the book's website and tables")
    teach = command(_teach, "teach", "write notebooks for students, without the solutions")
    teach.add_argument("folder", type=Path, metavar="DIR", help="no notebook in it is overwritten")
    teach.add_argument("--cohort", help="a built-in cohort's name, or a cohort file")
    teach.add_argument("--solutions", action="store_true", help="keep the solutions, for a teacher")
    for each in (build, teach):
        each.add_argument(
            "chapters",
            nargs="*",
            metavar="CHAPTER",
            help=f"any of {chapters}; or one page, such as primers/cox (default: the whole book)",
        )
        each.add_argument(
            "-p",
            "--parameter",
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="set a parameter; `bclit params CHAPTER` lists them",
        )
        each.add_argument(
            "--profile",
            choices=PROFILES,
            default="default",
            help="how much work to do: a quick trial, the book's, or each paper's full repeats",
        )
    build.add_argument(
        "-f", "--file", type=Path, help="a YAML file of parameters, or of several runs"
    )
    build.add_argument(
        "--out",
        type=Path,
        default=Path("_build"),
        metavar="DIR",
        help="where to write (default: _build)",
    )
    build.add_argument("--fresh", action="store_true", help="reuse nothing from earlier builds")
    build.add_argument(
        "--spark", metavar="MASTER", help="spread the resampling over this Spark cluster"
    )

    params = command(_params, "params", "list a chapter's parameters, types, defaults and meanings")
    params.add_argument("chapter", metavar="CHAPTER", help=chapters)

    cohort = command(_cohort, "cohort", "summarise a cohort, to check how its files were read")
    cohort.add_argument("cohort", metavar="NAME_OR_PATH", help="a built-in cohort, or your file")
    cohort.add_argument("--json", action="store_true", help="print JSON, for scripts")

    command(
        _download, "download", "download all the papers' data now, so that you can work offline"
    )

    draft = command(_draft, "draft", "print a draft of the cohort file that describes your tables")
    draft.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a table of patients")

    slides = command(
        _slides, "slides", "measure nuclei in histology slides, in a row for each patient"
    )
    slides.add_argument("folder", type=Path, metavar="DIR", help="the folder of slides")
    slides.add_argument("--out", type=Path, metavar="FILE", help="save the CSV (default: print it)")
    slides.add_argument("--microns-per-pixel", type=float, help="for files that record no scale")
    return parser
