"""Models side by side, as papers show them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, overload

import pandas as pd

from regselect import files
from regselect.display import html, text
from regselect.display.cells import error_format
from regselect.display.tables import latex, word
from regselect.errors import RegselectError, require
from regselect.limits import MAX_COMPARED
from regselect.results.base import Grid, Outline, Printout
from regselect.results.descriptions import without_wide_terms
from regselect.results.descriptions.models import measures
from regselect.results.descriptions.settings import absorbed_names
from regselect.results.estimates import Fresh
from regselect.results.model import Model, estimates_of
from regselect.wording import capitalised, listing, sentences

_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Regression table</title>
<style>
  body { max-width: 50rem; margin: 1rem auto; padding: 0 1rem; font: 10pt/1.4 serif; }
  table { border-collapse: collapse; border-block: 1.5px solid; font-variant-numeric: tabular-nums; }
  th { border-bottom: 1px solid; }
  th, td { padding: 0.1em 0.6em; vertical-align: top; }
</style>
"""
_WRITERS: dict[str, Callable[[Outline], files.Content]] = {
    ".txt": lambda blocks: text.render(blocks, "utf-8") + "\n",
    ".tex": latex.render,
    ".docx": word.render,
    ".html": lambda blocks: f"{_PAGE}{html.render(blocks)}\n</html>\n",
}


@overload
def regression_table(models: Any, path: None = None) -> Printout: ...
@overload
def regression_table(models: Any, path: str | PathLike[str]) -> Path: ...
def regression_table(models: Any, path: str | PathLike[str] | None = None) -> Printout | Path:
    """Set models side by side, with their standard errors, absorbed effects, numbers of rows and scores.

    Parameters
    ----------
    models : list, dict or result
        Models, or results that stand for their best ones. A dict gives their headings. One selection or comparison
        stands for all its models.
    path : str or path, optional
        A file to write: `.txt`, `.tex`, `.html` or `.docx`. The last needs the `word` extra.

    Returns
    -------
    str or Path
        The table as text, which a notebook shows as HTML; or the path, if one was given.

    Examples
    --------
    >>> import regselect as rs
    >>> models = [rs.fit(formula, rs.datasets.mtcars()) for formula in ("mpg ~ wt", "mpg ~ wt + hp")]
    >>> "(0.559)" in rs.regression_table(models)
    True
    """
    named = _named(models)
    if path is None:
        return Printout.of(_outline(named))
    fresh = [estimates for estimates in map(estimates_of, named.values()) if isinstance(estimates, Fresh)]
    sources = [estimates.scoring.source for estimates in fresh if estimates.scoring.source]
    extension = format_of(path)
    return files.write(path, content(named, extension), extension, sources)


def format_of(path: Any) -> str:
    """The extension of a file for a table. A name without one gets text."""
    extension = (files.extension_of(Path(path)) if isinstance(path, str | PathLike) else "") or ".txt"
    if extension not in _WRITERS:
        raise RegselectError(f"A table cannot be written as {extension}. End its name in {listing(_WRITERS)}.")
    if extension == ".docx":
        require("docx", extra="word")
    return extension


def content(models: Any, extension: str | None) -> files.Content:
    """The table as a file of this format holds it or, with none, as it is printed."""
    blocks = _outline(_named(models))
    return _WRITERS[extension](blocks) if extension else text.render(blocks) + "\n"


def _named(models: Any) -> dict[str, Model]:
    models = [models] if isinstance(models, Model) else getattr(models, "models", models)
    if not isinstance(models, Mapping):
        items = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        models = {f"({number})": model for number, model in enumerate(items, 1)}
    named = {str(name): getattr(model, "best", model) for name, model in models.items()}
    if not 0 < len(named) <= MAX_COMPARED:
        raise RegselectError(f"A table takes from 1 to {MAX_COMPARED} models, not {len(named):,}.")
    for model in named.values():
        if not isinstance(model, Model):
            raise RegselectError(
                f"A table takes models, as from fit or select(...).best, not a {type(model).__name__}."
            )
    return named


