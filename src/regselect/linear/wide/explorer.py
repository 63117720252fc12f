"""Branch and bound with diagonal dominance as its bound. It branches only on the columns at which that fails."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from regselect.compiling.simd import padded, zeros
from regselect.limits import ALIAS_TOLERANCE
from regselect.linear.explorer import LinearExplorer
from regselect.linear.kernels.build import ROUNDOFF
from regselect.linear.large_terms import linked_terms
from regselect.linear.wide.dominance import N_ROWS, Partialled, Scratch, clear_leaders
from regselect.search.explorer import DROPPED, FREE, KEPT, Explorer, OpenNode
from regselect.search.goals import Goal
from regselect.search.models import Models

if TYPE_CHECKING:
    from regselect.linear.problem import LinearProblem

WORK_PER_CALL = 4_000_000  # in units of about a nanosecond
WORK_PER_NODE = 200_000  # in Python
WORK_PER_LEADER = 100_000_000  # at most, as that cannot be interrupted
TREE_BUILD_WORK = 200_000_000  # likewise, for building a node of the ordinary tree
NEARLY_SPANNED = 1e-6  # a column with less of its square left than this is branched on: X'X has too few digits for it

_GRAMS: "WeakKeyDictionary[LinearProblem, np.ndarray]" = WeakKeyDictionary()  # too large to pickle with a problem


class _Node(NamedTuple):
    """An open node, and how far the proof of it has come."""

    status: np.ndarray
    first: int
    last: int
    least_deviance: float
    cleared: np.ndarray | None = None  # the columns that lead no model of this node under its ceiling
    effort: int = 1  # the steps that a leader may take, as a multiple of the number of columns
    since: int | None = None  # the work that had been done when its proof began


class _KeptFit(NamedTuple):
    """What the kept columns leave of the others and of the response."""

    kept: np.ndarray  # of each term
    rank: int
    rss: float
    margin: float  # for rounding in the RSS of any model of the node
    columns: Partialled  # with all that are not spanned taken to be free
    nearly_spanned: np.ndarray
    order: np.ndarray  # of the columns, by falling correlation with the residual


class WideExplorer(Explorer):
    """Where dominance does badly, it hands a node to the ordinary tree, which tries every set."""

    def __init__(
        self, goal: Goal, waiting: list[OpenNode] | None = None, work: int = 0, tree: LinearExplorer | None = None
    ) -> None:
        super().__init__(goal, waiting)
        self.work, self.n_steps, self.n_branches = work, 0, 0
        self._fit: _KeptFit | None = None
        self._tree = tree or LinearExplorer(goal, [])

    def __reduce__(self) -> tuple[Any, ...]:
        self._tree.goal = self.goal
        return WideExplorer, (self.goal, self.waiting, self.work, self._tree)

    @property
    def done(self) -> bool:
        return not self.waiting and self._tree.done

    def open_nodes(self) -> list[OpenNode]:
        return self.waiting + self._tree.open_nodes()

    def split(self) -> Explorer | None:
        """Hand over every other node or, if there is just one, every other leader that it has yet to clear."""
        if not self._tree.done:
            given, self.waiting, self._tree.goal = self.waiting, [], self.goal
            return WideExplorer(self.goal, given, self.work) if given else self._tree.split()
        if len(self.waiting) > 1:
            given, self.waiting = self.waiting[-2::-2][::-1], self.waiting[::-2][::-1]
            return WideExplorer(self.goal, given, self.work)
        node = _Node(*self.waiting[0]) if self.waiting else None
        if node is None or node.cleared is None or not 32 <= node.cleared.sum() < len(node.cleared) - 32:
            return None  # the strongest leaders are the ones that fail, and each share would branch on them
        alternate = np.cumsum(~node.cleared) % 2 == 0
        self.waiting = [_open(node._replace(cleared=node.cleared | alternate))]
        return WideExplorer(self.goal, [_open(node._replace(cleared=node.cleared | ~alternate))], self.work)

    def advance(self) -> None:
        until, self._tree.goal = self.work + WORK_PER_CALL, self.goal
        while not self.done and self.work < until:
            if self._tree.done:
                self.work += WORK_PER_NODE + self._visit(_Node(*self.waiting.pop()))
            else:
                before = self._tree.work
                self._tree.advance()
                self.work += WORK_PER_NODE + self._tree.work - before

    def _visit(self, node: _Node) -> int:
        """Close a node, replace it by others, or go on with its proof. Return the work that took."""
        problem, kept, work = cast("LinearProblem", self.goal.problem), node.status == KEPT, 0
        if self._fit is None or (self._fit.kept != kept).any():
            self._fit, work = _fit_kept(problem, kept), problem.columns.vectors.size
        fit = self._fit
        if node.first <= fit.rank <= node.last:
            self.goal.offer(Models(kept[None].astype(np.int8), np.array([fit.rss - fit.margin]), np.array([fit.rank])))
        ranks = np.arange(max(node.first, fit.rank + 1), node.last + 1)
        ranks = ranks[self.goal.ceilings[ranks] > 0]
        if not len(ranks):
            return work

        # Ranks that need much the same gain are proven together, and the lower ones, which are quicker, go first.
        gains = fit.rss - fit.margin - self.goal.ceilings[ranks]
        apart = np.flatnonzero((gains < 0.95 * gains[-1]) & (gains[-1] > 0))
        node = node._replace(first=int(ranks[0]), last=int(ranks[-1]))
        if len(apart):
            middle = int(ranks[apart[-1]])
            self.waiting += [_open(node._replace(first=middle + 1)), _open(node._replace(last=middle))]
            return work
        return work + self._prove(node, fit, float(gains.min()))

    def _prove(self, node: _Node, fit: _KeptFit, gain: float) -> int:
        """Clear leaders for a while, and branch if one fails. Return the work that took."""
        free = node.status[self.goal.problem.terms.of_column] == FREE
        m, r = len(free), node.last - fit.rank
        since = self.work if node.since is None else node.since
        node, build = node._replace(since=since), m * m * self.goal.problem.max_rank // 3
        if build < TREE_BUILD_WORK and self.work - since - build > math.comb(int(free.sum()), r) // 6:
            self._tree.waiting.append(OpenNode(*node[:4]))
            return 0
        if (doubtful := np.flatnonzero(free & fit.nearly_spanned)).size:
            self._branch(node, doubtful[0])
            return 0
        scales = fit.columns.scales.copy()
        scales[:m] *= free
        order = fit.order[scales[fit.order] > 0]
        cleared = np.zeros(m, dtype=bool) if node.cleared is None else node.cleared.copy()
        leaders = order[~cleared[order]]
        if not len(leaders):
            return 0
        if not gain > 0:
            self._branch(node, order[0])
            return 0

        step_work = 700 + m * (8 + fit.rank + r // 2) // 5
        most_steps = min(node.effort * m, WORK_PER_LEADER // step_work)
        scratch = Scratch(zeros(N_ROWS * r, m), *np.empty((3, r)))
        columns, share = fit.columns._replace(scales=scales), gain / fit.rss
        n_cleared, steps, failed = clear_leaders(
            columns, scratch, leaders, r, share, most_steps, 1 + WORK_PER_CALL // step_work
        )
        self.n_steps += steps
        cleared[leaders[:n_cleared]] = True
        node = node._replace(cleared=cleared)
        if failed and columns.c[order[0]] ** 2 * r > share:  # a strong column makes every leader's proof long
            self._branch(node, order[0])
        elif failed:
            self._branch(node._replace(effort=node.effort * (2 if steps > most_steps else 1)), leaders[n_cleared])
        elif n_cleared < len(leaders):
            self.waiting.append(_open(node))
        return steps * step_work

    def _branch(self, node: _Node, column: int) -> None:
        """Add the child that drops a column's term, where cleared leaders stay so, and the child that keeps it."""
        self.n_branches += 1
        problem = self.goal.problem
        term = int(problem.terms.of_column[column])
        for verdict in (DROPPED, KEPT):
            status = node.status.copy()
            status[linked_terms(problem.terms, term, verdict)] = verdict
            child = node._replace(status=status) if verdict == DROPPED else _Node(status, *node[1:4])
            self.waiting.append(_open(child))


