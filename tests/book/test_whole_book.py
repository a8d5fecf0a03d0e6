import csv
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from bclit import cohorts
from bclit.chapters import ROOT, chapter_names, load_chapter
from bclit.publishing.parameters import notebook_parameters

PAPERS = [chapter for chapter in map(load_chapter, chapter_names()) if chapter.claims]

# The first as-published and the last corrected step of each story, in the smoke profile.
# They are no findings: they are here so that a change to the book's numbers is noticed.
STORIES = {
    "survival_forests": (0.740, 0.706),
    "gene_test": (0.428, 0.199),
    "treatment_tree": (0.830, 0.498),
    "multi_omics": (0.642, 0.635),
}
# The only claims that the papers' cohorts cannot test, and those that stand-ins cannot either.
GENES_NOT_MEASURED = {"treatment_tree.twelve_biomarkers", "treatment_tree.directions"}
BLOCKS_NOT_MEASURED = {"multi_omics.images_add", "multi_omics.protein_over_copies"}


def claims(built):
    with (built.out / "results/claims.csv").open() as file:
        return pd.DataFrame(csv.DictReader(file))


def untested(ledger, question):
    """The claims that ask a question, and got no answer."""
    declared = {f"{c.name}.{name}": claim for c in PAPERS for name, claim in c.claims.items()}
    assert list(ledger.id) == list(declared)
    found = ledger.id[ledger[question] == "untested"]
    return {name for name in found if isinstance(declared[name][question], dict)}


@pytest.mark.xdist_group("offline book")
def test_stand_ins_give_a_whole_book_and_are_announced(offline_book):
    ledger = claims(offline_book)
    front = (offline_book.out / "html/book/index.html").read_text()
    assert "warned" not in offline_book.said and "left out" not in offline_book.said
    assert untested(ledger, "holds") == GENES_NOT_MEASURED | BLOCKS_NOT_MEASURED
    for chapter in PAPERS:
        own = ledger[ledger.chapter == chapter.name].set_index(pd.Index(chapter.claims))
        if chapter.stand_in == chapter.cohort:  # All but its older women install with the package.
            expected = ["untested" if name.startswith("older_") else "yes" for name in own.index]
            assert list(own.reproduced) == expected
            continue
        assert set(own.reproduced) == {"untested"}
        assert f"{chapter.stand_in} stand in" in offline_book.said and chapter.stand_in in front
        for notebook in chapter.notebooks:
            if notebook.stem == "slides":  # It measures pictures, and reads no cohort.
                continue
            page = offline_book.out / f"html/notebooks/{chapter.name}/{notebook.stem}.html"
            # These pages use a panel of cohorts, and name those that it lacks.
            panel = "cohort_names" in notebook_parameters(notebook)
            assert ("Stand-in cohorts" if panel else "A stand-in cohort") in page.read_text(), page


@pytest.mark.xdist_group("papers")
def test_the_papers_cohorts_answer_every_claim_and_leave_the_checkout_clean(build, data_folder):
    status = ["git", "status", "--porcelain"]
    before = subprocess.run(status, cwd=ROOT, capture_output=True).stdout
    # The primers read no data files, so the build without data has run them already.
    built = build(*(chapter.name for chapter in PAPERS), data=data_folder)
    assert subprocess.run(status, cwd=ROOT, capture_output=True).stdout == before
    assert not re.search("stand in|warned|left out", built.said)
    ledger, run = claims(built), json.loads((built.out / "results/run.json").read_text())
    assert untested(ledger, "reproduced") == untested(ledger, "holds") == GENES_NOT_MEASURED
    for chapter in PAPERS:
        tables = built.out / "results" / chapter.name
        assert (tables / "story.svg").exists() == chapter.paper
        assert not any("Estimate(" in file.read_text() for file in tables.glob("*.csv"))
        read = run["cohorts"][chapter.name]
        assert all(cohort["checksums"] for cohort in read.values())
        assert chapter.cohort in read or not chapter.paper
    for name, pinned in STORIES.items():
        steps = pd.read_csv(built.out / "results" / name / "story.csv").groupby("protocol").value
        ends = (steps.first()["as published"], steps.last()["corrected"])
        assert ends == pytest.approx(pinned, abs=0.005), name


@pytest.mark.xdist_group("papers")
def test_a_users_small_cohort_with_few_events_runs_every_chapter_and_stays_private(build, tmp_path):
    source = cohorts.load("gse7390").take(np.arange(30))
    y = source.y
    y["event"] &= y["time"] < 5  # They must come before the default horizon to count.
    y["event"][np.flatnonzero(y["event"])[5:]] = False
    assert y["event"].sum() == 5
    # Otherwise the genes would foretell who is censored early, and weights could not work.
    y["time"][~y["event"]] = np.random.default_rng(0).permutation(y["time"][~y["event"]])
    ids = [f"secret{number:04d}" for number in range(len(source))]
    odd = "<img src=x onerror=alert(1)> $\\oops$"
    clinical = source.clinical.set_axis(
        ["=Alter", odd, *(f"c {i}" for i in range(source.clinical.shape[1] - 2))], axis=1
    )
    clinical = clinical.assign(who=ids, jahre=y["time"], tot=y["event"].astype(int))
    clinical.iloc[:4, 0] = np.nan
    clinical.to_csv(tmp_path / "patients.csv", sep=";", decimal=",", index=False)
    genes = source.blocks["expression"].iloc[:, :3].set_axis(ids).add_suffix("<img src=x>")
    genes.T.to_csv(tmp_path / "genes.tsv", sep="\t")
    described = {
        "clinical": "patients.csv",
        "id": "who",
        "time": "jahre",
        "time_unit": "years",
        "event": "tot",
    }
    described |= {"covariates": list(clinical)[:-3], "blocks": {"expression": "genes.tsv"}}
    (tmp_path / "mine.yml").write_text(json.dumps(described))

    built = build("-p", "cohort", tmp_path / "mine.yml")
    assert set(claims(built).reproduced) == {"untested"} and "warned" not in built.said
    assert re.findall(r"^(.*): left out", built.said, re.M) == ["across_papers/recipe"]
    for file in (path for path in built.out.rglob("*") if path.is_file()):
        content = file.read_bytes()
        assert not re.search(rb"secret\d{4}", content), file
        assert file.suffix != ".html" or b"<img src=x" not in content, file
        assert file.suffix != ".csv" or not re.search(rb'(^|,)"?=', content, re.M), file
    for file in (built.out / "results").glob("*/*.csv"):
        assert not re.search(r"\(n = [1-4]\)", file.read_text()), file
    counts = dict.fromkeys(chapter_names(), 0)
    for file in built.out.glob("html/notebooks/*/*.html"):
        outputs = BeautifulSoup(file.read_text(), "lxml").select(".cell_output > *")
        counts[file.parent.name] += len(outputs)
        shown = " ".join(output.get_text(" ") for output in outputs)
        assert not re.findall(
            r"(?i).{0,40}(?:\b(?:nan|inf)\b|\(n = [1-4]\)|(?<![\d.,])\b1 patients)", shown
        ), file
    assert min(counts.values()) > 20, counts
