"""Subset selection as scikit-learn estimators."""

import warnings
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from regselect.criteria import CRITERIA, CriterionLike
from regselect.errors import RegselectError, require
from regselect.methods.fit import fit
from regselect.methods.select import select
from regselect.results.model import Model, estimates_of
from regselect.wording import listing

require("sklearn", extra="sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data  # noqa: E402

if TYPE_CHECKING:
    from regselect.glm.likelihood import GlmLikelihood


class _SubsetEstimator(SelectorMixin, BaseEstimator):
    """A search over the columns of X, whose parameters are the options of `select`."""

    intercept: bool

    def _search(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, **options: Any) -> Model:
        table = pd.DataFrame(X, columns=self._names, copy=False) if hasattr(self, "feature_names_in_") else X
        options |= self.get_params(deep=False)
        self.selection_ = select(table, y, top=1, weights=weights, progress=False, **options)
        return self.selection_.best

    def _adopt(self, model: Model) -> np.ndarray:
        """Take a model's terms and link. Return its intercept, and then a coefficient for every column."""
        estimates = estimates_of(model)
        values = pd.Series(estimates.coefficients.values, model.coef.index)  # finite, even under separation
        self.support_, self._link = self._names.isin(model.terms), estimates.family.link
        return np.r_[values.iloc[0] if self.intercept else 0.0, values.reindex(self._names, fill_value=0.0)]

    @property
    def _names(self) -> pd.Index:
        return pd.Index(getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)]))

    def _linear_predictor(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_.ravel() + self.intercept_

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class SubsetRegressor(RegressorMixin, _SubsetEstimator):
    """Regression on the best subset of the columns. It predicts, and also transforms X to that subset.

    Parameters
    ----------
    criterion, keep, requires, min_size, max_size, intercept, variance, time_limit, threads
        As for `regselect.select`. Columns have a frame's names, or else `x0`, `x1`, ...
    family : {"gaussian", "poisson", "negbin", "gamma"}
        Least squares, or a model with a log link for counts or for positive amounts.

    Attributes
    ----------
    selection_ : Selection
        The result of the search.
    coef_ : ndarray of shape (n_features,)
        Zero for the columns that are left out.
    intercept_ : float

    Examples
    --------
    >>> from regselect.datasets import mtcars
    >>> cars = mtcars()
    >>> SubsetRegressor().fit(cars.drop(columns="mpg"), cars["mpg"]).get_feature_names_out().tolist()
    ['wt', 'qsec', 'am']
    """

    def __init__(
        self,
        criterion: CriterionLike = "auto",
        *,
        family: str = "gaussian",
        keep: Any = (),
        requires: Any = None,
        min_size: int | None = None,
        max_size: int | None = None,
        intercept: bool = True,
        variance: str | float = "unbiased",
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.family = family
        self.keep = keep
        self.requires = requires
        self.min_size = min_size
        self.max_size = max_size
        self.intercept = intercept
        self.variance = variance
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search, and fit the best subset. To a criterion, a `sample_weight` of 2 is one row and not two."""
        X, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64, ensure_min_samples=2)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        coefficients = self._adopt(self._search(X, y, weights))
        self.intercept_, self.coef_ = float(coefficients[0]), coefficients[1:]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean response, by the best subset."""
        eta = self._linear_predictor(X)
        return self._link.mean(eta)


class SubsetClassifier(ClassifierMixin, _SubsetEstimator):
    """Logistic regression for two classes on the best subset of the columns. It also transforms X to that subset.

    Columns that separate the classes completely have no maximum-likelihood fit, so the search leaves such models out.
    If a few columns do so, and would beat the winner of the search by the extended BIC, they are used in its place,
    with a warning. They are fitted to Platt's targets, which lie just inside 0 and 1 and keep the coefficients finite.

    Parameters
    ----------
    criterion, keep, requires, min_size, max_size, intercept, time_limit, threads
        As for `regselect.select`. Columns have a frame's names, or else `x0`, `x1`, ...
    link : {"logit", "probit", "cloglog"}

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The model is of the probability of the second.
    selection_ : Selection
        The result of the search.
    coef_ : ndarray of shape (1, n_features)
        Zero for the columns that are left out.
    intercept_ : ndarray of shape (1,)

    Examples
    --------
    >>> from regselect.datasets import mtcars
    >>> cars = mtcars()
    >>> gearbox = cars["am"].map({0: "automatic", 1: "manual"})
    >>> SubsetClassifier().fit(cars[["wt", "hp", "cyl"]], gearbox).get_feature_names_out().tolist()
    ['wt', 'hp']
    """

    def __init__(
        self,
        criterion: CriterionLike = "auto",
        *,
        link: str = "logit",
        keep: Any = (),
        requires: Any = None,
        min_size: int | None = None,
        max_size: int | None = None,
        intercept: bool = True,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.link = link
        self.keep = keep
        self.requires = requires
        self.min_size = min_size
        self.max_size = max_size
        self.intercept = intercept
        self.time_limit = time_limit
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search, and fit the best subset. To a criterion, a `sample_weight` of 2 is one row and not two."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise RegselectError(
                f"Only binary classification is supported. y has {len(self.classes_):,} classes: merge them into two, "
                "or wrap this estimator in sklearn.multiclass.OneVsRestClassifier."
            )
        if np.count_nonzero(np.bincount(codes, weights)) < 2:
            raise RegselectError("The rows that have any weight are all of one class, and a classifier needs two.")

        model = self._search(X, codes, weights, family="binomial")
        if columns := self._separating_columns():
            warnings.warn(
                f"The classes are separated completely by {listing(self._names[columns])}, so the probabilities are "
                "only rough. Check that no column gives the answer away.",
                ConvergenceWarning,
                stacklevel=2,
            )
            model = self._fit_to_platt_targets(
                pd.DataFrame(X[:, columns], columns=self._names[columns]), codes, weights
            )
        coefficients = self._adopt(model)
        self.intercept_, self.coef_ = coefficients[:1], coefficients[None, 1:]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The linear predictor, less its value at even odds, so that it is positive for the second class."""
        return self._linear_predictor(X) - self._link.predictor(np.array(0.5))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        eta = self._linear_predictor(X)
        second = self._link.mean(eta)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _separating_columns(self) -> list[int]:
        """Those that separate the classes, if they are within the limits and too few for chance to explain it."""
        found = self.selection_
        scoring = found.scoring
        terms = cast("GlmLikelihood", scoring.likelihood).separating_terms() or ()
        size = len(terms) - len(scoring.design.layout.kept)
        if size < found.min_size or (found.max_size is not None and size > found.max_size):
            return []
        if not CRITERIA["ebic"].score(0.0, scoring.sample.base_rank + size, scoring.sample) < found.best.score("ebic"):
            return []
        return self._names.get_indexer([scoring.design.terms[term] for term in terms]).tolist()

    def _fit_to_platt_targets(self, x: pd.DataFrame, codes: np.ndarray, weights: np.ndarray | None) -> Model:
        """A row in a class of m rows gives the share 1/(m + 2) of its weight to the other class (Platt 1999)."""
        weights = np.ones(len(x)) if weights is None else weights
        doubt = 1 / (np.bincount(codes, weights > 0)[codes] + 2)
        return fit(
            pd.concat([x, x], ignore_index=True),
            np.r_[codes, 1 - codes],
            weights=np.r_[weights * (1 - doubt), weights * doubt],
            family="binomial",
            link=self.link,
            intercept=self.intercept,
            progress=False,
        )