def _outline(named: Mapping[str, Model]) -> Outline:
    models = list(named.values())
    shown = [without_wide_terms(model.table(), estimates_of(model).encoder) for model in models]
    tables, rows = [table for table, _ in shown], _rows_of({"Response": _response(model)} for model in models)
    for name in dict.fromkeys(name for table in tables for name in table.index):
        estimates, errors = zip(*(_coefficient(table, name) for table in tables), strict=True)
        rows += [[name, *estimates], ["", *errors]]
    rows.append([""] * (len(models) + 1))
    rows += _rows_of((_effects(model, table) for model, table in zip(models, tables, strict=True)), absent="no")
    rows += _rows_of({"Rows": f"{model.n_obs:,}"} for model in models)
    rows += _rows_of({capitalised(name): value for name, value in measures(model).items()} for model in models)
    rows += _rows_of(_scores(model) for model in models)
    frame = pd.DataFrame(rows, columns=[" ", *named])
    return [Grid(frame, "", dict.fromkeys(named, ">")), *_notes(named)]


def _rows_of(columns: Iterable[Mapping[str, str]], absent: str = "") -> list[list[str]]:
    """A row for each label that any of the models has."""
    columns = list(columns)
    labels = dict.fromkeys(label for column in columns for label in column)
    return [[label, *(column.get(label, absent) for column in columns)] for label in labels]


def _response(model: Model) -> str:
    return estimates_of(model).encoder.response


def _coefficient(table: pd.DataFrame, name: str) -> tuple[str, str]:
    if name not in table.index:
        return "", ""
    estimate, error = table.loc[name, ["estimate", "std_error"]]
    spec = error_format(estimate, error, digits=3)
    return "-" if math.isnan(estimate) else format(estimate, spec), "" if math.isnan(error) else f"({error:{spec}})"


def _effects(model: Model, shown: pd.DataFrame) -> dict[str, str]:
    """The absorbed factors, and the terms that have too many coefficients to show."""
    encoder = estimates_of(model).encoder
    hidden = pd.Series(encoder.term_of, encoder.column_names).reindex(model.coef.index.difference(shown.index))
    names = [*absorbed_names(encoder), *(encoder.terms[term] for term in sorted(set(hidden)))]
    return {f"{name} effects": "yes" for name in names}


def _scores(model: Model) -> dict[str, str]:
    """AIC, Schwarz's criterion, and that of a search. Any other would rest on each model's own error variance."""
    estimates = estimates_of(model)
    scores = estimates.scores
    names = dict.fromkeys(["aic", "schwarz", *(list(scores)[:1] if estimates.searched else [])])
    return {
        {"aic": "AIC", "schwarz": "Schwarz (BIC)"}.get(name, name): format(score, ".2f" if abs(score) > 10 else "#.4g")
        for name in names
        if not math.isnan(score := scores.get(name, math.nan))
    }


def _notes(named: Mapping[str, Model]) -> list[str]:
    kinds: dict[str, list[str]] = {}
    references: dict[str, list[str]] = {}
    searched = []
    for heading, model in named.items():
        estimates = estimates_of(model)
        errors = estimates.covariance.description
        kind = estimates.family.title + (f", with standard errors {errors}" if errors else "")
        kinds.setdefault(kind, []).append(heading)
        for name, level in estimates.encoder.references.items():
            references.setdefault(f"{level!r} for {name}", []).append(heading)
        if estimates.searched:
            searched.append(heading)

    def where(headings: Sequence[str]) -> str:
        return "" if len(headings) == len(named) else f" in {listing(headings, len(headings))}"

    levels = "; ".join(f"{level}{where(headings)}" for level, headings in references.items())
    return [
        sentences(
            "Standard errors are in parentheses.",
            *(f"{capitalised(kind)}{where(headings)}." for kind, headings in kinds.items()),
            f"Reference levels: {levels}." if levels else "",
            f"The terms{where(searched)} were chosen by a search, which the standard errors do not allow for."
            if searched
            else "",
        )
    ]
