"""A model as versioned JSON, and back. docs/saving.md describes the format."""

import json
import math
import os
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from regselect.design import Encoder
from regselect.errors import RegselectError
from regselect.families import family_named
from regselect.inference.covariance import Covariance
from regselect.layout import coefficient_names
from regselect.results.estimates import Coefficients, EffectErrors, Estimates, Measures, Stored

FORMAT, VERSION = "regselect model", 1


def dumps(estimates: Estimates) -> str:
    """The text of a saved model. A number that is not finite is null."""
    encoder, covariance = estimates.encoder, estimates.covariance
    columns, values, infinite = estimates.coefficients
    names = coefficient_names(encoder.column_names, columns, encoder.intercept)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"regselect {metadata.version('regselect')}",
        "formula": encoder.formula,
        "family": estimates.family.name,
        "link": estimates.family.link.name,
        "n_obs": estimates.n_obs,
        "n_coefs": estimates.n_coefs,
        "size": estimates.size,
        "searched": estimates.searched,
        "coefficients": dict(zip(names, values.tolist(), strict=True)),
        "aliased": np.delete(np.array(encoder.column_names, dtype=object), columns).tolist(),
        "infinite": [names[place] for place in infinite],
        "effects": {
            "values": [effects.tolist() for effects in estimates.effects],
            "information": [information.tolist() for information in estimates.effect_errors.information],
            "centre": estimates.effect_errors.centre.tolist(),
        },
        "measures": _finite({"deviance": estimates.deviance, **estimates.measures._asdict()}),
        "scores": _finite(estimates.scores),
        "automatic": estimates.automatic,
        "covariance": {
            "kind": covariance.kind,
            "description": covariance.description,
            **_finite({"df": covariance.df}),
            "root": covariance.root.tolist() if np.isfinite(covariance.root).all() else None,
        },
        "encoder": encoder.to_dict(),
    }
    return _laid_out(record) + "\n"


def read(path: Any) -> Stored:
    """The model in a file. Nothing in the file is run."""
    if not isinstance(path, str | os.PathLike):
        raise RegselectError(f"load takes the path of a saved model, such as 'model.json', not {path!r}.")
    name, again = repr(os.fspath(path)), "Fit the model and save it again."
    try:
        with Path(path).expanduser().open("rb") as file:
            start = file.read(64)  # so that a large data file is refused without being read
            record = json.loads(start + file.read()) if b"{" in start else None
    except OSError as error:
        raise RegselectError(f"Cannot read the model {name}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise RegselectError(f"{name} is damaged or is no saved model: it is not valid JSON. {again}") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise RegselectError(f"{name} is not a saved model. Give the JSON file that saving a model wrote.")
    if type(version := record.get("version")) is int and version > VERSION:
        raise RegselectError(
            f"{name} has format version {version}, from a later regselect, and this one reads up to {VERSION}. "
            "Upgrade regselect to open it."
        )
    try:
        return _stored(record)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise RegselectError(f"The saved model {name} is damaged: {cause}. {again}") from error


def _stored(record: Mapping[str, Any]) -> Stored:
    if _typed(record, "version", int) != VERSION:
        raise ValueError("its version is unknown")
    encoder, scores = Encoder.from_dict(record["encoder"]), _numbers(record["scores"])
    coefficients, measures = _coefficients(record, encoder), _numbers({**record["measures"], "centred": 0})
    n_obs, n_coefs, size = (_typed(record, key, int) for key in ("n_obs", "n_coefs", "size"))
    if not (
        0 <= size <= n_coefs <= n_obs < 2**63 and len(coefficients.values) <= n_coefs and measures["null_deviance"] > 0
    ):
        raise ValueError("its sizes do not agree")
    if any(measures[name] < 0 for name in ("deviance", "dispersion", "theta")):
        raise ValueError("a measure is negative")
    if _typed(record, "automatic", str) not in scores:
        raise ValueError("a score is missing")
    effects, effect_errors = _effects(record["effects"], encoder, len(coefficients.values))
    return Stored(
        family=family_named(record["family"], _typed(record, "link", str)),
        encoder=encoder,
        terms=tuple(encoder.terms),
        n_obs=n_obs,
        n_coefs=n_coefs,
        size=size,
        deviance=measures.pop("deviance"),
        coefficients=coefficients,
        effects=effects,
        effect_errors=effect_errors,
        covariance=_covariance(record["covariance"], len(coefficients.values)),
        measures=Measures(**measures | {"centred": _typed(record["measures"], "centred", bool)}),  # type: ignore[arg-type]
        scores=scores,
        automatic=record["automatic"],
        searched=_typed(record, "searched", bool),
        notes=(),
    )


def _coefficients(record: Mapping[str, Any], encoder: Encoder) -> Coefficients:
    by_name = _numbers(record["coefficients"])
    columns = np.flatnonzero([name in by_name for name in encoder.column_names])
    names = coefficient_names(encoder.column_names, columns, encoder.intercept)
    spanned = set(encoder.column_names).difference(by_name)
    if set(names) != set(by_name) or spanned != set(_typed(record, "aliased", list)):
        raise ValueError("its coefficients are not those of its terms")
    values = np.array([by_name[name] for name in names])
    if not np.isfinite(values).all():
        raise ValueError("a coefficient is not a number")
    return Coefficients(columns, values, tuple(map(names.index, _typed(record, "infinite", list))))


def _effects(record: Mapping[str, Any], encoder: Encoder, size: int) -> tuple[tuple[np.ndarray, ...], EffectErrors]:
    values, information = (
        tuple(np.array(own, dtype=float) for own in _typed(record, key, list)) for key in ("values", "information")
    )
    centre, shapes = np.array(record["centre"], dtype=float), [levels.shape for levels in encoder.absorbed.levels]
    arrays = [*values, *information, centre]
    if [each.shape for each in arrays] != [*shapes, *shapes, (size if shapes else 0,)] or len(values) != len(shapes):
        raise ValueError("its effects are not those of its absorbed levels")
    if not all(np.isfinite(each).all() for each in arrays):
        raise ValueError("an effect is not a number")
    return values, EffectErrors(information, centre)


def _covariance(record: Mapping[str, Any], size: int) -> Covariance:
    root = np.full((size, size), np.nan) if record["root"] is None else np.array(record["root"], dtype=float)
    df = math.inf if record["df"] is None else _typed(record, "df", int, float)
    if root.size != size * size or (size and root.shape != (size, size)) or not df > 0:
        raise ValueError("its covariance does not match its coefficients")
    return Covariance(root.reshape(size, size), df, _typed(record, "kind", str), _typed(record, "description", str))


def _typed(record: Mapping[str, Any], key: str, *kinds: type) -> Any:
    if type(record[key]) not in kinds:
        raise TypeError(f"{key!r} is of the wrong type")
    return record[key]


def _numbers(record: Mapping[str, Any]) -> dict[str, float]:
    return {key: math.nan if record[key] is None else float(_typed(record, key, int, float)) for key in record}


def _finite(numbers: Mapping[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in numbers.items()}


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with a line for each member of an object, and for each list of plain values."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = (f"{inner}{_laid_out(key)}: {_laid_out(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if isinstance(value, list | tuple) and len(text) > 100 and isinstance(value[0], dict | list | tuple):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return text
