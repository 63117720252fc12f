# Writes the reference values in this folder: what R makes of generated formulas. Run it here, with `Rscript make.R`.
# The files were made with R 4.2.2.
library(splines)
set.seed(1)
rows <- read.csv("rows.csv", colClasses = c(rep("numeric", 4), "factor"), na.strings = "")
pick <- function(...) sample(c(...), 1)

# Operands are joined without brackets, so that the value depends on precedence.
chain <- function(operand, operators, most) {
  text <- operand()
  for (i in seq_len(sample(most, 1))) text <- paste(text, pick(operators), operand())
  text
}

number <- function(depth = 0) {
  if (depth > 1 || runif(1) < 0.65) return(paste0(pick("", "", "", "", "", "-", "!"), pick("a", "b", "k", "m", "2", "3", "0.5")))
  form <- pick(
    "(%s)", "(%s)", "abs(%s)", "sqrt(abs(%s))", "log(abs(%s) + 1, 3)", "sign(%s)", "floor(%s)", "ceiling(%s)",
    "round(%s, 1)", "pmax(a, %s, b)", "pmin(%s, 1, k)", "pmax(m, %s, na.rm = TRUE)", "ifelse(%s, a, k)", "is.na(%s)",
    "(%s %%in%% c(1, 2))", "(%s %%in%% 0:2)", "(%s & g == 'u')", "asinh(%s)", "as.numeric(%s)"
  )
  sprintf(form, arithmetic(depth + 1))
}
arithmetic <- function(depth = 0) {
  operators <- c("+", "-", "*", "*", "/", "^", "**", "%%", "%/%", ">", "<=", "==", "!=", "&", "|")
  chain(function() number(depth), operators, 3 - depth)
}

written <- c(
  "pmax(a, b, k)", "I(a - min(a, 0))", "I(a / max(a, b, 1))", "I(a * k %in% c(1, 2))", "I(-2^k)", "I(2^-k^2)",
  "I(m %in% c(1, NA))", "I(!g %in% c('u', 'w'))", "I(g != 'v' | m > 1)", "is.na(g)", "as.numeric(g)",
  "as.numeric(factor(k))", "as.integer(b)", "I(a - mean(m, na.rm = TRUE))", "I((a - median(a)) / sd(a))",
  "I(a / var(b) + sum(k))", "I(a > quantile(a, 0.3))", "round(k + 0.5)", "round(k / 10 + 0.05, 1)", "round(a * 7, -1)",
  "log(a, base = 2)", "scale(a)", "scale(a, center = FALSE)", "scale(a, scale = FALSE)", "scale(a, 1, 2)",
  "poly(a, 3)", "poly(a, degree = 2, raw = T)", "poly(a, b, degree = 2)", "poly(a, b, k, degree = 2, raw = TRUE)",
  "bs(a, df = 5)", "bs(a, knots = c(1, 2), degree = 2)", "bs(b)", "cut(a, 3)", "cut(b * 1000, 4, right = FALSE)",
  "cut(k, c(0, 1, 3))", "cut(k, 0:3, include.lowest = TRUE)", "cut(k, c(0, 2, 3), right = FALSE, include.lowest = TRUE)",
  "cut(m, c(-Inf, 1, Inf), labels = c('low', 'high'))", "cut(a, 3, labels = FALSE)", "cut(a, quantile(a))",
  "cut(a, quantile(a, c(0, 0.5, 1)), include.lowest = TRUE)", "cut(1 + a / 1000, 3)", "as.numeric(cut(a, 4))",
  "factor(k, levels = c(2, 1))", "factor(k, c(3, 0))", "factor(k, levels = 0:1, labels = c('no', 'yes'))",
  "factor(g, levels = c('w', 'u'))", "relevel(g, ref = 'v')", "relevel(g, 3)", "relevel(factor(k), ref = '2')",
  "as.factor(m)", "factor(ifelse(m > 1, 'big', 'small'))"
)
value <- function(text) tryCatch(eval(str2lang(text), rows), error = function(e) NULL, warning = function(w) NULL)
generated <- character()
while (length(generated) < 300) {
  text <- sprintf("I(%s)", arithmetic())
  if (length(unique(value(text))) > 1) generated <- union(generated, text)
}
cells <- function(x) paste(if (is.factor(x)) x else sprintf("%.13g", as.numeric(x)), collapse = " ")
expressions <- c(written, generated)
write.csv(data.frame(
  expression = expressions,
  values = sapply(expressions, function(text) cells(value(text))),
  levels = sapply(expressions, function(text) paste(levels(value(text)), collapse = " "))
), "expressions.csv", row.names = FALSE)

term <- function(depth = 0) {
  if (depth > 1 || runif(1) < 0.7) return(pick("a", "b", "k", "m", "g", "log(a)"))
  sprintf(pick("(%s)", "(%s)", "(%s)^2", "(%s)^3"), crossing(depth + 1))
}
crossing <- function(depth = 0) {
  chain(function() term(depth), c("+", "+", ":", "*", "/", "%in%", if (depth == 0) "-"), 4 - depth)
}
formulas <- unique(replicate(300, paste0("y ~ ", pick("", "", "", "0 + ", "-1 + ", ". + "), crossing(), pick("", "", "", " - 1", " + 1"))))
expanded <- lapply(formulas, function(text) terms(as.formula(text), data = cbind(rows, y = 0)))
write.csv(data.frame(
  formula = formulas,
  terms = sapply(expanded, function(found) paste(attr(found, "term.labels"), collapse = " ")),
  intercept = sapply(expanded, attr, "intercept")
), "terms.csv", row.names = FALSE)
