import os
import subprocess
import sys

import numba
import pytest

from regselect.compiling.cache import cached_njit
from regselect.datasets import csv_text


def test_a_function_that_cannot_be_cached_is_still_compiled():
    double = cached_njit(eval("lambda x: 2 * x"), nogil=True)  # it has no file, so Numba finds no folder for it
    assert double(21) == 42
    assert double.signatures


@pytest.fixture
def compile_anew(tmp_path, monkeypatch):
    """Compiles one function as a new process would, with its cache in a temporary folder."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return lambda: cached_njit(triple)


def triple(x):
    return 3 * x


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_cache_is_compiled_again_and_mended(compile_anew, tmp_path, pattern, share):
    compile_anew()(1)
    [path] = tmp_path.rglob(pattern)
    os.truncate(path, int(share * path.stat().st_size))
    second, third = compile_anew(), compile_anew()
    assert second(2) == third(2) == 6
    assert (len(second.stats.cache_hits), len(third.stats.cache_hits)) == (0, 1)


def test_a_cache_on_a_full_disk(compile_anew, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full_disk)
    assert compile_anew()(2) == 6


def test_with_the_compiler_turned_off_a_search_says_so():
    command = [sys.executable, "-m", "regselect", "select", "-", "--response", "mpg"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, input=csv_text("mtcars"), env=environment, capture_output=True, text=True)
    assert (done.returncode, "Unset that environment variable" in done.stderr) == (2, True), done.stderr
