"""Nuclei outlined by people, and how well a segmentation agrees with them."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from skimage import draw, metrics

from bclit.errors import BclitError


def read_outlines(path: str | Path, shape: tuple[int, ...]) -> tuple[np.ndarray, float | None]:
    """Read an Aperio ImageScope XML file in which each ``Region`` is one nucleus.

    A pixel is inside an outline if its centre is. Also counting the pixels that the line touches
    raises Dice on MoNuSeg's tiles by about 0.01.

    Parameters
    ----------
    path : str or Path
        The file to read.
    shape : tuple of int
        The shape of the outlined image. Outlines are cut at its edge.

    Returns
    -------
    labels : ndarray
        0 for background. Where two outlines overlap, the later one has the pixel.
    microns_per_pixel : float or None
        The scale, if the file records it.
    """
    try:
        root = ElementTree.parse(path).getroot()
        scale = float(root.get("MicronsPerPixel") or 0) or None
        outlines = [
            [(float(v.get("Y", "")), float(v.get("X", ""))) for v in region.iter("Vertex")]
            for region in root.iter("Region")
        ]
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise BclitError(f"Cannot read {path} as ImageScope XML outlines: {error}.") from error
    polygons = [np.array(outline) for outline in outlines if len(outline) >= 3]
    if not polygons:
        raise BclitError(f"{path} has no outlines: expected Region elements of 3 or more vertices.")
    labels = np.zeros(shape[:2], np.int32)
    for label, polygon in enumerate(polygons, start=1):
        labels[draw.polygon(polygon[:, 0], polygon[:, 1], labels.shape)] = label
    return labels, scale


def pixel_dice(truth: np.ndarray, labels: np.ndarray) -> float:
    """Dice overlap of the nuclear pixels of two label images; 1 if both are empty.

    >>> pixel_dice(np.array([[1, 1, 1, 0]]), np.array([[0, 0, 7, 0]]))
    0.5

    Parameters
    ----------
    truth : ndarray of shape (rows, columns)
        The label image to compare with, as from ``read_outlines``.
    labels : ndarray of shape (rows, columns)
        A label image: 0 for background, and 1, 2, ... for the nuclei.

    Returns
    -------
    float
        From 0 for no overlap to 1 for the same pixels.
    """
    _check_shapes(truth, labels)
    total = np.count_nonzero(truth) + np.count_nonzero(labels)
    return float(2 * np.count_nonzero((truth > 0) & (labels > 0)) / total) if total else 1.0


def nucleus_f1(truth: np.ndarray, labels: np.ndarray) -> float:
    """F1 score over nuclei, which unlike pixel Dice penalises merged and split ones.

    Two nuclei match if their intersection exceeds half their union, so none matches twice.

    >>> nucleus_f1(np.array([[1, 1, 2, 2]]), np.array([[1, 1, 1, 1]]))
    0.0

    Parameters
    ----------
    truth : ndarray of shape (rows, columns)
        The label image to compare with, as from ``read_outlines``.
    labels : ndarray of shape (rows, columns)
        A label image: 0 for background, and 1, 2, ... for the nuclei.

    Returns
    -------
    float
        From 0 if no nucleus is matched to 1 if all are.
    """
    _check_shapes(truth, labels)
    table = metrics.contingency_table(truth.astype(int), labels.astype(int), sparse_type="array")
    true_area, found_area, shared = table.sum(axis=1), table.sum(axis=0), table.tocoo()
    union = true_area[shared.row] + found_area[shared.col] - shared.data
    matches = np.count_nonzero((2 * shared.data > union) & (shared.row > 0) & (shared.col > 0))
    total = np.count_nonzero(true_area[1:]) + np.count_nonzero(found_area[1:])
    return float(2 * matches / total) if total else 1.0


def _check_shapes(truth: np.ndarray, labels: np.ndarray) -> None:
    if truth.shape != labels.shape:
        raise BclitError(f"The label images differ in shape: {truth.shape} and {labels.shape}.")
