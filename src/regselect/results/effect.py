"""A treatment's effect, after double selection."""

from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class Effect:
    """Each table has a row for each of the treatment's coefficients."""

    treatment: str
    table: pd.DataFrame  # with the controls that either step chose, and the kept ones
    full_table: pd.DataFrame | None  # with every control; None if that model cannot be fitted
    for_response: tuple[str, ...]  # the controls that each step chose
    for_treatment: tuple[str, ...]
    errors: str  # what the standard errors allow for, as it follows "standard errors"
    proven: bool  # whether the searches of both steps finished

    def to_dict(self) -> dict[str, Any]:
        return {
            "treatment": self.treatment,
            "double_selection": self.table.to_dict("index"),
            "full_model": None if self.full_table is None else self.full_table.to_dict("index"),
            "controls_for_response": self.for_response,
            "controls_for_treatment": self.for_treatment,
            "errors": self.errors,
            "proven": self.proven,
        }
