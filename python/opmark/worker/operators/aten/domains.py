"""The values of float inputs: where an operator is defined, and at the scale of a real model."""

from __future__ import annotations

import math

import torch

from .inputs import Arguments, Input, Recipe


def _between(low: float, high: float) -> Recipe:
    return lambda x, _: x.uniform(low, high)


def whole(low: int, high: int) -> Recipe:
    return lambda x, _: x.integers(low, high)


_positive, _unit, _probability = _between(0.1, 4), _between(-0.95, 0.95), _between(0.02, 0.98)


def _not_near_zero(x: Input, _: Arguments) -> torch.Tensor:
    return x.filled(lambda count: x.randn(count).sgn() * (0.25 + 2 * x.rand(count)))


def _coarse(x: Input, arguments: Arguments) -> torch.Tensor:
    """Quarters around the number that they are compared with, if any, so that some are equal."""
    other = arguments.get("other")
    centre = other if isinstance(other, (int, float)) else 0
    if not abs(centre) < 1e4:
        return _with_some(centre)(x, arguments)
    return x.filled(lambda count: x.randn(count).real.mul(4).round() / 4 + centre)


def nearly_self(x: Input, arguments: Arguments) -> torch.Tensor:
    """In half of the draws the last element differs, so a comparison must read all of them."""
    if arguments["self"].shape != x.shape:
        return x.integers(0, 2)
    values = arguments["self"].values.flatten().clone()
    if x.rand(1) < 0.5:
        values[-1:] = values[-1:] == 0
    return torch.as_tensor(values)


def _half_zeros(x: Input, _: Arguments) -> torch.Tensor:
    return x.filled(lambda count: x.randn(count) * (x.rand(count) < 0.5))


def _with_some(*special: float) -> Recipe:
    def draw(x: Input, _: Arguments) -> torch.Tensor:
        def make(count: int) -> torch.Tensor:
            chosen = torch.tensor(special, dtype=torch.float64)[x.randint(0, len(special), count)]
            return torch.where(x.rand(count) < 0.15, chosen, x.randn(count))

        return x.filled(make)

    return draw


def _factors(x: Input, arguments: Arguments) -> torch.Tensor:
    """Their product neither overflows nor vanishes."""
    dim = arguments.get("dim")
    deviation = 1 / math.sqrt(max(x.size if dim is None else x.extent(dim), 4))
    return x.filled(lambda count: x.randn(count).sgn() * (x.randn(count) * deviation).exp())


def _base(x: Input, arguments: Arguments) -> torch.Tensor:
    exponent = arguments.get("exponent")
    if not isinstance(exponent, (int, float)) or exponent % 1:
        return _positive(x, arguments)
    return _not_near_zero(x, arguments) if exponent < 0 else x.normal()


def _near_identity(x: Input, _: Arguments) -> torch.Tensor:
    """Its singular values are between about 0.4 and 1.6."""
    rows, columns = x.shape[-2:]
    return torch.eye(rows, columns) + x.randn(*x.shape) * 0.3 / math.sqrt(max(rows, columns, 4))


def _invertible(x: Input, arguments: Arguments) -> torch.Tensor:
    """The rows are shuffled, so that elimination must pivot."""
    order = x.rand(x.shape[-2]).argsort()
    matrix = _near_identity(x, arguments)
    return _positive_definite(x, arguments) if arguments.get("hermitian") else matrix[..., order, :]


def _positive_definite(x: Input, arguments: Arguments) -> torch.Tensor:
    root = _near_identity(x, arguments)
    product = root @ root.mH
    return (product + product.mH) / 2


def _triangular(x: Input, arguments: Arguments) -> torch.Tensor:
    factor = torch.linalg.cholesky(_positive_definite(x, arguments))
    return factor.mH if arguments["upper"] else factor


def _square(x: Input, _: Arguments) -> torch.Tensor:
    return x.randn(*x.shape) / math.sqrt(max(x.shape[-1], 1))


def _hermitian(x: Input, arguments: Arguments) -> torch.Tensor:
    matrix = _square(x, arguments)
    return matrix + matrix.mH


def ascending(x: Input, arguments: Arguments) -> torch.Tensor:
    values = x.randn(*x.shape) if x.is_float else x.randint(0, 100, *x.shape)
    return values if arguments.get("sorter") else values.sort().values


def _additive_mask(x: Input, _: Arguments) -> torch.Tensor:
    """A bias on the scores, with -inf for the last keys of each row, as with padding."""
    return x.randn(*x.shape).masked_fill_(~visible_keys(x), -math.inf)


