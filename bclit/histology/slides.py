"""Read parts of a whole slide without ever holding all of it."""

import heapq
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import openslide
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from bclit.errors import BclitError
from bclit.histology.stains import as_rgb, optical_density, tissue_mask

LARGEST_BLOCK_BYTES = 2**29
SAMPLES_ACROSS_TILE = 64
LEAST_DENSITY = 0.005  # less is dust: a few nuclei in a whole tile
# TIFF's codes for the inch and the centimetre, then the spellings of OME, ImageJ and OpenSlide.
MICRONS_IN_UNIT: dict[object, float] = {2: 25_400, 3: 10_000, "nm": 0.001, "mm": 1000, "m": 1e6}
MICRONS_IN_UNIT |= {"in": 25_400, "inch": 25_400, "cm": 10_000, "centimeter": 10_000}
MICRONS_IN_UNIT |= dict.fromkeys(["\u00b5m", "\u03bcm", "\\u00B5m", "um", "micron", "microns"], 1)


class Tile(NamedTuple):
    """A square of a slide at full resolution; the scale is None if the file records none.

    Parameters
    ----------
    rgb : ndarray of shape (rows, columns, 3)
        The image.
    left : int
        The column of the slide at which the tile begins, in pixels.
    top : int
        The row of the slide at which the tile begins, in pixels.
    density : float
        The amount of nuclear stain, by which ``densest_tiles`` ranks tiles.
    microns_per_pixel : float or None
        The width of a pixel in microns.
    """

    rgb: np.ndarray
    left: int
    top: int
    density: float
    microns_per_pixel: float | None


def _pixel_size(unit: object, pixels_in_unit: float) -> float:
    return MICRONS_IN_UNIT.get(unit, 0) / pixels_in_unit if pixels_in_unit else 0


class _ScannerSlide:
    """A scanner's own format, usually with reduced copies that make the survey quick."""

    def __init__(self, path: Path) -> None:
        self.file = openslide.OpenSlide(path)
        self.width, self.height = self.file.dimensions
        stated = self.file.properties
        self.scale = float(stated.get(openslide.PROPERTY_NAME_MPP_X, 0)) or _pixel_size(
            stated.get("tiff.ResolutionUnit"), float(stated.get("tiff.XResolution", 0))
        )

    def read(self, left: int, top: int, width: int, height: int, step: int = 1) -> np.ndarray:
        # Scanners round their levels' sizes, so a 16-fold reduction may be recorded as 16.002.
        level = self.file.get_best_level_for_downsample(step * 1.01)
        shrink = self.file.level_downsamples[level]
        rows = (np.arange(0, height, step) / shrink).round().astype(int)
        parts = []
        for start in range(0, width, 256 * step):
            columns = np.arange(0, min(256 * step, width - start), step) / shrink
            columns = columns.round().astype(int)
            size = int(columns[-1]) + 1, int(rows[-1]) + 1
            region = np.asarray(self.file.read_region((left + start, top), level, size))
            parts.append(as_rgb(region[np.ix_(rows, columns)]))
        return np.hstack(parts)


