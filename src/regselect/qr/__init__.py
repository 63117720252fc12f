"""The triangle of the QR decomposition of [1 X y]. After it, nothing depends on the number of rows."""

from regselect.qr.reduction import Reduction
from regselect.qr.triangle import Triangle

__all__ = ["Reduction", "Triangle"]
