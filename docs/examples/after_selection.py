"""From a search to a statement: how sure the choice is, and tests that allow for it."""

import matplotlib.pyplot as plt

import leapfit as lf
from _figures import show_or_save

# Fix the candidates, the criterion and the level before looking at any result.
patients = lf.datasets.load("diabetes64")
response, *measures = patients.columns[[-1, *range(10)]]
formula = f"{response} ~ {' + '.join(measures)}"

# The winner, with every model that BIC hardly tells from it.
found = lf.regsubsets(formula, patients, criterion="bic", within=4)
chosen = found.best()
print(found.table[["terms", "bic"]], end="\n\n")

# How much of the weight the winner has, and which terms do not depend on the choice.
average = lf.average_subsets(formula, patients, criterion="bic", max_error=0)
other_prior = lf.average_subsets(formula, patients, criterion="g", prior="beta-binomial", max_error=0)
print(average, end="\n\n")

# The ordinary p-values of the chosen model ignore the search. These allow for it.
allowed = lf.selective_inference(found, level=0.95)
print(allowed, end="\n\n")
print(allowed.table[["p_value"]].assign(ordinary=chosen.p_values), end="\n\n")

table = allowed.table
is_firm = (table["p_value"] < 0.05) & (average.inclusion[table.index] > 0.95)
print(
    f"We chose among all {2 ** len(measures):,} subsets of {len(measures)} measures by BIC, in an exact "
    f"search on {chosen.nobs} patients. The best has {', '.join(chosen.terms)}. It holds "
    f"{average.top['weight'][1]:.0%} of the BIC weight, and {len(found) - 1} others are within 4 of it. "
    "The 95% intervals below are conditional on that choice (Lee, Sun, Sun and Taylor 2016). They are for "
    "the slopes of this model, with normal errors and the sigma of the full model."
)
for term, (estimate, lower, upper, p_value) in table.iterrows():
    print(
        f"  {term}: {estimate:.3g} ({lower:.3g} to {upper:.3g}), p = {p_value:.2g}; inclusion "
        f"{average.inclusion[term]:.2f}, or {other_prior.inclusion[term]:.2f} under a g-prior"
    )
print(f"The evidence is firm, by both the test and the weights, for {', '.join(table.index[is_firm])}.")

_, (left, right) = plt.subplots(1, 2, figsize=(12, 4), layout="constrained")
lf.plot.inclusion(average, ax=left)
lf.plot.model_map(average, ax=right)

show_or_save("after_selection")
