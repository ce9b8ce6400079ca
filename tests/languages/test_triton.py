"""Triton's kernels through the Python call. Skipped unless Triton, which is large, is installed."""

import pytest
from conftest import EXAMPLES
from test_numba import python

pytest.importorskip("triton")


def test_the_products_match_numpy_with_no_alarm(tilecheck):
    status, output = python(tilecheck, EXAMPLES / "triton" / "products.py")
    assert (status, output.count("matches NumPy")) == (0, 4), output