class _PlainTiff:
    """A TIFF of no scanner's make, decoded one strip or tile at a time."""

    def __init__(self, path: Path) -> None:
        self.file = tifffile.TiffFile(path)
        if not self.file.pages:
            self.file.close()
            raise ValueError("the file ends early, before its first image")
        self.levels = [level.keyframe for level in self.file.series[0].levels]
        page = self.levels[0]
        self.width, self.height = page.imagewidth, page.imagelength
        self.scale = self._scale(page)

    def _scale(self, page: tifffile.TiffPage) -> float:
        """Microns a pixel, or 0. A microscope's description outranks TIFF's own resolution."""
        if self.file.ome_metadata:
            pixels = ElementTree.fromstring(self.file.ome_metadata).find("{*}Image/{*}Pixels")
            if pixels is not None and (size := pixels.get("PhysicalSizeX")):
                return float(size) * MICRONS_IN_UNIT.get(pixels.get("PhysicalSizeXUnit", "um"), 0)
        if aperio := re.search(r"\|MPP = ([\d.]+)", page.description):
            return float(aperio[1])
        unit = (self.file.imagej_metadata or {}).get("unit", page.resolutionunit)
        return _pixel_size(unit, page.resolution[0])

    def read(self, left: int, top: int, width: int, height: int, step: int = 1) -> np.ndarray:
        page = [p for p in self.levels if self.width // step <= p.imagewidth][-1]
        jpeg = (page.photometric, page.compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)
        if page.photometric != PHOTOMETRIC.RGB and not jpeg:
            raise BclitError("It is not an RGB image. Export the slide in colour.")
        rows, columns = np.arange(top, top + height, step), np.arange(left, left + width, step)
        rows = rows * page.imagelength // self.height
        columns = columns * page.imagewidth // self.width
        planes, _, _, _, samples = page.shaped
        image = np.full((len(rows), len(columns), planes, samples), -1).astype(page.dtype)
        if page.is_final:
            # Mapped anew for each row, so that pages already seen do not stay in memory.
            dtype = image.dtype.newbyteorder(self.file.byteorder)
            for at, row in enumerate(rows):
                whole = self.file.filehandle.memmap_array(dtype, page.shaped, page.dataoffsets[0])
                image[at] = whole[:, 0, row].take(columns, axis=1).swapaxes(0, 1)
        else:
            self._decode_into(page, image, rows, columns)
        return as_rgb(image.reshape(len(rows), len(columns), -1))

    def _decode_into(
        self, page: tifffile.TiffPage, image: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> None:
        tall, wide = page.tilelength or page.rowsperstrip, page.tilewidth or page.imagewidth
        if tall * wide * image[0, 0].nbytes > LARGEST_BLOCK_BYTES:
            raise BclitError("It is compressed in blocks of over 512 MB. Save it as a tiled TIFF.")
        grid = image.shape[2], -(-page.imagelength // tall), -(-page.imagewidth // wide)
        wanted = np.ix_(np.arange(grid[0]), np.unique(rows // tall), np.unique(columns // wide))
        for index in np.ravel_multi_index(wanted, grid).ravel().tolist():
            self.file.filehandle.seek(page.dataoffsets[index])
            data = self.file.filehandle.read(page.databytecounts[index])
            if len(data) < page.databytecounts[index]:
                raise ValueError("the file ends early")
            block, (plane, _, y, x, _), _ = page.decode(
                data or None, index, jpegtables=page.jpegtables
            )
            if block is not None:
                down = slice(*np.searchsorted(rows, [y, y + tall]))
                across = slice(*np.searchsorted(columns, [x, x + wide]))
                image[down, across, plane] = block[0][np.ix_(rows[down] - y, columns[across] - x)]


@contextmanager
def _opened(path: str | Path) -> Iterator[_ScannerSlide | _PlainTiff]:
    path = Path(path)
    try:
        # Of plain tiled files, OpenSlide refuses some that tifffile reads, such as JPEG 2000.
        plain = openslide.OpenSlide.detect_format(path) in (None, "generic-tiff")
        slide = _PlainTiff(path) if plain else _ScannerSlide(path)
        with closing(slide.file):
            yield slide
    except BclitError:
        raise
    except Exception as error:  # each decoder has its own exceptions for damaged data
        raise BclitError(
            f"Cannot read {path.name} as a slide ({error}). Copy or export it again."
        ) from error


def read_image(path: str | Path) -> np.ndarray:
    """A whole .tif or .svs image as 8-bit RGB. For a large one, use `densest_tiles`.

    Parameters
    ----------
    path : str or Path
        The file to read.

    Returns
    -------
    ndarray of shape (rows, columns, 3)
        The image.
    """
    with _opened(path) as slide:
        if slide.width * slide.height * 3 > LARGEST_BLOCK_BYTES:
            raise BclitError(f"{path} would take over 512 MB. Use densest_tiles to read parts.")
        return slide.read(0, 0, slide.width, slide.height)


def densest_tiles(path: str | Path, n_tiles: int = 10, size: int = 1024) -> list[Tile]:
    """The tiles of a slide that are richest in nuclear stain, densest first.

    Density is the tissue's mean absorbance of red, which haematoxylin absorbs and eosin hardly
    does. Glass and marker pen count as nothing, and blank tiles are never returned.

    Parameters
    ----------
    path : str or Path
        The file to read.
    n_tiles : int, default=10
        The most tiles to return.
    size : int, default=1024
        A tile's side in pixels. Tiles at the slide's right and lower edges may be smaller.

    Returns
    -------
    list of Tile
        The tiles. The list is empty for a blank slide.
    """
    if n_tiles < 1 or size < 1:
        raise BclitError(f"n_tiles and size must be at least 1, not {n_tiles} and {size}.")
    with _opened(path) as slide:
        # Image editors write a printer's resolution, such as 72 dots an inch, which is no scale.
        scale = slide.scale if 0 < slide.scale < 20 else None
        tiles = []
        for density, left, top in heapq.nlargest(n_tiles, _survey(slide, size)):
            extent = min(size, slide.width - left), min(size, slide.height - top)
            tiles.append(Tile(slide.read(left, top, *extent), left, top, density, scale))
    return tiles


def _survey(slide: _ScannerSlide | _PlainTiff, size: int) -> Iterator[tuple[float, int, int]]:
    """The density and corner of each tile that is not blank, from a sparse grid of pixels."""
    step = max(1, size // SAMPLES_ACROSS_TILE)
    tile_of_column = np.arange(0, slide.width, step) // size
    # A sliver at the edge is judged as if padded with glass, so it cannot displace a whole tile.
    samples = -(-min(size, slide.width) // step) * -(-min(size, slide.height) // step)
    for top in range(0, slide.height, size):
        band = slide.read(0, top, slide.width, min(size, slide.height - top), step)
        # The cap keeps a thick fold from outweighing a tile full of nuclei.
        stain = optical_density(band)[..., 0].clip(max=1) * tissue_mask(band)
        for column, total in enumerate(np.bincount(tile_of_column, stain.sum(axis=0))):
            if total / samples >= LEAST_DENSITY:
                yield float(total / samples), column * size, top
