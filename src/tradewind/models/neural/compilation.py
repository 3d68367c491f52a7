"""Compiles the networks' code with the options that suit a CPU."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import equinox as eqx
import jax

CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,  # unless asked, XLA leaves half of the widest vectors unused
    "xla_backend_optimization_level": 1,  # higher levels take much longer to compile, and run no faster
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """As ``equinox.filter_jit``, for a function that no other compiled function calls."""

    @cache
    def for_backend(backend: str) -> Any:
        options = CPU_OPTIONS if backend == "cpu" else None
        return eqx.filter_jit(function, compiler_options=options)  # type: ignore[call-overload]

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return for_backend(jax.default_backend())(*arguments, **keywords)

    return call
