"""Measure nuclei and tiles, in units that do not depend on magnification."""

import numpy as np
import pandas as pd
from skimage import feature, measure, segmentation, transform

from bclit.errors import BclitError
from bclit.histology.nuclei import check_scale
from bclit.histology.stains import separate_stains, tissue_mask

TEXTURES = ("contrast", "homogeneity", "energy", "correlation", "entropy")
TEXTURE_MICRONS = (1, 2, 4)
# Measurement -> its name in the table and the power of length in its unit.
SHAPES = {
    "area": ("area_um2", 2),
    "perimeter_crofton": ("perimeter_um", 1),
    "axis_major_length": ("length_um", 1),
    "axis_minor_length": ("width_um", 1),
    "eccentricity": ("eccentricity", 0),
    "solidity": ("solidity", 0),
}


def nucleus_features(rgb: np.ndarray, labels: np.ndarray, microns_per_pixel: float) -> pd.DataFrame:
    """Size, shape and staining: one row a nucleus, indexed by its label.

    The measures are area, perimeter, length, width, eccentricity, solidity, roundness, and each
    stain's mean and variation.

    Nuclei that the image's edge cuts are left out, since their size and shape are unknown.

    Parameters
    ----------
    rgb : ndarray of shape (rows, columns, 3)
        A colour image of tissue stained with haematoxylin and eosin.
    labels : ndarray of shape (rows, columns)
        A label image: 0 for background, and 1, 2, ... for the nuclei.
    microns_per_pixel : float
        The width of a pixel in microns: about 0.25 for a scan at 40x, and 0.5 at 20x.

    Returns
    -------
    DataFrame
        The measurements, with lengths in microns.
    """
    _check(rgb, labels, microns_per_pixel)
    found = measure.regionprops_table(
        segmentation.clear_border(labels),
        np.dstack(separate_stains(rgb)),
        properties=("label", *SHAPES, "intensity_mean", "intensity_std"),
    )
    table = pd.DataFrame(
        {name: found[key] * microns_per_pixel**power for key, (name, power) in SHAPES.items()},
        index=pd.Index(found["label"], name="nucleus"),
    )
    table["roundness"] = 4 * np.pi * table["area_um2"] / table["perimeter_um"] ** 2
    for channel, stain in enumerate(("haematoxylin", "eosin")):
        table[stain] = found[f"intensity_mean-{channel}"]
        table[f"{stain}_variation"] = found[f"intensity_std-{channel}"]
    return table.astype(float)


def tile_features(rgb: np.ndarray, labels: np.ndarray, microns_per_pixel: float) -> pd.Series:
    """The count and crowding of one tile's nuclei, and each stain's amount and texture.

    The textures are Haralick's contrast, homogeneity, energy, correlation and entropy.

    Parameters
    ----------
    rgb : ndarray of shape (rows, columns, 3)
        A colour image of tissue stained with haematoxylin and eosin.
    labels : ndarray of shape (rows, columns)
        A label image: 0 for background, and 1, 2, ... for the nuclei.
    microns_per_pixel : float
        The width of a pixel in microns: about 0.25 for a scan at 40x, and 0.5 at 20x.

    Returns
    -------
    Series
        The measurements, by name.
    """
    _check(rgb, labels, microns_per_pixel)
    tissue = tissue_mask(rgb) | (labels > 0)
    if not tissue.any():
        raise BclitError("The tile shows no stained tissue, so there is nothing to measure.")
    count = len(np.unique(labels[labels > 0]))
    tissue_mm2 = tissue.sum() * microns_per_pixel**2 / 1e6
    row = {
        "nuclei": count,
        "tissue_mm2": tissue_mm2,
        "nuclei_per_mm2": count / tissue_mm2,
        "nuclear_share": np.count_nonzero(labels) / tissue.sum(),
        "tissue_share": tissue.mean(),
    }
    for name, stain in zip(("haematoxylin", "eosin"), separate_stains(rgb), strict=True):
        row[name], row[f"{name}_variation"] = stain[tissue].mean(), stain[tissue].std()
        # Haralick's textures on a grid of one micron, in 32 steps of optical density up to 3.
        grey = (transform.rescale(stain, microns_per_pixel) * 32 / 3).clip(0, 31).astype(np.uint8)
        pairs = feature.graycomatrix(grey, TEXTURE_MICRONS, [0, np.pi / 2], 32, symmetric=True)
        for texture in TEXTURES:
            values = feature.graycoprops(pairs, texture).mean(axis=1)
            for microns, value in zip(TEXTURE_MICRONS, values, strict=True):
                row[f"{name}_{texture}_{microns}um"] = value
    return pd.Series(row, dtype=float)


def _check(rgb: np.ndarray, labels: np.ndarray, microns_per_pixel: float) -> None:
    check_scale(microns_per_pixel)
    if labels.shape != rgb.shape[:2]:
        raise BclitError(f"The labels have shape {labels.shape}, but the image {rgb.shape[:2]}.")
