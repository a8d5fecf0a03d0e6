"""From colours to amounts of stain, by the Beer-Lambert law."""

import numpy as np
from skimage import color, util

from bclit.errors import BclitError

# Unit absorbances in red, green and blue, after Ruifrok and Johnston.
HAEMATOXYLIN, EOSIN = (stain / np.linalg.norm(stain) for stain in color.rgb_from_hed[:2])


def as_rgb(image: np.ndarray) -> np.ndarray:
    """An RGB or RGBA image as 8-bit RGB; what is transparent becomes white, like glass."""
    image = np.asarray(image)
    if image.ndim != 3 or image.shape[2] not in (3, 4) or not image.size:
        raise BclitError(f"Expected a colour image of shape (rows, columns, 3), not {image.shape}.")
    if image.dtype not in (np.uint8, np.uint16):
        if not 0 <= image.min() <= image.max() <= 255:
            raise BclitError("Colours must be uint8, uint16, or numbers from 0 to 1 or 0 to 255.")
        image = image / (255 if image.max() > 1 else 1)
    image = util.img_as_ubyte(image)
    return image if image.shape[2] == 3 else np.where(image[..., 3:] > 0, image[..., :3], 255)


def optical_density(rgb: np.ndarray) -> np.ndarray:
    """Absorbance in each colour, in natural logarithms: 0 for clear glass."""
    return np.log(255 / np.arange(256, dtype=np.float32).clip(1))[as_rgb(rgb)]


def tissue_mask(rgb: np.ndarray) -> np.ndarray:
    """Where there is stained tissue, as opposed to glass, shadow or marker pen."""
    red, green, blue = np.moveaxis(optical_density(rgb), 2, 0)
    channels = np.moveaxis(as_rgb(rgb), 2, 0)
    coloured = np.maximum.reduce(list(channels)) - np.minimum.reduce(list(channels)) > 12
    # Both stains absorb green at least as well as red; blue and green inks do not.
    return coloured & (red + green + blue > 0.3) & (green > 0.75 * red)


def separate_stains(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split an image into haematoxylin, which marks nuclei, and its counterstain.

    Eosin's colour varies between laboratories, so it is taken from the image: the tenth of the
    tissue that absorbs least red. This finds the brown of an immunostain too.

    Parameters
    ----------
    rgb : ndarray of shape (rows, columns, 3)
        A colour image of tissue stained with haematoxylin and eosin.

    Returns
    -------
    haematoxylin, counterstain : ndarray of shape (rows, columns)
        Optical densities, never negative.

    References
    ----------
    Ruifrok AC and Johnston DA. Quantification of histochemical staining by color deconvolution.
    *Analytical and Quantitative Cytology and Histology* 23(4).
    """
    density = optical_density(rgb)
    sample = density[::3, ::3][tissue_mask(np.asarray(rgb)[::3, ::3])]
    counterstain = EOSIN
    if len(sample):
        red_share = sample[:, 0] / sample.sum(axis=1)
        found = sample[red_share <= np.quantile(red_share, 0.1)].mean(axis=0)
        found /= np.linalg.norm(found)
        # Two nearly parallel colours cannot be told apart: unmixing would amplify noise.
        if found @ HAEMATOXYLIN < np.cos(np.radians(15)):
            counterstain = found
    unmix = np.linalg.pinv(np.array([HAEMATOXYLIN, counterstain], np.float32))
    return (density @ unmix[:, 0]).clip(0), (density @ unmix[:, 1]).clip(0)
