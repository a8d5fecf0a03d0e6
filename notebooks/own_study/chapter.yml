title: Your own study
paper: false
cohort: rotterdam
stand_in: rotterdam
needs: {follow_up: true}
also: [older_development, older_validation]
examples: [example]
slow: [development]

profiles:
  smoke: {folds: 2, repeats: 1, resamples: 10, random_lists: 20}
  paper: {folds: 10, repeats: 20, resamples: 1000, random_lists: 2000}

# A value is reproduced if ours rounds to it. The margins for holding are round numbers: a model
# that orders 60% of pairs, is within a quarter of the truth, and errs by under 5 points of risk.
claims:
  basic_harrell_c:
    claim: The basic model ranks the German patients by risk, by Harrell's C-index.
    where: &where McLernon and others, five years in GBSG
    published: 0.652
    reproduced: &harrell {measure: Harrell's C-index, within: 0.0005}
    holds: &ranks {measure: Harrell's C-index, at_least: 0.6}
  basic_uno_c:
    claim: The basic model ranks the German patients by risk, by Uno's C-index.
    where: *where
    published: 0.635
    reproduced: &uno {measure: Uno's C-index, within: 0.0005}
    holds: &ranks_weighted {measure: Uno's C-index, at_least: 0.6}
  basic_observed_to_expected:
    claim: The basic model's risks are right on average.
    where: *where
    published: 1.017
    reproduced: &ratio {measure: Observed-to-expected ratio, within: 0.0005}
    holds: &level {measure: Observed-to-expected ratio, at_least: 0.8, at_most: 1.25}
  basic_slope:
    claim: The basic model's risks are neither too extreme nor too moderate.
    where: *where
    published: 1.056
    reproduced: &slope {measure: Calibration slope, within: 0.0005}
    holds: &spread {measure: Calibration slope, at_least: 0.8, at_most: 1.25}
  basic_ici:
    claim: The basic model's risks lie close to the observed ones.
    where: *where
    published: 0.03
    reproduced: &ici {measure: Mean calibration error (ICI), within: 0.005}
    holds: &close {measure: Mean calibration error (ICI), at_most: 0.05}
  basic_brier:
    claim: The basic model is more accurate than giving everyone the same risk.
    where: &earlier McLernon and others, 4.99 years in GBSG
    published: 0.225
    reproduced: &brier {measure: Brier score, within: 0.0005}
    holds: &useful {measure: Scaled Brier score, above: 0}
  pgr_harrell_c:
    claim: With PGR, the model ranks the German patients by risk, by Harrell's C-index.
    where: *where
    published: 0.675
    headline: true
    reproduced: *harrell
    holds: *ranks
  pgr_uno_c:
    claim: With PGR, the model ranks the German patients by risk, by Uno's C-index.
    where: *where
    published: 0.657
    reproduced: *uno
    holds: *ranks_weighted
  pgr_observed_to_expected:
    claim: With PGR, the risks are right on average.
    where: *where
    published: 0.994
    reproduced: *ratio
    holds: *level
  pgr_slope:
    claim: With PGR, the risks are neither too extreme nor too moderate.
    where: *where
    published: 1.144
    reproduced: *slope
    holds: *spread
  pgr_ici:
    claim: With PGR, the risks lie close to the observed ones.
    where: *where
    published: 0.02
    reproduced: *ici
    holds: *close
  pgr_brier:
    claim: With PGR, the model is more accurate than giving everyone the same risk.
    where: *earlier
    published: 0.217
    reproduced: *brier
    holds: *useful
  older_harrell_c:
    claim: With other deaths allowed for, the model ranks older women by their risk of relapse.
    where: &older van Geloven and others' companion code, five years in the validation cohort
    published: 0.71
    reproduced: {measure: Harrell's C-index, within: 0.005}
    holds: *ranks
  older_auc:
    claim: The model tells the older women who relapse within five years from those who do not.
    where: *older
    published: 0.71
    reproduced: {measure: AUC, within: 0.005}
    holds: {measure: AUC, at_least: 0.6}
  older_brier:
    claim: The risks predicted for the older women have a small mean squared error (Brier score).
    where: *older
    published: 0.09
    reproduced: {measure: Brier score, within: 0.005}
    holds: What counts as a small Brier score depends on how common the event is. The next claim uses the scaled Brier score, which allows for that.
  older_scaled_brier:
    claim: The model is more accurate than giving every older woman the same risk.
    where: *older
    published: 0.06
    reproduced: {measure: Scaled Brier score, within: 0.005}
    holds: *useful
  older_observed_to_expected:
    claim: The model's risks are too high on average for the older women of the validation cohort.
    where: *older
    published: 0.81
    reproduced: {measure: Observed-to-expected ratio, within: 0.005}
    holds: {measure: Observed-to-expected ratio, below: 1}
  older_net_benefit:
    claim: Treating the older women whose risk is above 20% is better than treating none.
    where: *older
    published: 0.014
    reproduced: {measure: Net benefit at 20%, within: 0.0005}
    holds: {measure: Net benefit at 20%, above: 0}
