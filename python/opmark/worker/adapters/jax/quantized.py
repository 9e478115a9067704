"""JAX has no quantized type; XLA fuses each formula into one loop."""

import jax.numpy as jnp

from ...hosted import Case, Kernel
from .._declare import implements
from .._quantized import QUANTIZED, Primitives, formula
from .compiled import kernel


@implements(*QUANTIZED)
def quantized(case: Case) -> Kernel:
    return kernel(case, formula(Primitives(jnp.astype, jnp.rint, jnp.clip), case))
