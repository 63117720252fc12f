"""The convex relaxation that makes a perspective bound tight, for least squares and for a minorant of any other loss.

Let G be the Hessian in the free columns, H its inverse, and Δ = D⁻¹ a diagonal with G − Δ positive semidefinite. The
relaxation lets column j be in the model to the degree z_j = min(|u_j| √(Δ_j/price), 1), and minimises

    u'Gu − 2c'u + price × Σ z_j (2 − z_j)

over the coefficients u. `diagonal` chooses D, and `minimum` finds u. A bound holds for any u.
"""
