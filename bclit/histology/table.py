"""A folder of slides becomes a block of features, one row a patient."""

import re
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from bclit.errors import BclitError
from bclit.histology.features import nucleus_features, tile_features
from bclit.histology.nuclei import check_scale, segment_nuclei
from bclit.histology.slides import densest_tiles

SUFFIXES = (".svs", ".tif", ".tiff", ".ndpi", ".scn")
TCGA_PATIENT = re.compile(r"TCGA-[A-Z0-9]{2}-[A-Z0-9]{4}(?![A-Z0-9])", re.IGNORECASE)
TCGA_NORMAL_SAMPLE = re.compile(r"TCGA-\w\w-\w{4}-1\d[A-Z]-", re.IGNORECASE)

Measured = tuple[pd.Series, pd.DataFrame]  # a tile and its nuclei


def slide_table(
    folder: str | Path, microns_per_pixel: float | None = None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Measure the ten densest tiles of every slide under a folder. Progress goes to stderr.

    A slide belongs to the patient whose TCGA barcode starts its file name; otherwise the name
    without its suffix is the patient. A patient's tiles and nuclei are pooled over their slides,
    and tiles are averaged by their area of tissue. ``.ome.tif`` counts as one suffix.

    The scale is a scanner's own record, OME-TIFF's pixel size, ImageJ's, or the TIFF resolution.
    A TIFF may be in strips or tiles, with or without reduced copies.

    Parameters
    ----------
    folder : str or Path
        Searched with its subfolders.
    microns_per_pixel : float, optional
        The scale of the files that record none. Without it, they are left out.

    Returns
    -------
    table : DataFrame
        One row a patient; empty if every slide failed.
    failed : dict
        The reason for each slide that was left out, by its path within ``folder``.
    """
    if microns_per_pixel is not None:
        check_scale(microns_per_pixel)
    folder = Path(folder)
    patients = _slides_by_patient(folder)
    rows, failed = {}, {}
    with tqdm(total=sum(map(len, patients.values())), unit="slide", file=sys.stderr) as progress:
        for patient, paths in sorted(patients.items()):
            measured = []
            for path in paths:
                try:
                    measured += _measure(path, microns_per_pixel)
                except BclitError as error:
                    failed[path.relative_to(folder).as_posix()] = str(error)
                progress.update()
            if measured:
                rows[patient] = _pool(measured)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("patient"), failed


def _slides_by_patient(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise BclitError(f"{folder} is not a folder. Name the folder that holds the slides.")
    patients = defaultdict(list)
    for path in sorted(folder.rglob("[!.]*")):
        if path.suffix.lower() in SUFFIXES and not path.is_dir():
            barcode = TCGA_PATIENT.match(path.name)
            name = re.sub(r"(?i)\.ome$", "", path.stem)
            patients[barcode[0].upper() if barcode else name].append(path)
    if not patients:
        raise BclitError(f"{folder} holds no slides: no file ends in {', '.join(SUFFIXES)}.")
    for patient, paths in patients.items():
        # Two folders' scan.svs are more likely two patients than one.
        if not TCGA_PATIENT.match(patient) and len({path.parent for path in paths}) > 1:
            raise BclitError(
                f"Slides in different folders are named {patient!r}, so their patients are "
                f"unclear: {paths[0]}, {paths[-1]}. Name each file after its patient."
            )
    return patients


def _measure(path: Path, default_scale: float | None) -> list[Measured]:
    if TCGA_NORMAL_SAMPLE.match(path.name):
        raise BclitError("Its barcode marks normal tissue, which is not pooled with the tumour.")
    tiles = densest_tiles(path)
    if not tiles:
        raise BclitError("It is blank: no tile shows stained tissue.")
    scale = tiles[0].microns_per_pixel or default_scale
    if scale is None:
        raise BclitError(
            "It records no scale, on which every size depends. Give it with --microns-per-pixel "
            "(microns_per_pixel in Python): about 0.25 for a scan at 40x, and 0.5 at 20x."
        )
    measured = []
    for tile in tiles:
        labels = segment_nuclei(tile.rgb, scale)
        measured.append(
            (tile_features(tile.rgb, labels, scale), nucleus_features(tile.rgb, labels, scale))
        )
    if sum(len(nuclei) for _, nuclei in measured) < 2:
        raise BclitError("Fewer than two whole nuclei were found. Check its stain and focus.")
    return measured


def _pool(measured: list[Measured]) -> dict[str, float]:
    tiles = pd.DataFrame([tile for tile, _ in measured])
    nuclei = pd.concat([nuclei for _, nuclei in measured])
    count, area = tiles.pop("nuclei"), tiles.pop("tissue_mm2")
    row: dict[str, float] = {"tiles": len(tiles), "nuclei": int(count.sum())}
    # Weighted, so that a tile with a scrap of tissue counts for little.
    row |= (area @ tiles / area.sum()).add_prefix("tile_").to_dict()
    summaries = {"mean": nuclei.mean(), "sd": nuclei.std(), "median": nuclei.median()}
    summaries |= {"p10": nuclei.quantile(0.1), "p90": nuclei.quantile(0.9)}
    for name, values in summaries.items():
        row |= values.add_prefix("nucleus_").add_suffix(f"_{name}").to_dict()
    return row
