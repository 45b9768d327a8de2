"""Checking a fit: its residuals, its assumptions, and the rows that move it most."""

import matplotlib.pyplot as plt
import pandas as pd

import leapfit as lf
from _figures import show_or_save

cats = lf.datasets.load("cats")
m = lf.lm("Hwt ~ Bwt + Sex", cats)
m.plot()
lf.plot.residual_panels(m)

# Normal errors are plausible, but larger cats vary more. White's standard errors allow for that.
print(lf.shapiro_test(m.residuals), lf.bptest(m), sep="\n")
print(m.std_err["Bwt"], m.vcov("HC3").loc["Bwt", "Bwt"] ** 0.5)

# A residual in units of sigma, of its own standard error, and of that error estimated without its row.
rows = pd.DataFrame(
    {
        "leverage": m.hatvalues(),
        "scaled": m.residuals / m.sigma,
        "standardized": m.rstandard(),
        "studentized": m.rstudent(),
        "dffits": m.dffits(),
        "cook": m.cooks_distance(),
    }
)
flagged = rows["cook"] > 4 / m.nobs
print(rows[flagged], m.dfbetas()[flagged], sep="\n")
print(m.influence_measures().influential, lf.outlier_test(m), sep="\n")

# What the flagged rows do to the coefficients.
print(pd.concat({"all rows": m.coef, "without them": m.without(flagged).coef}, axis=1))

_, axes = plt.subplots(2, 3, figsize=(14, 8), layout="constrained")
lf.plot.residuals(m, smooth=False, ax=axes[0, 0])
lf.plot.qq(m, kind="raw", ax=axes[0, 1])
lf.plot.hatvalues(m, ax=axes[0, 2])
lf.plot.cooks_distance(m, ax=axes[1, 0])
lf.plot.cooks_distance(m, threshold="3*mean", ax=axes[1, 1])
lf.plot.dffits(m, ax=axes[1, 2])
lf.plot.dfbetas(m)

show_or_save("diagnostics")
