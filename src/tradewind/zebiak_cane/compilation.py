"""Tells XLA how to compile the model for a CPU. None of this changes what is computed."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

_OPTIONS = {
    # A step's operations are too small to share between threads.
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # The first would split the larger loops between threads, and the second would undo `stored`.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
}


def compiled(function: Any, *, vector_bits: int = 256, **options: Any) -> Any:
    """As `jax.jit`, for one core. Vectors of 512 bits suit blocks of 16 members, but slow a single one."""
    cpu_options = _OPTIONS | {"xla_cpu_prefer_vector_width": vector_bits}
    return jax.jit(function, compiler_options=cpu_options, **options)


def is_on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def stored(arrays: Any) -> Any:
    """Compute arrays once. On a CPU, XLA would repeat the work in each use, in a loop of that use's shape."""
    return jax.lax.optimization_barrier(arrays) if is_on_cpu() else arrays


def reshaped(array: Any, *shape: int) -> Any:
    """Reshape without a copy, and without slowing the loops before and after it."""
    return stored(stored(array).reshape(shape))


def row(table: Any, index: Any) -> Any:
    """``table[index]``, without the code that wraps a negative index."""
    return jax.lax.dynamic_index_in_dim(table, index, keepdims=False, allow_negative_indices=False)


def with_row(table: Any, values: Any, index: Any) -> Any:
    """``table.at[index].set(values)``, without the code that checks the index."""
    return jax.lax.dynamic_update_index_in_dim(table, values, index, 0, allow_negative_indices=False)


def one_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop as a whole, so that it does not call the runtime for every small operation.

    XLA does this by itself only for the very smallest loops. It cannot do it for reductions or products of
    matrices.
    """

    @wraps(function)
    def whole(*arguments: Any) -> Any:
        if not is_on_cpu():
            return function(*arguments)
        return set_xla_metadata(jax.jit(function)(*arguments), xla_cpu_small_call="true", inlineable="false")

    return whole
