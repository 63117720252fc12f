import numba
import pytest
from numba.core import event

import regselect as rs
from regselect.criteria import sawa
from regselect.methods import progress
from regselect.methods.progress import ProgressDisplay, compile_notice
from regselect.search import Progress


def test_a_short_search_is_silent(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1000)
    monkeypatch.setattr(progress._CompileNotice, "given", True)
    rs.select("mpg ~ .", rs.datasets.mtcars(), progress=True)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("wanted", "terminal", "shown"),
    [(True, False, True), (None, True, True), (None, False, False), (False, True, False)],
)
def test_a_long_search_shows_its_score_and_gap(capsys, monkeypatch, wanted, terminal, shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    with ProgressDisplay(wanted, lambda score: score - 100) as display:
        display.search(Progress(best=112.5, lower_bound=110.0, seconds=3.2))
    out, err = capsys.readouterr()
    assert (out, "so far 12.5, gap 2.5" in err, err.endswith(" \r")) == ("", shown, shown)


@pytest.mark.parametrize(
    ("wanted", "cached", "words"), [(True, True, "Later runs"), (True, False, "NUMBA_CACHE_DIR"), (False, True, "")]
)
def test_compiling_is_announced_once_and_truly(capsys, monkeypatch, wanted, cached, words):
    monkeypatch.setattr(progress._CompileNotice, "given", False)
    kernel = numba.njit(cache=cached)(sawa._penalty)
    with compile_notice(wanted):
        numba.njit(lambda: 1)()  # a user's own function is none of our business
        assert capsys.readouterr().err == ""
        for _ in range(2):
            event.start_event("numba:compile", {"dispatcher": kernel})
            event.end_event("numba:compile", {"dispatcher": kernel})
    err = capsys.readouterr().err
    assert (err.count("compiling"), words in err) == (int(wanted), True)


@pytest.mark.parametrize(("wanted", "expected"), [(None, [10, 20, 40, 80]), (False, [])])
def test_with_no_terminal_a_long_search_writes_a_line_now_and_then(capsys, monkeypatch, wanted, expected):
    display, said_at = ProgressDisplay(wanted, _started=0.0), []
    for second in range(100):
        monkeypatch.setattr(progress.time, "monotonic", lambda now=second: now)
        display.search(Progress(best=12.5, lower_bound=10.0, seconds=second))
        if line := capsys.readouterr().err:
            said_at.append(second)
            assert all(words in line for words in ("12.5", "gap 2.5", "Ctrl-C", "time_limit", "progress=False"))
            assert line.count("\n") == 1 and "\r" not in line
    assert said_at == expected
