# riskRegression on the part of bclit's validate() that Score() has, with competing events: the
# AUC and the Brier score with their errors. Prints the least processor time, then the values.
suppressPackageStartupMessages({library(survival); library(prodlim); library(riskRegression)})
data.table::setDTthreads(1)
d <- read.csv(commandArgs(trailingOnly = TRUE)[1])
judge <- function() {
  scored <- Score(list(model = matrix(d$risk)), Hist(time, event) ~ 1, d, times = 5, cause = 1, cens.model = "km", summary = "ipa")
  c(scored$AUC$score$AUC, scored$Brier$score$Brier[2], scored$Brier$score$IPA[2])
}
seconds <- replicate(3, sum(system.time(values <<- judge())[1:2]))
cat(min(seconds), format(values, digits = 12), "\n")
