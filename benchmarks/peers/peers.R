# Run by r.py: Rscript peers.R FUNCTION FOLDER. Level 0 is the control, and a function returns a column for each other.
threads <- as.integer(Sys.getenv("OMP_THREAD_LIMIT", "0"))

indicators <- function(level, treated) outer(level, treated, "==") + 0

causal_forest <- function(x, level, y, new) {
  two <- max(level) == 1
  grow <- if (two) grf::causal_forest else grf::multi_arm_causal_forest
  forest <- grow(x, y, if (two) level else factor(level), compute.oob.predictions = FALSE, num.threads = threads)
  matrix(predict(forest, new, num.threads = threads)$predictions, nrow(new))
}

# With the propensity as a covariate, as Hahn, Murray and Carvalho (2020) advise.
bart <- function(x, level, y, new) {
  treated <- seq_len(max(level))
  forest <- grf::probability_forest(x, factor(level), num.trees = 300, num.threads = threads)
  inputs <- function(x, propensity, level) unname(cbind(x, propensity[, -1], indicators(level, treated)))
  for_new <- predict(forest, new, num.threads = threads)$predictions
  test <- do.call(rbind, lapply(c(0, treated), function(k) inputs(new, for_new, rep(k, nrow(new)))))
  fit <- dbarts::bart(inputs(x, predict(forest)$predictions, level), y, test, keeptrainfits = FALSE, verbose = FALSE)
  means <- matrix(colMeans(if (all(y %in% 0:1)) pnorm(fit$yhat.test) else fit$yhat.test), nrow(new))
  means[, -1] - means[, 1]
}

instrumental_forest <- function(x, level, y, new, instrument) {
  forest <- grf::instrumental_forest(x, y, level, instrument, compute.oob.predictions = FALSE, num.threads = threads)
  predict(forest, new, num.threads = threads)$predictions
}

# The forest compares two levels, so there is one for each level against the control.
causal_survival_forest <- function(x, level, y, new, event, horizon) {
  sapply(seq_len(max(level)), function(k) {
    own <- level %in% c(0, k)
    forest <- grf::causal_survival_forest(
      x[own, ], y[own], as.numeric(level[own] == k), event[own],
      horizon = horizon[1], compute.oob.predictions = FALSE, num.threads = threads
    )
    predict(forest, new, num.threads = threads)$predictions
  })
}

# Every covariate interacts with the level. The restricted mean time is the area under a row's survival curve.
cox <- function(x, level, y, new, event, horizon) {
  treated <- seq_len(max(level))
  inputs <- function(x, level) do.call(cbind, c(list(x), lapply(treated, function(k) (level == k) * cbind(1, x))))
  fit <- survival::coxph(survival::Surv(y, event) ~ inputs(x, level), model = TRUE)
  slopes <- replace(coef(fit), is.na(coef(fit)), 0)
  baseline <- subset(survival::basehaz(fit, centered = FALSE), time < horizon[1])
  widths <- diff(c(0, baseline$time, horizon[1]))
  means <- sapply(c(0, treated), function(k) {
    exp(-outer(exp(drop(inputs(new, k) %*% slopes)), c(0, baseline$hazard))) %*% widths
  })
  means[, -1] - means[, 1]
}

args <- commandArgs(TRUE)
read <- function(name) read.csv(file.path(args[2], paste0(name, ".csv")))
set.seed(0)
effects <- do.call(args[1], c(list(x = as.matrix(read("x")), new = as.matrix(read("new"))), read("columns")))
write.csv(effects, file.path(args[2], "effects.csv"), row.names = FALSE)
