"""A panel of firms over years: clustered errors, a joint hypothesis, and models side by side."""

import numpy as np
import pandas as pd

import leapfit as lf

# Simulated wages. Size and part of the noise persist within a firm, so its rows are not independent.
rng = np.random.default_rng(1)
n_firms, n_years = 200, 8
firm, year = np.divmod(np.arange(n_firms * n_years), n_years)
size = rng.normal(size=n_firms)[firm] + rng.normal(0, 0.3, len(firm))
training, exports = rng.normal(size=(2, len(firm)))
noise = rng.normal(0, 0.3, n_firms)[firm] + rng.normal(0, 0.2, len(firm))
wage = np.exp(3 + 0.1 * size + 0.04 * training + 0.02 * exports + 0.03 * year + noise)
panel = pd.DataFrame(
    {"wage": wage, "size": size, "training": training, "exports": exports, "firm": firm, "year": 2010 + year}
)

# The classical error of size is less than half the clustered one.
classical = lf.lm("log(wage) ~ size + training + exports + year", panel)
clustered = classical.robust(cluster="firm")
print(clustered.summary())

# Both restrictions are true of the simulation. The test uses the clustered errors.
print(lf.linear_hypothesis(clustered, ["size = 0.1", "training = 2 * exports"]))

short = lf.lm("log(wage) ~ size", panel).robust(cluster="firm")
table = lf.model_table({"Size alone": short, "Classical": classical, "Clustered": clustered})
print(table)
print(table.to_latex())
