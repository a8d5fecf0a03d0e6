# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From one survival tree to a forest
#
# Unless told otherwise, a Cox model assumes that each extra year of age, say, multiplies the hazard by the same amount in every patient.
# A tree assumes nothing of the kind: it sorts the patients into groups by asking yes-or-no questions.
# You will find a tree's first question by hand, see a large tree mistake chance for pattern, and cure that by averaging many trees, in ten lines of code.
# This lesson builds on {doc}`/notebooks/primers/cox` and {doc}`/notebooks/primers/judging`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years ahead at which we ask who has had the event (0.1 to 50)
forest_size: int = 100  # Trees in the forest that we grow by hand (50 to 2000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sksurv.compare import compare_survival
from sksurv.metrics import concordance_index_censored

from bclit import plots
from bclit.baselines import Cox
from bclit.forests import RandomSurvivalForest
from bclit.notebooks.primers import figures, lesson
from bclit.page import Page

page = Page("primers")
patients = lesson.load(page, cohort, lesson.with_variables, seed)
horizon = lesson.usable_horizon(page, patients.y, horizon)

# %% [markdown]
# We train on half of the patients and keep the rest for testing.
# In the Rotterdam data, `nodes` counts the lymph nodes with cancer, `size_class` is the tumour's size on a scale of 1 to 3, and `er_fmol` and `pr_fmol` are amounts of the {term}`oestrogen and progesterone receptors <ER>`.

# %%
X, y = patients.clinical, patients.y
X_train, X_test, y_train, y_test = train_test_split(
    X, y, test_size=0.5, stratify=y["event"], random_state=seed
)

# %% [markdown]
# ## Choosing a question by the log-rank statistic
#
# A question such as "is there cancer in more than three lymph nodes?" makes two groups, and is a good one if they fare differently.
# The {term}`log-rank test <Log-rank test>` measures that.
# If the groups were alike and one held a third of those at risk, it should get a third of the events.
# So at each time we subtract the group's expected number of events from its actual number.
# We add up these differences, square the sum, and divide by the variance of the sum.
# With $d_i$ events among $n_i$ patients at risk, of whom the "yes" group holds the share $p_i$,
#
# $$
# \chi^2 = \frac{\left(\text{its events} - \sum_i d_i p_i\right)^2}{\sum_i d_i p_i (1 - p_i) \frac{n_i - d_i}{n_i - 1}} .
# $$
#
# A value above 3.84 would arise by chance one time in twenty.


# %%
def log_rank(yes, y):
    _, step = np.unique(y["time"], return_inverse=True)
    events = np.bincount(step, y["event"])
    at_risk = np.bincount(step)[::-1].cumsum()[::-1]
    share = np.bincount(step, yes)[::-1].cumsum()[::-1] / at_risk

    surplus = y["event"][yes].sum() - (events * share).sum()
    tie_factor = (at_risk - events) / np.maximum(at_risk - 1, 1)
    return surplus**2 / (events * share * (1 - share) * tie_factor).sum()


# %% [markdown]
# A tree tries every *cut*, or threshold, of every variable that leaves enough patients on each side, and keeps the best.
# We check the winner's statistic against scikit-survival's test.

# %%
questions = pd.DataFrame(
    [
        (name, cut, log_rank(values > cut, y_train))
        for name, values in X_train.items()
        for cut in values.unique()
        if 5 <= (values > cut).sum() <= len(values) - 5
    ],
    columns=["variable", "cut", "score"],
)
best = questions.loc[questions.score.idxmax()]
yes = X_train[best.variable] > best.cut

np.testing.assert_allclose(best.score, compare_survival(y_train, yes)[0])

# %% tags=["remove-input"]
page.figure(
    "questions",
    figures.scores_of_cuts(questions),
    questions,
    "The log-rank statistic of every cut in the variables that split best, each in its own units. The star "
    "marks the question that the tree asks first.",
    alt="The log-rank statistic against the cut point, in a panel for each of the best variables.",
    patient_rows=True,
)
page.say(
    f"Of {len(questions):,} questions, the best is "
    + (f"about **{best.variable}**, and " if page.private else f"**{best.variable} > {best.cut:.3g}**, and ")
    +
    f"scikit-survival agrees on its log-rank statistic of {best.score:.1f}.",
    "Do not compare that with 3.84: the largest of many statistics is large even by chance.",
)

