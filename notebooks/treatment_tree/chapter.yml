title: A tree of treatments and outcomes
slow: [corrected, leaks, hierarchy]
cohort: metabric
stand_in: gse7390
needs: {clinical: true}
page_needs:
  hierarchy: &genes {blocks: [expression]}
  biomarkers: *genes
  corrected: *genes
  leaks: *genes
  guidance: *genes
league:
  entrant: league.entrant
  published_genes: published.PUBLISHED_GENES
  our_genes: league.our_genes

profiles:
  smoke: {folds: 3, repeats: 1, trees: 10, small_trees: 25, sizes: [2, 4], noise_genes: 300, searches: 2}
  paper:
    small_trees: 100
    searches: 10
    sizes: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]

claims:
  six_classes:
    claim: 347 patients fall into six classes, by treatment and by being alive or dead at five years.
    where: Table 1
    published: 347
    reproduced: {measure: Patients under our inferred rule, within: 0}
    holds: {measure: Patients labelled deceased who were only censored, at_most: 0}
  node_order:
    claim: The search takes the classes in the order DH, DR, LH, DS, then LR against LS.
    where: Figure 2, as a count of nodes
    published: 5
    differs: &narrow we have 489 genes, and the paper had 24,368
    reproduced: {measure: Nodes in the published place, at_least: 5}
    holds: &detail This is a detail of one run, not a conclusion about other patients.
  # A node holds if its balanced accuracy comes within 0.1 of the published accuracy.
  node_1:
    claim: The first node (DH against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    differs: *narrow
    reproduced: &close {measure: Accuracy, at_least: 0.98}
    holds: &nearly_perfect {measure: Balanced accuracy, at_least: 0.9}
  node_2:
    claim: The second node (DR against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    headline:
      claim: The model's second step, which in the paper picks out by their genes the patients who died after radiotherapy, is 100% accurate.
      measure: Accuracy in new patients, counting both groups equally (a coin gets 50%)
      percent: true
    differs: *narrow
    reproduced: *close
    holds: *nearly_perfect
  node_3:
    claim: The third node (LH against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    differs: *narrow
    reproduced: *close
    holds: *nearly_perfect
  node_4:
    claim: The fourth node (DS against the rest) is 97.9% accurate.
    where: Figure 2
    published: 0.979
    differs: *narrow
    reproduced: {measure: Accuracy, within: 0.02}
    holds: {measure: Balanced accuracy, at_least: 0.879}
  node_5:
    claim: The fifth node (LR against LS) is 80.9% accurate.
    where: Figure 2
    published: 0.809
    differs: *narrow
    reproduced: {measure: Accuracy, within: 0.05}
    holds: {measure: Balanced accuracy, at_least: 0.709}
  high_performance:
    claim: The hierarchy identifies the six classes with high accuracy.
    where: Abstract
    published: no overall figure given
    headline:
      claim: Genes tell, with high accuracy, a patient's group and her outcome (in the paper, which treatment she had and whether she lived for five years).
      measure: Accuracy in new patients, counting all groups equally (guessing among six gets 17%)
      percent: true
      caveat: We have only 489 of the paper's 24,368 genes, and the others might do better.
    differs: *narrow
    reproduced: &high {measure: Balanced accuracy over all classes, at_least: 0.8}
    holds: *high
  forest_is_best:
    claim: The random forest is the best classifier at every node.
    where: Table 4
    published: ahead at 5 nodes
    differs: *narrow
    reproduced: {measure: Smallest lead in accuracy, above: 0}
    holds: {measure: Smallest lead in balanced accuracy, above: 0}
  mrmr_wins:
    claim: mRMR beats MRMD at the second and third nodes.
    where: Table 2
    published: ahead at both
    differs: *narrow
    reproduced: &ahead {measure: Smaller of the two leads in accuracy, above: 0}
    holds: &ahead_balanced {measure: Smaller of the two leads in balanced accuracy, above: 0}
  mrmd_wins:
    claim: MRMD beats mRMR at the fourth and fifth nodes.
    where: Table 2
    published: ahead at both
    differs: *narrow
    reproduced: *ahead
    holds: *ahead_balanced
  mrmr_genes:
    claim: mRMR selects 47 genes in all.
    where: Table 3
    published: 47
    differs: *narrow
    reproduced: {measure: Genes summed over the nodes, within: 10}
    holds: *detail
  genes_per_node:
    claim: The first four nodes use 10, 14, 9 and 6 genes.
    where: Figures 3 and 8 to 10
    published: 10, 14, 9, 6
    differs: *narrow
    reproduced: {measure: Mean distance from those counts, at_most: 2}
    holds: *detail
  mrmd_needs_more:
    claim: MRMD needs more genes than mRMR, 60 against 47.
    where: Table 2, as a difference
    published: 13
    differs: *narrow
    reproduced: {measure: "Genes, MRMD minus mRMR", within: 10}
    holds: *detail
  twelve_biomarkers:
    claim: Twelve named genes are biomarkers of treatment and outcome.
    where: Introduction
    published: 12
    reproduced: {measure: Named genes among those selected, at_least: 9}
    holds: {measure: Named genes among those selected in a training set, at_least: 6}
  directions:
    claim: FGF16 is high and UPF3B low in DH, ASAP1 is low in DR, and VAMP4 is low and BLP high in LH.
    where: Biological Insight
    published: 5 genes
    reproduced: &all {measure: Share of the measured genes that differ in that direction, at_least: 1}
    holds: *all
  guides_treatment:
    claim: The genes can guide the choice of treatment.
    where: Conclusion
    published: no test given
    reproduced: The paper reports no test of it.
    holds: Treatment was not randomised, so these patients can neither prove nor refute it.
