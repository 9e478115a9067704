"""What a benchmark file gets from `import operator_benchmark`. PyTorch's wheel lacks that package.

A config is a sequence of dicts with one key each, one of which is "tags". The `generate_` functions
only note what there is to test; op_bench.py makes the tests.
"""

from __future__ import annotations

import itertools
import random
import types
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np
import torch

Config = Sequence[dict[str, Any]]


class TorchBenchmarkBase(torch.nn.Module):  # type: ignore[misc]
    """A subclass's `init(**config)` sets `inputs`, and `forward(*inputs.values())` is timed."""

    inputs: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        self.user_given_name: str | None = None
        self._is_backward = False
        self._chosen_input = 0  # which call of auto_set gives True, counting from 1; 0 for all
        self._auto_set_calls = 0

    def auto_set(self) -> bool:
        self._auto_set_calls += 1
        return self._is_backward and self._chosen_input in (0, self._auto_set_calls)

    def set_module_name(self, name: str) -> None:
        self.user_given_name = name

    def module_name(self) -> str:
        return self.user_given_name or type(self).__name__

    def test_name(self, **config: Any) -> str:
        parts = [f"{'' if key == 'device' else key}{value}" for key, value in config.items()]
        return f"{self.module_name()}_{'_'.join(parts)}".replace(" ", "")

    def get_inputs(self) -> tuple[Any, ...]:
        return tuple(self.inputs.values())

    def forward_impl(self) -> Any:
        return self.forward(*self.get_inputs())

    def get_memory_traffic_bytes(self) -> int | None:
        """A subclass may override this, and call it. opmark counts the bytes in its own way."""
        return None


@dataclass
class Registration:
    configs: list[Config]
    benchmark: type[TorchBenchmarkBase]
    backward: bool
    op: dict[str, Any] | None  # an entry of an op_list


REGISTERED: list[Registration] = []


def generate_pt_test(configs: Iterable[Config], pt_bench_op: type[TorchBenchmarkBase]) -> None:
    REGISTERED.append(Registration(list(configs), pt_bench_op, False, None))


def generate_pt_gradient_test(
    configs: Iterable[Config], pt_bench_op: type[TorchBenchmarkBase]
) -> None:
    REGISTERED.append(Registration(list(configs), pt_bench_op, True, None))


def generate_pt_tests_from_op_list(
    ops_list: Iterable[dict[str, Any]], configs: list[Config], pt_bench_op: type[TorchBenchmarkBase]
) -> None:
    REGISTERED.extend(Registration(list(configs), pt_bench_op, False, op) for op in ops_list)


def generate_pt_gradient_tests_from_op_list(
    ops_list: Iterable[dict[str, Any]], configs: list[Config], pt_bench_op: type[TorchBenchmarkBase]
) -> None:
    REGISTERED.extend(Registration(list(configs), pt_bench_op, True, op) for op in ops_list)


def cross_product(*axes: Iterable[Any]) -> list[Any]:
    return list(itertools.product(*axes))


def generate_configs(*, sample_func: Callable[..., list[Config]], **axes: Any) -> list[Config]:
    return sample_func(*([{key: value} for value in values] for key, values in axes.items()))


def cross_product_configs(**axes: Iterable[Any]) -> list[Config]:
    """The first key changes slowest, and `tags` is an axis like the others."""
    return generate_configs(sample_func=cross_product, **axes)


def config_list(
    *, attr_names: Sequence[str], attrs: Iterable[Sequence[Any]], tags: Iterable[str], **more: Any
) -> list[Config]:
    crossed = cross_product_configs(**more.get("cross_product_configs", {}))
    tag = {"tags": "_".join(tags)}
    rows = [[{name: value} for name, value in zip(attr_names, row)] for row in attrs]
    return [[*row, tag, *rest] for row in rows for rest in crossed]


def op_list(*, attr_names: Sequence[str], attrs: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(attr_names, row)) for row in attrs]


def attr_probs(**probs: Sequence[float]) -> dict[str, Sequence[float]]:
    return probs


def random_sample_configs(
    *, probs: dict[str, Sequence[float]], total_samples: int, tags: Iterable[str], **axes: Any
) -> list[Config]:
    """The file is imported under a seed, so every process draws the same configs."""
    tag = {"tags": "_".join(tags)}
    return [
        [*({key: random.choices(values, probs[key])[0]} for key, values in axes.items()), tag]
        for _ in range(total_samples)
    ]


def get_n_rand_nums(min_val: int, max_val: int, n: int) -> list[int]:
    return random.Random(2**32 - 1).sample(range(min_val, max_val), n)


def numpy_random(dtype: Any, *shape: int) -> Any:
    return np.random.rand(*shape).astype(dtype)


def shape_to_string(shape: Iterable[int]) -> str:
    return ", ".join(map(str, shape))


# Files call benchmark_runner.main() when they run as scripts. opmark is the runner here.
benchmark_runner = types.SimpleNamespace(main=lambda: None)
