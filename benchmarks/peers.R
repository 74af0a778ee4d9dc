# Run by peers.py: Rscript peers.R PEER TRAIN NEW EFFECTS. TRAIN has the level (0 for the control), the outcome, then x.
args <- commandArgs(TRUE)
train <- as.matrix(read.csv(args[2]))
new <- as.matrix(read.csv(args[3]))
level <- train[, 1]
y <- train[, 2]
x <- train[, -(1:2), drop = FALSE]
treated <- seq_len(max(level))
set.seed(0)

forest <- function() {
  if (max(level) == 1) return(predict(grf::causal_forest(x, y, level), new)$predictions)
  predict(grf::multi_arm_causal_forest(x, y, factor(level)), new)$predictions[, , 1]
}

# With the propensity as a covariate, as Hahn, Murray and Carvalho (2020) advise.
bart <- function() {
  chances <- grf::probability_forest(x, factor(level), num.trees = 300)
  inputs <- function(x, chances, level) unname(cbind(x, chances[, -1], outer(level, treated, "==") + 0))
  for_new <- predict(chances, new)$predictions
  test <- do.call(rbind, lapply(c(0, treated), function(k) inputs(new, for_new, rep(k, nrow(new)))))
  fit <- dbarts::bart(inputs(x, predict(chances)$predictions, level), y, test, keeptrainfits = FALSE, verbose = FALSE)
  means <- matrix(colMeans(if (all(y %in% 0:1)) pnorm(fit$yhat.test) else fit$yhat.test), nrow(new))
  means[, -1] - means[, 1]
}

write.csv(switch(args[1], grf = forest(), dbarts = bart()), args[4], row.names = FALSE)
