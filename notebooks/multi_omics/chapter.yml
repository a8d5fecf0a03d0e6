title: Five kinds of data, one prognosis
authors: Dhillon and Singh (2020)
doi: 10.1049/iet-syb.2019.0087
slow: [corrected, twelve_models]
cohort: tcga_gpmkl
stand_in: gse7390
also: [tcga]
needs: {follow_up: true}
page_needs:
  preparation: &features {any_block: true}
  twelve_models: *features
  corrected: *features
  blocks: *features
league: {entrant: league.entrant, our_genes: league.our_genes}

profiles:
  smoke: {repeats: 2, members: 5, trees: 10, tiles: 1, deals: 1, folds: 2, simulations: 20}
  paper: {repeats: 20, members: 100, trees: 1000}

claims:
  concordance:
    claim: Five kinds of data together predict survival, with a C-index of 0.64 for the paper's best model, ELMBoost.
    where: Table 5
    published: 0.64
    headline: true
    <<: &inputs
      differs: we use Sun's table in place of the paper's own, we wrote the models ourselves, and we must guess which event they were trained to predict
      corrected_differs: the data that we rebuilt have partly different women, far fewer genes and methylation sites, and other image features
    changed: We first judged the corrected run by Uno's C-index up to five years. We now use the paper's own measure, Harrell's C-index over all follow-up, and have not changed the value that it must reach.
    reproduced: {measure: Harrell's C-index over all follow-up, within: 0.05}
    holds: {measure: Harrell's C-index over all follow-up, at_least: 0.59}
  women:
    claim: All five kinds of data exist for 578 women.
    where: Table 3
    published: 578
    reproduced: {measure: Number of women in the cohort, within: 0}
    holds: This only counts the paper's patients, so there is no conclusion to test.
  short_survivors:
    claim: The women labelled short-term survivors (445 in the paper) died within five years.
    where: Table 3
    published: 445
    reproduced: {measure: "Number of women whose follow-up ended before the horizon, whether or not they died", within: 0}
    holds: {measure: "Share of the women labelled short-term survivors who are known to have had the event (in the paper, death)", at_least: 0.9}
  long_survivors:
    claim: The other women (133 in the paper) were long-term survivors.
    where: Table 3
    published: 133
    reproduced: {measure: Number of women followed up to the horizon, within: 0}
    holds: The claim about short-term survivors already tests the paper's label, so we do not test it again here.
  accuracy:
    claim: ELMBoost tells long-term from short-term survivors with 85% accuracy.
    where: Abstract and Table 5
    published: 0.85
    <<: *inputs
    changed: &seven >-
      At first we judged whether the paper's accuracy and AUCs hold by comparing them with our
      corrected C-index. That was unfair, because the measures differ, so we now call them untested.
      A model's row of Table 5 now counts as reproduced only if our AUC is within 0.05 of the paper's,
      and the row's measures, leaving out the hazard ratio, are within 0.05 on average.
    reproduced: {measure: Accuracy for the paper's label, within: 0.05}
    holds: &needs_status >-
      The corrected run measures no accuracy or AUC, because too few of the paper's women were
      followed for five years. We judge the paper's C-index in a separate claim.
  elmbj:
    claim: ELMBJ performs as in its row of Table 5, with an AUC of 0.83.
    where: Table 5
    published: 0.83
    <<: &row
      <<: *inputs
      changed: *seven
      reproduced: {measure: AUC for the paper's label, within: 0.05}
      holds: *needs_status
  elmbjen:
    claim: ELMBJEN performs as in its row of Table 5, with an AUC of 0.835.
    where: Table 5
    published: 0.835
    <<: *row
  elmcox:
    claim: ELMCox performs as in its row of Table 5, with an AUC of 0.84.
    where: Table 5
    published: 0.84
    <<: *row
  elmcoxen:
    claim: ELMCoxEN performs as in its row of Table 5, with an AUC of 0.85.
    where: Table 5
    published: 0.85
    <<: *row
  elmcoxboost:
    claim: ELMCoxBoost performs as in its row of Table 5, with an AUC of 0.84.
    where: Table 5
    published: 0.84
    <<: *row
  elmboost:
    claim: ELMBoost performs as in its row of Table 5, with an AUC of 0.85.
    where: Table 5
    published: 0.85
    <<: *row
  boost_is_best:
    claim: ELMBoost is the best of the paper's six models.
    where: Section 4.4 and Table 5
    published: a tie with ELMCoxEN, both at an AUC of 0.85
    <<: *inputs
    changed: We first required ELMBoost to be ahead of all five. We now allow it to trail by 0.005, because it only ties with ELMCoxEN in the paper's own table.
    reproduced: {measure: ELMBoost's AUC minus that of the best of the other five, at_least: -0.005}
    holds: {measure: ELMBoost's C-index (Uno's) minus that of the best of the other five, above: 0}
  ensembles:
    claim: The two ensembles, ELMBJEN and ELMCoxEN, which each average many models, beat their single-model versions, ELMBJ and ELMCox (in the paper, by 0.0075 in AUC on average).
    where: Section 4.4 and Table 5
    published: 0.0075
    <<: *inputs
    reproduced: {measure: Mean gain in AUC of an ensemble over its single-model version, above: 0}
    holds: {measure: Mean gain in Uno's C-index of an ensemble over its single-model version, above: 0}
  beat_baselines:
    claim: The paper's best model beats the older methods, by about 0.05 in AUC.
    where: Section 4.4 and Table 5
    published: 0.05
    <<: *inputs
    changed: In the corrected run, we first compared ELMBoost with the older methods by the five-year AUC, but too few women were followed that long. We now use the C-index, and require ELMBoost to lead by the same 0.025 as before. In the paper, its C-index is 0.04 above the best older method's.
    reproduced: {measure: ELMBoost's AUC minus that of the best older method, at_least: 0.025}
    holds: {measure: ELMBoost's C-index (Uno's) minus that of the best older method, at_least: 0.025}
  risk_groups:
    claim: ELMBoost divides patients into a low-risk and a high-risk group that fare very differently (a hazard ratio of 0.05 in the paper).
    where: Table 5 and Figure 8
    published: 0.05
    <<: *inputs
    reproduced: {measure: Hazard ratio of the low-risk against the high-risk group, at_least: 0.025, at_most: 0.1}
    holds: {measure: Hazard ratio of the low-risk against the high-risk group, at_most: 0.5}
  images_add:
    claim: Microscope images add information to the molecular data.
    where: Section 2.1
    published: no number is given
    <<: *inputs
    reproduced: {measure: Gain in AUC from adding the images to the other blocks, above: 0}
    holds: {measure: Gain in Uno's C-index from adding the images to the other blocks, above: 0}
  protein_over_copies:
    claim: Protein has far more bearing on survival than copy number.
    where: Section 3.4.1
    published: no number is given
    <<: *inputs
    changed: We added the claim about protein when its results were already known. We later raised the lead that protein must have from 0 to 0.05, since any lead, however small, would otherwise have counted as "far more".
    reproduced: {measure: AUC from protein alone minus that from copy number alone, at_least: 0.05}
    holds: {measure: Uno's C-index from protein alone minus that from copy number alone, at_least: 0.05}
