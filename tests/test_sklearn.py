import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import GammaRegressor, LinearRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import regselect as rs
from regselect.sklearn import SubsetClassifier, SubsetRegressor

X = rs.datasets.mtcars()
Y = X.pop("mpg")


@pytest.mark.filterwarnings("ignore:No features were selected", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore:The classes are separated")
@pytest.mark.parametrize("estimator", [SubsetRegressor(), SubsetClassifier()], ids=repr)
def test_the_estimator_contract(estimator):
    excused = {"check_sample_weight_equivalence_on_dense_data": "a criterion counts a weighted row once"}
    results = check_estimator(estimator, expected_failed_checks=excused, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@pytest.mark.parametrize("intercept", [True, False])
def test_it_is_least_squares_on_the_best_subset(intercept):
    weights = X["carb"].to_numpy()
    ours = SubsetRegressor("aic", intercept=intercept).fit(X, Y, sample_weight=weights)
    names = list(rs.select(X, Y, criterion="aic", weights=weights, intercept=intercept).best.terms)
    assert list(ours.get_feature_names_out()) == list(X.columns[ours.get_support()]) == names
    assert np.array_equal(ours.transform(X), X[names])
    theirs = LinearRegression(fit_intercept=intercept).fit(X[names], Y, sample_weight=weights)
    assert ours.predict(X) == approx(theirs.predict(X[names]))


def test_in_a_pipeline_under_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), SubsetRegressor(keep=["x4"]))
    search = GridSearchCV(pipeline, {"subsetregressor__criterion": ["aic", "schwarz", 4.0]}, cv=3, error_score="raise")
    assert "wt" in search.fit(X, Y).best_estimator_.get_feature_names_out()


@pytest.mark.parametrize(("family", "theirs"), [("poisson", PoissonRegressor), ("gamma", GammaRegressor)])
def test_counts_and_amounts(family, theirs):
    x, y = X.drop(columns=["hp", "disp"]), X["hp"]
    ours = SubsetRegressor(family=family).fit(x, y)
    chosen = ours.transform(x)
    assert tuple(ours.get_feature_names_out()) == rs.select(x, y, family=family).best.terms
    assert ours.predict(x) == approx(
        theirs(alpha=0, solver="newton-cholesky", tol=1e-12).fit(chosen, y).predict(chosen)
    )


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("labels", [("manual", "automatic"), (-1, 7), (True, False)])
def test_the_classifier_is_the_best_binomial_model(link, labels):
    x, y = X[["wt", "hp", "cyl"]], np.where(X["am"] == 1, *labels)
    ours = SubsetClassifier(link=link).fit(x, y)
    best = rs.select(x, 1.0 * (y == max(labels)), family="binomial", link=link).best
    second = ours.predict_proba(x)[:, 1]
    assert ours.classes_.tolist() == sorted(labels) and tuple(ours.get_feature_names_out()) == best.terms
    assert second == approx(best.predict(x).to_numpy())
    assert np.array_equal(ours.predict(x) == max(labels), second > 0.5)
    assert np.array_equal(ours.decision_function(x) > 0, second > 0.5)


def test_a_column_that_separates_the_classes_is_used():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 4))
    x[:, 2] += 2 * np.sign(x[:, 2])
    with pytest.warns(ConvergenceWarning, match="separated completely by x2,"):
        ours = SubsetClassifier().fit(x, x[:, 2] > 0)
    assert ours.get_feature_names_out().tolist() == ["x2"] and ours.score(x, x[:, 2] > 0) == 1
    assert 1e-6 < ours.predict_proba(x).min() < 0.01


def test_separation_by_chance_is_passed_over():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(24, 14)), np.arange(24) % 2
    ours = SubsetClassifier("ebic").fit(x, y)
    assert ours.selection_.scoring.likelihood.separating_terms() and ours.support_.sum() <= 1


@pytest.mark.filterwarnings("ignore:The classes are separated")
def test_more_than_two_classes():
    x, y = load_iris(return_X_y=True)
    with pytest.raises(rs.RegselectError, match=r"y has 3 classes.*OneVsRestClassifier"):
        SubsetClassifier().fit(x, y)
    assert OneVsRestClassifier(SubsetClassifier()).fit(x, y).score(x, y) > 0.95
