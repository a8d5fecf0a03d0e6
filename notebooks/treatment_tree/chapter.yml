title: A tree of treatments and outcomes
authors: Tabl and others (2019)
doi: 10.3389/fgene.2019.00256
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
  mean_accuracy:
    claim: Genes tell a patient's treatment and outcome, in five yes-or-no steps (nodes) that average 95.8% accuracy.
    where: Figure 2
    published: 0.958
    headline: {percent: true}
    differs: &narrow our copy of METABRIC has 489 of the paper's 24,368 genes
    changed: We added the claim about the mean of the nodes when its results were already known. To judge it, we averaged the limits that we had already set for the five nodes.
    reproduced: {measure: Accuracy averaged over the nodes, within: 0.024}
    holds: {measure: Balanced accuracy averaged over the nodes, at_least: 0.858}
  six_classes:
    claim: 347 patients fall into six classes, by treatment and by being alive or dead at five years.
    where: Table 1
    published: 347
    reproduced: {measure: Number of patients under the rule that we inferred, within: 0}
    holds: {measure: Number of patients whom that rule calls deceased but who were only censored, at_most: 0}
  node_order:
    claim: The search puts all 5 nodes in the order DH, DR, LH, DS, and then LR against LS.
    where: Figure 2
    published: 5
    differs: *narrow
    changed: &one_reading >-
      We first judged the nodes' accuracies with random over-sampling, and the paper's other results
      with SMOTE. All now rest on one way of balancing the classes. Unless you choose another, that is
      random over-sampling, because it comes nearest to the paper's accuracies.
    reproduced: {measure: Mean number of nodes that come in the paper's order, at_least: 5}
    holds: &detail This is a detail of one run, not a conclusion about other patients.
  # A node holds if its balanced accuracy comes within 0.1 of the published accuracy.
  node_1:
    claim: The first node (in the paper, DH against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    differs: *narrow
    changed: We raised the first node's limit from 0.98 to 0.99, because answering "no" for every real patient is already 98.3% accurate there.
    reproduced: {measure: Accuracy, at_least: 0.99}
    holds: &nearly_perfect {measure: Balanced accuracy, at_least: 0.9}
  node_2:
    claim: The second node (in the paper, DR against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    differs: *narrow
    reproduced: &close {measure: Accuracy, at_least: 0.98}
    holds: *nearly_perfect
  node_3:
    claim: The third node (in the paper, LH against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    differs: *narrow
    reproduced: *close
    holds: *nearly_perfect
  node_4:
    claim: The fourth node (in the paper, DS against the rest) is 97.9% accurate.
    where: Figure 2
    published: 0.979
    differs: *narrow
    reproduced: {measure: Accuracy, within: 0.02}
    holds: {measure: Balanced accuracy, at_least: 0.879}
  node_5:
    claim: The fifth node (in the paper, LR against LS) is 80.9% accurate.
    where: Figure 2
    published: 0.809
    differs: *narrow
    reproduced: {measure: Accuracy, within: 0.05}
    holds: {measure: Balanced accuracy, at_least: 0.709}
  high_performance:
    claim: The whole tree puts patients into the right one of the six classes with high accuracy.
    where: Abstract
    published: no overall figure is given
    differs: *narrow
    reproduced: &high {measure: Balanced accuracy of the whole tree over all classes, at_least: 0.8}
    holds: *high
  forest_is_best:
    claim: The random forest is the best of five classifiers at every node.
    where: Table 4
    published: ahead at all five nodes
    differs: *narrow
    changed: *one_reading
    reproduced: {measure: The forest's smallest lead in accuracy over any rival at any node, above: 0}
    holds: {measure: The forest's smallest lead in balanced accuracy over any rival at any node, above: 0}
  mrmr_wins:
    claim: Genes selected by mRMR beat those selected by MRMD at the second and third nodes.
    where: Table 2
    published: ahead at both
    differs: *narrow
    changed: *one_reading
    reproduced: {measure: mRMR's lead in accuracy at the worse of its two nodes, above: 0}
    holds: {measure: mRMR's lead in balanced accuracy at the worse of its two nodes, above: 0}
  mrmd_wins:
    claim: Genes selected by MRMD beat those selected by mRMR at the fourth and fifth nodes.
    where: Table 2
    published: ahead at both
    differs: *narrow
    changed: *one_reading
    reproduced: {measure: MRMD's lead in accuracy at the worse of its two nodes, above: 0}
    holds: {measure: MRMD's lead in balanced accuracy at the worse of its two nodes, above: 0}
  mrmr_genes:
    claim: mRMR selects 47 genes in all.
    where: Table 3
    published: 47
    differs: *narrow
    changed: We no longer count a match to the paper's 47 genes if picking each node's number of genes at random, from the numbers that we try, would match too.
    reproduced: {measure: Number of genes summed over the nodes, within: 10}
    holds: *detail
  genes_per_node:
    claim: The first four nodes use 10, 14, 9 and 6 genes.
    where: Figures 3 and 8 to 10
    published: those numbers at all four nodes
    differs: *narrow
    changed: We first asked the four numbers of genes to be within two of the paper's on average. We now ask that of each, and count the nodes that meet it.
    reproduced: {measure: Mean number of those four nodes that come within two genes of the paper's, at_least: 4}
    holds: *detail
  mrmd_needs_more:
    claim: MRMD selects 13 more genes than mRMR, 60 against 47.
    where: Table 2
    published: 13
    differs: *narrow
    reproduced: {measure: Number of genes selected by MRMD minus that by mRMR, within: 10}
    holds: *detail
  twelve_biomarkers:
    claim: Twelve named genes are biomarkers of treatment and outcome.
    where: Introduction
    published: 12
    reproduced: {measure: Number of the twelve that are selected at any node, at_least: 9}
    holds: {measure: Number of the twelve that a training set selects at any node, at_least: 6}
  directions:
    claim: FGF16 is high and UPF3B low in class DH, ASAP1 is low in DR, and VAMP4 is low and BLP high in LH.
    where: the section Biological Insight
    published: all five genes
    reproduced: &all {measure: Share of the measured genes that differ in the paper's direction, at_least: 1}
    holds: *all
  guides_treatment:
    claim: The genes can guide the choice of treatment.
    where: Conclusion
    published: no test is given
    reproduced: The paper reports no test of it.
    holds: Treatment was not randomised, so these patients can neither prove nor refute it.
