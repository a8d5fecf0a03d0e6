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
  recipe: {blocks: [expression]}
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
    recipe_shuffles: 3
    manuscript_genes: 100
  paper: {repeats: 20, trees: 1000, boosting_rounds: 100, halvings: 50, recipe_shuffles: 1000}

# No paper makes these claims, so none can be reproduced. They are the questions that we set.
claims:
  learning_adds:
    claim: Machine learning (a forest or boosting) predicts usefully better from the clinical variables than a regression does.
    where: Our question
    published: &none no number is given
    headline: true
    reproduced: &ours No paper makes this claim.
    holds: {measure: Pooled gain in Uno's C-index from the better of the two methods, at_least: 0.03}
  genes_add:
    claim: Three genes improve the clinical model, in cohorts that it has not seen.
    where: Our question
    published: *none
    headline: true
    reproduced: *ours
    holds: &any_gain {measure: Pooled gain in Uno's C-index, above: 0}
    changed: We set aside a cohort that had chemotherapy before surgery, after seeing that the genes made predictions worse there. Counting it makes the gain less certain.
  papers_beat_clinic:
    claim: At least one paper's method ranks patients by their risk of relapse better than the clinical model does.
    where: Our question
    published: *none
    headline: true
    reproduced: *ours
    holds: {measure: Pooled gain in Uno's C-index of the best method, above: 0}
    changed: &stricter After a first run, we switched to a stronger clinical model, and replaced a plain mean over cohorts by a weighted one (random effects).
  blend_gain:
    claim: Our blend usefully beats the clinical model, in cohorts not used to design it.
    where: Our aim
    published: *none
    reproduced: *ours
    holds: &useful {measure: Pooled gain in Uno's C-index, at_least: 0.03}
    changed: *stricter
  blend_needs_genes:
    claim: Our blend does better with genes than without them.
    where: Our question
    published: *none
    reproduced: *ours
    holds: *any_gain
    changed: *stricter
  blend_matches_papers:
    claim: Our blend never trails a paper's method by more than 0.01, in any cohort.
    where: Our aim
    published: *none
    reproduced: *ours
    holds: {measure: Uno's C-index of the blend minus that of the best of the papers' methods (in the pooled cohort where this difference is lowest), at_least: -0.01}
  beat_random:
    claim: The published gene lists add more than random lists do to a model of clinical variables and proliferation.
    where: Our question
    published: *none
    headline:
      claim: The papers' lists of genes say more about outcome than genes picked at random.
      measure: Share of tests in which a list beats nearly all random lists
      percent: true
    reproduced: *ours
    holds: {measure: Share of comparisons (one for each list in each cohort) in which the published list improves the model more than 95% of random lists do, at_least: 0.5}
    changed: After a first run, we stopped counting patients who had chemotherapy before surgery, as in our other tests.
  stable_lists:
    claim: At least one paper's method picks mostly the same genes from different patients.
    where: Our question
    published: *none
    reproduced: *ours
    holds: {measure: Share of genes picked both times when the most consistent method is run on each half of a cohort, above: 0.5}
    changed: After a first run, we replaced a plain mean over cohorts by a weighted one (random effects).
  our_model_gain:
    claim: Our five-gene model usefully beats the clinical model, in cohorts not used to design it.
    where: Our aim
    published: *none
    headline: true
    reproduced: *ours
    holds: *useful
  blend_travels:
    claim: With five genes, our blend beats the clinical model in cohorts not used to design it.
    where: Our question
    published: *none
    reproduced: *ours
    holds: *any_gain
    changed: *stricter