def is_incoherent(vectors: np.ndarray) -> bool:
    """Whether a typical column is strongly correlated with few others. If not, trying every pair is the quicker."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=1), ALIAS_TOLERANCE)
    sample = np.linspace(0, len(vectors) - 1, 15).astype(np.int64)
    strong = abs(vectors[sample] @ vectors.T) > 0.6 * np.outer(lengths[sample], lengths)
    return bool(np.median(strong.mean(axis=1)) < 0.15)


def _open(node: _Node) -> OpenNode:
    return cast("OpenNode", node)


def _gram(problem: "LinearProblem") -> np.ndarray:
    if problem not in _GRAMS:
        vectors = problem.columns.vectors[:-1]
        rows = zeros(padded(len(vectors)), vectors.shape[1])
        rows[: len(vectors)] = vectors
        _GRAMS[problem] = np.matmul(rows, rows.T, out=zeros(len(rows), len(rows)))
    return _GRAMS[problem]


def _fit_kept(problem: "LinearProblem", kept: np.ndarray) -> _KeptFit:
    gram, x, y = _gram(problem), problem.columns.vectors[:-1], problem.columns.vectors[-1]
    inside, m = kept[problem.terms.of_column], len(x)
    basis, triangle = np.linalg.qr(x[problem.independent(np.flatnonzero(inside))].T)
    rank, residual = len(triangle), _residuals(y, basis)
    rss, length = float(residual @ residual), math.sqrt(y @ y)

    products = zeros(rank + 1, m)
    products[:, :m] = np.vstack([basis.T, residual / (math.sqrt(rss) or 1.0)]) @ x.T
    squares = gram.diagonal()[:m]
    left = squares - (products[:rank, :m] ** 2).sum(axis=0)
    sound = (left > NEARLY_SPANNED * squares) & (left > ALIAS_TOLERANCE**2)
    nearly_spanned = ~sound & ~inside
    nearly_spanned[nearly_spanned] = np.linalg.norm(_residuals(x[nearly_spanned], basis), axis=1) > ALIAS_TOLERANCE
    scales = zeros(1, m)[0]
    scales[:m][sound] = left[sound] ** -0.5
    c = products[rank] * scales

    roundoffs = 4 * (len(y) + rank + 8) * ROUNDOFF
    condition = 1 + (float(np.linalg.norm(np.linalg.inv(triangle))) if rank else 0.0)
    drift = 4 * (rank + 8) * ROUNDOFF * condition * length
    error = roundoffs * condition * float((squares[sound] / left[sound]).max(initial=1.0))
    columns = Partialled(gram, products[:rank], scales, c, error)
    margin = roundoffs * rss + drift * (2 * math.sqrt(rss) + drift)
    return _KeptFit(kept, rank, rss, margin, columns, nearly_spanned, np.argsort(-abs(c[:m]), kind="stable"))


def _residuals(vectors: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What an orthonormal basis leaves of each vector. The second pass removes the rounding of the first."""
    for _ in range(2):
        vectors = vectors - (vectors @ basis) @ basis.T
    return vectors
