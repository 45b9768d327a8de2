"""An unbalanced experiment with a covariate: tests of its terms, marginal means and their comparisons."""

import numpy as np
import pandas as pd

import leapfit as lf
from _figures import show_or_save

# Simulated plots. Fertiliser adds 2 or 5 to the yield, and the high dose adds 3 more under irrigation.
rng = np.random.default_rng(1)
n = 90
dose = pd.Categorical(rng.choice(["none", "low", "high"], n, p=[0.5, 0.3, 0.2]), ["none", "low", "high"])
water = rng.choice(["dry", "irrigated"], n)
soil = rng.normal(10 + dose.codes, 2)  # the fertilised plots happen to have better soil
gain = np.array([0, 2, 5])[dose.codes] + (water == "irrigated") * (1 + 3 * (dose == "high"))
crop = 20 + 1.5 * soil + gain + rng.normal(0, 2, n)
plots = pd.DataFrame({"crop": crop, "dose": dose, "water": water, "soil": soil})

model = lf.lm("crop ~ soil + dose * water", plots)
print(lf.anova(model, type=2))

# Raw means credit the soil to the fertiliser. Marginal means hold it equal.
print(plots.groupby("dose", observed=True)["crop"].mean())
print(lf.emmeans(model, "dose"))

# The factors interact, so compare the doses within each kind of watering.
means = lf.emmeans(model, "dose", by="water")
print(means.pairs(reverse=True))
print(means.contrast({"any - none": [-1, 0.5, 0.5], "high - low": [0, -1, 1]}, adjust="holm").confint())
print(lf.tukey_hsd(model, "dose:water"))

lf.plot.means(means)
show_or_save("experiment")