# %% [markdown]
# ## One tree
#
# Now do the same within each group, and within each of their groups.
# The final groups are the *leaves*, and a new patient gets the Kaplan-Meier curve of the leaf in which she lands.
# We leave that repetition to this book's library, bclit, whose `RandomSurvivalForest` gives a plain tree if we ask for one tree and no randomness.
# We judge it by the {term}`C-index`, the share of pairs of patients that it puts in the right order.


# %%
def tree(**settings):
    plain = {"bootstrap": False, "max_features": None, "random_state": seed}
    return RandomSurvivalForest(n_estimators=1, **plain | settings)


def risk(model, X):  # The chance of the event within `horizon` years.
    return 1 - model.predict_survival_function(X, times=[horizon])[:, 0]


def concordance(risks, y):
    return concordance_index_censored(y["event"], y["time"], risks)[0]


depths = [1, 2, 3, 4, 6, 8, 12, 16]
grown = {depth: tree(max_depth=depth).fit(X_train, y_train) for depth in depths}

# %% tags=["hide-input"]
by_depth = pd.DataFrame(
    [
        {"depth": depth, "tested on": part, "value": concordance(risk(model, rows), outcomes)}
        for depth, model in grown.items()
        for part, rows, outcomes in (
            ("test patients", X_test, y_test),
            ("training patients", X_train, y_train),
        )
    ]
)

# %% tags=["remove-input"]
page.figure(
    "tree_depth",
    plots.curves(
        by_depth,
        "depth",
        "Greatest depth of the tree (questions in a row)",
        "C-index (0 to 1)",
        hue="tested on",
    ),
    by_depth,
    "A deeper tree fits the training patients better. Only the line for test patients says "
    "whether it has learnt anything.",
    alt="The C-index on training and test patients against the depth of a single tree.",
)
deepest = by_depth[by_depth.depth == depths[-1]].set_index("tested on").value
page.say(
    f"The deepest tree has a C-index of {deepest['training patients']:.2f} on the training "
    f"patients and **{deepest['test patients']:.2f}** on the test patients."
)

# %% [markdown]
# That gap is {term}`overfitting <Overfitting>`.
# A leaf of a few patients mostly records their luck, and slightly different patients would give quite another tree.
#
# ## Many trees
#
# Errors that differ from tree to tree cancel when we average, so a {term}`random forest <Random forest>` makes its trees differ on purpose, in two ways.
# Each tree gets a *bootstrap sample*: as many patients as we have, drawn with replacement.
# And each question is chosen from only a few of the variables, drawn at random.

# %%
rng = np.random.default_rng(seed)
votes, samples = [], []
for number in range(forest_size):
    rows = rng.integers(len(y_train), size=len(y_train))
    one = tree(max_features="sqrt", min_samples_leaf=10, random_state=number)
    one.fit(X_train.iloc[rows], y_train[rows])
    votes.append(risk(one, X_test))
    samples.append(rows)

by_hand = np.mean(votes, axis=0)

# %% [markdown]
# Now we let the library grow a whole forest.
# It draws other random samples, so it cannot match ours digit for digit, but it should come close.
# In our own forest, `min_samples_leaf=10` counted a patient each time that she was drawn.
# The library counts her only once, so we give it `min_samples_leaf=6`, which gives leaves of about the same size.

# %%
forest = RandomSurvivalForest(300, min_samples_leaf=6, random_state=seed)
forest.fit(X_train, y_train)

theirs = risk(forest, X_test)
gap, gap_of_one_tree = np.abs(by_hand - theirs).mean(), np.abs(votes - theirs).mean()
assert gap < gap_of_one_tree / 2

# %% tags=["hide-input"]
sizes = sorted(
    {size for size in (1, 2, 3, 5, 10, 20, 50, 200, 500) if size < forest_size} | {forest_size}
)
cox = concordance(Cox().fit(X_train, y_train).predict(X_test), y_test)
library = concordance(theirs, y_test)
by_size = pd.DataFrame(
    [
        {"trees": size, "model": model, "value": value}
        for size in sizes
        for model, value in (
            ("our forest", concordance(np.mean(votes[:size], axis=0), y_test)),
            ("the library's 300 trees", library),
            ("Cox model", cox),
        )
    ]
)

