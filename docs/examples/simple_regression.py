"""One predictor: correlation, the fitted line, intervals, tests, and why to draw the data."""

import matplotlib.pyplot as plt
import pandas as pd

import leapfit as lf
from _figures import show_or_save

cars = lf.datasets.load("mtcars")

# Heavy cars use more fuel. In a table of all pairs, the p-values above the diagonal have Holm's correction.
print(lf.cor_test(cars["wt"], cars["mpg"]))
print(lf.cor_matrix(cars[["mpg", "wt", "hp", "qsec"]]))

m = lf.lm("mpg ~ wt", cars)
print(m, m.summary(), lf.anova(m), sep="\n")

# Every printed number is also an attribute.
print(pd.concat({"b": m.coef, "se": m.std_err, "t": m.t_values, "p": m.p_values}, axis=1))
print(f"{m.formula}: n {m.nobs}, df {m.df_residual}, RSS {m.rss:.1f}, s {m.sigma:.2f}, R² {m.r_squared:.3f}")
print(m.confint(), m.confint(0.99).loc["wt"], m.vcov(), sep="\n")
print(pd.concat({"y": cars["mpg"], "fit": m.fitted, "residual": m.residuals}, axis=1).head())

# The mean of all cars of a weight is known better than the next such car.
new = {"wt": [2.0, 3.5]}
print(m.predict(new, interval="confidence"), m.predict(new, interval="prediction"), sep="\n")

# Is the slope -5? Take that line off the response, in either way, and test what is left.
print(lf.lm("mpg ~ wt", cars, offset=-5 * cars["wt"]).p_values["wt"])
print(lf.lm("I(mpg + 5*wt) ~ wt", cars).p_values["wt"])

# Other units rescale the slope. With both sides standardized, it is the correlation.
print(lf.lm("mpg ~ I(wt*0.45)", cars).coef)
print(lf.lm("I((mpg - mean(mpg))/sd(mpg)) ~ I((wt - mean(wt))/sd(wt))", cars).coef)

# The points bend. A square follows them, and so does a line for gallons per 100 miles.
curved, gallons = m.update(". ~ . + I(wt^2)"), lf.lm("100/mpg ~ wt", cars)
print(lf.anova(m, curved))

# Where values of x repeat, a mean for each value tests the line for lack of fit.
print(lf.anova(lf.lm("mpg ~ carb", cars), lf.lm("mpg ~ factor(carb)", cars)))

_, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
lf.plot.fit(m, fitted=True, segments=True, ax=axes[0, 0])
lf.plot.fit(curved, interval="both", ax=axes[0, 1])
lf.plot.fit(gallons, origin=True, ax=axes[1, 0])
rivals = {"line": m, "flat": lf.lm("mpg ~ 1", cars), "through 0": lf.lm("mpg ~ wt - 1", cars)}
lf.plot.fits(rivals, origin=True, ax=axes[1, 1])

# Anscombe's four data sets have one line and one R², and nothing else in common.
anscombe = lf.datasets.load("anscombe")
quartet = [lf.lm(f"y{j} ~ x{j}", anscombe) for j in range(1, 5)]
print([round(fit.r_squared, 2) for fit in quartet])
lf.plot.fit_panels(quartet)

show_or_save("simple_regression")
