# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From a slide to a row of numbers
#
# A scanned slide has billions of pixels, and a survival model wants a few numbers for each patient.
# The paper (Dhillon and Singh, 2020) gets them by measuring the nuclei of the cells.
# Here you will follow such steps in pictures, and check the nuclei that our code finds against those that people outlined by hand.
#
# ```{note}
# We have only a few small pictures, and not a slide for every patient.
# The survival models of this chapter therefore use image features that others published, and not the ones made here.
# ```

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
tiles: int = 4  # Tissue images with outlined nuclei, on which the methods of finding nuclei are compared (1 to 4)
tile_size: int = 256  # Side in pixels of the tiles in the demonstration, where the paper has 1024 (64 to 500)
densest: int = 10  # How many of the densest tiles are kept (1 to 100)

# %% tags=["hide-input"]
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import skimage

from bclit import cohorts, histology
from bclit.errors import DataUnavailableError
from bclit.notebooks.multi_omics import figures
from bclit.page import Page

page = Page("multi_omics")
scratch = tempfile.TemporaryDirectory()
names = [name for name in cohorts.PINS if name.startswith("histology/") and name.endswith(".tif")]
try:
    outlined = {
        cohorts.fetch(name): cohorts.fetch(name.replace(".tif", ".xml")) for name in names[:tiles]
    }
    slide = next(iter(outlined))
    page.say(
        "This page uses no cohort. Its pictures show breast tumours from The Cancer Genome Atlas,",
        "with the usual two stains, haematoxylin and eosin. Their nuclei were outlined for MoNuSeg,",
        "a public contest in finding nuclei (Kumar and others).",
    )
except DataUnavailableError:
    outlined, slide = {}, Path(scratch.name, "colon.tif")
    skimage.io.imsave(slide, skimage.data.immunohistochemistry())
    page.say(
        "**A stand-in picture.** The pictures of breast tumours are not available; `bclit download` fetches them.",
        "This is scikit-image's sample of colon tissue, with a brown stain in place of eosin.",
        "It records no scale, so the sizes below are only illustrative.",
    )

# %% [markdown]
# ## 1. Keep the densest tiles
#
# Much of a slide is empty glass, fat or fibrous tissue.
# The paper cuts it into square *tiles*, 1024 pixels wide, and keeps the ten densest.
# It does not define density; we use the amount of nuclear stain.
# The picture below is no bigger than one of the paper's tiles, so we cut it into smaller tiles to show the step.

# %%
rgb = histology.read_image(slide)
side = tile_size if min(rgb.shape[:2]) > 3 * tile_size else tile_size // 2
chosen = histology.densest_tiles(slide, n_tiles=densest, size=side)

# %% tags=["remove-input"]
page.figure(
    "densest_tiles",
    figures.framed_tiles(rgb, chosen),
    pd.DataFrame([(t.left, t.top, t.density) for t in chosen], columns=["left", "top", "density"]),
    "The densest tiles, numbered from the densest. Faded parts of the picture are discarded.",
    alt="Stained tissue, with the densest tiles framed and numbered.",
)

# %% [markdown]
# ## 2. Separate the stains
#
# Haematoxylin turns nuclei blue, and a *counterstain*, usually eosin, colours the rest.
# Each stain absorbs red, green and blue light in its own proportions, so a pixel's colour tells how much of each it holds.

# %%
left, top = chosen[0].left, chosen[0].top
window = np.s_[top : top + side, left : left + side]
haematoxylin, counterstain = histology.separate_stains(rgb)

# %% tags=["remove-input"]
stains = {"Haematoxylin": haematoxylin[window], "Counterstain": counterstain[window]}
page.figure(
    "stains",
    figures.pictures({"The densest tile": rgb[window], **stains}),
    pd.DataFrame({"mean optical density": {name: stain.mean() for name, stain in stains.items()}}),
    "One tile and its two stains. Darker means more stain.",
    alt="A tile in colour, then its haematoxylin and its counterstain in grey.",
)

# %% [markdown]
# ## 3. Find the nuclei
#
# The simplest method, Otsu's, sets one threshold for the whole picture, and takes every pixel whose haematoxylin is above it to be part of a nucleus.
# Our method varies the threshold across the picture, setting it to the amount of stain at the edges of nearby nuclei.
# It then separates nuclei that touch, by cutting where their joint outline is narrowest.

# %%
methods = {"Otsu's threshold": histology.otsu_nuclei, "Our method": histology.segment_nuclei}
found = {name: segment(rgb) for name, segment in methods.items()}

# %% tags=["hide-input"]
shown, scale = dict(found), 0.25
if outlined:
    shown["Outlined by hand"], scale = histology.read_outlines(outlined[slide], rgb.shape)

# %% tags=["remove-input"]
marked = {
    name: skimage.segmentation.mark_boundaries(rgb[window], labels[window], color=(1, 1, 0))
    for name, labels in shown.items()
}
counts = {name: np.count_nonzero(np.unique(labels[window])) for name, labels in shown.items()}
page.figure(
    "nuclei",
    figures.pictures(marked, height=7.8 / len(shown)),
    pd.DataFrame({"nuclei": counts}),
    "The same tile with each nucleus outlined in yellow. Look for nuclei that a method breaks into "
    "pieces, merges or misses.",
    alt="A tile with the outlines of nuclei from each method.",
)

