"""Categorical predictors: two groups, several groups, dummy columns, and a line for each group."""

import matplotlib.pyplot as plt
import pandas as pd

import leapfit as lf
from _figures import show_or_save

# Two groups. Regression on a factor is the t test that assumes equal variances; Welch's test does not.
cats = lf.datasets.load("cats")
print(lf.describe_by(cats, "Hwt", "Sex"))
print(lf.t_test("Hwt ~ Sex", cats))
print(lf.t_test("Hwt ~ Sex", cats, var_equal=True).p_value, lf.lm("Hwt ~ Sex", cats).p_values["SexM"])

# Several groups. A column of numbers is a factor if you say so, in the formula or by its dtype.
cars = lf.datasets.load("mtcars")
print(lf.aov("mpg ~ factor(cyl)", cars))
cars["cyl"] = pd.Categorical(cars["cyl"])
by_cylinders = lf.lm("mpg ~ cyl + factor(am)", cars)
print(by_cylinders.model_matrix().head(), by_cylinders, sep="\n")

# Coefficients are differences from the first level. Choose another, or ask for each level's own mean.
print(lf.lm("mpg ~ relevel(cyl, ref = '8')", cars).coef)
print(lf.lm("mpg ~ 0 + cyl", cars).coef)

# A factor beside a number: four ways for hardbacks and paperbacks to differ.
books = lf.datasets.load("allbacks")
models = {
    "One line": lf.lm("weight ~ volume", books),
    "Parallel lines": lf.lm("weight ~ volume + cover", books),
    "A common intercept": lf.lm("weight ~ volume + volume:cover", books),
    "Free lines": lf.lm("weight ~ volume * cover", books),
}
print(lf.anova(models["One line"], models["Parallel lines"], models["Free lines"]))
print(models["Parallel lines"].predict({"volume": [600, 600], "cover": ["hb", "pb"]}, interval="prediction"))

_, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
for ax, (title, model) in zip(axes.flat, models.items(), strict=True):
    lf.plot.fit(model, "volume", by="cover", ax=ax).set_title(title)

show_or_save("factors")
