import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import leapfit as lf
from leapfit.sklearn import BestSubsetRegressor, BestSubsetSelector

CARS = lf.datasets.load("mtcars")
X, y = CARS.select_dtypes("number").drop(columns="mpg"), CARS.mpg


@parametrize_with_checks([BestSubsetRegressor(), BestSubsetSelector(), BestSubsetRegressor(1)])
@pytest.mark.filterwarnings("ignore:No features were selected", "ignore:.*size cap")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic", "ebic", "cp", "adj_r_squared", 5.0])
@pytest.mark.parametrize("seed", range(4))
def test_weights_are_counts(criterion, seed):
    counts = np.random.default_rng(seed).integers(0, 5, 32)
    repeated = lf.best_subsets(
        X.to_numpy().repeat(counts, 0), y.to_numpy().repeat(counts), criterion=criterion
    )
    for weights in (counts, counts * (1 + 1e-9)):
        fit = BestSubsetRegressor(criterion=criterion).fit(X, y, sample_weight=weights)
        assert_allclose([fit.intercept_, *fit.coef_], repeated.coef[0])


def test_names_and_pipelines():
    pipeline = make_pipeline(StandardScaler(), BestSubsetSelector(force_in=["hp"]), LinearRegression())
    pipeline.set_output(transform="pandas").fit(X, y)
    expected = lf.regsubsets("mpg ~ .", X.join(y), force_in=["hp"]).best("bic")
    assert list(pipeline[:-1].get_feature_names_out()) == expected.terms
    assert_allclose(pipeline.predict(X), expected.fitted)
    with pytest.raises(ValueError, match="feature names"):
        BestSubsetRegressor().fit(X, y).predict(X.iloc[:, ::-1])


def test_grid_search_agrees_with_cv_subsets():
    folds = KFold(4, shuffle=True, random_state=0)
    grid = GridSearchCV(
        BestSubsetRegressor(), {"size": range(11)}, cv=folds, scoring="neg_mean_squared_error"
    )
    assert_allclose(-grid.fit(X, y).cv_results_["mean_test_score"], lf.cv_subsets(X, y, folds.split(X)).error)


def test_a_float32_column_that_depends_on_others_is_no_candidate():
    mixed = X[["wt", "qsec"]].assign(total=(X.wt + X.qsec).astype("float32"))
    with pytest.raises(ValueError, match="size is 3"):
        BestSubsetRegressor(3).fit(mixed, y)


def test_a_stopped_search_warns():
    values = np.random.default_rng(0).normal(size=(200, 151))
    with pytest.warns(ConvergenceWarning, match="not proved"):
        fit = BestSubsetSelector(30, time_limit=0.02).fit(values[:, 1:], values[:, 0])
    assert (fit.exact_, fit.support_.sum()) == (False, 30)


def test_a_one_hot_group_may_have_every_level():
    dummies = np.eye(3)[CARS.cyl // 2 - 2]
    features = np.column_stack([dummies, X.wt, X.drat])
    for criterion in ("bic", "cp"):
        model = BestSubsetRegressor(criterion=criterion, column_groups=[0, 0, 0, 1, 2])
        fit = model.fit(features, y, sample_weight=np.full(32, 1.01))
        assert fit.support_.tolist() == [True, True, True, True, False]
        assert fit.aliased_.tolist() == [False, False, True, False, False]
        assert_allclose(fit.predict(features), lf.lm("mpg ~ factor(cyl) + wt", CARS).fitted)
        assert_allclose(features @ fit.coef_ + fit.intercept_, fit.predict(features))


def test_defaults_on_more_features_than_samples():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(60, 200))
    target = features[:, :3] @ [2, -1.5, 1] + rng.normal(size=60)
    with pytest.warns(ConvergenceWarning, match="swap"):
        quick = BestSubsetRegressor().fit(features, target)
    sized = BestSubsetRegressor(3).fit(features, target)
    assert np.flatnonzero(quick.support_).tolist() == np.flatnonzero(sized.support_).tolist() == [0, 1, 2]
    assert (quick.exact_, sized.exact_) == (False, True)


def test_bad_parameters():
    with pytest.raises(ValueError, match="force_out has 'weight'"):
        BestSubsetRegressor(force_out=["weight"]).fit(X, y)
    with pytest.raises(ValueError, match="holds counts"):
        BestSubsetRegressor().fit(X, y, sample_weight=np.full(32, 1 / 32))
