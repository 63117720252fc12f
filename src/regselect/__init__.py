"""Find the provably best regression model.

>>> import regselect as rs
>>> rs.select("mpg ~ .", rs.datasets.mtcars()).best.terms
('wt', 'qsec', 'am')
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regselect import datasets as datasets
    from regselect import theory as theory
    from regselect.display.plots.criteria import plot_levels as plot_levels
    from regselect.display.tables import regression_table as regression_table
    from regselect.errors import RegselectError as RegselectError
    from regselect.methods.average import average as average
    from regselect.methods.bootstrap import bootstrap as bootstrap
    from regselect.methods.compare import compare as compare
    from regselect.methods.fit import fit as fit
    from regselect.methods.options import Options as Options
    from regselect.methods.select import best_subsets as best_subsets
    from regselect.methods.select import select as select
    from regselect.methods.simulate import simulate as simulate
    from regselect.methods.stepwise import stepwise as stepwise
    from regselect.methods.validate import validate as validate
    from regselect.results.average import Average as Average
    from regselect.results.bootstrap import Bootstrap as Bootstrap
    from regselect.results.comparison import Comparison as Comparison
    from regselect.results.model import Model as Model
    from regselect.results.model import load as load
    from regselect.results.selection import Selection as Selection
    from regselect.results.simulation import Simulation as Simulation
    from regselect.results.validation import Validation as Validation
    from regselect.theory import CriticalValue as CriticalValue
    from regselect.theory import critical_value as critical_value

_HOMES = {  # each name is imported from its module on first use
    "Average": "results.average",
    "Bootstrap": "results.bootstrap",
    "Comparison": "results.comparison",
    "CriticalValue": "theory",
    "Model": "results.model",
    "Options": "methods.options",
    "RegselectError": "errors",
    "Selection": "results.selection",
    "Simulation": "results.simulation",
    "Validation": "results.validation",
    "average": "methods.average",
    "best_subsets": "methods.select",
    "bootstrap": "methods.bootstrap",
    "compare": "methods.compare",
    "critical_value": "theory",
    "datasets": "datasets",
    "fit": "methods.fit",
    "load": "results.model",
    "plot_levels": "display.plots.criteria",
    "regression_table": "display.tables",
    "select": "methods.select",
    "simulate": "methods.simulate",
    "stepwise": "methods.stepwise",
    "theory": "theory",
    "validate": "methods.validate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES[name]}")
    globals()[name] = module if _HOMES[name] == name else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
