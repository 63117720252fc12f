"""Every stated limit. Unless it says otherwise, input past a limit is refused before memory is spent on it."""

MAX_COLUMNS = 20_000
"""Columns of a file or frame."""

MAX_LEVELS = 5_000
"""Levels of a factor that is fitted."""

MAX_TOP = 100_000
"""Models that a search returns."""

MAX_THEORY_COUNT = 10**10
"""The n, p, q or k of a formula of the theory, and the noncentralities of F. Larger ones lose too many digits."""

MAX_COVARIANCE_ROWS = 5_000
"""Rows for which the theory decomposes an n × n covariance matrix."""

MAX_TERMS = 20_000
"""Terms of a formula once it is expanded, and columns of X once factors are coded."""

MAX_FACTOR_CELLS = 50_000_000
"""Cells of the triangular factor, min(rows, columns) × columns: about 7,000 columns of X in tall data."""

MAX_CELLS_IN_MEMORY = 500_000_000
"""Rows × columns of X for whatever needs all rows at once: 4 GB."""

MAX_DENSE_LEVELS = 3_000
"""Absorbed levels, besides the largest factor's, whose normal equations are held dense, as leverages need them."""

MAX_DEPTH = 100
"""Operations nested within one expression or product of terms."""

MAX_BASIS = 200
"""Columns of one polynomial or spline."""

MAX_COMPARED = 200
"""Models in one comparison, whose every pair is checked for nesting."""

MAX_ENCOMPASSED = 12
"""Models in a comparison for which every pair gets the encompassing test. Past this, the pairs with the best do."""

MAX_FORECAST_STEPS = 1_000
"""Periods that one forecast runs ahead."""

MAX_FORECAST_CELLS = 50_000_000
"""Units × steps², the effects of each step's error on the later steps."""

MAX_SATURATED = 10**11
"""Subsets that fit perfectly for want of rows, in a search with no size or time limit. No bound can rule them out."""

MAX_DRAWS = 10_000_000
"""Resamples, simulated responses or sampled models."""

MAX_RESAMPLED_CELLS = 200_000_000
"""Numbers that resampling or simulation holds in memory: rows × columns of the data, or draws × results of each."""

MAX_SEARCH_COLUMNS = 10_000
"""Candidate columns of an exact search, which holds four square matrices of them: 3.2 GB at this size."""

MAX_OFFSET_RANGE = 50.0
"""Of an offset in a generalised linear model. Past it, means differ by more than the digits that a fit has."""

ALIAS_TOLERANCE = 1e-10
"""A column is aliased when other columns leave less than this share of its length unexplained."""

EXACT_TOLERANCE = 1e-12
"""A fit is perfect when it leaves less than this share of the response's length unexplained."""
