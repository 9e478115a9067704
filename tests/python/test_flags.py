"""A flag takes True or False, so that an argument in the wrong place is never taken for one."""

import numpy as np
import pytest

import opmark

IMAGE, GRID = np.arange(4.0).reshape(1, 1, 2, 2), np.linspace(-0.5, 0.9, 8).reshape(1, 2, 2, 2)
TRANSFORMS = [name for name in opmark.fft.__all__ if name != "clear_cache"]
CALLS = [
    ("exclusive", opmark.cumsum, ([1, 2, 3],)),
    ("reverse", opmark.cumsum, ([1, 2, 3],)),
    ("align_corners", opmark.affine_grid, (np.ones((1, 2, 3)), (2, 2))),
    ("align_corners", opmark.affine_grid_backward, (GRID,)),
    ("align_corners", opmark.warp_grid, (GRID,)),
    ("align_corners", opmark.warp_grid_backward, (GRID,)),
    ("align_corners", opmark.bilinear_sample, (IMAGE, GRID)),
    ("align_corners", opmark.bilinear_sample_backward, (IMAGE, IMAGE, GRID)),
    ("log_prob", lambda *a, **k: opmark.random.Generator(1).categorical(*a, **k), ([0.5, 0.5],)),
    *[("overwrite_x", getattr(opmark.fft, name), (IMAGE[0, 0],)) for name in TRANSFORMS],
]
each_flag = pytest.mark.parametrize(("flag", "function", "arguments"), CALLS)


@each_flag
def test_what_is_no_flag_is_refused(flag, function, arguments):
    for value in [np.float64, np.dtype("f4"), "False", 2, -1, 2**70, 1.0, None, [], np.ones(1)]:
        with pytest.raises(TypeError, match=f"{flag} must be True or False"):
            function(*arguments, **{flag: value})


@each_flag
def test_numpys_booleans_and_0_and_1_are_flags(flag, function, arguments):
    for value in [np.True_, np.False_, 1, 0, np.uint8(1), np.int64(0)]:
        actual, expected = (function(*arguments, **{flag: v}) for v in (value, bool(value)))
        np.testing.assert_equal(actual, expected)


def test_numpys_order_of_arguments_is_not_misread():
    with pytest.raises(TypeError, match="exclusive"):
        opmark.cumsum([1, 2, 3], 0, np.float64)
    with pytest.raises(TypeError, match="overwrite_x"):
        opmark.fft.fft([1, 2], None, -1, None, np.empty(2, complex))
