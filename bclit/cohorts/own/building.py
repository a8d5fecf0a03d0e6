"""A user's tables and settings -> a validated cohort."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from bclit.cohorts.assemble import assemble
from bclit.cohorts.catalogue import NAMES
from bclit.cohorts.cohort import Cohort, endpoint_named
from bclit.cohorts.own import covariates, features, geo
from bclit.cohorts.own.baseline import ALSO_GENES, standardised
from bclit.cohorts.own.blocks import read_block
from bclit.cohorts.own.files import check_limit
from bclit.cohorts.own.headings import ENDPOINTS, endpoint_of, unit_in_name
from bclit.cohorts.own.identifiers import by_patient, identifiers, one_sample_each
from bclit.cohorts.own.outcomes import check_exclusions, read_follow_up
from bclit.cohorts.own.pairs import find_endpoints, patients_with
from bclit.cohorts.own.settings import Block, Endpoint, Settings, checked
from bclit.cohorts.own.statuses import FATAL, kind_of, kinds_in
from bclit.cohorts.own.tables import ROW_ID, Table, from_frame
from bclit.cohorts.own.values import categories, examples, snake
from bclit.cohorts.subgroups import require_patients, subgroup, usable
from bclit.errors import BclitError


def from_frames(
    clinical: pd.DataFrame,
    blocks: Mapping[str, pd.DataFrame] | None = None,
    *,
    block_options: Mapping[str, Mapping[str, str]] | None = None,
    **settings: Any,
) -> Cohort:
    """Make a cohort from DataFrames, checked and tidied as a cohort file's tables are.

    Parameters
    ----------
    clinical : DataFrame
        One row for each patient, identified by the column that ``id`` names or else by the index.
    blocks : mapping of str to DataFrame, optional
        Feature tables by name, with patients in rows or in columns.
    block_options : mapping, optional
        For a block's name, what a cohort file could say of it, such as its ``transform``.
    **settings : dict
        The other keys of a cohort file, such as ``time``, ``event`` and ``covariates``.

    Returns
    -------
    Cohort
        The patients, with the reasons for which any were left out.

    Examples
    --------
    >>> table = pd.DataFrame({"months": [8, 60, 95], "status": ["Dead", "Alive", "Dead"]})
    >>> from_frames(table.assign(age=[71, 48, 55]), time="months", event="status")
    <Cohort 'own': 3 patients, 2 events (death), 1 clinical>
    """
    options = checked(Settings, {**settings, "blocks": block_options}, "from_frames")
    frames = {name.lower(): frame for name, frame in (blocks or {}).items()}
    if not options.id and isinstance(clinical, pd.DataFrame):
        options = replace(options, id=str(clinical.index.name or "id"))
        if clinical.index.equals(pd.RangeIndex(len(clinical))):
            # Patients are known only by their row numbers, so the blocks' row numbers count too.
            frames = {name: pd.DataFrame(f).rename_axis(ROW_ID) for name, f in frames.items()}
            options = replace(options, id=ROW_ID)
        clinical = clinical.rename_axis(options.id)
    tables = {name: from_frame(f"the {name} table", frame) for name, frame in frames.items()}
    return build(options, [from_frame("the clinical table", clinical)], tables, [])


def patient_table(
    settings: Settings,
    tables: list[Table],
    blocks: dict[str, Table],
    excluded: dict[str, int],
    notes: list[str],
) -> tuple[Table, pd.Series]:
    """The clinical tables as one, indexed by patient; and what the blocks call each patient."""
    tables = [replace(table, missing=settings.missing_values) for table in tables]
    first = tables[0]
    check_limit(first.name, "patients", len(first.cells))
    column = settings.id or (geo.ID if first.is_geo else "")
    if not column:
        repeats = any(first.rows(c).dropna().duplicated().any() for c in identifiers(first)[:1])
        if repeats or len({table.name for table in (*tables, *blocks.values())}) > 1:
            raise BclitError("Name the column that identifies patients, as in id: patient.")
        for table in (first, *blocks.values()):
            table.cells[column := ROW_ID] = range(1, len(table.cells) + 1)
        tables = [replace(first)]
    sample = settings.sample or (geo.ID if any(table.is_geo for table in tables) else "")
    table = by_patient(tables, column, sample, excluded, notes)
    if not sample:
        return table, table.cells.index.unique().to_series()
    for name in settings.columns:
        table.text(name)  # A patient's samples must agree on her outcome.
    table = one_sample_each(table, sample, list(blocks.values()), notes)
    return table, table.text(sample).dropna().astype(object).rename(table.find(sample))


def build(
    settings: Settings,
    tables: list[Table],
    blocks: dict[str, Table],
    notes: list[str],
    platform: Table | None = None,
    selected: str = "",
) -> Cohort:
    """The cohort that the settings describe, followed to the ``selected`` endpoint if given."""
    excluded: dict[str, int] = {}
    table, known = patient_table(settings, tables, blocks, excluded, notes)
    settings = _followed_to(settings, table, selected)
    for name in (key for key, _ in settings.missing_values if key not in ("*", *blocks)):
        table.find(name)
    named = [name for e in (settings, *settings.endpoints.values()) for name in e.columns]
    measured = {table.find(name) for name in (*named, settings.label) if name}
    reserved = {str(table.cells.index.name), str(known.name), *measured}
    outcomes, competing = _outcomes(table, settings, notes)
    backwards = outcomes.get("time", pd.Series(0, outcomes.index)) < 0
    excluded["negative time"] = int(backwards.sum())
    outcomes = outcomes[~backwards]
    table = replace(table, cells=table.cells[table.cells.index.isin(outcomes.index)])
    known = known[known.index.isin(outcomes.index)]
    require_patients(len(outcomes), excluded, table.name)
    endpoints = {}
    for name, endpoint in settings.endpoints.items():
        other, competing[name] = read_follow_up(table, endpoint, name, notes)
        endpoints[name] = other.assign(time=other["time"].where(other["time"] >= 0))
    inside = {t.name for t in tables if not t.is_geo} & {b.name for b in blocks.values()}
    spared = reserved | (ALSO_GENES - {*(settings.covariates or ())} if inside else set())
    clinical, treatments, _ = covariates.read_covariates(table, settings, spared, outcomes, notes)
    frames, symbols = {}, {}
    for name, source in blocks.items():
        options, source = settings.blocks.get(name, Block()), replace(source, missing=table.missing)
        frame, genes = read_block(name, source, options, known, notes)
        taken = {*reserved, *(clinical if source.name in inside else ())}
        frame, gene_of = features.tidy_features(name, frame, genes, outcomes, taken, notes)
        frames[name] = features.on_log_scale(name, frame, options, notes)
        if name == "expression":
            symbols = features.gene_symbols(gene_of, platform, notes)
        if "event" in outcomes:
            kept = outcomes.index.to_series().isin(frame.index)
            cause = f"{source.name} has no values"
            check_exclusions(outcomes["event"], kept, settings, cause, "Check its identifiers")
    facts = covariates.read_annotations(table, settings, measured, {*spared, *clinical}, outcomes)
    if "time" in outcomes and (outcomes["time"] == 0).any():
        notes.append("Patients whose follow-up time is zero are kept.")
    cohort = assemble(
        "your own patients",
        clinical,
        {settings.endpoint or "event": outcomes} | endpoints,
        frames,
        *notes,
        # A built-in name would pass a user's patients off as a paper's.
        name=f"own {settings.name}" if settings.name in NAMES else settings.name or "own",
        competing_times={name: times for name, times in competing.items() if times.count()},
        treatments=tuple(treatments),
        standard=standardised(clinical),
        annotations=facts,
        symbols=symbols,
        excluded=excluded,
        public=settings.private == "false",
    )
    return subgroup(usable(cohort, table.name, "Check event and event_values"), settings.where)


def _followed_to(settings: Settings, table: Table, selected: str) -> Settings:
    """The settings with the selected endpoint as the outcome, and the others under endpoints."""
    own = Endpoint(**{item.name: getattr(settings, item.name) for item in fields(Endpoint)})
    endpoints = dict(settings.endpoints)
    for name, other in endpoints.items():
        if not (other.time_unit or any(map(unit_in_name, other.time))):
            endpoints[name] = replace(other, time_unit=own.time_unit)
    wanted = selected or settings.endpoint
    if own.columns:
        # Where `endpoint` selects one of the others, this one is named after its heading.
        names = (settings.endpoint, _name_of(own, table, bool(settings.endpoint)), "event")
        free = (name for name in names if name and snake(name) not in map(snake, endpoints))
        endpoints = {next(free, "main"): own} | endpoints
    elif settings.study and not settings.label:
        usual = {n: e for n, e in find_endpoints(table).items() if any(map(unit_in_name, e.time))}
        # Only the first may stop the reading, since nobody asked for the others.
        first = {n: replace(own, time=e.time, event=e.event) for n, e in list(usual.items())[:1]}
        others = {n: e for n, e in usual.items() if n not in first and patients_with(table, e, n)}
        endpoints = first | others | endpoints
    if not (endpoints or selected):
        return settings
    chosen = endpoint_named(wanted or next(iter(endpoints)), list(endpoints), settings.name)
    return replace(settings, **vars(endpoints.pop(chosen)), endpoint=chosen, endpoints=endpoints)


def _name_of(own: Endpoint, table: Table, displaced: bool) -> str:
    """The endpoint that the event's heading names, or a lone time's, or the event's values.

    Deaths of several causes mean any death only where another endpoint has ``displaced`` this one.
    """
    times = [c for c in (*own.first_of, *own.time, *own.end) if endpoint_of(c) != "last contact"]
    names = map(endpoint_of, [own.event, *times[: len(times) == 1]])
    name = next((name for name in names if name in ENDPOINTS), "")
    held = set(kinds_in(table, own.event).values()) - {"well", "alive"} if own.event else set()
    if not name and (held == {"death"} or (displaced and held and held <= FATAL)):
        name = "death"
    if {kind_of(value, own.event) for value in own.event_values} == {"cancer death"}:
        return "cancer death"
    return "" if name == "death" and (own.competing_values or own.censored_values) else name


def _outcomes(
    table: Table, settings: Settings, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    outcomes, competing = pd.DataFrame(index=table.cells.index.unique()), {}
    if name := settings.columns and settings.endpoint:
        outcomes, competing[name] = read_follow_up(table, settings, name, notes)
    elif not settings.label:
        raise BclitError(
            f"Name the outcome in {table.name}: fill in the cohort file's lines time and event "
            "(or label, for classes without follow-up) with the headings of those columns."
        )
    if settings.label:
        label = categories(table.text(settings.label))
        if label.nunique() > min(covariates.MOST_LEVELS, max(2, label.count() / 2)):
            raise BclitError(
                f"{table.where(settings.label)} has {label.nunique()} different values, such as "
                f"{examples(label.dropna())}. A label needs a few classes."
            )
        outcomes = outcomes.assign(label=label)
    return outcomes, competing
