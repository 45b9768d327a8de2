"""Several predictors: sums of squares, what a coefficient means, collinearity, interactions and exports."""

import pandas as pd

import leapfit as lf
from _figures import show_or_save

children = lf.datasets.load("children")
lf.plot.scatter_matrix(children, labels=True)

m = lf.lm("wgt ~ .", children)
print(m.summary(), m.report(), m.standardized_coef, sep="\n")
lf.plot.plane(m)

# Height and age explain much the same variation, and a sequential table credits it to the first.
print(lf.anova(m), lf.anova(lf.lm("wgt ~ age + hgt", children)), sep="\n")
print(lf.variance_table(m))

# Each model against the one before it.
ladder = [lf.lm(f"wgt ~ {terms}", children) for terms in ("1", "hgt", "hgt + age", "hgt + age + I(age^2)")]
print(lf.anova(*ladder))
print(pd.DataFrame({fit.formula: {"R²": fit.r_squared, "adjusted": fit.adj_r_squared} for fit in ladder}).T)

# Age's coefficient is the slope between what height leaves of weight and what it leaves of age.
left = {name: lf.lm(f"{name} ~ hgt", children).residuals for name in ("wgt", "age")}
print(m.coef["age"], lf.lm("wgt ~ 0 + age", left).coef["age"])
print(lf.partial_cor(m))
lf.plot.added_variables(m)

# A driver's measurements say nearly the same thing: the fit is good, yet no slope stands out.
seats = lf.datasets.load("seatpos")
crowded = lf.lm("hipcenter ~ .", seats)
print(crowded.summary(), lf.vif(crowded).query("VIF > 5"), sep="\n")
print(lf.vif(crowded.update(". ~ Age + Weight + Leg")))
lf.plot.scatter(seats, "hipcenter", ["Arm", "Thigh", "Leg"])

# A column that the others determine gets no coefficient.
print(lf.lm("wgt ~ hgt + age + I(hgt - age)", children))

# With an interaction, the slope of one predictor depends on the other.
crossed = lf.lm("mpg ~ wt * hp", lf.datasets.load("mtcars"))
print(crossed.summary())
lf.plot.interaction(crossed, "wt", "hp")

# A notebook shows these tables by itself.
print(m.summary().to_html(), lf.anova(m).to_html(decimals=2), lf.as_table(lf.vif(m)).to_html(), sep="\n")

show_or_save("multiple_regression")
