"""The triangular factor of [1 X y]. After it, nothing depends on the number of rows."""

from regselect.qr.fit import Fit, intercept_name, least_squares
from regselect.qr.reduction import Reduction
from regselect.qr.triangle import Triangle

__all__ = ["Fit", "Reduction", "Triangle", "intercept_name", "least_squares"]
