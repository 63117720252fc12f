"""The data and the criterion that the models of a result share. A sentence that does not apply is empty."""

from collections.abc import Sequence

from regselect.criteria import Criterion
from regselect.criteria.variance import VARIANCES
from regselect.design import Encoder
from regselect.errors import option
from regselect.layout import Subset
from regselect.results.scoring import Scoring
from regselect.wording import capitalised, count, listing, number, percent, sentences

_SOFTWARE = {"statsmodels": "statsmodels and Stata report", "sas": "SAS reports"}
_REPORTED_BY_R = ("aic", "schwarz")


def subject(scoring: Scoring) -> str:
    """The response and any file, as in `mpg in mtcars.csv`."""
    response, source = scoring.design.response, scoring.source
    return f"{response} in {source.name}" if source and not source.is_relative_to("/dev") else response


def where_in_full(member: str) -> str:
    """Where the caller finds what is not shown: this member of a result, or `--json` on the command line."""
    return "--json" if option("json") == "--json" else member


def describe_data(scoring: Scoring) -> str:
    """The kind of model, the rows, and how the columns were taken."""
    design, family = scoring.design, scoring.family
    return sentences(
        f"{capitalised(family.title)} on {count(design.n_obs, 'row')}.",
        describe_absorbed(design.encoder, scoring),
        describe_factors(design.factors),
    )


def describe_factors(factors: Sequence[str]) -> str:
    """The variables that were read as factors."""
    return f"Read as {'factors' if len(factors) > 1 else 'a factor'}: {listing(factors)}." if factors else ""


def describe_ranking(criterion: str, absorbed: bool) -> str:
    """How to read a table of models."""
    return (
        f"A lower {criterion} score is better, and gap is the distance from the chosen model's. "
        f"k is the number of coefficients{', absorbed ones included' if absorbed else ''}."
    )


def absorbed_names(encoder: Encoder) -> list[str]:
    """The factors whose effects are absorbed."""
    return [":".join(variable.name for variable in term) for term in encoder.parsed.absorbed]


def describe_absorbed(encoder: Encoder, scoring: Scoring | None) -> str:
    """The absorbed effects, with their numbers of levels if the design is at hand."""
    if not (names := absorbed_names(encoder)):
        return ""
    if scoring and scoring.design.absorbed:
        sizes = scoring.design.absorbed.n_levels
        names = [f"{name} ({count(size, 'level')})" for name, size in zip(names, sizes, strict=True)]
    return f"Fixed effects of {' and '.join(names)} are absorbed: they are fitted, but not shown."


def describe_test(scoring: Scoring, best: Subset) -> str:
    """The t test that the criterion amounts to."""
    if not (implied := scoring.implied_test(best)):
        return ""
    test, model = implied
    bar = f"|{'t' if scoring.family.least_squares else 'z'}| > {test.t:.3g}"
    needs = f"Under {scoring.criterion().title}, a term needs about {bar} to stay in the {model} model"
    level = f"That is a test at the {percent(test.level)} level"
    if scoring.first == "wald" and scoring.errors.robust:
        return f"{needs}, by its robust standard error. {level}."
    usual = ", by its usual standard error and not the robust one" if scoring.errors.robust else ""
    return f"{needs}{usual}. {level}, if the errors are independent."


def describe_scores(scoring: Scoring) -> str:
    """The variance and the constants in the scores, for the criteria that have any."""
    criteria = [each for each in scoring.criteria.values() if isinstance(each, Criterion)]
    return sentences(_describe_variance(scoring, criteria), _describe_constants(scoring, criteria))


def _describe_variance(scoring: Scoring, criteria: list[Criterion]) -> str:
    names, variance = [each.name for each in criteria if each.needs_variance], scoring.sample.variance
    if not names or not variance > 0:
        return ""
    if names == ["qaic"]:
        return f"The qaic scores use a dispersion of {number(variance)}."
    source = VARIANCES[scoring.variance] if isinstance(scoring.variance, str) else "as supplied"
    return f"The {' and '.join(names)} scores use an error variance of {number(variance)} ({source})."


def _describe_constants(scoring: Scoring, criteria: list[Criterion]) -> str:
    sample, convention = scoring.sample, scoring.convention
    if convention == "r":
        names = [each.name for each in criteria if each.name in _REPORTED_BY_R]
        return f"The {' and '.join(names)} scores are as R reports them." if names else ""
    if any(each.reported(1.0, sample, convention) != each.reported(1.0, sample, "r") for each in criteria):
        return f"Scores are as {_SOFTWARE[convention]} them."
    return ""
