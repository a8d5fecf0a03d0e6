title: Survival forests and their genes
authors: Ghosh, Samanta and De la Sen (2023)
doi: 10.3934/biophy.2023006
cohort: nki
stand_in: gse4335
also: [rotterdam, metabric, nki295]
needs: {follow_up: true, clinical: true}
page_needs: {genes: {blocks: [expression]}}
slow: [genes, competing_risks]
league: {entrant: league.entrant, published_genes: league.PUBLISHED_GENES, our_genes: league.our_genes}

profiles:
  smoke:
    trees: 25
    ranking_trees: 25
    class_repeats: 2
    repeats: 2
    folds: 2
    fold_repeats: 1
    rank_repeats: 2
    competing_repeats: 2
    gene_repeats: 2
    bootstraps: 2
    seeds: 2
    screened: 12
    drop: 0.5
  # The paper's largest forests have 1,000 trees, and it repeats its splits 100 times.
  paper:
    trees: 1000
    class_repeats: 100
    rank_repeats: 100
    competing_repeats: 100
    gene_repeats: 100
    bootstraps: 100
    seeds: 30

claims:
  best_on_clinical:
    claim: The random forest is the most accurate of five classifiers on clinical variables.
    where: Table 2
    published: first of five
    differs: &settings the paper gives no settings for its models, so we use common ones
    changed: &one_reading The paper does not say whether Table 2 is for training or test patients. At first we took whichever suited each claim best. All three claims about the classifiers now use test patients.
    reproduced: &best {measure: The forest's accuracy minus that of whichever rival did best in the same run, above: 0}
    holds: &best_mean {measure: The forest's mean accuracy minus that of the rival with the best mean, above: 0}
  best_on_genes:
    claim: The random forest is the most accurate of five classifiers on genes.
    where: Table 2
    published: first of five
    differs: *settings
    changed: *one_reading
    reproduced: *best
    holds: *best_mean
  best_on_both:
    claim: The random forest is the most accurate of five classifiers on clinical variables and genes together.
    where: Table 2 and Section 8
    published: first of five, though Section 3.1 names the support vector machine as best too
    differs: *settings
    changed: *one_reading
    reproduced: *best
    holds: *best_mean
  brier_score:
    claim: The survival forest predicts survival from clinical variables, with an integrated Brier score of 0.161.
    where: Table 3
    published: 0.161
    differs: the paper does not say over how many years it averages the Brier score
    changed: >-
      At first any result near 0.161 counted as reproducing the paper. Now it does not count if
      Kaplan-Meier, which uses no predictors, is also near enough to agree with the paper. Also, the corrected test at first ran to the end of
      follow-up; it now stops at the horizon that the rest of the book uses.
    reproduced: {measure: The forest's integrated Brier score, within: 0.02}
    holds: {measure: "Here we test only whether the forest beats a model with no predictors. Kaplan-Meier's integrated Brier score minus the forest's, up to the horizon", above: 0}
  lowest_brier:
    claim: The survival forest has a lower prediction error than Cox regression and the conditional inference forest.
    where: Table 3, Table 4 and Figure 2
    published: lowest of three
    differs: *settings
    changed: At first the corrected comparison of the three models ran to the end of follow-up. It now stops at the horizon that the rest of the book uses.
    reproduced: {measure: The better rival's integrated Brier score minus the survival forest's, above: 0}
    holds: {measure: "The better rival's integrated Brier score minus the survival forest's, up to the horizon", above: 0}
  concordance_order:
    claim: The C-index puts the survival forest first, the conditional inference forest second and Cox regression last.
    where: Figure 1
    published: in that order
    differs: *settings
    changed: >-
      At first we judged our run of the paper's steps by Uno's C-index. We now use Harrell's, which
      is the one that the paper defines. We also changed the corrected test so that it stops at the book's horizon.
    reproduced: {measure: "In Harrell's C-index, the survival forest's lead over the conditional inference forest, or that forest's lead over Cox regression, whichever is smaller", above: 0}
    holds: {measure: "The smaller of the same two leads, in Uno's C-index on test patients up to the horizon", above: 0}
  grade_leads:
    claim: Tumour grade has the greatest permutation importance of the clinical variables.
    where: Table 5
    published: first of ten
    reproduced: &grade {measure: The importance of grade minus the greatest importance of any other variable, above: 0}
    holds: *grade
  diameter_leads:
    claim: Tumour size has the smallest minimal depth of the clinical variables.
    where: Table 5
    published: first of ten
    differs: *settings
    reproduced: &diameter {measure: The smallest minimal depth of any other variable minus the minimal depth of size, above: 0}
    holds: *diameter
  treatments_below:
    claim: Every treatment has a permutation importance below -0.0022, which the paper takes as a sign that the treatment works.
    where: Section 6.2
    published: all below -0.0022
    differs: *settings
    reproduced: &below {measure: The greatest importance of any treatment, below: -0.0022}
    holds: *below
  competing_factors:
    claim: Tumour grade and size are the two most important predictors when causes of death compete.
    where: Section 8
    published: first and second
    reproduced: The paper's data record only one kind of event, so there is no such analysis to repeat.
    holds: {measure: "In a cohort that does record competing events, the importance of grade or of size, whichever is lower, minus the greatest importance of any other variable", above: 0}
  about_ten:
    claim: Dropping the least important genes step by step ends with about ten.
    where: Section 7.2
    published: 10
    reproduced: {measure: The number of genes that gives the least out-of-bag error, within: 5}
    holds: A count of genes is a detail of one run, and not a conclusion about patients.
  ten_beat_all:
    claim: A forest on ten selected genes predicts survival better than one on all genes.
    where: Figure 3
    published: slightly better
    headline: true
    reproduced: &better {measure: Harrell's C-index with ten genes minus that with all genes, above: 0}
    holds: *better
  named_genes:
    claim: The method selects the 18 genes that the paper names. (A share of 1.0 means that all are selected; we accept the claim if at least half are.)
    where: Section 7.2
    published: 1.0
    differs: we cannot tell which gene many of the measurements belong to, and the paper may have taken some of these genes from other classifiers
    changed: >-
      At first it was enough that some single runs selected half of the named genes. Now the
      average run must.
    reproduced: &named {measure: "The share of these genes that pass the first stage of selection, counting only those that we can find in the cohort", at_least: 0.5}
    holds: *named
  forest_genes:
    claim: The method selects the six genes that, in the paper, the forest found and the other classifiers missed. (A share of 1.0 means that all are selected; we accept the claim if at least half are.)
    where: Section 7.2
    published: 1.0
    changed: >-
      We added the claim about six genes after a first run, and judge it like the claim about all 18:
      at least half must be selected. No measurement in the data is labelled NUSAP1 or CDCA7, two of
      the six. We worked out which measurements belong to them only after seeing those measurements rank high, which favours the claim.
    reproduced: *named
    holds: *named
  myb_harms:
    claim: High expression of the gene MYB raises mortality.
    where: Section 7.2
    published: no number is given
    changed: At first we counted our own hazard ratio for MYB as a failure to reproduce the paper, which reports none.
    reproduced: The paper argues for this but gives no estimate, so there is nothing to reproduce.
    holds: {measure: "The factor by which one standard deviation more MYB multiplies the rate of the event (its hazard ratio), adjusted for the clinical variables", above: 1}
  stable_error:
    claim: The forest's error is stable from 100 to 1,000 trees.
    where: Figure 4
    published: stable
    reproduced: {measure: "The out-of-bag error (1 minus Harrell's C-index) with 100 trees minus that with 1,000", at_least: -0.02, at_most: 0.02}
    holds: {measure: "The error on test patients with 100 trees minus that with 1,000", at_least: -0.02, at_most: 0.02}
