"""The kinds of stored object. Their names and keys are the format, whatever the classes come to be called."""

from __future__ import annotations

from typing import Any, NamedTuple

State = dict[str, Any]


class Kind(NamedTuple):
    """Where a kind's class is, and the keys of its state unless the class writes that itself."""

    module: str
    name: str
    keys: tuple[str, ...] = ()  # whose values are plain data
    frames: tuple[str, ...] = ()  # whose values are data frames


_ANOVA = ("heading", "rows", "columns", "notes")
_STEPS = ("changes", "columns")
_SUMMARY = (
    *("call", "names", "coef", "std_err", "t_values", "p_values", "aliased", "r_would_drop"),
    *("residual_names", "residual_values", "weighted", "sigma", "perfect_fit"),
    *("nobs", "n_missing", "df_residual", "df_model"),
    *("r_squared", "adj_r_squared", "f_statistic", "f_p_value"),
    *("errors", "df_tests"),
)
_TEST = (
    *("method", "data_names", "statistic_name", "statistic", "p_value", "df"),
    *("estimates", "conf_int", "conf_level", "alternative", "null_name", "null_value"),
)
_LINEAR_HYPOTHESIS = (
    *("formula", "equations", "rows", "columns", "notes"),
    *("statistic", "p_value", "df", "rss", "sum_of_squares"),
)
_MODEL_TABLE = (
    *("headings", "names", "numbers", "present", "digits", "stars"),
    *("responses", "nobs", "r_squared", "adj_r_squared", "errors"),
)
_TERM_RULES = ("intercept", "labels", "of_column", "forced_in", "forced_out", "needs", "codings", "switches")
_SELECTIVE = ("names", "values", "stretches", "reach", "criterion", "level", "sigma")
_STAR_TABLE = (
    *("formula", "intercept", "labels", "forced_in", "forced_out"),
    *("sizes", "which", "nbest", "criterion", "method", "notes"),
)
_BOX_COX = ("formula", "estimate", "conf_int", "conf_level", "loglik", "cutoff", "lambdas", "profile")
_CONTRASTS = ("n_by", "estimate", "std_err", "df", "level", "notes", "adjust")
_CROSS_VALIDATION = ("size", "fold_errors", "fold_weights", "subsets", "unproved", "fold_norms", "by_ridge")
_RIDGE_SOLUTION = ("coef", "rss", "ridge", "intercept", "names", "shift", "centred_coef", "constants")

KINDS = {
    "factor": Kind("leapfit.arrays.factor", "RFactor"),
    "solution": Kind("leapfit.arrays.solution", "Solution"),
    "fit": Kind("leapfit.arrays.fit", "Fit"),
    "robust_fit": Kind("leapfit.arrays.robust_fit", "RobustFit"),
    "fits": Kind("leapfit.arrays.stack", "Fits"),
    "group_fits": Kind("leapfit.arrays.groups", "GroupFits"),
    "running_qr": Kind("leapfit.arrays.running", "RunningQR"),
    "subsets": Kind("leapfit.arrays.subsets", "Subsets"),
    "ridge_solution": Kind("leapfit.arrays.ridge_solution", "RidgeSolution", _RIDGE_SOLUTION),
    "term_rules": Kind("leapfit.arrays.term_rules", "TermRules", _TERM_RULES),
    "model": Kind("leapfit.public.model", "Model"),
    "step_model": Kind("leapfit.public.stepwise", "StepModel"),
    "best_subsets": Kind("leapfit.public.subsets", "BestSubsets"),
    "all_subsets": Kind("leapfit.public.subsets", "AllSubsets"),
    "cross_validation": Kind("leapfit.selection.cross_validation", "CrossValidation", _CROSS_VALIDATION),
    "subset_average": Kind("leapfit.selection.averaging", "SubsetAverage"),
    "model_average": Kind("leapfit.public.averaging", "ModelAverage"),
    "selective_inference": Kind("leapfit.selection.selective", "SelectiveInference", _SELECTIVE),
    "star_table": Kind("leapfit.selection.subset_results", "StarTable", _STAR_TABLE),
    "summary": Kind("leapfit.inference.summaries", "Summary", _SUMMARY),
    "coefficient_test": Kind("leapfit.inference.summaries", "CoefficientTest", ("names", "columns", "notes")),
    "linear_hypothesis": Kind("leapfit.inference.hypotheses", "LinearHypothesis", _LINEAR_HYPOTHESIS),
    "model_table": Kind("leapfit.inference.model_tables", "ModelTable", _MODEL_TABLE),
    "anova": Kind("leapfit.inference.anova_table", "AnovaTable", _ANOVA),
    "aov": Kind("leapfit.inference.anova_table", "AovTable", (*_ANOVA, "intercept")),
    "variance_table": Kind(
        "leapfit.inference.anova_table", "VarianceTable", (*_ANOVA, "r_squared", "adj_r_squared")
    ),
    "report": Kind(
        "leapfit.inference.summaries",
        "RegressionReport",
        ("metrics", "squares", "names", "estimates", "notes"),
    ),
    "test": Kind("leapfit.stats.hypothesis_test", "HypothesisTest", _TEST),
    "correlations": Kind(
        "leapfit.stats.correlation", "CorrelationMatrix", frames=("r", "p", "p_adjusted", "n")
    ),
    "description": Kind(
        "leapfit.stats.description", "GroupDescription", ("variables", "by"), frames=("statistics",)
    ),
    "influence": Kind(
        "leapfit.inference.diagnostics", "InfluenceMeasures", ("call",), frames=("measures", "is_influential")
    ),
    "outliers": Kind(
        "leapfit.inference.diagnostics", "OutlierTest", ("significant", "cutoff"), frames=("outliers",)
    ),
    "box_cox": Kind("leapfit.inference.box_cox", "BoxCox", _BOX_COX),
    "aic_steps": Kind("leapfit.selection.step_result", "AicSteps", _STEPS),
    "p_value_steps": Kind("leapfit.selection.step_result", "PValueSteps", (*_STEPS, "direction", "report")),
    "means": Kind("leapfit.inference.marginal_means", "MarginalMeans"),
    "contrasts": Kind("leapfit.inference.marginal_means", "Contrasts", _CONTRASTS, ("labels",)),
    "tukey": Kind("leapfit.inference.tukey", "TukeyComparisons", ("formula", "level", "notes", "terms")),
    "table": Kind("leapfit._results", "Table", frames=("frame",)),
}
