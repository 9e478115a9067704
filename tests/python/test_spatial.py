import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opmark._spatial import (
    affine_grid,
    affine_grid_backward,
    bilinear_sample,
    bilinear_sample_backward,
    warp_grid,
    warp_grid_backward,
)

each_padding = pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
each_convention = pytest.mark.parametrize("align", [True, False])
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def image(rows, dtype=np.float32):
    return np.array([[rows]], dtype)


def points(*pairs, dtype=np.float32):
    return np.array([[pairs]], dtype)


def finite_differences(function, argument, grad, step=1e-6):
    result = np.empty_like(argument)
    for index in np.ndindex(argument.shape):
        nudge = np.zeros_like(argument)
        nudge[index] = step
        change = function(argument + nudge) - function(argument - nudge)
        result[index] = np.sum(change * grad) / (2 * step)
    return result


@each_padding
@each_convention
def test_sampling_gradients_match_finite_differences(padding, align):
    x, grid, grad = normal(2, 2, 4, 5), normal(2, 3, 7, 2), normal(2, 2, 3, 7)
    grad_x, grad_grid = bilinear_sample_backward(grad, x, grid, padding, align)
    by_x = finite_differences(lambda a: bilinear_sample(a, grid, padding, align), x, grad)
    by_grid = finite_differences(lambda a: bilinear_sample(x, a, padding, align), grid, grad)
    assert_allclose(grad_x, by_x, atol=1e-7)
    assert_allclose(grad_grid, by_grid, atol=1e-7)


@each_convention
def test_grid_gradients_match_finite_differences(align):
    grad = normal(2, 5, 3, 2)
    by_theta = finite_differences(lambda a: affine_grid(a, (5, 3), align), normal(2, 2, 3), grad)
    by_flow = finite_differences(lambda a: warp_grid(a, align), normal(2, 2, 5, 3), grad)
    assert_allclose(affine_grid_backward(grad, align), by_theta, atol=1e-7)
    assert_allclose(warp_grid_backward(grad, align), by_flow, atol=1e-7)


@each_padding
@each_convention
@each_dtype
@pytest.mark.parametrize("shape", [(2, 3, 19, 23), (1, 20, 7, 5), (2, 2, 1, 4), (2, 2, 4, 1)])
def test_sampling_matches_pytorch(padding, align, dtype, shape):
    torch = pytest.importorskip("torch")
    x, grid = normal(*shape, dtype=dtype), normal(shape[0], 17, 21, 2, dtype=dtype)
    grad = normal(*shape[:2], 17, 21, dtype=dtype)
    leaves = [torch.from_numpy(a).requires_grad_() for a in (x, grid)]
    out = torch.nn.functional.grid_sample(*leaves, "bilinear", padding, align)
    expected = [out.detach(), *torch.autograd.grad(out, leaves, torch.from_numpy(grad))]
    channels_last = torch.from_numpy(x).contiguous(memory_format=torch.channels_last)
    for images in (x, channels_last):
        results = [
            bilinear_sample(images, grid, padding, align),
            *bilinear_sample_backward(grad, images, grid, padding, align),
        ]
        for result, wanted in zip(results, expected, strict=True):
            assert result.dtype == dtype
            assert_allclose(result, wanted, atol=100 * np.finfo(dtype).eps * abs(result).max())


@each_convention
def test_affine_grid_matches_pytorch(align):
    torch = pytest.importorskip("torch")
    theta, grad = normal(3, 2, 3), normal(3, 37, 6, 2)
    leaf = torch.from_numpy(theta).requires_grad_()
    grid = torch.nn.functional.affine_grid(leaf, (3, 1, 37, 6), align)
    grid.backward(torch.from_numpy(grad))
    assert_allclose(affine_grid(theta, (37, 6), align), grid.detach(), atol=1e-14)
    assert_allclose(affine_grid_backward(grad, align), leaf.grad, atol=1e-12)


@each_convention
def test_a_flow_counts_pixels(align):
    x, flow = normal(1, 1, 6, 7), np.zeros((1, 2, 6, 7))
    flow[:, 0], flow[:, 1] = 2, -1
    moved = bilinear_sample(x, warp_grid(flow, align), align_corners=align)
    assert_allclose(moved[..., 1:, :-2], x[..., :-1, 2:], atol=1e-14)


