"""Choosing predictors: criteria, stepwise paths, the exact best subsets, and cross-validation."""

from math import log

import matplotlib.pyplot as plt

import leapfit as lf
from _figures import show_or_save

seats = lf.datasets.load("seatpos")
full, empty = lf.lm("hipcenter ~ .", seats), lf.lm("hipcenter ~ 1", seats)
bic_penalty = log(full.nobs)

# Stepwise by AIC, with each step's candidates printed, and then quietly in the other directions.
backward = lf.step(full)
forward = lf.step(empty, full, "forward", trace=False)
both_by_bic = lf.step(empty, full, "both", k=bic_penalty, trace=False)

# Interactions may join too, but only after their main effects.
crossed = lf.step(backward, "~ .^2", trace=False)

for m in (full, backward, forward, both_by_bic, crossed):
    (edf, aic), (_, bic) = m.extract_aic(), m.extract_aic(bic_penalty)
    print(f"edf {edf}  AIC {aic:.1f}  BIC {bic:.1f}  leave-one-out RMSE {m.loocv_rmse:.1f}  {m.formula}")

# Stepwise by p-value.
print(lf.step_p(full, "forward").formula, lf.step_p(full, "backward").formula, sep="\n")
print(lf.step_p(full, "both").steps)

# A path can miss the best model. An exhaustive search cannot.
best = lf.regsubsets(full)
print(best, best.best("bic"), best.model(3), sep="\n")
print(lf.regsubsets("hipcenter ~ .", seats, by="column").summary())
print(lf.all_subsets(full).table.nsmallest(5, "cp")[["terms", "adj_r_squared", "cp"]])

# Each of those models was judged on the rows that chose it. This repeats the search in each fold.
validated = lf.cv_subsets(full)
print(validated)

lf.plot.criteria(best)
_, axes = plt.subplots(1, 3, figsize=(16, 4.5), layout="constrained")
lf.plot.step_path(backward, ax=axes[0])
lf.plot.subset_map(best, ax=axes[1])
lf.plot.cv_error(validated, ax=axes[2])

show_or_save("selection")