# %% tags=["remove-input"]
page.figure(
    "forest_size",
    plots.curves(
        by_size,
        "trees",
        "Trees averaged (count)",
        "C-index on test patients (0 to 1)",
        hue="model",
        log_x=True,
    ),
    by_size,
    "Our forest's C-index as trees are added. More trees do not overfit, because they only "
    "steady the average. The flat lines are the library's forest and a Cox model.",
    alt="The test C-index against the number of trees, beside the library's forest and a Cox "
    "model.",
)
page.say(
    f"Our forest's risks differ from the library's by {100 * gap:.1f} percentage points on "
    f"average, while a single tree's differ from the library's by {100 * gap_of_one_tree:.1f}.",
    f"Our forest has a C-index of **{concordance(by_hand, y_test):.3f}**, the library's "
    f"{library:.3f}, and the Cox model {cox:.3f}.",
    "With only one split of the patients, a difference of 0.01 or so could be chance.",
)

# %% [markdown]
# ## What did the forest use?
#
# Nobody can read 300 trees, but we can experiment on them.
# Shuffle one column among the test patients, so that it says nothing, and see how far the C-index falls.
# This is {term}`permutation importance <Permutation importance>`.

# %%
intact = forest.score(X_test, y_test)
importance = {}
for name in X_test:
    shuffled = X_test.assign(**{name: rng.permutation(X_test[name])})
    importance[name] = intact - forest.score(shuffled, y_test)

# %% tags=["remove-input"]
falls = (
    pd.Series(importance, name="value")
    .sort_values(ascending=False)
    .rename_axis("variable")
    .reset_index()
)
page.figure(
    "importance",
    plots.bars(falls, "variable", "Fall in the C-index when the variable is shuffled"),
    falls,
    "A long bar means that the forest leans on that variable. A short one does not mean that it "
    "is irrelevant, since another variable may carry the same information.",
    alt="Bar chart of the permutation importance of each clinical variable.",
)

# %% [markdown]
# ## What to remember
#
# - A survival tree splits patients by the log-rank statistic, and predicts with the curve of a leaf.
# - One deep tree overfits. The average of many different ones does so far less.
# - A forest is flexible, which does not make it better: always set it beside a Cox model.
#
# Next, {doc}`/notebooks/primers/many_genes` goes from a few variables to thousands.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. A free test set.**
# The patients whom a bootstrap sample misses are {term}`out of bag <Out of bag>`, and can test that tree.
# `samples` holds the rows that each of our trees drew.
# Set `missed` to the share of training patients that a tree misses, on average.

# %% tags=["solution"]
missed = np.mean([1 - len(set(rows)) / len(rows) for rows in samples])
page.say(f"The share missed is {missed:.3f}.")

# %% [markdown] tags=["solution"]
# Each of $n$ draws misses a given patient with chance $1 - 1/n$, and $(1 - 1/n)^n$ is close to $1/e$, or 0.37.

# %% tags=["check"]
page.check(
    missed,
    np.mean([np.bincount(drawn, minlength=len(y_train)) == 0 for drawn in samples]),
    "Count the distinct rows in each sample; the rest were missed.",
    tolerance=0.01,
)

# %% [markdown] tags=["exercise"]
# **2. Testing on the training patients.**
# The library forest's `score` method gives its C-index, and its `oob_score_` is the C-index when each training patient is predicted only by the trees that missed her.
# Set `optimism` to its `score` on the training patients minus its `oob_score_`.
# Which of the two is nearer to `intact`, the C-index on test patients?

# %% tags=["solution"]
optimism = forest.score(X_train, y_train) - forest.oob_score_
page.say(
    f"On its training patients the C-index is too high by {optimism:.3f}.",
    f"It is {forest.oob_score_:.3f} out of bag,",
    f"and {intact:.3f} on test patients.",
)

# %% [markdown] tags=["solution"]
# Only the out-of-bag C-index estimates how the forest will do on new patients.

# %% tags=["check"]
page.check(
    optimism,
    concordance(forest.predict(X_train), y_train) - concordance(forest.oob_prediction_, y_train),
    "Subtract the out-of-bag score from the score on `X_train` and `y_train`.",
    tolerance=0.005,
)