@pytest.mark.parametrize(
    ("align", "xs", "y"),
    [(False, [-0.75, -0.25, 0.25, 0.75], 0.5), (True, [-1, -1 / 3, 1 / 3, 1], 1)],
)
def test_the_identity_gives_pixel_centres(align, xs, y):
    grid = affine_grid(np.eye(2, 3)[None], (2, 4), align_corners=align)
    assert_allclose(grid[0], [[(x, row) for x in xs] for row in (-y, y)], rtol=1e-15)


@each_dtype
def test_aligned_corners_are_exactly_one(dtype):
    for width in range(2, 300):
        grid = affine_grid(np.eye(2, 3, dtype=dtype)[None], (width + 1, width))
        assert_array_equal(grid[0, [0, -1], [0, -1]], [[-1, -1], [1, 1]])


def test_rows_too_long_to_join():
    width = 2**20 + 5
    grid = warp_grid(np.zeros((1, 2, 2, width), np.float32))
    assert_allclose(grid[0, 1, :, 0], np.linspace(-1, 1, width), atol=2e-7)
    assert_array_equal(grid[0, :, -1], [[1, -1], [1, 1]])


@each_padding
@each_dtype
def test_a_nan_point_samples_nothing(padding, dtype):
    x, grid = image([[1, 2], [3, 4]], dtype), points((np.nan, 0), (0, 0), dtype=dtype)
    out = bilinear_sample(x, grid, padding)
    grad_x, grad_grid = bilinear_sample_backward(np.ones_like(out), x, grid, padding)
    assert_array_equal(out.ravel(), [0, 2.5])
    assert_array_equal(grad_x.ravel(), [0.25] * 4)
    assert_array_equal(grad_grid.ravel(), [0, 0, 0.5, 1])


@each_convention
def test_points_far_outside(align):
    x = image([[1, 2], [3, 4]])
    grid = points((3e38, -3e38), (1e20, 0), (np.inf, 0), (0, -np.inf))
    out = bilinear_sample(x, grid, "zeros", align)
    assert not out.any()
    assert not any(g.any() for g in bilinear_sample_backward(out + 1, x, grid, "zeros", align))
    far = points((1e20, -1e20), (-np.inf, np.inf))
    assert_array_equal(bilinear_sample(x, far, "border", align).ravel(), [2, 3])
    assert 1 <= bilinear_sample(x, far, "reflection", align).flat[0] <= 4


def test_the_border_has_no_gradient_on_its_edge():
    x, grid = image([range(5), range(5)]), points((1, 0), (1.5, 0), (0.25, 0))
    out = bilinear_sample(x, grid, "border")
    assert_array_equal(out.ravel(), [4, 4, 2.5])
    _, grad_grid = bilinear_sample_backward(np.ones_like(out), x, grid, "border")
    assert_array_equal(grad_grid[..., 0].ravel(), [0, 0, 2])


@pytest.mark.parametrize("width", [2**24 + 1, 2**24 + 5, 2**24 + 7, 2**33 + 3])
def test_sides_too_long_for_float32_to_count(width):
    x = np.broadcast_to(image([[1], [3]]), (1, 1, 2, width))
    assert_array_equal(bilinear_sample(x, points((-1, -1), (1, 1), (1, 0))).ravel(), [1, 3, 2])


def test_out_may_be_planar_or_channels_last():
    flow, x = normal(2, 2, 5, 6), normal(2, 3, 5, 6)
    grid = np.empty((2, 2, 5, 6)).transpose(0, 2, 3, 1)
    out = np.empty((2, 5, 6, 3)).transpose(0, 3, 1, 2)
    assert warp_grid(flow, out=grid) is grid
    assert bilinear_sample(x, grid, out=out) is out
    assert_array_equal(out, bilinear_sample(x, warp_grid(flow)))
    pair = np.empty_like(out), np.empty_like(grid)
    results = bilinear_sample_backward(out, x, grid, out=pair)
    assert results[0] is pair[0]
    assert results[1] is pair[1]
    for given, fresh in zip(pair, bilinear_sample_backward(out, x, grid), strict=True):
        assert_array_equal(given, fresh)