# %% [markdown]
# Two measures compare a method's nuclei with the outlines drawn by hand, and both run from 0 to 1.
# The *Dice coefficient* is the overlap between the pixels that each calls nuclear, so it does not notice if ten nuclei are merged into one.
# The *F1 score* counts whole nuclei, and falls both for those that are missed and for false ones.
# A nucleus counts as found if it and a hand-drawn outline share more than half of the area that they cover together.

# %%
scores = []
for path, outlines in outlined.items():
    image = histology.read_image(path)
    truth, _ = histology.read_outlines(outlines, image.shape)
    for name, segment in methods.items():
        labels = found[name] if path == slide else segment(image)
        dice, f1 = histology.pixel_dice(truth, labels), histology.nucleus_f1(truth, labels)
        scores.append((path.name[:12], name, dice, f1))

# %% tags=["remove-input"]
if scores:
    scores = pd.DataFrame(scores, columns=["picture", "method", "Dice coefficient", "F1 score"])
    page.table("segmentation", scores, "Agreement with the hand-drawn outlines; 1 is perfect.")
    means = scores.groupby("method", sort=False).mean(numeric_only=True).iterrows()
    page.say(
        *(
            f"{name} has a mean Dice coefficient of **{dice:.2f}** and F1 score of **{f1:.2f}**."
            for name, (dice, f1) in means
        ),
        "We designed our method while looking at these pictures, so it may do worse on others.",
    )
else:
    page.say("The stand-in picture has no outlines, so neither measure can be computed here.")

# %% [markdown]
# ## 4. Measure the nuclei
#
# Pathologists grade a tumour partly by how large and how irregular its nuclei are.
# We measure each nucleus's size, shape and staining, and the crowding and texture of the tile.

# %%
nuclei = histology.nucleus_features(rgb, found["Our method"], microns_per_pixel=scale)
whole = histology.tile_features(rgb, found["Our method"], microns_per_pixel=scale)

# %% tags=["remove-input"]
titles = {
    "area_um2": "Area (µm²)",
    "roundness": "Roundness (1 is a circle)",
    "haematoxylin": "Haematoxylin (optical density)",
}
page.figure(
    "nucleus_measures",
    figures.histograms(nuclei, titles),
    nuclei[list(titles)].reset_index(drop=True),
    f"We take {nuclei.shape[1]} measurements of each nucleus, and show three here for {len(nuclei)} "
    "nuclei. Nuclei cut by the picture's edge are left out. A long tail of large areas "
    "means big nuclei, or merged ones.",
    alt="Histograms of the area, roundness and staining of nuclei.",
)
meanings = {
    "nuclei": "The number of nuclei, including those at the edge",
    "tissue_mm2": "The area of tissue, in square millimetres",
    "nuclei_per_mm2": "Nuclei per square millimetre of tissue",
    "nuclear_share": "The share of the tissue that nuclei cover",
    "tissue_share": "The share of the picture that is tissue",
}
for stain in ("haematoxylin", "eosin"):
    meanings[stain] = f"The mean amount of {stain}"
    meanings[f"{stain}_variation"] = f"The standard deviation of the amount of {stain}"
amounts = whole.rename_axis("measure").to_frame("amount")
amounts.insert(0, "meaning", [meanings.get(name, "The texture of a stain") for name in whole.index])
page.table(
    "tile_measures",
    amounts,
    "Measures of the whole picture, under the names that `bclit slides` gives them.",
    digits=4,
    most=7,
)
scratch.cleanup()

# %% [markdown]
# ## 5. One row for each patient
#
# Each measure is summarised over all the nuclei in a patient's tiles.
# For a folder of your own slides, one command does every step, and writes a table that your cohort file can list as one more kind of measurement:
#
# ```bash
# bclit slides slides/ --out images.csv
# ```
#
# The paper measured its tiles with the program CellProfiler, so its features are of the same kinds as these, but not the same.
#
# ## Verdicts
#
# The paper reports no check of its image processing.
# Its claim that images help is tested in {doc}`/notebooks/multi_omics/blocks`.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Get the scale wrong.**
# `nuclei` was measured with `microns_per_pixel=scale`.
# Measure the nuclei again as if each pixel were twice as wide, and set `factor` to the new mean area divided by the old.
# If one hospital's scanner differed in this way, what would a model learn?

# %% tags=["solution"]
coarse = histology.nucleus_features(rgb, found["Our method"], microns_per_pixel=2 * scale)
factor = coarse["area_um2"].mean() / nuclei["area_um2"].mean()
page.say(f"The factor is {factor:.1f}.")

# %% [markdown] tags=["solution"]
# Areas grow fourfold, and the model would learn which hospital sent the slide.

# %% tags=["check"]
page.check(factor, 2**2, "Area goes with the square of length.")
