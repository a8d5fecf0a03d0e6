title: Five kinds of data, one prognosis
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
  women:
    claim: All five kinds of data exist for 578 women.
    where: Table 3
    published: 578
    reproduced: {measure: Women in the shared table, within: 0}
    holds: This is a head count, not a conclusion about other patients.
  short_survivors:
    claim: Those followed for under five years (445 in the paper) were short-term survivors.
    where: Table 3
    published: 445
    headline:
      claim: The women labelled as short-term survivors (445 of the paper's 578) survived for less than five years.
      measure: Share of those so labelled who are known to have had the event (in the paper, death)
      percent: true
      caveat: The others were alive when last seen, and had simply not been followed for long enough.
    reproduced: {measure: Women followed for less than the horizon, within: 0}
    holds: {measure: Share of them who had the event, at_least: 0.9}
  long_survivors:
    claim: Only those followed for five years (133 in the paper) were long-term survivors.
    where: Table 3
    published: 133
    reproduced: {measure: Women followed to the horizon, within: 0}
    holds: This is the other side of the claim about short-term survivors, and is judged there.
  accuracy:
    claim: ELMBoost tells long from short survival with 85% accuracy.
    where: Abstract and Table 5
    published: 0.85
    headline:
      claim: The paper's best model tells who will live for five years with 85% accuracy.
      measure: Chance of rightly saying which of two new patients fares worse (a coin gets 50%)
      percent: true
      caveat: We rebuilt the measurements from public sources, so they are not exactly the paper's.
    <<: &inputs
      differs: we have Sun's feature table and our own machines, and must guess how events were coded
      corrected_differs: our unselected blocks have far fewer genes and methylation sites than the paper's, and other image features
    changed: &concordance After a run, we moved the corrected test from weighted five-year scores, which TCGA's follow-up cannot support, to concordance, with the same limit.
    reproduced: {measure: Accuracy, within: 0.05}
    # The row's sensitivity and specificity average 0.79, and a score that can be cut to give a
    # balanced accuracy ranks patients at least about as well. Plain accuracy would reward guessing.
    holds: {measure: Uno's C, at_least: 0.74}
  elmbj:
    claim: ELMBJ scores as in its row of Table 5, with an AUC of 0.83.
    where: Table 5
    published: 0.83
    <<: *inputs
    reproduced: &row {measure: Mean distance from the row without its hazard ratio, at_most: 0.05}
    changed: &distance >-
      After a run, we moved the corrected test from weighted five-year scores, which TCGA's follow-up
      cannot support, to concordance, and the row's from its mean gap, in which opposite errors
      cancelled, to its mean distance. The limits stayed.
    holds: {measure: Uno's C, at_least: 0.78}
  elmbjen:
    claim: ELMBJEN scores as in its row of Table 5, with an AUC of 0.835.
    where: Table 5
    published: 0.835
    <<: *inputs
    reproduced: *row
    changed: *distance
    holds: {measure: Uno's C, at_least: 0.785}
  elmcox:
    claim: ELMCox scores as in its row of Table 5, with an AUC of 0.84.
    where: Table 5
    published: 0.84
    <<: *inputs
    reproduced: *row
    changed: *distance
    holds: {measure: Uno's C, at_least: 0.79}
  elmcoxen:
    claim: ELMCoxEN scores as in its row of Table 5, with an AUC of 0.85.
    where: Table 5
    published: 0.85
    <<: *inputs
    reproduced: *row
    changed: *distance
    holds: {measure: Uno's C, at_least: 0.8}
  elmcoxboost:
    claim: ELMCoxBoost scores as in its row of Table 5, with an AUC of 0.84.
    where: Table 5
    published: 0.84
    <<: *inputs
    reproduced: *row
    changed: *distance
    holds: {measure: Uno's C, at_least: 0.79}
  elmboost:
    claim: ELMBoost scores as in its row of Table 5, with an AUC of 0.85.
    where: Table 5
    published: 0.85
    <<: *inputs
    reproduced: *row
    changed: *distance
    holds: {measure: Uno's C, at_least: 0.8}
  boost_is_best:
    claim: ELMBoost is the best of the six machines.
    where: Section 4.4
    published: AUC 0.85, level with ELMCoxEN
    <<: *inputs
    changed: After a run, we widened the first margin to allow the tie in the paper's own table.
    reproduced: {measure: Lead in AUC over the best of the other five, at_least: -0.005}
    holds: {measure: Lead in Uno's C over the best of the other five, above: 0}
  ensembles:
    claim: The two ensembles beat their single machines.
    where: Section 4.4
    published: 0.0075
    <<: *inputs
    reproduced: {measure: Mean gain in AUC, above: 0}
    holds: {measure: Mean gain in Uno's C, above: 0}
  beat_baselines:
    claim: The machines beat the baselines by about five points.
    where: Section 4.4, ELMBoost against GPMKL
    published: 0.05
    headline:
      claim: The paper's models predict better than older methods.
      measure: Lead of its best model over the best older one, in concordance (the paper reports 0.05 in AUC)
    <<: *inputs
    changed: *concordance
    reproduced: {measure: Lead of ELMBoost in AUC over the best baseline, at_least: 0.025}
    holds: {measure: Lead of ELMBoost in Uno's C over the best baseline, at_least: 0.025}
  concordance:
    claim: ELMBoost ranks survival times with a concordance of 0.64.
    where: Table 5
    published: 0.64
    <<: *inputs
    reproduced: {measure: Harrell's C, within: 0.05}
    holds: {measure: Uno's C, at_least: 0.59}
  risk_groups:
    claim: ELMBoost's low-risk group has a twentieth of the hazard of its high-risk group.
    where: Table 5 and Figure 8
    published: 0.05
    <<: *inputs
    reproduced: {measure: Hazard ratio, at_least: 0.025, at_most: 0.1}
    holds: {measure: Hazard ratio, at_most: 0.5}
  images_add:
    claim: Images add information to the molecular data.
    where: Section 2.1
    published: no figure given
    headline:
      claim: Microscope images add to what the molecular tests can tell.
      measure: Gain in the chance of rightly saying which of two women fares worse (C-index)
    <<: *inputs
    reproduced: {measure: Gain in AUC from the images, above: 0}
    holds: {measure: Gain in Uno's C from the images, above: 0}
  protein_over_copies:
    claim: Protein has far more bearing on survival than copy number.
    where: Section 3.4.1
    published: no figure given
    <<: *inputs
    changed: We added this claim when its scores were already known.
    reproduced: {measure: "AUC, protein alone minus copy number alone", above: 0}
    holds: {measure: "Uno's C, protein alone minus copy number alone", above: 0}
