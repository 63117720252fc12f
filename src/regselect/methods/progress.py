"""What a long run says on standard error while the user waits."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from numba.core import event

from regselect.errors import option
from regselect.search import Progress, Resources

QUIET_SECONDS = 0.5  # before a line that is redrawn in place
QUIET_SECONDS_IN_LOG = 10.0  # before the first line in a log; each later wait is twice as long, up to the next
LONGEST_WAIT_IN_LOG = 300.0


@dataclass
class ProgressDisplay:
    """A context for one line that is redrawn and then cleared, or with no terminal, for a line now and then."""

    wanted: bool | None  # True: redraw even with no terminal. False: say nothing
    reported: Callable[[float], float] = float  # puts a score on the user's convention
    _started: float = field(default_factory=time.monotonic)
    _last_shown: float = -math.inf  # seconds after the start
    _width: int = 0

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *exception: Any) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)

    def watching(self, resources: Resources) -> Resources:
        """The same resources, for a search that is to report here."""
        if self.wanted is False:
            return resources
        return replace(resources, on_progress=self.search, quiet_seconds=0 if self._redraws else QUIET_SECONDS_IN_LOG)

    def show(self, status: str) -> None:
        """Say how the job stands, if it is time to."""
        elapsed = time.monotonic() - self._started
        if self.wanted is False or elapsed < self._due:
            return
        self._last_shown = elapsed
        if self._redraws:
            line = f"{status} Ctrl-C stops here."
            self._width = max(self._width, len(line))
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
        else:
            stop, silence = option("time_limit"), option("progress", False)
            line = f"regselect: {status} Ctrl-C or {stop} returns the answer so far, and {silence} silences this."
            print(line, file=sys.stderr, flush=True)

    def search(self, progress: Progress) -> None:
        """Show the best score so far, and how much better an unseen model could still be."""
        best, bound = self.reported(progress.best), self.reported(progress.lower_bound)
        self.show(f"Searching, {progress.seconds:.0f} s: best score so far {best:.7g}, gap {best - bound:.4g}.")

    @property
    def _redraws(self) -> bool:
        return self.wanted or "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())

    @property
    def _due(self) -> float:
        if self._redraws:
            return max(QUIET_SECONDS, self._last_shown + 0.1)
        return max(QUIET_SECONDS_IN_LOG, self._last_shown + min(self._last_shown, LONGEST_WAIT_IN_LOG))


@contextmanager
def compile_notice(wanted: bool) -> Iterator[None]:
    """Within this context, say why the first run after installation waits, even in a log."""
    if not wanted:
        yield
        return
    with event.install_listener("numba:compile", _CompileNotice()):
        yield


class _CompileNotice(event.Listener):
    given = False  # once is enough for a process

    def on_start(self, compiling: event.Event) -> None:
        dispatcher = compiling.data["dispatcher"]
        if not _CompileNotice.given and str(dispatcher.__module__).startswith("regselect."):
            _CompileNotice.given = True
            later = "Later runs will start at once."
            if not dispatcher.stats.cache_path:
                later = "To do so only once, set NUMBA_CACHE_DIR to a folder that can be written."
            print(f"regselect: compiling for this machine. {later}", file=sys.stderr, flush=True)

    def on_end(self, _: event.Event) -> None:
        pass