def visible_keys(x: Input) -> torch.Tensor:
    """True for the first elements of each row, and for at least one."""
    length = x.extent(-1)
    ends = x.randint(length // 2 + 1, length + 1, *x.shape[:-1], 1)
    return (torch.arange(length) < ends).reshape(x.shape)


def _log_probabilities(x: Input, _: Arguments) -> torch.Tensor:
    return x.randn(*x.shape).log_softmax(-1)


def _target_probabilities(x: Input, _: Arguments) -> torch.Tensor:
    return x.randn(*x.shape).softmax(min(x.rank - 1, 1))


def _boxes(x: Input, arguments: Arguments) -> torch.Tensor:
    """Rows of two corners. A region of interest has the number of its image before them."""
    image, count = arguments.get("input"), x.shape[0]
    extent = min(image.shape[-2:]) if image else arguments.get("height", 256)
    corner, sides = (x.rand(2, count, 2) + 0.05) * extent / arguments.get("spatial_scale", 1) / 2
    images = x.randint(0, image.shape[0] if image else arguments.get("batch_size", 1), count, 1)
    return torch.cat([images, corner, corner + sides], 1)[:, -x.shape[1] :]


def _weight(*summed: int) -> Recipe:
    """A sum over these axes then has the size of one of the other factor's elements."""

    def draw(x: Input, _: Arguments) -> torch.Tensor:
        terms = math.prod(x.shape[max(axis, -x.rank)] for axis in summed if x.rank)
        return x.normal(1 / math.sqrt(max(terms, 1)))

    return draw


def _kernel(x: Input, arguments: Arguments) -> torch.Tensor:
    return _weight(0 if arguments.get("transposed") else 1, *range(2, x.rank))(x, arguments)


# Keys are "FAMILY.ARGUMENT", as patterns. The first that matches counts.
# An input with a domain keeps its values in every variant.
DOMAINS: dict[str, Recipe] = {
    r"(log|log2|log10|r?sqrt|lgamma|gammaln|digamma|psi|polygamma|entr)\.self": _positive,
    r"(.*bessel_[yk]\d|igammac?|gammaincc?|poisson|standard_gamma|sample_dirichlet)\..*": _positive,
    r"(xlogy|xlog1py|zeta)\.other | polar\.abs | normal\.std | .*loss.*\.(pos_)?weight": _positive,
    r"binary_cross_entropy.*\.(pos_)?weight | histogram.*\.weight | .*quantize.*\.scale": _positive,
    r".*\.(running_var|var|save_var|(save_)?invstd|rstd|total_weight|grad_scale)": _between(0.5, 2),
    r".*\.((max_)?exp_avg_sqs?|state_sums?) | addcdiv\.tensor2": _between(0.25, 2),
    r".*\.state_steps": whole(1, 100),
    r".*\.found_inf": whole(0, 1),
    r"fused_.*\.lr": _between(0.001, 0.01),
    r"cov\.aweights": _positive,
    r"log1p\.self": _between(-0.9, 4),
    r"(acosh|arccosh|zeta)\.self": _between(1.25, 5),
    r"(mvlgamma|multigammaln)\.self": lambda x, a: x.uniform(a["p"] / 2, a["p"] / 2 + 4),
    r"shifted_.*polynomial.*\.x | (logit|ndtri|multinomial|bernoulli)\.(self|p)": _probability,
    r"binary_cross_entropy\.self | (binary_cross_entropy.*|kl_div)\.target": _probability,
    r".*\.random_samples | (nan)?quantile\.q | binomial\.prob | lerp\.weight": _probability,
    r"(a(rc)?(cos|sin|tanh)|erfinv|tan)\.self | (cheb|legendre).*polynomial.*\.x": _unit,
    r".*polynomial.*\.n | binomial\.count": whole(0, 8),
    r"(.*div(ide)?|fmod|remainder)\.other | reciprocal\.self": _not_near_zero,
    r"(float_)?pow(er)?\.self": _base,
    r"(cum)?prod\.(self|input)": _factors,
    r"(eq|ne|[lg][te]|isclose|isin|mode|.*unique.*|heaviside|sign|sgn)\..*": _coarse,
    r"(equal|allclose)\.other": nearly_self,
    r"(nonzero.*|count_nonzero|argwhere|logical_.*)\..*": _half_zeros,
    r"(isnan|is(neg|pos)?inf|isfinite|nan_to_num)\.self": _with_some(math.nan, math.inf, -math.inf),
    r"nan(sum|mean|median|quantile)\.self": _with_some(math.nan),
    r".*\.(sorted_sequence|boundaries|bins)": ascending,
    r".*\.(attn_mask|attn_bias)": _additive_mask,
    r".*grid_sampler.*\.grid": _between(-1.05, 1.05),
    r".*\.(rois|dets)": _boxes,
    r"ctc_loss\.log_probs": _log_probabilities,
    r"cross_entropy_loss\.target": _target_probabilities,
    r"(soft_margin|hinge_embedding|margin_ranking|cosine_embedding)_loss\.target": (
        lambda x, _: x.randn(*x.shape).sign()
    ),
    r"(cholesky(_ex)?|ldl_factor(_ex)?|logdet)\.(self|A)": _positive_definite,
    r"cholesky_solve\.input2 | cholesky_inverse\.self": _triangular,
    r"solve_triangular\.self | triangular_solve\.A": _near_identity,
    r"""(inv(_ex|erse)?|(slog)?det|solve(_ex)?|lu(_factor(_ex)?)?|qr|geqrf|lstsq|pinv(erse)?
        |matrix_(power|rank)|cond)\.(self|A|input)""": _invertible,
    r"eig(vals)?h\.(self|A)": _hermitian,
    r"(matrix_exp|eig(vals)?|svd(vals)?)\.(self|A)": _square,
}

# These only have a usual size.
SCALES: dict[str, Recipe] = {
    r".*conv.*\.weight": _kernel,
    r".*linear\.weight | .*rnn.*\.weight\d | (add)?mv\.vec | v?dot\.(tensor|other)": _weight(-1),
    r"(.*attention|transformer_.*)\..*weight(_\d)? | (lstm|gru|rnn).*\.(params|w_.h)": _weight(-1),
    r".*mm(_activation)?\.(mat2|batch2) | matmul\.other": _weight(-2),
    r".*norm.*\.weight": _between(0.5, 1.5),
}
