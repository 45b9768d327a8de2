"""Fit the diabetes data, find its most influential rows, and search for its best subsets."""

import leapfit as lf

diabetes = lf.datasets.load("diabetes64")
X, y = diabetes.drop(columns="y"), diabetes["y"]

fit = lf.ols(X, y)
print(f"{X.shape[0]} rows and {X.shape[1]} predictors: R-squared {fit.r_squared:.3f}, sigma {fit.sigma:.1f}")

print("\nThe most influential rows:\n row  Cook's distance  leverage  studentized residual")
cooks, leverage, studentized = fit.cooks_distance(), fit.hatvalues(), fit.rstudent()
for row in cooks.argsort()[::-1][:5]:
    print(f"{row:4}  {cooks[row]:15.3f}  {leverage[row]:8.3f}  {studentized[row]:20.2f}")

print("\nThe exact best subset of each size:")
print(lf.best_subsets(X, y, max_size=8))

instruction_set, threads = lf.runtime()
print(f"\nInstruction set: {instruction_set}. Threads: {threads}.")
