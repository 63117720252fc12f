from regselect.compiling.cache import cached_njit


def test_a_function_that_cannot_be_cached_is_still_compiled():
    double = cached_njit(eval("lambda x: 2 * x"), nogil=True)  # it has no file, so Numba finds no folder for it
    assert double(21) == 42
    assert double.signatures
