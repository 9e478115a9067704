"""JAX has no quantized type; XLA fuses each formula into one loop."""

import jax.numpy as jnp

from .._codes import Primitives, operators
from .compiled import kernel

OPERATORS = operators(Primitives(jnp.astype, jnp.rint, jnp.clip), kernel)
