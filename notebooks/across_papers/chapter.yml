title: Across the papers
paper: false
cohort: metabric491
stand_in: gse1992
also: [nki319, mainz, vdx, transbig, uppsala, hatzis, nki, tcga_expression, scanb, scanb_expression,
  transbig307, gse1992, gse4335, nki70, gse7390, metabric, vantveer, tcga, tcga_gpmkl, rotterdam]
needs: {follow_up: true, clinical: true}
page_needs:
  league: {blocks: [expression]}
  random_genes: {blocks: [expression]}
  agreement: {blocks: [expression]}
slow: [league]

profiles:
  smoke:
    cohort_names: [nki319, mainz, gse1992]
    folds: 2
    repeats: 1
    trees: 10
    boosting_rounds: 5
    most_genes: 100
    random_lists: 20
    halvings: 2
    training_sizes: [40]
    quick: true
  paper: {repeats: 20, trees: 1000, boosting_rounds: 100, halvings: 50}

# No paper makes these claims, so none can be reproduced. They are the questions that we set.
claims:
  learning_adds:
    claim: A forest or boosted trees get usefully more (0.03) from the clinical record than a regression does.
    where: Our question
    published: &none no figure given
    headline:
      claim: Flexible models get usefully more from the clinical record than a regression does.
      measure: Gain in the share of pairs of patients put in the right order
    reproduced: &ours No paper makes this claim.
    holds: {measure: Pooled gain in Uno's C of the better of the two, at_least: 0.03}
  genes_add:
    claim: Three genes add to the clinical record, in a hospital that the model has not seen.
    where: Our question
    published: *none
    headline:
      claim: Genes add to the clinical record, in a hospital that the model has not seen.
      measure: Gain in the share of pairs of patients put in the right order
    reproduced: *ours
    holds: &any_gain {measure: Pooled gain in Uno's C, above: 0}
  papers_beat_clinic:
    claim: At least one paper's method ranks patients better than clinical data alone.
    where: Our question
    published: *none
    headline:
      claim: At least one paper's method predicts relapse better than the clinical record alone.
      measure: Gain in the share of pairs of patients put in the right order
    reproduced: *ours
    holds: {measure: Pooled gain in Uno's C of the best method, above: 0}
    changed: &stricter The margin is older than the clinical model and the pooling, which we made stricter after a first run.
  blend_gain:
    claim: Our blend beats clinical data alone by 0.03, in cohorts that did not shape it.
    where: Our aim
    published: *none
    reproduced: *ours
    holds: &useful {measure: Pooled gain in Uno's C, at_least: 0.03}
    changed: *stricter
  blend_needs_genes:
    claim: The genes add to what the blend achieves without them.
    where: Our question
    published: *none
    reproduced: *ours
    holds: *any_gain
    changed: *stricter
  blend_matches_papers:
    claim: Our blend matches or beats every paper's method in every cohort.
    where: Our aim
    published: *none
    reproduced: *ours
    holds: {measure: Smallest lead in Uno's C, at_least: -0.01}
  beat_random:
    claim: The published gene lists beat random lists, given clinical data and proliferation.
    where: Our question
    published: *none
    headline:
      claim: The papers' lists of genes say more about outcome than genes picked at random.
      measure: Share of tests in which a list beats nearly all random lists
      percent: true
    reproduced: *ours
    holds: {measure: Share of tests in which a list beats 95% of random lists, at_least: 0.5}
  stable_lists:
    claim: At least one paper's method picks mostly the same genes from different patients.
    where: Our question
    published: *none
    reproduced: *ours
    holds: {measure: Pooled share of genes that two halves of a cohort agree on, above: 0.5}
    changed: The margin is older than the pooling by random effects, which replaced a plain mean after a first run.
  our_model_gain:
    claim: Our five-gene model beats the clinical record by 0.03, in hospitals that did not shape it.
    where: Our aim
    published: *none
    headline:
      claim: A model of our own, with genes, does usefully better than the clinical record.
      measure: Gain in the share of pairs of patients put in the right order
    reproduced: *ours
    holds: *useful
  blend_travels:
    claim: Fitted in other cohorts, our blend beats clinical data alone in a new one.
    where: Our question
    published: *none
    reproduced: *ours
    holds: *any_gain
    changed: *stricter
