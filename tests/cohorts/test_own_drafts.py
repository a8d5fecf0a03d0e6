"""Exports as they come, read through their unedited drafts."""

import io
import re
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from bclit.cohorts import describe, describe_text, draft, load
from bclit.cohorts.own.baseline import variable_of
from bclit.errors import BclitError

rng = np.random.default_rng(1)
SIZE = 60
MONTHS = pd.Series(rng.uniform(5, 150, SIZE).round(1))
DAYS, DEAD = (MONTHS * 30.4375).round(), pd.Series(rng.random(SIZE) < 0.4)
VITAL = DEAD.map({True: "Dead", False: "Alive"})
BACK = pd.Series(rng.random(SIZE) < 0.4)
UNTIL = MONTHS.mask(BACK, MONTHS / 2)
START = pd.Series(pd.date_range("2001-01-13", periods=SIZE, freq="9D"))
CORE = pd.DataFrame(
    {"patient": [f"P{n:03d}" for n in range(SIZE)], "age": rng.integers(30, 85, SIZE)}
)
PLAIN = CORE.assign(os_months=MONTHS, os_status=VITAL)
GENES = pd.DataFrame(
    rng.normal(8, 1, (4, SIZE)).round(3),
    pd.Index(["ESR1", "IDS", "UNK", "PGR"], name="gene"),
    list(CORE["patient"]),
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def drafted(files, add=""):
        files = files if isinstance(files, dict) else {"p.csv": files}
        for name, table in files.items():
            if isinstance(table, pd.DataFrame):
                table = table.to_csv(index=table.index.name is not None)
            (tmp_path / name).write_bytes(table.encode() if isinstance(table, str) else table)
        (tmp_path / "series_matrix.yml").write_text(draft(list(files)) + add)
        return load("series_matrix.yml")

    return drafted


def check(outcomes, months=MONTHS, event=DEAD):
    outcomes = getattr(outcomes, "outcomes", outcomes)
    assert list(outcomes["event"]) == list(event)
    assert np.allclose(outcomes["time"] * 12, months, atol=0.05)


def after(months):
    return (START + pd.to_timedelta((months * 30.4375).round(), "D")).dt.strftime("%d/%m/%Y")


BOTH = {
    "prefixes": {"RFS.time": UNTIL * 30.4375, "RFS": BACK * 1, "OS.time": DAYS, "OS": DEAD * 1},
    "thousands": {
        "rfs_days": (UNTIL * 30.4375).map("{:_.0f}".format).str.replace("_", " "),
        "relapse": BACK,
        "survival": DAYS.map("{:,.1f}".format),
        "death": DEAD,
    },
    "no spaces": {"RFSMonths": UNTIL, "RFSEvent": BACK, "SurvivalMonths": MONTHS, "Died": DEAD},
    "follow-up": {"relapse": BACK, "months_to_relapse": UNTIL, "death": DEAD, "fu_months": MONTHS},
    "bare status": {"rfs_months": UNTIL, "rfs": BACK, "os_months": MONTHS, "status": DEAD * 1},
    "bare time": {"rfs_months": UNTIL, "rfs": BACK, "time_months": MONTHS, "status": VITAL},
    "unusual dates": {
        "Diagnosis date (dd/mm/yyyy)": after(MONTHS * 0),
        "relapse_on": after(UNTIL).where(BACK),
        "last_follow_up": after(MONTHS.mask(DEAD, MONTHS / 3)),
        "date_of_death_registry": after(MONTHS).where(DEAD),
        "Status": VITAL,
    },
    "only events have times": {
        "days_to_recurrence": (UNTIL * 30.4375).where(BACK),
        "days_to_lost_to_followup": DAYS.where(~DEAD & BACK),
        "days_to_last_known_alive": DAYS.where(~DEAD),
        "days_to_death": DAYS.where(DEAD),
    },
    "dates": {
        "Date of birth": after(-MONTHS * 5),
        "Date of diagnosis": after(MONTHS * 0),
        "Date of recurrence": after(UNTIL).where(BACK),
        "Date last seen": after(MONTHS.mask(DEAD, MONTHS / 3)),
        "Date of death": after(MONTHS).where(DEAD),
        "Status": VITAL,
    },
}


@pytest.mark.parametrize("style", BOTH)
def test_each_time_gets_its_own_event(read, style):
    cohort = read(CORE.assign(**BOTH[style]))
    check(cohort)
    check(cohort.endpoints["relapse"], UNTIL, BACK)
    assert (cohort.endpoint, list(cohort.clinical)) == ("death", ["age"])


@pytest.mark.parametrize(
    "columns",
    [
        {"follow_up_months": MONTHS, "relapse": BACK},
        {"time": UNTIL, "relapse": BACK, "death": DEAD},
        {"rfs_months": UNTIL, "status": VITAL},
        {"Zeitraum": MONTHS, "event": DEAD},
    ],
)
def test_a_time_that_may_not_be_the_events_is_asked_for(read, columns):
    with pytest.raises(BclitError, match="Name the outcome"):
        read(CORE.assign(**columns))


UNKNOWN = pd.Series(np.arange(SIZE) % 10 == 0)
SIZES = pd.Series(rng.integers(5, 60, SIZE))
STOPS = {
    "vital status": (CORE.assign(survival_months=MONTHS, vital_status=1 - DEAD), None),
    "vitstat": (CORE.assign(survival_months=MONTHS, vitstat=1 - DEAD), None),
    "a legend": (CORE.assign(survival_months=MONTHS, **{"Status (dead=0)": 1 - DEAD}), None),
    "many nodes": (PLAIN.assign(nodes=(SIZES + 20).mask(UNKNOWN, 98)), None),
    "-1": (PLAIN.assign(size=SIZES.mask(UNKNOWN, -1)), None),
    "1 or blank": (PLAIN.assign(os_status=DEAD.map({True: 1})), None),
    "0 as a filler": (
        CORE.assign(days_to_death=DAYS * DEAD, days_to_last_contact=DAYS, status=VITAL),
        None,
    ),
    "9999 days": (CORE.assign(os_days=DAYS.mask(UNKNOWN, 9999), os_status=VITAL), ~UNKNOWN),
    "sizes": (PLAIN.assign(size=SIZES.mask(UNKNOWN, 990 + SIZES % 10)), None),
    "nodes": (PLAIN.assign(nodes=(SIZES // 9).mask(UNKNOWN, 95 + SIZES % 5)), None),
    "grade": (PLAIN.assign(grade=(SIZES % 3 + 1).mask(UNKNOWN, 9)), None),
}


@pytest.mark.parametrize("case", STOPS)
def test_the_line_that_a_stop_offers_gives_the_right_cohort(read, case):
    table, kept = STOPS[case]
    with pytest.raises(BclitError) as stop:
        read(table)
    line = re.search(r"\w+: (\{.*\}|\[0\]|censored)", str(stop.value))[0]
    cohort = read(table, line)
    check(cohort, *(() if kept is None else (MONTHS[kept], DEAD[kept])))
    assert cohort.clinical.max().max() < 85 and cohort.clinical["age"].notna().all()


@pytest.mark.parametrize("lost", [DEAD, ~DEAD])
def test_exclusions_that_follow_the_outcome(read, lost):
    lost = lost & (np.arange(SIZE) % 5 > 0)
    for files in (
        {"p.csv": PLAIN.assign(os_months=MONTHS.mask(lost))},
        {"p.csv": PLAIN, "genes.csv": GENES.loc[:, ~lost.to_numpy()]},
    ):
        with pytest.raises(BclitError, match="biased sample"):
            read(files)
        assert len(read(files, "uneven_exclusions: true")) == (~lost).sum()


@pytest.mark.parametrize(
    ("heading", "written", "meant"),
    [
        ("Histological grade", ["G1", "g 2", "III", "GX"], [1, 2, 3, -1]),
        ("Grade", ["Well differentiated", "Moderate", "high", "2"], [1, 2, 3, 2]),
        ("AJCC stage", ["Stage IIIC", "IA", "stage IV", "Stage X"], [3, 1, 4, -1]),
        ("pN", ["N0 (i+)", "pN1mi", "N3b", "NX"], [0, 1, 3, -1]),
        ("er_status_ihc:ch1", ["P", "N", "ER+", "ER-negative"], [1, 0, 1, 0]),
        ("HER2", ["0", "1+", "2+", "3+"], [0, 0, -1, 1]),
        ("Tumour size (mm)", ["12", "31", "8", "50"], [12, 31, 8, 50]),
    ],
)
def test_usual_codings(read, heading, written, meant):
    clinical = read(PLAIN.assign(**{heading: written * 15})).clinical
    assert list(clinical[heading][:4].fillna(-1)) == meant


@pytest.mark.parametrize(
    "heading",
    [
        *("age_at_death", "nte_er_status", "metastatic_breast_carcinoma_estrogen_receptor_status"),
        *("lymph_nodes_examined_count", "lymph_nodes_examined", "Regional Node Examined", "ypT"),
        *("additional_radiation_therapy", "tumor_status", "stage_at_relapse", "TTE", "comment"),
        "pt_status",
    ],
)
def test_headings_that_are_no_baseline_variable(heading):
    assert not variable_of(heading)


def test_other_columns_are_only_offered(read, tmp_path):
    assert list(read(PLAIN.assign(bmi=SIZES, TTE=UNTIL)).clinical) == ["age"]
    file = tmp_path / "series_matrix.yml"
    file.write_text(file.read_text().replace("# - bmi", "- bmi"))
    assert list(load(file).clinical) == ["age", "bmi"]


def test_several_rows_a_patient(read):
    visits = [CORE.assign(visit="first"), PLAIN.drop(columns="age").assign(visit="last")]
    cohort = read(pd.concat(visits).rename(columns={"patient": "record_id"}))
    check(cohort)
    assert list(cohort.clinical["age"]) == list(CORE["age"])
    check(
        read(pd.concat([PLAIN.assign(patient=range(SIZE)).rename(columns={"patient": "Nr"})] * 8))
    )
    check(read(PLAIN.assign(patient=SIZES).rename(columns={"patient": "site_id"})))
    with pytest.raises(BclitError, match="'os_months' differs between rows"):
        read(pd.concat([PLAIN, PLAIN[:1].assign(os_months=1)]))


def test_a_gdc_archive(read):
    first = pd.DataFrame(
        {
            "cases.case_id": [f"{n:08d}-aaaa-bbbb-cccc-dddddddddddd" for n in range(SIZE)[::-1]],
            "cases.submitter_id": CORE["patient"],
            "demographic.days_to_death": DAYS.where(DEAD, "'--"),
            "demographic.vital_status": VITAL,
            "diagnoses.age_at_diagnosis": CORE["age"] * 365.25,
            "diagnoses.days_to_last_follow_up": DAYS,
            "diagnoses.diagnosis_is_primary_disease": "true",
        }
    )
    later = first[:20].assign(**{first.columns[4]: 30000, first.columns[-1]: "false"})
    text = pd.concat([later, first, first]).to_csv(sep="\t", index=False).encode()
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name in ("exposure.tsv", "clinical.tsv"):
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text))
    cohort = read({"clinical.cart.tar.gz": buffer.getvalue()})
    check(cohort)
    assert list(cohort.clinical.index) == list(CORE["patient"])
    assert np.allclose(cohort.standard["age"], CORE["age"])


def test_one_9999_among_long_times(read):
    with pytest.raises(BclitError, match="missing_values: {os_days: .9999.}"):
        read(CORE.assign(os_days=[7000, 9999, *DAYS[2:]], os_status=VITAL))


def test_the_gdcs_visits_date_the_last_contact(read):
    names = pd.DataFrame({"cases.submitter_id": CORE["patient"]})
    clinical = names.assign(
        days_to_death=DAYS.where(DEAD), vital_status=VITAL, days_to_last_follow_up=DAYS // 2
    )
    visits = [names.assign(**{"follow_ups.days_to_follow_up": DAYS // n}) for n in (9, 1, 3)]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, table in {"clinical.tsv": clinical, "follow_up.tsv": pd.concat(visits)}.items():
            archive.writestr(name, table.to_csv(sep="\t", index=False, na_rep="'--"))
    check(read({"cart.zip": buffer.getvalue()}))


def test_redcaps_form_for_a_relapse_gives_no_predictor(read):
    form = CORE[["patient"]].assign(redcap_repeat_instrument="recurrence", er=SIZES % 2)
    assert list(read(pd.concat([PLAIN, form])).clinical) == ["age"]


def test_seers_headings_and_semicolons_inside_values(read):
    columns = {
        "CS tumor size (2004-2015)": SIZES,
        "Grade Recode (thru 2017)": ["Well differentiated; Grade I", "Poorly; Grade III"] * 30,
        "Survival months": MONTHS,
        "Vital status recode (study cutoff used)": VITAL,
    }
    check(cohort := read(CORE.assign(**columns)))
    assert list(cohort.standard["size_mm"]) == list(SIZES)
    assert list(cohort.standard["grade"]) == [1, 3] * 30


@pytest.mark.parametrize(
    "heading",
    ["{}_ReadsPerGene.out.tab", "C:\\bam\\{}_Aligned.sortedByCoord.out.bam", "{}.htseq.counts"],
)
def test_samples_named_by_their_files(read, heading):
    cohort = read({"p.csv": PLAIN, "x.csv": GENES.rename(columns=heading.format)})
    assert np.allclose(cohort.blocks["expression"], GENES.T)


def test_gct_that_describes_its_samples_with_affymetrix_assignments(read):
    batch = GENES[:1].set_axis(["batch"])
    table = pd.concat([batch, GENES.set_axis(list("1234"))]).to_csv(sep="\t", index_label="id")
    names = [f"NM_1 // {gene} // some protein // 1p" for gene in GENES.index]
    platform = pd.DataFrame({"ID": list("1234"), "gene_assignment": names})
    cohort = read({"p.csv": PLAIN, "x.gct": f"#1.3\n4\t60\t0\t1\n{table}", "GPL1.csv": platform})
    assert list(cohort.blocks["expression"]) == list("1234")
    assert np.allclose(cohort.by_symbol()[GENES.index], GENES.T)


def test_a_table_of_history_is_no_block(read, monkeypatch):
    monkeypatch.delenv("BCLIT_DATA", raising=False)  # With no gene table, any word may be a gene.
    history = CORE[["patient"]].assign(bmi=SIZES, smoker=SIZES % 2)
    assert not read({"p.csv": PLAIN, "general_history.csv": history}).blocks


def test_odd_tables(read):
    head, _, body = PLAIN.to_csv(index=False).partition("\n")
    check(read(f"{head}\nname,years,x,y\nCDE_ID:,CDE_ID:1,CDE_ID:2,CDE_ID:\n{body}"))
    check(read(PLAIN.drop(columns="patient")))
    twice = pd.concat([PLAIN, *(SIZES.rename("relapse_note") + n for n in (0, 1))], axis=1)
    score = pd.DataFrame({"score": GENES.iloc[0]}).to_csv()
    assert describe(read({"p.csv": twice, "images.csv": score}))["blocks"] == {"images": 1}


def test_outcomes_and_covariates_in_two_tables(read):
    phenotype = CORE.rename(columns={"patient": "sampleID"}).assign(size_mm=SIZES)[::-1]
    cohort = read({"b.csv": phenotype, "x.csv": GENES, "a.csv": PLAIN.drop(columns="age")})
    check(cohort)
    assert list(cohort.clinical["size_mm"]) == list(SIZES)
    assert list(cohort.blocks["expression"]) == list(GENES.index)


@pytest.mark.parametrize("key", ["Affy_GSM", "Tumour ID"])
def test_geo_with_a_follow_up_table_a_platform_and_replicates(read, key):
    titles = [*CORE["patient"], "P000repl", "P001 technical replicate 2"]
    accessions = [f"GSM{n + 100}" for n in range(len(titles))]
    values = GENES.iloc[:, [*range(SIZE), 5, 6]].set_axis(accessions, axis=1)
    series = (
        "!Series_title\tx\n" + "\t".join(["!Sample_title", *titles]) + "\n"
        + "\t".join(["!Sample_geo_accession", *accessions]) + "\n!series_matrix_table_begin\n"
        + values.set_axis(range(11, 15)).to_csv(sep="\t", index_label="ID_REF")
        + "!series_matrix_table_end\n"
    )  # fmt: skip
    columns = {"ID": range(11, 15), "GENE_SYMBOL": GENES.index, "GENE_NAME": "some receptor"}
    table = pd.DataFrame(columns).to_csv(sep="\t", index=False)
    platform = f"^PLATFORM = GPL1\n!platform_table_begin\n{table}!platform_table_end\n"
    names = accessions[:SIZE] if key == "Affy_GSM" else titles[:SIZE]
    follow_up = PLAIN.drop(columns="patient").assign(**{key: names})
    cohort = read({"GPL1.txt": platform, "s.txt": series, "extra.csv": follow_up})
    check(cohort)
    assert np.allclose(cohort.by_symbol()[GENES.index], GENES.T)
    rows = PLAIN.iloc[[*range(SIZE), 0, 1], 1:]
    facts = "".join(
        "\t".join(["!Sample_characteristics_ch1", *(f"{c}: {v}" for v in rows[c])]) + "\n"
        for c in rows
    )
    check(read({"s.txt": series.replace("!series_m", facts + "!series_m", 1)}))


def test_counts_from_counting_tools(read):
    counts = pd.DataFrame(rng.poisson(200, (5000, SIZE)), columns=GENES.columns)
    counts.index = pd.Index([f"ENSG{n:011d}.3" for n in range(5000)], name="Geneid")
    table = pd.concat([counts, counts[:2].set_axis(["__no_feature", "N_unmapped"]) * 999])
    table = table.rename(columns="/data/run 1/{}.sorted.bam".format).rename_axis("Geneid")
    table.insert(0, "Chr", "chr1;chr1")
    table.insert(1, "Length", range(5002))
    text = "# Program:featureCounts v2\n" + table.to_csv(sep="\t")
    cohort = read({"p.csv": PLAIN, "out.txt": text})
    assert np.allclose(cohort.blocks["expression"].T, np.log2(1 + 1e6 * counts / counts.sum()))
    assert re.search("0 of 5,000 features have a known gene.*probes", " ".join(cohort.notes))
    names = "Gene name,Gene stable ID\nESR1,ENSG00000000007\nMYB,ENSG00000000009\n"
    cohort = read({"p.csv": PLAIN, "out.txt": text, "biomart.csv": names})
    assert cohort.symbols == {"ENSG00000000007.3": "ESR1", "ENSG00000000009.3": "MYB"}


@pytest.mark.parametrize(("logged", "stray"), [(True, 999), (True, -999), (False, -99)])
def test_a_stray_value_does_not_decide_the_scale(read, logged, stray):
    genes = GENES.copy() if logged else 2**GENES - 1
    genes.iloc[0, 0] = stray
    with pytest.raises(BclitError, match=f"{stray}, unlike the rest") as stop:
        read({"p.csv": PLAIN, "genes.csv": genes})
    line = re.search(r"missing_values: \{.*\}", str(stop.value))[0]
    block = read({"p.csv": PLAIN, "genes.csv": genes}, line).blocks["expression"]
    assert np.allclose(block[1:], GENES.T[1:])


def test_a_wide_table_is_judged_by_all_its_rows(read):
    genes = pd.DataFrame(rng.normal(8, 1, (SIZE, 40)).round(2)).add_prefix("g")
    genes.iloc[:25, [0, 20]] = 0
    genes = genes.rename(columns={"g9": "PGR"})
    cohort = read(pd.concat([PLAIN.assign(centre=SIZES), genes], axis=1).drop(columns="patient"))
    assert np.allclose(cohort.blocks["expression"], genes)
    assert list(cohort.clinical) == ["age"]


def test_nothing_rare_is_quoted(read):
    table = PLAIN.assign(os_status=["ran away", *VITAL[1:]], kind=["RARE", *"ab" * 29, "a"])
    cohort = read(table, "event_values: [Dead]\nlabel: kind")
    assert not re.search("ran away|RARE", describe_text(cohort) + str(describe(cohort)))


def test_parquet_without_its_library(read, monkeypatch):
    content = PLAIN.to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(BclitError, match=r"pip install .*\[parquet\]"):
        read({"p.parquet": content})


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("brca_tcga_pan_can_atlas_2018_clinical_data.tsv", (1084, 151, 0.8169)),
        ("gdc_2025_clinical.tsv", (620, 129, 0.6119)),
        ("gdc_old_clinical.tsv", (537, 177, 0.6283)),
        ("BRCA_clinicalMatrix", (1094, 151, 0.8198)),
        ("nationwidechildrens.org_clinical_patient_brca.txt", (1095, 104, 0.8017)),
    ],
)
def test_real_exports(read, data_folder, name, figures):
    if not (path := data_folder.parent / "inputs/real" / name).is_file():
        pytest.skip("needs the real exports")
    found = describe(read({name: path.read_bytes()}))
    assert (found["patients"], found["events"], round(found["survival_5y"], 4)) == figures
    assert not re.search("(?i)free|neoplasm.*status|nte_|metastatic", str(found["clinical"]))
