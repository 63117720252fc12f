# Writes zellner_bms.csv: BMS's averages of all 1,024 models of mpg in mtcars. Run it in this folder.
library(BMS)
cases <- list(
  list(g = "UIP", prior = "uniform"), list(g = "BRIC", prior = "uniform"),
  list(g = 3.5, prior = "random"), list(g = "UIP", prior = "uniform", keep = "am")
)
rows <- lapply(cases, function(case) {
  kept <- if (is.null(case$keep)) numeric(0) else case$keep
  fit <- bms(mtcars, g = case$g, mprior = case$prior, mcmc = "enumerate", fixed.reg = kept, user.int = FALSE)
  table <- coef(fit, order.by.pip = FALSE, include.constant = TRUE)
  data.frame(
    g = tolower(case$g), prior = case$prior, keep = if (length(kept)) kept else "",
    coefficient = sub("[(]Intercept[)]", "Intercept", rownames(table)),
    inclusion = table[, "PIP"], mean = table[, "Post Mean"], sd = table[, "Post SD"]
  )
})
write.csv(do.call(rbind, rows), "zellner_bms.csv", row.names = FALSE, quote = FALSE, na = "")
