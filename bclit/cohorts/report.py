"""What was read, for people and for scripts."""

import textwrap
from typing import Any

import pandas as pd

from bclit.cohorts.cohort import PER_YEAR, Cohort
from bclit.cohorts.own.leaks import FEWEST


def describe(cohort: Cohort) -> dict[str, Any]:
    """Summarise a cohort as ``bclit cohort --json`` does, with no patient's identifier or row.

    Parameters
    ----------
    cohort : Cohort
        A loaded cohort.

    Returns
    -------
    dict
        Among its keys are ``patients``, ``events``, ``competing_events``, ``blocks`` and
        ``excluded``. ``survival_5y`` is the Kaplan-Meier estimate, with competing events censored,
        or None if follow-up ends before five years. ``median_follow_up`` is the reverse
        Kaplan-Meier estimate, in years.

    Examples
    --------
    >>> from bclit.cohorts import load
    >>> describe(load("rotterdam").with_endpoint("relapse"))["competing_events"]
    195
    """
    summary: dict[str, Any] = {"name": cohort.name, "title": cohort.title, "patients": len(cohort)}
    summary |= dict.fromkeys(["endpoint", "events", "survival_5y", "median_follow_up"])
    if cohort.has_follow_up:
        # Imported here, since it takes longer than loading a cohort.
        from sksurv.nonparametric import kaplan_meier_estimator

        time, event = cohort.y["time"], cohort.y["event"]
        times, survival = kaplan_meier_estimator(event, time)
        half_followed = times[kaplan_meier_estimator(~event, time)[1] <= 0.5]
        summary |= {"endpoint": cohort.endpoint, "events": int(event.sum())}
        # Follow-up that was cut at 1,825 days counts as five years.
        if times[-1] * PER_YEAR["days"] > 1824.5 or survival[-1] == 0:
            summary["survival_5y"] = float(survival[times <= 5].min(initial=1))
        if half_followed.size:
            summary["median_follow_up"] = float(half_followed[0])
    labels = cohort.outcomes.get("label")
    classes = pd.Series(dtype=int) if labels is None else labels.value_counts(sort=False)
    if not cohort.public and (rare := classes < FEWEST).any():
        classes = pd.concat([classes[~rare], pd.Series({"rarer classes": classes[rare].sum()})])
    competing = cohort.competing_times.get(cohort.endpoint)
    return summary | {
        "labels": classes.to_dict(),
        "endpoints": {name: int(table["event"].sum()) for name, table in cohort.endpoints.items()},
        "competing_event": cohort.competing_event,
        "competing_events": 0 if competing is None else int(competing.count()),
        "clinical": list(cohort.clinical),
        "treatments": list(cohort.treatments),
        "blocks": {name: block.shape[1] for name, block in cohort.blocks.items()},
        "genes": len(set(cohort.symbols.values())),
        "excluded": cohort.excluded,
        "notes": list(cohort.notes),
        "stands_in_for": cohort.stands_in_for,
        "checksums": cohort.checksums,
    }


def describe_text(cohort: Cohort) -> str:
    """Summarise a cohort as ``bclit cohort`` does.

    Parameters
    ----------
    cohort : Cohort
        A loaded cohort.

    Returns
    -------
    str
        The summary of :func:`describe`, laid out for a terminal.
    """
    summary = describe(cohort)
    survival, follow_up = summary["survival_5y"], summary["median_follow_up"]
    rows = {"Patients": f"{len(cohort):,}"}
    if cohort.has_follow_up:
        rows |= {
            "Events": f"{summary['events']:,} ({cohort.endpoint})",
            "Competing events": f"{summary['competing_events']:,} ({cohort.competing_event})"
            if cohort.competing_event
            else "",
            "Follow-up": f"up to {cohort.outcomes['time'].max():.1f} years"
            + ("" if follow_up is None else f", median {follow_up:.1f}"),
            "Five-year survival": "follow-up is shorter" if survival is None else f"{survival:.1%}",
        }
    others = {name: f"{count:,}" for name, count in summary["endpoints"].items()}
    for name, times in cohort.competing_times.items():
        if name in others:
            others[name] += f", and {times.count():,} competing ({times.name})"
    rows |= {
        "Labels": _counts(summary["labels"]),
        "Other endpoints": "; ".join(f"{name}: {counts}" for name, counts in others.items()),
        "Clinical": ", ".join(summary["clinical"]) or "none",
        "Treatments": ", ".join(summary["treatments"]),
        "Features by block": _counts(summary["blocks"]) or "none",
        "Excluded": _counts(cohort.excluded) or "nobody",
    }
    lines = [(f"{heading:<20}", text) for heading, text in rows.items() if text]
    lines += [("- ", note) for note in cohort.notes]
    wrapped = (
        textwrap.fill(text, 100, initial_indent=lead, subsequent_indent=" " * len(lead))
        for lead, text in lines
    )
    return "\n".join([f"{cohort.name}: {cohort.title}", *wrapped])


def _counts(counts: dict[str, int]) -> str:
    return "; ".join(f"{name}: {count:,}" for name, count in counts.items())
