"""The families of distributions for the response. This is the only place that tells them apart."""

from typing import Any

from regselect.design import Design
from regselect.errors import RegselectError, option, unknown
from regselect.families.base import Family, Working
from regselect.families.discrete import Binomial, NegativeBinomial, Poisson
from regselect.families.gamma import Gamma
from regselect.families.gaussian import Gaussian
from regselect.wording import listing

__all__ = ["FAMILIES", "Family", "Working", "family_for", "family_named"]

FAMILIES: dict[str, type[Family]] = {kind.name: kind for kind in (Gaussian, Binomial, Poisson, NegativeBinomial, Gamma)}


def family_named(name: Any, link: Any = None) -> Family:
    """A family with a link, by default its usual one."""
    if not (isinstance(name, str) and name.casefold() in FAMILIES):
        raise unknown("family", name, FAMILIES)
    kind = FAMILIES[name.casefold()]
    links = {each.name: each for each in kind.links}
    if link is not None and not (isinstance(link, str) and link in links):
        raise RegselectError(
            f"The {kind.name} family has no link {link!r}. Choose from {listing(map(repr, links))}, "
            f"or choose another {option('family')}."
        )
    return kind(kind.links[0] if link is None else links[link])


def family_for(design: Design, name: str | None, link: str | None) -> Family:
    """The family that was named, or else the one that the response implies."""
    if name is None:
        name = "binomial" if design.response_levels or design.has_trials else "gaussian"
    family = family_named(name, link)
    if design.layout.absorbed_rank and not family.absorbs:
        raise RegselectError(
            f"Effects cannot be absorbed in {family.title}: with few rows to a level, estimating an effect for each "
            "biases every other coefficient (the incidental parameter problem). Use least squares or "
            f"{option('family', 'poisson')}; or, if each level has many rows, write the factor as a term and "
            f"name it in {option('keep')}."
        )
    return family