X, GRID, THETA = np.zeros((1, 2, 2, 2)), np.zeros((1, 2, 2, 2)), np.zeros((1, 2, 3))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: bilinear_sample(X, GRID, "wrap"), ValueError, "padding is 'wrap'"),
        (lambda: bilinear_sample(X, GRID, 1), TypeError, "padding is 1"),
        (lambda: bilinear_sample(X[0], GRID), ValueError, "x has rank 3"),
        (lambda: bilinear_sample(X, GRID[..., :1]), ValueError, "grid has shape"),
        (lambda: bilinear_sample(X, GRID.astype("f")), TypeError, "grid is float32"),
        (lambda: bilinear_sample(X, GRID, out=X), ValueError, "out overlaps x"),
        (lambda: bilinear_sample_backward(X[:, :1], X, GRID), ValueError, "grad_out has shape"),
        (lambda: bilinear_sample_backward(X, X, GRID, out=X), TypeError, "tuple"),
        (lambda: affine_grid(THETA, (1, 1, 2, 2)), ValueError, r"must be \(H, W\)"),
        (lambda: affine_grid(THETA, (2, -1)), ValueError, "negative"),
        (lambda: affine_grid(THETA, (2, 3), out=GRID), ValueError, "out must have shape"),
        (lambda: affine_grid(THETA.astype(int), (2, 2)), TypeError, "theta is int64"),
        (lambda: warp_grid(X[..., :1]), ValueError, "no side may be 1"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.big
@pytest.mark.parametrize("height", [32769, 65537])
def test_the_corners_of_a_huge_image(height):
    x = np.zeros((1, 1, height, 65536), np.float32)  # only the pages that are touched exist
    x[0, 0, [0, 0, -1, -1], [0, -1, 0, -1]] = [1, 2, 3, 4]
    out = bilinear_sample(x, points((-1, -1), (1, -1), (-1, 1), (1, 1)))
    assert_array_equal(out.ravel(), [1, 2, 3, 4])


@pytest.mark.big
def test_a_sum_over_more_than_2_to_the_32_elements():
    grad = np.broadcast_to(np.ones((1, 1, 65536, 2), np.float32), (1, 32769, 65536, 2))
    points = grad.size // 2
    assert_allclose(affine_grid_backward(grad)[0] / points, [[0, 0, 1]] * 2, atol=1e-5)


@each_dtype
@each_convention
@pytest.mark.parametrize("width", [1, 2, 9, 100])
def test_every_finite_coordinate_reflects_to_the_inside(width, align, dtype):
    top = np.finfo(dtype).max
    sizes = np.concatenate([np.geomspace(1, 1e18, 300), np.geomspace(1e18, float(top) / 2, 98)])
    far = np.append(sizes, [3e38, top]).astype(dtype)
    grid = np.stack([np.append(far, -far), np.append(-far, far[::-1])], -1)[None, None]
    phase = np.fmod(grid, 4)  # exact, like the rest
    slope = np.where((abs(phase) > 1) & (abs(phase) < 3), -1, 1).astype(dtype)
    inside = slope * (phase - 2 * np.round(phase / 2))
    options = {"padding": "reflection", "align_corners": align}

    x, grad = normal(1, 2, 5, width, dtype=dtype), normal(1, 2, 1, 800, dtype=dtype)
    assert np.allclose(bilinear_sample(np.full_like(x, 7), grid, **options), 7)
    assert_array_equal(bilinear_sample(x, grid, **options), bilinear_sample(x, inside, **options))
    grad_x, grad_grid = bilinear_sample_backward(grad, x, grid, **options)
    expected_x, expected_grid = bilinear_sample_backward(grad, x, inside, **options)
    assert_array_equal(grad_x, expected_x)
    assert_array_equal(grad_grid, slope * expected_grid)


@each_convention
def test_infinity_is_beyond_the_border_of_a_lone_pixel(align):
    far = points((np.inf, 0), (0.5, -np.inf))
    assert_array_equal(bilinear_sample(image([[3]]), far, "border", align).ravel(), [3, 3])
