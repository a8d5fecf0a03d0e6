"""A user's own files or DataFrames -> a cohort.

Only what is safe to get wrong is guessed. Anything else stops the reading with the line to add.

Tables
    UTF-8, UTF-16 and Windows' Western encoding are read, with any line ends. Titles, ``#`` lines,
    empty rows and a closing total are passed over. A Git LFS pointer, a cut file, a row with too
    many values, and ``1,234`` where nothing shows the decimal mark all need a mended file.
Patients
    Without ``id``, each row is a patient and nothing can be joined. Several rows are one patient
    if they agree in the columns in use; a blank disagrees with nothing. Identifiers match in spite
    of order, case, lost zeros, R's dots and ``X``, a ``_T`` suffix, or a counting tool's file
    paths. A TCGA barcode is preferred to a UUID. Normal tissue and later tumours are left out, and
    GEO's technical replicates count once. Of several samples, that in the most blocks is kept,
    then the first by name.
Outcomes
    Time and event are drafted as a pair, overall survival first, and a time to relapse never goes
    with a vital status. Events may be 0/1, yes/no or words; 1/2, or 0/1 under a heading such as
    "vital status", "CNSR" or "(0=yes, 1=no)", need ``event_values``. An endpoint without a name
    takes that of its headings.
    A time of zero is kept, and negative or missing ones are excluded. In a list of times, a value
    in the event's own makes an event, and the other patients are followed to the latest of the
    rest, which includes the visits in the GDC's ``follow_up.tsv``. Of the GDC's recurrences, the
    earliest counts. An event without its own time has no outcome. The longest follow-up may not
    pass 50 years; under 2, it needs ``short_follow_up`` or a unit in its heading. Exclusions are
    uneven if their odds differ threefold between those with and without the event, and their
    shares by over 10 points and three standard errors.
Competing events
    They are the values in ``competing_values``, the statuses that read as a death which is not the
    event, a time of death in a list of times, and the deaths of the endpoint ``death`` among those
    who had no event. A death after the longest follow-up for the event is not counted. A status
    that reads as a death from the cancer may imply a relapse, so the cohort file must list it.
Covariates
    A heading with an unknown word or a sign, such as ``age_at_death``, ``ER-`` or ``age > 50``, is
    no baseline variable, nor is a column that REDCap has only on forms for follow-up. Nor is one
    of which over 5% lies outside the plausible range (ages of 15 to 110, sizes up to 400, nodes up
    to 90, grades and stages up to 4), since that holds a registry's codes. Of several for one
    variable, a measurement is preferred to its classes, "positive nodes" to "nodes", and then the
    fullest is taken. A legend such as "(0=positive)" is followed in the standard variables. Ages in
    days become years, ``<0.5`` is 0.5, yes/no is 1/0, and infinities are missing.
    So are ``GX``, "equivocal" and words that fit no code; if those that fit none are over a tenth
    of a column, it stays as written. Codes for unknown, such as 9999 days, sizes of 990 to 999,
    nodes of 95 to 99 or grade 9, need ``missing_values``. Constant and collinear covariates are
    dropped. One restates the outcome if its values or its gaps correlate above 0.95 with the time,
    the event or a label (0.6 if it is named like an outcome), or if it only splits patients by
    their time.
Features
    Old gene symbols, and those that became dates, are restored. A repeated name is numbered, as
    ``ESR1 (2)``. Constants, a counting tool's summary rows, and features that copy the outcome or
    are named like one are dropped. Expression that stays above -1 and passes 100 cannot be
    logarithms, so it becomes log2(1 + value); whole counts of 5,000 genes or more are first made
    counts per million. A GEO series' characteristics become columns, and its matrix expression.
    Among a cBioPortal study's profiles within 5% of the largest, measured values beat z-scores.
"""
