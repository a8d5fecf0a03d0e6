"""What a reader waits for: ``bclit build``, cold and again, in one or more checkouts.

Run ``python benchmarks/builds.py [CHECKOUT ...]`` on an idle machine, with the data on disk.
Each checkout starts with empty caches, so its first row includes compilation.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OWN = "own_study -p cohort rotterdam"
BUILDS = {
    "The whole book, cold": "",
    "The whole book, unchanged": "",
    "One quick page": "primers/cox --out page",
    "That page again, with a new parameter": "primers/cox -p seed 1 --out page",
    "A Cox model on Rotterdam": f"{OWN} --out cox",
    "A forest on Rotterdam": f"{OWN} -p model forest --out forest",
    "METABRIC with its genes": "own_study -p cohort metabric -p blocks expression --out genes",
}


def seconds(checkout, folder, arguments):
    """The time of one build by the clock."""
    places = {
        "PYTHONPATH": checkout,
        "BCLIT_CACHE": folder / "cache",
        "NUMBA_CACHE_DIR": folder / "compiled",
    }
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "bclit", "build", *arguments.split()],
        cwd=folder,
        env=os.environ | {name: str(place) for name, place in places.items()},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    checkouts = [Path(each).resolve() for each in sys.argv[1:]] or [Path(__file__).parents[1]]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in checkouts]
        print("| Build |", " | ".join(checkout.name for checkout in checkouts), "|")
        for name, arguments in BUILDS.items():
            times = [seconds(*pair, arguments) for pair in zip(checkouts, folders, strict=True)]
            print(f"| {name} |", " | ".join(f"{each:.1f} s" for each in times), "|", flush=True)
