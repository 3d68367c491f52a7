"""Where downloads, checkpoints and compiled code are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("TRADEWIND_CACHE") or platformdirs.user_cache_dir("tradewind"))


def keep_compiled_code() -> None:
    """Give JAX a cache of compiled code on disk, unless the user has chosen one.

    Call this just before work that compiles, and never on import.
    """
    import jax
    from jax.experimental.compilation_cache import compilation_cache

    folder = cache_folder() / "compiled"
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    compilation_cache.reset_cache()  # JAX decides whether to use a cache when it first compiles anything
