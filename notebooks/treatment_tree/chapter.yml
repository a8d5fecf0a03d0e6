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
    changed: We added this claim about the average after seeing our own results. Each of the five nodes already had thresholds for a yes, and this claim uses their averages.
    reproduced: {measure: Accuracy averaged over the nodes, within: 0.024}
    holds: {measure: Balanced accuracy averaged over the nodes, at_least: 0.858}
  six_classes:
    claim: 347 patients fall into six classes, by treatment and by being alive or dead at five years.
    where: Table 1
    published: 347
    reproduced: {measure: "The paper gives no rule for choosing its patients, so we inferred one. Number of patients that our rule selects", within: 0}
    holds: {measure: Number of patients whom our inferred rule calls deceased although they were alive when last seen, at_most: 0}
  node_order:
    claim: Choosing the most accurate node first, and so on, puts all 5 nodes in the order DH, DR, LH, DS, and then LR against LS.
    where: Figure 2
    published: 5
    differs: *narrow
    changed: &one_reading >-
      At first we balanced the classes by random over-sampling for some claims, and by SMOTE for
      others. We now use one way for all. By default it is random over-sampling, which comes nearest
      to the paper's accuracies.
    reproduced: {measure: "How many of the 5 nodes we get in the same place as the paper, on average", at_least: 5}
    holds: &detail This describes the paper's one run on its own patients, and is not a conclusion about other patients.
  # A node holds if its balanced accuracy comes within 0.1 of the published accuracy.
  node_1:
    claim: The first node (in the paper, DH against the rest) is 100% accurate.
    where: Figure 2
    published: 1.0
    differs: *narrow
    changed: At first an accuracy of 0.98 counted as reproducing the first node. We now ask for 0.99, because that node's class is so rare that always answering "no" gets 0.983 if the classes are not balanced.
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
    reproduced: {measure: "The forest's accuracy minus that of its best rival, at the node where the forest compares worst", above: 0}
    holds: {measure: "The forest's balanced accuracy minus that of its best rival, at the node where the forest compares worst", above: 0}
  mrmr_wins:
    claim: Genes selected by mRMR beat those selected by MRMD at the second and third nodes.
    where: Table 2
    published: ahead at both
    differs: *narrow
    changed: *one_reading
    reproduced: {measure: "Accuracy with mRMR minus that with MRMD, at the node (of these two) where mRMR compares worse", above: 0}
    holds: {measure: "Balanced accuracy with mRMR minus that with MRMD, at the node (of these two) where mRMR compares worse", above: 0}
  mrmd_wins:
    claim: Genes selected by MRMD beat those selected by mRMR at the fourth and fifth nodes.
    where: Table 2
    published: ahead at both
    differs: *narrow
    changed: *one_reading
    reproduced: {measure: "Accuracy with MRMD minus that with mRMR, at the node (of these two) where MRMD compares worse", above: 0}
    holds: {measure: "Balanced accuracy with MRMD minus that with mRMR, at the node (of these two) where MRMD compares worse", above: 0}
  mrmr_genes:
    claim: mRMR selects 47 genes in all.
    where: Table 3
    published: 47
    differs: *narrow
    changed: At first any total near the paper's 47 genes counted as reproducing it. It no longer counts if giving each node a random number of genes would come as near.
    reproduced: {measure: Number of genes summed over the nodes, within: 10}
    holds: *detail
  genes_per_node:
    claim: The first four nodes use 10, 14, 9 and 6 genes.
    where: Figures 3 and 8 to 10
    published: those numbers at all four nodes
    differs: *narrow
    changed: At first our numbers of genes could differ from the paper's by up to two, averaged over the four nodes. Now no node may differ by more than two.
    reproduced: {measure: "How many of the four nodes come within two genes of the paper's number, on average", at_least: 4}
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
