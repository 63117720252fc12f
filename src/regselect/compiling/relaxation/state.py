"""What the relaxation keeps for each column: a pack for its vector v in the mixing method, then these numbers."""

from regselect.compiling.simd import LANES

NORM = LANES  # of v
COEFFICIENT = LANES + 1  # u_j
PULL = LANES + 2  # what u_j would be if it were wholly in, and the others as they are
MAJORANT = LANES + 3  # D_j
DELTA = LANES + 4  # 1/D_j, or 0 for a column that the relaxation takes for nothing
THRESHOLD = LANES + 5  # √(price Δ_j): a column stays out while |ν_j| is under this, where ν = c − Gu
PART = LANES + 6  # 0 if the column is out, ±1 if it is partly in, and ±2 if wholly, with the sign of u_j
SLOT = LANES + 7  # its row in the inverse of the active set's Hessian, or −1
STATE_WIDTH = 2 * LANES
