"""An interval's image holds the image of every point in it."""

import numpy as np
import pytest

from layoutcts.oracle.eltwise import TRANSCENDENTAL
from layoutcts.oracle.intervals import Interval, Intervals


@pytest.mark.parametrize("alpha", [0.5, -2.0])
@pytest.mark.parametrize("algorithm", TRANSCENDENTAL)
def test_a_wide_input_of_an_approximated_function_keeps_its_extremum(algorithm, alpha):
    low, high = (np.array([0.5 if algorithm == "log" else -4.0]), np.array([4.0]))
    image = Intervals(frozenset()).transcendental(algorithm, Interval(low, high), alpha, 2.0)
    values = TRANSCENDENTAL[algorithm](np.linspace(low, high, 8001), alpha, 2.0)
    assert image.low <= values.min() < image.low + 0.01
    assert image.high - 0.01 < values.max() <= image.high
