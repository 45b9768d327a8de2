# Prints what the differential test compares, in sections that each start with "@name".
icuSetCollate(locale = "en_US")

section <- function(name, values) {
  if (is.numeric(values)) values <- sprintf("%.17g", values)
  cat(paste0("\n@", name), values, sep = "\n")
}

printed <- function(name, result) {
  cat("\n@", name, "\n", sep = "")
  print(result)
}

describe <- function(call) {
  m <- tryCatch(call, error = identity)
  if (inherits(m, "error")) return(section("error", conditionMessage(m)))
  x <- model.matrix(m)
  section("terms", labels(terms(m)))
  section("names", colnames(x))
  section("rows", as.numeric(rownames(x)))
  section("matrix", x)
  section("coef", coef(m))
  section("fitted", fitted(m))
  if (m$rank == 0 || m$df.residual == 0) return(invisible())
  s <- summary(m)
  section("scalars", c(s$sigma, AIC(m), BIC(m), extractAIC(m)))
  section("confint", confint(m))
  section("vcov", vcov(m))
  section("hat", hatvalues(m))
  section("rstudent", rstudent(m))
  section("cooks", cooks.distance(m))
  new <- data[rownames(x)[c(3, 1, 2)], ]
  try(section("predict", predict(m, new, interval = "prediction", weights = 1)), silent = TRUE)
  printed("summary", s)
  printed("anova", anova(m))
}
