"""The built-in cohorts by name: what each is read from, and how."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bclit.cohorts import amsterdam, hatzis, metabric, older_patients, packaged, pooled, scanb, tcga
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import GENE_TABLE, NO_TABLE_NOTE
from bclit.cohorts.pins import can_fetch, sha256, verified
from bclit.cohorts.store import parsed


class Source(NamedTuple):
    """A cohort's reader, the pinned files that it needs and those that only name its genes."""

    read: Callable[[], Cohort]
    needs: tuple[str, ...] = ()
    gene_names: tuple[str, ...] = ()


_SYMBOLS = (GENE_TABLE,)
_NKI = (amsterdam.NKI_EXTRACT, amsterdam.NKI_TABLE, amsterdam.TEST_ARRAYS)
_VANTVEER = (
    amsterdam.VANTVEER_TABLE,
    amsterdam.TRAINING_ARRAYS,
    amsterdam.TEST_ARRAYS,
    amsterdam.CARRIER_ARRAYS,
)
_METABRIC = (metabric.PATIENTS, metabric.SAMPLES, metabric.EXTRACT)

SOURCES = {
    "nki": Source(amsterdam.nki, _NKI, _SYMBOLS),
    "nki295": Source(amsterdam.nki295, (amsterdam.NKI_TABLE,)),
    "nki319": Source(pooled.nki319, (pooled.SERIES, amsterdam.NKI_TABLE, amsterdam.NKI_EXTRACT)),
    "vantveer": Source(amsterdam.vantveer, _VANTVEER, _SYMBOLS),
    "metabric": Source(metabric.metabric, _METABRIC, _SYMBOLS),
    "metabric491": Source(metabric.metabric491, (*_METABRIC, metabric.RECEPTORS), _SYMBOLS),
    "tcga": Source(tcga.tcga, tcga.FIVE_BLOCK_FILES, _SYMBOLS),
    "tcga_expression": Source(tcga.tcga_expression, (tcga.CLINICAL, tcga.EXPRESSION), _SYMBOLS),
    "tcga_gpmkl": Source(tcga.tcga_gpmkl, (tcga.CLINICAL, tcga.COPY_NUMBER, *tcga.GPMKL.values())),
    "mainz": Source(pooled.mainz, (pooled.SERIES,)),
    "vdx": Source(pooled.vdx, (pooled.SERIES,)),
    "uppsala": Source(pooled.uppsala, (pooled.SERIES,)),
    "transbig": Source(pooled.transbig, (pooled.SERIES,)),
    "transbig307": Source(pooled.transbig307, (pooled.MAMMAPRINT,)),
    "hatzis": Source(hatzis.hatzis, (hatzis.EXTRACT, hatzis.PATIENTS, hatzis.PROBES), _SYMBOLS),
    "scanb": Source(scanb.scanb, (scanb.PATIENTS,)),
    "scanb_expression": Source(scanb.scanb_expression, (scanb.PATIENTS, scanb.EXTRACT), _SYMBOLS),
    **{
        f"older_{role}": Source(partial(older_patients.older, role), (file,))
        for role, file in older_patients.FILES.items()
    },
    "rotterdam": Source(packaged.rotterdam),
    "rott2": Source(packaged.rott2),
    "gbsg2": Source(packaged.gbsg2),
    "vdv": Source(packaged.vdv, (), (GENE_TABLE, amsterdam.TEST_ARRAYS)),
    "dbcd": Source(packaged.dbcd),
    "nki70": Source(packaged.nki70, (), _SYMBOLS),
    "gse1992": Source(packaged.gse1992, (), _SYMBOLS),
    "gse4335": Source(packaged.gse4335, (), _SYMBOLS),
    "gse7390": Source(packaged.gse7390),
}
NAMES = tuple(SOURCES)


def checksums(name: str) -> dict[str, str]:
    """Fetch and verify a built-in cohort's files, and give their SHA-256 by name."""
    source = SOURCES[name]
    found = verified(source.needs) | verified(filter(can_fetch, source.gene_names))
    if name in packaged.FILES:
        found[packaged.FILES[name]] = sha256(packaged.installed_file(name))
    return found


def load_built_in(name: str) -> Cohort:
    """A built-in cohort, parsed once and then read from the cache."""
    source, files = SOURCES[name], checksums(name)
    cohort = parsed(name, files, source.read)
    if source.gene_names and GENE_TABLE not in files:
        cohort = replace(cohort, notes=(*cohort.notes, NO_TABLE_NOTE))
    fields: dict[str, Any] = {"name": name, "source": name, "public": True}
    others = cohort.without_outcome and replace(cohort.without_outcome, **fields)
    return replace(cohort, checksums=files, without_outcome=others, **fields)
