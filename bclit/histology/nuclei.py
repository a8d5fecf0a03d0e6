"""Find nuclei. Every length is in microns, so that magnification does not matter."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import filters, morphology, segmentation

from bclit.errors import BclitError
from bclit.histology.stains import as_rgb, separate_stains, tissue_mask

MICRONS_PER_PIXEL_AT_40X = 0.25
GRAIN = 0.5  # chromatin's speckle, which smoothing should hide
HALF_WIDTH = 2.5  # of a typical sectioned nucleus, across its short axis
SMALLEST_AREA = 7.0  # a disc 3 microns wide, in square microns
FAINTEST_CONTRAST = 0.05  # an optical density; less is noise


def check_scale(microns_per_pixel: float) -> float:
    """The scale, if it is one at which a light microscope shows nuclei."""
    if not 0.05 <= microns_per_pixel <= 2.5:
        raise BclitError(
            f"Nuclei need 0.05 to 2.5 microns per pixel, not {microns_per_pixel:g}. "
            "A scan at 40x has about 0.25, and one at 20x about 0.5."
        )
    return microns_per_pixel


def segment_nuclei(rgb: np.ndarray, microns_per_pixel: float | None = None) -> np.ndarray:
    """Label the nuclei in an image stained with haematoxylin.

    A nucleus ends where the stain falls most steeply, so the threshold follows the level of the
    nearby edges. A watershed then parts touching nuclei at their necks, and specks under 3 microns
    wide are dropped.

    Parameters
    ----------
    rgb : ndarray of shape (rows, columns, 3)
        A colour image of tissue stained with haematoxylin and eosin.
    microns_per_pixel : float, optional
        By default it is judged from the width of the nuclei.

    Returns
    -------
    ndarray of shape (rows, columns)
        0 for background, and 1, 2, ... for the nuclei.

    Examples
    --------
    >>> rgb = np.full((60, 90, 3), (235, 170, 200), np.uint8)
    >>> rgb[20:40, 15:35] = rgb[20:40, 55:75] = (80, 60, 140)
    >>> int(segment_nuclei(rgb).max())
    2
    """
    rgb = as_rgb(rgb)
    scale = _judge_scale(rgb) if microns_per_pixel is None else check_scale(microns_per_pixel)
    # Detail finer than the grain is smoothed away in any case, so it is not worth computing.
    shrink = max(1, round(GRAIN / scale))
    labels = _segment(np.asarray(Image.fromarray(rgb).reduce(shrink)), scale * shrink)
    if shrink > 1:
        labels = _enlarge(labels, shrink)[: rgb.shape[0], : rgb.shape[1]]
    return labels


def otsu_nuclei(rgb: np.ndarray) -> np.ndarray:
    """The baseline: connected regions above Otsu's threshold on the haematoxylin channel.

    Parameters
    ----------
    rgb : ndarray of shape (rows, columns, 3)
        A colour image of tissue stained with haematoxylin and eosin.

    Returns
    -------
    ndarray of shape (rows, columns)
        0 for background, and 1, 2, ... for the nuclei.
    """
    stain, _ = separate_stains(rgb)
    return ndimage.label(stain > filters.threshold_otsu(stain))[0]


def _segment(rgb: np.ndarray, scale: float) -> np.ndarray:
    stain, tissue = separate_stains(rgb)[0], tissue_mask(rgb)
    pale, dark = _levels(ndimage.gaussian_filter(stain, GRAIN / scale), tissue, scale)
    contrast = dark - pale
    if contrast < FAINTEST_CONTRAST:
        return np.zeros(stain.shape, np.int32)

    # Clipped, so that the edges of glass and of black debris do not outweigh those of nuclei.
    smooth = ndimage.gaussian_filter(stain.clip(pale, dark + contrast / 2), GRAIN / scale)
    steepness = filters.sobel(smooth) ** 2 + 1e-12
    reach = 2 * HALF_WIDTH / scale
    nearby = _blur(steepness * smooth, reach) / _blur(steepness, reach)
    # Far from any nucleus the nearby edges are only fibres; the whole image's level tempers them.
    overall = np.average(smooth, weights=steepness)
    excess = smooth - (nearby + overall) / 2
    hole = int(np.pi * (HALF_WIDTH / scale) ** 2)
    mask = morphology.remove_small_holes(excess > 0, max_size=hole)
    mask = ndimage.binary_opening(mask, morphology.disk(round(GRAIN / scale)))

    depth, centres = _centres(mask, scale)
    labels = segmentation.watershed(-depth, ndimage.label(centres)[0], mask=mask)
    area, stained_area, mass = (
        np.bincount(labels.ravel(), weights.ravel()) * scale**2
        for weights in (mask, tissue, excess.clip(0))
    )
    # The smallest nucleus must stand out clearly, and a larger one may be paler. Ink is neither.
    kept = (area >= SMALLEST_AREA) & (mass >= SMALLEST_AREA * contrast / 4)
    kept &= stained_area > area / 10
    return segmentation.relabel_sequential(labels * kept[labels])[0].astype(np.int32)


def _levels(smooth: np.ndarray, tissue: np.ndarray, scale: float) -> tuple[float, float]:
    """The mean stain below and above Otsu's threshold; equal if the image is featureless."""
    # Wide stretches of glass are left out, or the split would fall between glass and tissue.
    values = smooth[ndimage.maximum_filter(tissue, round(2 * HALF_WIDTH / scale))]
    if not values.size or np.ptp(values) < FAINTEST_CONTRAST:
        return 0, 0
    above = values > filters.threshold_otsu(values)
    return values[~above].mean(), values[above].mean()


def _enlarge(labels: np.ndarray, factor: int) -> np.ndarray:
    """Labels on a finer grid, without the stair-steps that would lengthen their perimeters."""
    size = labels.shape[1] * factor, labels.shape[0] * factor
    inside = Image.fromarray(ndimage.gaussian_filter((labels > 0) * np.uint8(255), 0.7))
    nearest = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
    nearest = nearest.repeat(factor, axis=0).repeat(factor, axis=1)
    return nearest * (np.asarray(inside.resize(size, Image.Resampling.BILINEAR)) > 127)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Nearly a Gaussian blur, from three box filters, whose cost does not grow with ``sigma``."""
    for _ in range(3):
        image = ndimage.uniform_filter(image, 2 * round(sigma) + 1)
    return image


def _centres(mask: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance from the background, and where that distance peaks."""
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), GRAIN / scale)
    window = 2 * round(0.75 * HALF_WIDTH / scale) + 1
    return depth, mask & (depth == ndimage.maximum_filter(depth, window))


def _judge_scale(rgb: np.ndarray) -> float:
    """The microns per pixel at which the dark blobs would be as wide as typical nuclei."""
    stain, tissue = separate_stains(rgb)[0], tissue_mask(rgb)
    scale = MICRONS_PER_PIXEL_AT_40X
    for _ in range(2):
        smooth = ndimage.gaussian_filter(stain, GRAIN / scale)
        depth, centres = _centres(smooth > np.mean(_levels(smooth, tissue, scale)), scale)
        if not centres.any():
            break
        radii = depth[centres]
        # Weighting keeps the many specks from outvoting the nuclei.
        typical = np.quantile(radii, 0.5, weights=radii, method="inverted_cdf")
        scale = float(np.clip((HALF_WIDTH - GRAIN) / typical, 0.1, 1.0))
    return scale
