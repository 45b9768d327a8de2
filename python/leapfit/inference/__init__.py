"""Tests and tables: on a fitted model, and on plain samples."""

from leapfit.inference.analysis_of_variance import anova, aov, variance_table
from leapfit.inference.collinearity import partial_cor, vif
from leapfit.inference.correlation import cor_matrix, cor_test
from leapfit.inference.description import describe_by
from leapfit.inference.diagnostics import bptest, influence_measures, outlier_test
from leapfit.inference.means import t_test
from leapfit.inference.normality import shapiro_test
from leapfit.inference.single_terms import add1, drop1
from leapfit.inference.summaries import coeftest, regression_report, summary

__all__ = [
    "add1",
    "anova",
    "aov",
    "bptest",
    "coeftest",
    "cor_matrix",
    "cor_test",
    "describe_by",
    "drop1",
    "influence_measures",
    "outlier_test",
    "partial_cor",
    "regression_report",
    "shapiro_test",
    "summary",
    "t_test",
    "variance_table",
    "vif",
]
